kernel void numbers(global float4 *floats, global long2 *longs, global half *halves, double scale)
{
    size_t me = get_global_id(0);
    float4 x = floats[me], whole;
    int4 exponents;
    x = fract(x, &whole) + frexp(cross(x, whole), &exponents) * native_exp(x.wzyx);
    x = select(ldexp(x, exponents), remquo(x, whole, &exponents), isless(x, whole));
    uchar4 bytes = convert_uchar4_sat_rte(shuffle2(x, whole, as_uint4(exponents)));
    long2 y = mad_sat(longs[me], (long2)as_int(bytes), rotate(longs[0], longs[1]));
    y.x += mul24(exponents.x, clz(exponents.y)) % (upsample(bytes.x, bytes.y) + 1);
    longs[me] = mul_hi(y, y >> 3) + (long)(tgamma(scale) * pown(scale, exponents.z));
    vstore_half2_rtz(vload_half2(me, halves) * length(x), me, halves);
}
