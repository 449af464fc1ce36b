#version 430
layout(local_size_x = 128) in;
layout(std430, binding = 0) readonly buffer Lengths { uint lengths[]; };
layout(std430, binding = 1) readonly buffer Columns { uint columns[]; };
layout(std430, binding = 2) readonly buffer Entries { float entries[]; };
layout(std430, binding = 3) readonly buffer Vector { float vector[]; };
layout(std430, binding = 4) writeonly buffer Product { float product[]; };

void main() {
    uint row = gl_GlobalInvocationID.x;
    float sum = 0.0;
    for (uint i = 0u; i < lengths[row]; i++)
        sum += entries[row * 32u + i] * vector[columns[row * 32u + i]];
    product[row] = sum;
}
//! buffer uint 32768 1..32
//! buffer uint 1048576 0..32768
//! buffer float 1048576 -1..1
//! buffer float 32768 -1..1
//! buffer float 32768 zero
//! launch 32768 / 128
