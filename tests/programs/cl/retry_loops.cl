/* The usual ways to update a number by a loop of exchanges. */
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable

void with_unions(volatile global float *sum, float term)
{
    union { uint bits; float real; } before, after;
    do {
        before.real = *sum;
        after.real = before.real + term;
    } while (atomic_cmpxchg((volatile global uint *)sum, before.bits, after.bits) != before.bits);
}

float with_plain_read(global float *sum, float term)
{
    uint old = *(global uint *)sum;
    while (true) {
        uint found = atomic_cmpxchg((global uint *)sum, old, as_uint(as_float(old) - term));
        if (found == old)
            return as_float(old);
        old = found;
    }
}

void with_pointer_casts(global float *sum, float a, float b)
{
    int found = atomic_cmpxchg((global int *)sum, 0, 0), old;
    do {
        old = found;
        float next = a * b + *(float *)&old;
        found = atomic_cmpxchg((global int *)sum, old, *(int *)&next);
    } while (old != found);
}

void with_guess(global float *sum, float a, float b)
{
    uint old = 0;
    for (bool is_done = false; !is_done;) {
        uint found = atomic_cmpxchg((global uint *)sum, old, as_uint(fma(a, b, as_float(old))));
        is_done = found == old;
        old = found;
    }
}

void with_swaps(global float *sum, float term)
{
    while ((term = atomic_xchg(sum, atomic_xchg(sum, 0.0f) + term)) != 0.0f)
        ;
}

void in_local(volatile local float *sum, float term)
{
    uint old;
    do
        old = as_uint(*sum);
    while (atomic_cmpxchg((volatile local uint *)sum, old, as_uint(term + as_float(old))) != old);
}

void in_double(global double *sum, double term)
{
    ulong found = as_ulong(*sum), old;
    do {
        old = found;
        found = atom_cmpxchg((global ulong *)sum, old, as_ulong(as_double(old) + term));
    } while (found != old);
}

void with_fmin(volatile global float *least, float x)
{
    uint old;
    do
        old = as_uint(*least);
    while (atomic_cmpxchg((volatile global uint *)least, old, as_uint(fmin(as_float(old), x))) != old);
}

float with_early_exit(global float *most, float x)
{
    float old = *most;
    while (x > old) {
        uint found = atomic_cmpxchg((global uint *)most, as_uint(old), as_uint(x));
        if (found == as_uint(old))
            break;
        old = as_float(found);
    }
    return old;
}

void with_choice(global float *least, float x)
{
    uint old;
    do
        old = atomic_add((global uint *)least, 0);
    while (atomic_cmpxchg((global uint *)least, old, as_uint(as_float(old) < x ? as_float(old) : x)) != old);
}

uint take_ticket(global uint *count)
{
    uint found = 0, old;
    do {
        old = found;
        found = atomic_cmpxchg(count, old, old + 1);
    } while (found != old);
    return old * 2;
}

kernel void accumulate(global const float *reals, global float *results, global double *wide, global uint *tickets)
{
    local float part;
    size_t i = get_global_id(0);
    float x = ldexp(reals[i], (int)(i * 7 % 24) - 12), y = reals[i ^ 1];
    global float *own = results + i % 8 * 16;
    if (get_local_id(0) == 0)
        part = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    with_unions(own, x);
    with_plain_read(own + 1, x);
    with_pointer_casts(own + 2, x, y);
    with_guess(own + 3, x, y);
    with_swaps(own + 4, x);
    with_fmin(own + 5, x);
    with_early_exit(own + 6, x);
    with_choice(own + 7, x);
    for (int n = 0; n < 3; n++)
        with_unions(own + 8, reals[i ^ n]);
    with_unions(own + 9, 1.0f);
    atomic_inc((global uint *)own + 10);
    in_local(&part, x);
    in_double(wide + i % 8, (double)x / 3);
    tickets[take_ticket((global uint *)own + 11) / 2 * 8 + i % 8] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0)
        with_unions(own + 14, part);
}
//! buffer float 2048 -1..1
//! buffer float 128 zero
//! buffer double 8 zero
//! buffer uint 2048 zero
//! launch 2048 / 64
