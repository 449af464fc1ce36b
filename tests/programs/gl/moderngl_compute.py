"""A compute shader through moderngl, which finds OpenGL with dlopen."""

import struct

import moderngl

SOURCE = """#version 430
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Values { float values[]; };
uniform float scale;
void main() { values[gl_GlobalInvocationID.x] *= scale; }
"""

context = moderngl.create_standalone_context(require=430, backend="egl")
shader = context.compute_shader(SOURCE)
shader["scale"].value = 2.5
values = context.buffer(struct.pack("64f", *range(64)))
values.bind_to_storage_buffer(0)
shader.run()
context.finish()
print(sum(struct.unpack("64f", values.read())))
