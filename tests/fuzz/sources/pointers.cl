typedef struct { char tag; union { float number; uchar bytes[4]; }; global int *next; } node;
constant short table[2][3] = {{1, 2, 3}, {4, 5, 6}};
global int total = 3;
global int *global last = &total;

int follow(node from, int *count)
{
    *count += to_local(count) ? 0 : from.bytes[from.tag & 3];
    return from.next ? *from.next : *last;
}

kernel void pointers(global node *nodes, global int *numbers, local float4 *tile, node first, uchar n)
{
    size_t me = get_local_id(0);
    event_t copied = async_work_group_strided_copy(tile, (global float4 *)nodes, n, 2, 0);
    wait_group_events(1, &copied);
    int counts[5] = {0};
    node own = first;
    own.next = numbers + me;
    if (me & 1)
        goto inside;
    while (counts[0]++ < 3) {
        own.number += tile[me].y;
inside:
        counts[me % 5] += follow(own, &counts[1]) / table[me & 1][n % 3];
    }
    barrier(CLK_GLOBAL_MEM_FENCE);
    nodes[get_global_id(0)] = own;
    vstore3(vload3(1, counts), me, numbers);
    atomic_cmpxchg(&total, work_group_scan_inclusive_add(counts[2]), atomic_inc(numbers));
}
