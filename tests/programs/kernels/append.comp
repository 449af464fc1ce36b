#version 430
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Depths { uint depths[]; };
layout(std430, binding = 1) buffer Counter { uint visible_count; };
layout(std430, binding = 2) writeonly buffer Visible { uint visible[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (depths[i] < 250u)
        visible[atomicAdd(visible_count, 1u)] = i;
}
//! buffer uint 65536 0..1000
//! buffer uint 1 zero
//! buffer uint 20000 zero
//! launch 65536 / 64
//! fault overflow out-of-bounds 10: depths[i] < 250u => depths[i] < 350u
//! fault plain-counter data-race 10: atomicAdd(visible_count, 1u) => visible_count++
//! miscompile comparison: < 250u => <= 250u
