kernel void transpose(global const float *from, global float *to, uint side)
{
    local float tile[16][17];
    uint x = get_local_id(0), y = get_local_id(1);
    uint column = get_group_id(0) * 16, row = get_group_id(1) * 16;
    if (column + x < side && row + y < side)
        tile[y][x] = from[(row + y) * side + column + x];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (row + x < side && column + y < side)
        to[(column + y) * side + row + x] = tile[x][y];
}
//! buffer float 1000000 -1..1
//! buffer float 1000000 zero
//! value uint side 1000
//! launch 1008 1008 / 16 16
//! fault wrong-fence data-race 10: CLK_LOCAL_MEM_FENCE => CLK_GLOBAL_MEM_FENCE
//! fault edge data-race 10: if (row + x < side && column + y < side) => if (column + y < side && (column + y) * side + row + x < side * side)
//! miscompile index: = tile[x][y] => = tile[x][y & 14]
