constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_LINEAR;

kernel void images(read_only image3d_t volume, read_only image2d_array_t layers,
                   read_write image2d_t plane, write_only image1d_buffer_t line, sampler_t given,
                   float4 at)
{
    int2 id = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = read_imagef(volume, smooth, at) + read_imagef(layers, given, at.wzyx);
    write_imagef(plane, id.yx, sum + read_imagef(plane, id));
    int4 size = get_image_dim(volume) + get_image_channel_order(plane);
    write_imagei(line, id.x, read_imagei(volume, given, size - id.xyxy) + (int)get_image_array_size(layers));
}
