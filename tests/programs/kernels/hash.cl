uint mixed(uint x, uint turn)
{
    x *= 0x9e3779b1u;
    return (x << turn) | (x >> ((32 - turn) & 31));
}

kernel void hash(global const int *seeds, global uint *digests, uint rounds)
{
    size_t i = get_global_id(0);
    uint state[4] = {seeds[i], 1, 2, 3};
    for (uint round = 0; round < rounds; round++)
        state[round % 4] += mixed(state[(round + 1) % 4] ^ round, round % 32);
    long wide = (long)seeds[i] * 40000;
    digests[i] = (state[0] ^ state[1] ^ state[2] ^ state[3]) + (uint)(wide / 7);
}
//! buffer int 65536 0..100000
//! buffer uint 65536 zero
//! value uint rounds 100
//! launch 65536 / 64
//! fault overflow undefined-operation 13: (long)seeds[i] * 40000 => seeds[i] * 40000
//! fault past-array out-of-bounds 12: state[(round + 1) % 4] => state[round % 4 + 1]
//! miscompile signed-shift: (x >> ((32 - turn) & 31)) => (uint)((int)x >> ((32 - turn) & 31))
