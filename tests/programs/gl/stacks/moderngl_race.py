"""Two dispatches with no barrier, often enough for Python to specialise the calls."""

import moderngl

SOURCE = """#version 430
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Count { uint n; };
void main() { n++; }
"""

context = moderngl.create_standalone_context(require=430, backend="egl")
shader = context.compute_shader(SOURCE)
for _ in range(100):
    count = context.buffer(bytes(4))
    count.bind_to_storage_buffer(0)
    shader.run()  # the write
    shader.run()  # the fault
