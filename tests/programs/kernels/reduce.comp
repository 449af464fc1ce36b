#version 430
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer Terms { float terms[]; };
layout(std430, binding = 1) writeonly buffer Sums { float sums[]; };
uniform uint count;
shared float tile[256];

void main() {
    uint me = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    if (i < count) tile[me] = terms[i] * terms[i]; else tile[me] = 0.0;
    barrier();
    for (uint reach = 128u; reach > 0u; reach >>= 1) {
        if (me < reach)
            tile[me] += tile[me + reach];
        barrier(); // each step
    }
    if (me == 0u)
        sums[gl_WorkGroupID.x] = sqrt(tile[0]);
}
//! buffer float 262100 -1..1
//! buffer float 1024 zero
//! value uint count 262100
//! launch 262144 / 256
//! fault lockstep data-race 14: barrier(); // each step => if (reach > 32u) barrier();
//! fault tail uninitialised-value 14: else tile[me] = 0.0; =>
//! miscompile short-loop: reach > 0u => reach > 1u
