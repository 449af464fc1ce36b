"""Programs in which a fault is hard to see: hidden_faults.py SCENE."""

import ctypes
import os
import signal
import sys

import moderngl
import numpy

gl = moderngl.create_standalone_context(require=430, backend="egl")
raw = ctypes.CDLL("libOpenGL.so.0")
COUNT = 256
STORAGE_BUFFER = 0x90D2
HEADER = """#version 430
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer A { uint a[]; };
layout(std430, binding = 1) buffer B { uint b[]; };
layout(std430, binding = 2) buffer X { float x[]; };
"""


def shader(statements, declarations=""):
    main = f"void main() {{ uint i = gl_GlobalInvocationID.x; {statements} }}"
    return gl.compute_shader(HEADER + declarations + main)


def buffer(binding, data):
    made = gl.buffer(data)
    made.bind_to_storage_buffer(binding)
    return made


def words(binding, count=COUNT):
    return buffer(binding, numpy.zeros(count, "u4"))


def floats():
    return buffer(2, numpy.linspace(0.1, 0.9, COUNT, dtype="f4"))


def launch(program, times=1):
    for _ in range(times):
        program.run(COUNT // 64)
        raw.glMemoryBarrier(0xFFFFFFFF)


def unread_output():
    a, _ = words(0), words(1)
    launch(shader("a[i] = i; b[i] = i + 64u;"))
    a.read()


def partly_read():
    a = words(0)
    launch(shader("a[i] = i < 8u ? i : i + 64u;"))
    a.read(32)


def feeds_a_draw():
    count, x = words(0, 1), floats()
    launch(shader("atomicAdd(a[0], 1u); x[i] = float(i + 64u) / 512.0;"))
    points = gl.program(
        vertex_shader="#version 330\nin float x; void main() { gl_Position = vec4(x, 0, 0, 1); }",
        fragment_shader="#version 330\nout vec4 colour; void main() { colour = vec4(1); }",
    )
    target = gl.simple_framebuffer((64, 64))
    target.use()
    target.clear()
    gl.vertex_array(points, x, "x").render(moderngl.POINTS)
    count.read()


def never_read():
    _ = words(0)
    launch(shader("a[i] = i + 64u;"))
    gl.finish()


def small_error_then_drift():
    x = floats()
    launch(shader("x[i] = x[i] * 1.25;"))
    launch(shader("x[i] = x[i] * 1.001 + 0.01;"), 100)
    x.read()


def rounding_then_gross():
    a, x = words(0), floats()
    launch(shader("x[i] = sin(x[i]) / exp(x[i]);"))
    x.read()
    launch(shader("a[i] = i + 64u;"))
    a.read()


def chaos_beside_append():
    a, b, x = words(0, 1), words(1), floats()
    launch(shader("b[atomicAdd(a[0], 1u)] = i;"))
    launch(shader("x[i] = 3.9 * x[i] * (1.0 - x[i]) + 0.001;"), 100)
    for each in a, b, x:
        each.read()


def persistent_map():
    name, flags = ctypes.c_uint(), 0xC3  # read, write, persistent and coherent
    size = ctypes.c_size_t(4 * COUNT)
    raw.glCreateBuffers(1, ctypes.byref(name))
    raw.glNamedBufferStorage(name, size, numpy.ones(COUNT, "f4").tobytes(), flags)
    raw.glBindBufferBase(STORAGE_BUFFER, 2, name)
    raw.glMapNamedBufferRange(name, ctypes.c_size_t(0), size, flags)
    a = words(0)
    launch(shader("a[i] = i; x[i] = sqrt(x[i] + float(i + 64u));"))
    gl.finish()
    a.read()


def image_result():
    image = gl.texture((COUNT, 1), 4, bytes(4 * COUNT))
    image.bind_to_image(0)
    declaration = "layout(rgba8, binding = 0) writeonly uniform image2D image;"
    launch(shader("imageStore(image, ivec2(i, 0), vec4(i + 64u) / 100.0);", declaration))
    image.read()


def native_texels(channel_type):
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, texels = cl.CommandQueue(context), numpy.zeros(16 * 16 * 16, "u1")
    source = """kernel void shade(write_only image2d_t image)
    {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(image, at, (float4)(native_sqrt(at.x + 16.0f * at.y) / 18.0f, 0.3f, 0.7f, 1));
    }"""
    form = cl.ImageFormat(cl.channel_order.RGBA, getattr(cl.channel_type, channel_type))
    image = cl.Image(context, cl.mem_flags.WRITE_ONLY, form, shape=(16, 16))
    cl.Program(context, source).build(cache_dir=False).shade(queue, (16, 16), None, image)
    cl.enqueue_copy(queue, texels, image, origin=(0, 0), region=(16, 16))


def zeros_copied_as_integers():
    a, x = words(0), floats()
    launch(shader("x[i] = x[i] * 0.0;"))
    x.bind_to_storage_buffer(1)
    source = HEADER.partition("layout(std430, binding = 2)")[0]
    copy = "void main() { a[gl_GlobalInvocationID.x] = b[gl_GlobalInvocationID.x]; }"
    launch(gl.compute_shader(source + copy))
    a.read()


def both_apis():
    import pyopencl as cl

    a = words(0)
    launch(shader("a[i] = i + 64u;"))
    a.read()
    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue, data = cl.CommandQueue(context), numpy.linspace(0.1, 0.9, COUNT, dtype="f4")
    source = """kernel void chaos(global float *x)
    { x += get_global_id(0); *x = 3.9f * *x * (1.0f - *x) + 0.001f; }"""
    chaos = cl.Program(context, source).build(cache_dir=False).chaos
    x = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data)
    for _ in range(60):
        chaos(queue, (COUNT,), (64,), x)
    cl.enqueue_copy(queue, data, x)


def nothing_bound():
    a = words(0)
    launch(shader("a[i] = i;"))
    launch(shader("b[i] = a[i];"))
    a.read()


def unbound_later():
    a = words(0)
    program = shader("a[i] += i;")
    launch(program)
    raw.glBindBufferBase(STORAGE_BUFFER, 0, 0)
    launch(program)
    a.read()


def no_image_bound():
    image = gl.texture((COUNT, 1), 1, bytes(4 * COUNT), dtype="u4")
    image.bind_to_image(0)
    declaration = "layout(r32ui, binding = 1) writeonly uniform uimage2D image;"
    launch(shader("imageStore(image, ivec2(i, 0), uvec4(i));", declaration))
    image.read()


def unused_block_not_bound():
    a = words(0)
    launch(shader("if (a[i] == 7u) b[i] = 1u; a[i] = i;"))
    a.read()


def refused_launch():
    a = words(0)
    shader("a[i] = i;").run(1, 1, 1 << 30)
    raw.glMemoryBarrier(0xFFFFFFFF)
    a.read()


def harmless_race_first():
    a, _ = words(0), words(1)
    launch(shader("b[0] = i;"))
    launch(shader("uint sum; for (uint n = 0u; n < i; n++) sum += n; a[i] = sum;"))
    a.read()


def killed_while_waiting():
    a = words(0)
    program = shader("a[i] += i;")
    launch(program)
    a.read()
    launch(program)
    os.kill(os.getpid(), signal.SIGKILL)


globals()[sys.argv[1]](*sys.argv[2:])
