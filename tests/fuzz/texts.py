"""Seeds for the parsers, under the letters that parsers.c gives them."""

import struct
from pathlib import Path

from compilers import opencl_compilers
from stock_reader import Trace
from support import run


def sized(*parts):
    """The parts of a launcher's request or reply, each after its size."""
    return b"".join(struct.pack("<Q", len(part)) + part for part in parts)


EXAMPLES = {
    "a": [b"\x12\x12\x08\n\x04data\x10\x01\x1a\x06\n\x01k\x12\x01"],
    "b": [
        b'-D A="1 -b" -Iinc -include ../a.h -cl-std=CL2.0 -o x @y -DP=\\"/s/a.h\\"\n/s\n/s/a.h\n'
        b'/* */ # include "/s/a.h"\n#include <b.h>\n',
        b"-DA=-1 -U B -w -O3 -cl-nv-verbose\n\n\n",
    ],
    "d": [
        b"\xef\xbb\xbf[far] ; a comment\r\nlauncher = ssh 'a b' \"$HOME\"\r\ndriver = pocl\r\n"
        b"gpusync = bin/gpusync\n\n[near]\napi = OpenCL\nenv = A=1\nenv = B\n"
    ],
    "i": [
        b'-I. -DF=a -include a.h\n#define S(x) #x\n#define G F\n#include S(G.h)\n#include "a.h"\n'
        b"#include <./a.h> // c\n"
    ],
    "p": [
        b'ann\n/home/ann/src\n/* ann */ #include "/home/ann/src/a.h" // /opt/x\n'
        b'#define P /home/ann/b\n#pragma message "/tmp/ann"\nint ann = a /b/c; char *s = "ann";\n',
        b'ann\n/home/ann/src\nann@host: "/home/ann/src/a.h", -I/opt/x/y \xe2\x80\xae\xc3\xa9\x1b',
    ],
    "q": [sized(b"\n\x0f\x08\x01\x12\x04pocl\x1a\x03A=1\x20\x01\x10\x01\x18\x01", b"data")],
    "r": [
        sized(
            b"\x08\x02\x12\x01a\x18\x05\x22\x08glFinish\x48\x01",
            sized(b"\n\x03\x1a\x01d", b"\x12\x05\x08\x01\x1a\x01f", b"\x22\x00", b"\x2a\x01d"),
            b"data",
        )
    ],
    "s": [
        b"\xef\xbb\xbf# c\r\nrule gl-*  location blur.c:88\nobject 'buffer 3'\ngl-missing-barrier"
    ],
    "t": [
        b"vec3 position; float mass[2], b; mat3 m\n",
        b"struct { const float3 a; unsigned int b[4]; struct { uchar16 c; } d; }[3] // c",
    ],
    "w": [b"finish:3-9", b"buffer:3", b"pocl:1", b"1e-5", b"0:255", b"40-60", b"1,2,3"],
    "z": [b"\x21" + bytes(range(9)) + bytes(40) + b"abbbc" * 20],
}
TO_BITCODE = "-x cl -target spir64 -emit-llvm -c -O0 -g -w -cl-std=CL2.0".split()
TO_SPIRV = ["--preserve-ocl-kernel-arg-type-metadata-through-string"]


def sources_in(traces):
    """Each distinct source, with the letter of its language."""
    letters = {"glShaderSource": "g", "clCreateProgramWithSource": "c"}
    return sorted(
        {
            (letters[call.function.name], b"".join(payload.data for payload in call.payloads))
            for path in traces
            for call in Trace(path).calls
            if call.function.name in letters
        }
    )


def compiled(letter, source, scratch):
    """The source as SPIR-V, which is empty if a compiler failed."""
    path, output = scratch / "source", scratch / "output"
    path.write_bytes(source)
    output.unlink(missing_ok=True)
    stage = "comp" if b"local_size" in source else "vert" if b"gl_Position" in source else "frag"
    if letter == "g":
        run(*"glslangValidator -G --aml --amb -S".split(), stage, "-o", output, path, status=None)
    elif opencl_compilers():
        clang, translator = opencl_compilers()
        pointers = ["-Xclang", "-no-opaque-pointers"] if clang in ("clang-15", "clang-16") else []
        bitcode = scratch / "bitcode"
        if run(clang, *TO_BITCODE, *pointers, "-o", bitcode, path, status=None).status == 0:
            run(translator, *TO_SPIRV, "-o", output, bitcode, status=None)
    return output.read_bytes() if output.exists() else b""


def write_texts(directory, traces):
    texts = [(letter, text) for letter, examples in EXAMPLES.items() for text in examples]
    for letter, source in sources_in(traces):
        texts += [(letter, source), ("v", compiled(letter, source, Path(directory).parent))]
    for number, (letter, text) in enumerate(texts):
        Path(directory, f"{letter}{number}").write_bytes(letter.encode() + text)
