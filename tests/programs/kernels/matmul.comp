#version 430
layout(local_size_x = 16, local_size_y = 16) in;
layout(std430, binding = 0) readonly buffer A { float a[]; };
layout(std430, binding = 1) readonly buffer B { float b[]; };
layout(std430, binding = 2) writeonly buffer C { float c[]; };
uniform uint n;
shared float left[16][16], right[16][16];

void main() {
    uvec2 at = gl_GlobalInvocationID.xy, me = gl_LocalInvocationID.xy;
    float sum = 0.0;
    for (uint base = 0u; base < n; base += 16u) {
        left[me.y][me.x] = a[at.y * n + base + me.x];
        right[me.y][me.x] = b[(base + me.y) * n + at.x];
        barrier();
        for (uint k = 0u; k < 16u; k++)
            sum += left[me.y][k] * right[k][me.x];
        barrier(); // before the next tile
    }
    c[at.y * n + at.x] = sum;
}
//! buffer float 65536 -1..1
//! buffer float 65536 -1..1
//! buffer float 65536 zero
//! value uint n 256
//! launch 256 256 / 16 16
//! fault reuse data-race 13: barrier(); // before the next tile =>
//! fault unset-sum uninitialised-value 17: float sum = 0.0; => float sum;
//! miscompile wrong-index: right[k][me.x] => right[k & 14u][me.x]
