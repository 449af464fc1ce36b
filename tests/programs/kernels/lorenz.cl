kernel void lorenz(global float4 *points, float dt)
{
    size_t i = get_global_id(0);
    float4 p = points[i];
    for (int n = 0; n < 20; n++) {
        float3 slope = (float3)(10.0f * (p.y - p.x), p.x * (28.0f - p.z) - p.y, p.x * p.y - 2.6667f * p.z);
        p.xyz += slope * dt;
        p.w += length(slope) * dt;
    }
    points[i] = p;
}
//! buffer float 16384 1..10
//! value float dt 0.005
//! launch 4096 / 64
//! steps 300
//! fault neighbour data-race 4: float4 p = points[i]; => float4 p = points[i ^ 64];
//! fault unset-component uninitialised-value 8: float4 p = points[i]; => float4 p; p.xyz = points[i].xyz;
//! miscompile lost-trip: n < 20 => n < 19
