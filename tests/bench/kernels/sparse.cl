kernel void sparse(global const uint *lengths, global const uint *columns, global const float *entries,
                   global const float *vector, global float *product)
{
    size_t row = get_global_id(0);
    float sum = 0.0f;
    for (uint i = 0; i < lengths[row]; i++)
        sum += entries[row * 32 + i] * vector[columns[row * 32 + i]];
    product[row] = sum;
}
//! buffer uint 32768 1..32
//! buffer uint 1048576 0..32768
//! buffer float 1048576 -1..1
//! buffer float 32768 -1..1
//! buffer float 32768 zero
//! launch 32768 / 128
