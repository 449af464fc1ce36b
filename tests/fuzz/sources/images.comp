#version 450
layout(local_size_x = 4, local_size_y = 2) in;
layout(binding = 0, rgba8) uniform image2D pictures[2];
layout(binding = 2, r32ui) uniform uimage3D counts;
uniform sampler2D plane;
uniform samplerCube cube;
uniform sampler2DArrayShadow shadows;
uniform isamplerBuffer line;
uniform vec3 at;

void main() {
    ivec3 id = ivec3(gl_GlobalInvocationID);
    vec4 sum = imageLoad(pictures[id.z], id.xy) + textureLod(plane, at.xy, at.z);
    sum += texture(cube, at) + textureGatherOffset(plane, at.yx, id.xy, 1);
    sum += textureProjGrad(plane, at, at.xy, at.zx) + texelFetchOffset(plane, id.xy, id.z, ivec2(1));
    sum.x += texture(shadows, vec4(at, 0.5)) + float(texelFetch(line, id.x).y);
    sum.zw += vec2(textureSize(plane, id.y) + imageSize(counts).xz + textureQueryLevels(cube));
    imageAtomicCompSwap(counts, id, imageAtomicAdd(counts, id.zyx, 1u), 2u);
    memoryBarrierImage();
    imageStore(pictures[1], id.xy, sum);
}
