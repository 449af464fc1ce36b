#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require
#extension GL_KHR_shader_subgroup_shuffle : require
layout(local_size_x = 12) in;
struct Body { vec3 at; bool moves; double mass[2]; };
layout(std140, binding = 0, row_major) uniform Frame { mat3 turn; Body first; } frames[2];
layout(std430, binding = 1) coherent buffer Bodies { uint lock; mat2x4 skew; Body bodies[]; };
layout(binding = 0) uniform atomic_uint done;
uniform float weights[3] = float[](1.0, 2.0, 3.0);
shared uvec2 tile[3][4];
int total = 1;

Body moved(Body body, out int exponent) {
    body.at = inverse(frames[exponent = total & 1].turn) * refract(body.at, normalize(body.at), 0.5);
    body.mass[total] = frexp(body.mass[0], exponent);
    return body;
}

void main() {
    uint me = gl_LocalInvocationIndex;
    tile[me / 4u][me % 4u] = subgroupBallot(me > 2u).xy + subgroupExclusiveAdd(me);
    barrier();
    for (int i = 0; i < bodies.length() && i < 3; i++) {
        switch (tile[i][1].x & 3u) {
        case 0u: continue;
        case 1u: total += bitfieldExtract(findMSB(i), i, 3);
        default: bodies[me] = moved(i > 1 ? bodies[me] : frames[1].first, total);
        }
    }
    mediump vec2 pair = unpackHalf2x16(subgroupShuffle(packSnorm4x8(skew * weights[me % 3u] * vec2(1)), 1u));
    if (pow(pair.x, pair[me & 1u]) < smoothstep(0.0, pair.y, sin(pair.x)))
        return;
    memoryBarrierBuffer();
    atomicMax(lock, atomicCounterIncrement(done) + uint(pair.y));
}
