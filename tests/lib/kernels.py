"""Runs a shader or kernel as an ordinary program would: kernels.py FILE [EDIT [STEPS]].

The `//!` lines after its source, as in tests/programs/kernels, describe the launch:

    buffer TYPE COUNT FILL     FILL is `zero`, `none`, `ramp` or `LOW..HIGH`
    image SIDE FILL            a square of RGBA8
    words SIDE zero            a square of R32UI, in GLSL
    value TYPE NAME NUMBER
    local BYTES                OpenCL's local memory
    options WORDS              OpenCL's build options
    launch GLOBAL... / GROUP...
    steps N                    with `swap A B`, two objects change places after each
    fault NAME RULE LINE: OLD => NEW
    miscompile NAME: OLD => NEW

EDIT names one of the last two kinds, or is `none`. Their rules and lines are model-labelled.
Each kernel of an OpenCL source runs in turn, on arguments of its own.
"""

import ctypes
import hashlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parents[1] / "programs/kernels"
TYPES = {"float": "f4", "double": "f8", "uint": "u4", "int": "i4", "uchar": "u1", "long": "i8"}
ALL_BARRIERS = 0xFFFFFFFF


@dataclass
class Edit:
    rule: str
    line: int
    old: str
    new: str


class Kernel:
    def __init__(self, path):
        self.path = Path(path)
        source, *lines = self.path.read_text(encoding="utf-8").split("\n//! ")
        self.source = source + "\n"
        self.lines = [tuple(line.strip().split(" ", 1)) for line in lines]
        self.settings = dict(self.lines)
        sizes = (tuple(map(int, part.split())) for part in self.settings["launch"].split("/"))
        self.items, self.group = sizes

    def edits(self, kind):
        pattern = r"(\S+)(?: (\S+) (\d+))?: (.*) =>(.*)"
        found = (re.fullmatch(pattern, rest) for word, rest in self.lines if word == kind)
        return {m[1]: Edit(m[2], int(m[3] or 0), m[4], m[5].strip()) for m in found}

    def apply(self, name):
        edit = (self.edits("fault") | self.edits("miscompile"))[name]
        assert self.source.count(edit.old) == 1, edit.old
        self.source = self.source.replace(edit.old, edit.new)

    def arguments(self):
        """Each as (kind, name or fill, data), with the same random data each time."""
        import numpy

        random = numpy.random.default_rng(1)

        def contents(kind, count, fill):
            if fill in ("zero", "none"):
                return numpy.zeros(count, TYPES[kind])
            if fill == "ramp":
                return numpy.arange(count).astype(TYPES[kind])
            return random.uniform(*map(float, fill.split("..")), count).astype(TYPES[kind])

        for kind, rest in self.lines:
            words = rest.split()
            if kind == "buffer":
                yield kind, words[2], contents(words[0], int(words[1]), words[2])
            elif kind == "image":
                shape = int(words[0]), int(words[0]), 4
                yield kind, words[1], contents("uchar", numpy.prod(shape), words[1]).reshape(shape)
            elif kind == "words":
                yield kind, words[1], numpy.zeros((int(words[0]),) * 2, TYPES["uint"])
            elif kind == "value":
                yield kind, words[1], numpy.dtype(TYPES[words[0]]).type(words[2])
            elif kind == "local":
                yield kind, None, int(rest)

    def swap(self, objects):
        if "swap" in self.settings:
            a, b = map(int, self.settings["swap"].split())
            objects[a], objects[b] = objects[b], objects[a]


def all_kernels():
    return [Kernel(path) for path in sorted(DIRECTORY.iterdir())]


def run_gl(kernel, steps):
    import moderngl

    gl = moderngl.create_standalone_context(require=430, backend="egl")
    memory_barrier = ctypes.CDLL("libOpenGL.so.0").glMemoryBarrier
    shader = gl.compute_shader(kernel.source)
    objects = []
    for kind, word, data in kernel.arguments():
        if kind == "buffer":
            objects.append(gl.buffer(reserve=data.nbytes) if word == "none" else gl.buffer(data))
        elif kind == "image":
            objects.append(gl.texture(data.shape[:2], 4, None if word == "none" else data))
        elif kind == "words":
            objects.append(gl.texture(data.shape, 1, data, dtype=TYPES["uint"]))
        elif shader.get(word, None) is not None:
            shader[word].value = data.item()
    for _ in range(steps):
        for binding, each in enumerate(objects):
            if isinstance(each, moderngl.Buffer):
                each.bind_to_storage_buffer(binding)
            else:
                each.bind_to_image(binding)
                each.use(binding)
        shader.run(*(count // size for count, size in zip(kernel.items, kernel.group)))
        memory_barrier(ALL_BARRIERS)
        kernel.swap(objects)
    return [each.read() for each in objects]


def run_cl(kernel, steps):
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    options = kernel.settings.get("options", "")
    functions = cl.Program(context, kernel.source).build(options, cache_dir=False).all_kernels()
    return [data for each in functions for data in run_cl_function(kernel, steps, queue, each)]


def run_cl_function(kernel, steps, queue, function):
    import pyopencl as cl

    context = queue.context
    pixels = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNORM_INT8)
    arguments = list(kernel.arguments())
    objects = []
    for kind, word, data in arguments:
        flags = cl.mem_flags.READ_WRITE | (0 if word == "none" else cl.mem_flags.COPY_HOST_PTR)
        given = {} if word == "none" else {"hostbuf": data}
        if kind == "buffer":
            objects.append(cl.Buffer(context, flags, data.nbytes, **given))
        elif kind == "image":
            objects.append(cl.Image(context, flags, pixels, data.shape[:2], **given))
        else:
            objects.append(cl.LocalMemory(data) if kind == "local" else data)
    for _ in range(steps):
        function(queue, kernel.items, kernel.group or None, *objects)
        kernel.swap(objects)
    results = []
    for each, (kind, _, data) in zip(objects, arguments):
        if kind in ("buffer", "image"):
            place = {"origin": (0, 0), "region": data.shape[:2]} if kind == "image" else {}
            cl.enqueue_copy(queue, data, each, **place)
            results.append(data.tobytes())
    return results


def main(path, edit="none", steps=None):
    kernel = Kernel(path)
    if edit != "none":
        kernel.apply(edit)
    run = run_cl if kernel.path.suffix == ".cl" else run_gl
    results = run(kernel, int(steps or kernel.settings.get("steps", 1)))
    print(hashlib.md5(b"".join(results)).hexdigest())


if __name__ == "__main__":
    main(*sys.argv[1:])
