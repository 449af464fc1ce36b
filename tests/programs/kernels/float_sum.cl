void add(volatile global uint *place, float term)
{
    uint seen = atomic_or(place, 0), expected;
    do {
        expected = seen;
        seen = atomic_cmpxchg(place, expected, as_uint(as_float(expected) + term));
    } while (seen != expected);
}

kernel void deposit(global const float *masses, global const uint *cells, global uint *totals)
{
    size_t i = get_global_id(0);
    add(totals + cells[i] % 64, masses[i]);
}
//! buffer float 16384 0..1
//! buffer uint 16384 0..1000
//! buffer uint 64 zero
//! launch 16384 / 64
//! fault not-atomic data-race 13: add(totals + cells[i] % 64, masses[i]); => ((global float *)totals)[cells[i] % 64] += masses[i];
//! fault last-cell out-of-bounds 3: cells[i] % 64 => cells[i] % 65
//! miscompile halved: as_float(expected) + term => as_float(expected) + 0.5f * term
