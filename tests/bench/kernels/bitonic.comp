#version 430
layout(local_size_x = 256) in;
layout(std430, binding = 0) buffer Keys { uint keys[]; };
shared uint tile[256];

void main() {
    uint me = gl_LocalInvocationID.x;
    tile[me] = keys[gl_GlobalInvocationID.x];
    for (uint run = 2u; run <= 256u; run *= 2u) {
        for (uint reach = run / 2u; reach > 0u; reach /= 2u) {
            barrier();
            uint other = me ^ reach;
            if (other > me && (tile[me] > tile[other]) == ((me & run) == 0u)) {
                uint held = tile[me];
                tile[me] = tile[other];
                tile[other] = held;
            }
        }
    }
    barrier();
    keys[gl_GlobalInvocationID.x] = tile[me];
}
//! buffer uint 32768 0..1000000
//! launch 32768 / 256
