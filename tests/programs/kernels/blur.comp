#version 430
layout(local_size_x = 16, local_size_y = 16) in;
layout(rgba8, binding = 0) readonly uniform image2D source;
layout(rgba8, binding = 1) writeonly uniform image2D target;
shared vec4 tile[18][18];

void main() {
    ivec2 corner = ivec2(gl_WorkGroupID.xy) * 16 - 1, last = imageSize(source) - 1;
    for (int n = int(gl_LocalInvocationIndex); n < 18 * 18; n += 256)
        tile[n / 18][n % 18] = imageLoad(source, clamp(corner + ivec2(n % 18, n / 18), ivec2(0), last));
    barrier();
    ivec2 me = ivec2(gl_LocalInvocationID.xy);
    vec4 sum = vec4(0.0);
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++)
            sum += pow(tile[me.y + y][me.x + x] + 0.01, vec4(2.2));
    imageStore(target, ivec2(gl_GlobalInvocationID.xy), pow(sum / 9.0, vec4(1.0 / 2.2)));
}
//! image 256 0..256
//! image 256 zero
//! launch 256 256 / 16 16
//! steps 4
//! swap 0 1
//! fault early-return divergent-barrier 11:     barrier(); =>     if (gl_GlobalInvocationID.x >= 250u) return; barrier();
//! fault negative-base undefined-operation 16: + 0.01, vec4(2.2) => - 0.01, vec4(2.2)
//! miscompile swizzle: tile[me.y + y][me.x + x] => tile[me.y + y][me.x + x].rgab
