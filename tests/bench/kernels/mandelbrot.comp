#version 430
layout(local_size_x = 8, local_size_y = 8) in;
layout(std430, binding = 0) buffer Counts { uint counts[]; };
uniform uint limit;

void main() {
    vec2 c = vec2(gl_GlobalInvocationID.xy) / 64.0 - vec2(2.5, 2.0);
    vec2 z = vec2(0.0);
    uint n = 0u;
    for (; n < limit && dot(z, z) < 4.0; n++)
        z = vec2(z.x * z.x - z.y * z.y, 2.0 * z.x * z.y) + c;
    counts[gl_GlobalInvocationID.y * gl_NumWorkGroups.x * 8u + gl_GlobalInvocationID.x] = n;
}
//! buffer uint 65536 zero
//! value uint limit 100
//! launch 256 256 / 8 8
