#version 430
layout(local_size_x = 256) in;
layout(std430, binding = 0) readonly buffer Samples { uint samples[]; };
layout(std430, binding = 1) buffer Bins { uint bins[256]; };
shared uint counts[256];

void main() {
    uint me = gl_LocalInvocationID.x;
    counts[me] = 0u;
    barrier();
    uint value = samples[gl_GlobalInvocationID.x];
    atomicAdd(counts[value / 4u], 1u);
    barrier();
    atomicAdd(bins[me], counts[me]);
}
//! buffer uint 262144 0..1024
//! buffer uint 256 zero
//! launch 262144 / 256
//! fault plain-sum data-race 14: atomicAdd(bins[me], counts[me]); => bins[me] += counts[me];
//! fault not-cleared uninitialised-value 12: counts[me] = 0u; =>
//! miscompile wrong-division: value / 4u => (value + 1u) % 1024u / 4u
