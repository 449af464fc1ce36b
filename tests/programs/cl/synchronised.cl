/* Correct kernels that synchronise as real code does, for tests/lib/kernels.py. */
#define KERNEL(name) kernel void name(global uint *in, global uint *out, global uint *state)
#define ID get_global_id(0)
#define ME get_local_id(0)
#define GROUP get_group_id(0)
#define SIZE 16

KERNEL(spin_lock)
{
    for (bool is_done = false; !is_done;) {
        if (atomic_cmpxchg(state, 0, 1) == 0) {
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            out[0] += in[ID];
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            atomic_xchg(state, 0);
            is_done = true;
        }
    }
}

KERNEL(spin_lock_with_empty_loop)
{
    do {
    } while (atomic_xchg(state, 1));
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    out[0] += in[ID];
    mem_fence(CLK_GLOBAL_MEM_FENCE);
    atomic_xchg(state, 0);
}

KERNEL(lock_held_by_a_group)
{
    if (ME == 0) {
        while (atomic_cmpxchg(state, 0, 1))
            continue;
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[ME] += in[ID];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ME == 0)
        atomic_xchg(state, 0);
}

KERNEL(last_group_sums)
{
    local uint is_last;
    out[ID] = 2 * in[ID];
    barrier(CLK_GLOBAL_MEM_FENCE);
    if (ME == 0)
        is_last = atomic_inc(state) == get_num_groups(0) - 1;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (!is_last)
        return;
    uint sum = 0;
    for (uint i = ME; i < get_global_size(0); i += SIZE)
        sum += out[i];
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[ME] = sum;
}

/* `state` has a ticket counter, then each group's flag, own sum and inclusive sum. */
KERNEL(look_back_scan)
{
    local uint ticket, before, tile[SIZE];
    if (ME == 0)
        ticket = atomic_inc(state);
    barrier(CLK_LOCAL_MEM_FENCE);
    tile[ME] = in[ticket * SIZE + ME];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (ME == 0) {
        global uint *own = state + 1 + 3 * ticket;
        for (uint i = 1; i < SIZE; i++)
            tile[i] += tile[i - 1];
        own[1] = tile[SIZE - 1];
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(own, 1);
        before = 0;
        for (uint other = ticket, flag = 0; flag != 2 && other > 0; other -= flag != 0) {
            flag = atomic_or(state + 3 * other - 2, 0);
            mem_fence(CLK_GLOBAL_MEM_FENCE);
            before += flag ? state[3 * other - 2 + flag] : 0;
        }
        own[2] = before + own[1];
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(own, 2);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ticket * SIZE + ME] = before + tile[ME];
}

KERNEL(double_buffered_copies)
{
    local uint tiles[2][SIZE], sums[SIZE];
    event_t copied = async_work_group_copy(tiles[0], in, SIZE, 0);
    sums[ME] = 0;
    for (uint i = 0; i < 4; i++) {
        wait_group_events(1, &copied);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 3)
            copied = async_work_group_strided_copy(tiles[~i & 1], in + i, SIZE, 2, 0);
        sums[ME] += tiles[i & 1][SIZE - 1 - ME];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    copied = async_work_group_copy(out + GROUP * SIZE, sums, SIZE, 0);
    wait_group_events(1, &copied);
}

//! buffer uint 128 ramp
//! buffer uint 128 zero
//! buffer uint 32 zero
//! launch 128 / 16
