kernel void softmax(global const float *scores, global float *weights, uint width)
{
    local float partial[64];
    uint me = get_local_id(0);
    global const float *row = scores + get_group_id(0) * width;
    float sum = 0.0f;
    for (uint i = me; i < width; i += 64)
        sum += exp(row[i]);
    partial[me] = sum;
    for (uint reach = 32; reach > 0; reach /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me < reach)
            partial[me] += partial[me + reach];
    }
    barrier(CLK_LOCAL_MEM_FENCE); /* the total */
    for (uint i = me; i < width; i += 64)
        weights[get_group_id(0) * width + i] = exp(row[i]) / partial[0];
}
//! buffer float 512000 -4..4
//! buffer float 512000 zero
//! value uint width 1000
//! launch 32768 / 64
//! fault early-total data-race 17: barrier(CLK_LOCAL_MEM_FENCE); /* the total */ =>
//! fault unset-sum uninitialised-value 8: float sum = 0.0f; => float sum;
//! miscompile stale: / partial[0] => / partial[1]
