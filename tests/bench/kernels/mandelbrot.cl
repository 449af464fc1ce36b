kernel void mandelbrot(global uint *counts, uint limit)
{
    float2 c = (float2)(get_global_id(0), get_global_id(1)) / 64.0f - (float2)(2.5f, 2.0f);
    float2 z = 0.0f;
    uint n = 0;
    for (; n < limit && dot(z, z) < 4.0f; n++)
        z = (float2)(z.x * z.x - z.y * z.y, 2.0f * z.x * z.y) + c;
    counts[get_global_id(1) * get_global_size(0) + get_global_id(0)] = n;
}
//! buffer uint 65536 zero
//! value uint limit 100
//! launch 256 256 / 8 8
