constant sampler_t edges = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

kernel void sharpen(read_only image2d_t source, write_only image2d_t target)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 5.0f * read_imagef(source, edges, at);
    for (int n = -1; n <= 1; n += 2)
        sum -= read_imagef(source, edges, at + (int2)(n, 0)) + read_imagef(source, edges, at + (int2)(0, n));
    write_imagef(target, at, clamp(sum, 0.0f, 1.0f));
}
//! image 512 100..140
//! image 512 zero
//! launch 512 512 / 8 8
//! fault no-addressing out-of-bounds 8: CLK_ADDRESS_CLAMP_TO_EDGE => CLK_ADDRESS_NONE
//! fault halved data-race 9: write_imagef(target, at, => write_imagef(target, at / 2,
//! miscompile border: CLK_ADDRESS_CLAMP_TO_EDGE => CLK_ADDRESS_CLAMP
