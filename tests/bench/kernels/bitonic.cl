kernel void bitonic(global uint *keys)
{
    local uint tile[256];
    uint me = get_local_id(0);
    tile[me] = keys[get_global_id(0)];
    for (uint run = 2; run <= 256; run *= 2) {
        for (uint reach = run / 2; reach > 0; reach /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            uint other = me ^ reach;
            if (other > me && (tile[me] > tile[other]) == ((me & run) == 0)) {
                uint held = tile[me];
                tile[me] = tile[other];
                tile[other] = held;
            }
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    keys[get_global_id(0)] = tile[me];
}
//! buffer uint 32768 0..1000000
//! launch 32768 / 256
