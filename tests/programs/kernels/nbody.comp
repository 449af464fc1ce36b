#version 430
layout(local_size_x = 64) in;
struct Body { vec3 position; float mass; vec3 velocity; float unused; };
layout(std430, binding = 0) readonly buffer Before { Body before[]; };
layout(std430, binding = 1) writeonly buffer After { Body after[]; };
uniform uint count;

void main() {
    uint i = gl_GlobalInvocationID.x;
    Body self = before[i];
    vec3 pull = vec3(0.0);
    for (uint j = 0u; j < count; j++) {
        vec3 apart = before[j].position - self.position;
        float near = inversesqrt(dot(apart, apart) + 0.001);
        pull += apart * (before[j].mass * near * near * near);
    }
    self.velocity += pull * 0.0001;
    self.position += self.velocity * 0.01;
    after[i] = self;
}
//! buffer float 4096 0.1..1
//! buffer float 4096 zero
//! value uint count 512
//! launch 512 / 64
//! steps 60
//! swap 0 1
//! fault one-too-many out-of-bounds 13: j < count => j <= count
//! fault no-softening undefined-operation 14: dot(apart, apart) + 0.001 => dot(apart, apart)
//! miscompile lost-term: uint j = 0u => uint j = 1u
