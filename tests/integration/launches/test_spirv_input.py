"""`sanitize` on programs from clCreateProgramWithIL, and on options that come after compiling."""

import struct
from pathlib import Path

import pytest

from compilers import opencl_compilers
from forge import CONTEXT, POINTER, PROGRAM, add_launches, add_source, cl_forge, words
from sanitizing import sanitize
from support import run

pytestmark = pytest.mark.compiles_opencl

FAST = "-cl-fast-relaxed-math"
CANCELS = "kernel void k(global float *r) { float a = *r + 4096; *r = a - 4096 + 0.0001f; }"


def spirv_of(source, *options):
    clang, translator = opencl_compilers()
    Path("k.cl").write_text(source, encoding="utf-8")
    pointers = ["-Xclang", "-no-opaque-pointers"] if clang == "clang-15" else []
    run(clang, "-c", "-emit-llvm", "--target=spir64", *pointers, *options, "k.cl")
    run(translator, "k.bc")
    return Path("k.spv").read_bytes()


def report_of(spirv, read, options="", constants=None):
    forge = cl_forge()
    given = [("upload", 1, spirv)]
    forge.call(
        "clCreateProgramWithIL", CONTEXT, POINTER, len(spirv), 0, result=PROGRAM, given=given
    )
    for number, value in (constants or {}).items():
        arguments = PROGRAM, number, len(value), POINTER
        forge.call("clSetProgramSpecializationConstant", *arguments, given=[("argument", 3, value)])
    given = [("argument", 3, options.encode())]
    forge.call("clBuildProgram", PROGRAM, 0, 0, POINTER, 0, 0, given=given)
    return sanitize(add_launches(forge, read=read).write(), "--compare")


def assert_gives(report, size):
    assert report["coverage"]["complete"] and report["findings"] == []
    assert report["readbacks"]["compared"] == size and report["readbacks"]["first"] is None


def test_optimised_loops_whose_exits_come_first():
    source = """
        __attribute__((noinline)) uint hash(uint x, uint n) {
            for (uint i = 0; i <= n; i++) x = x * x + 3;
            return x ^ 1;
        }
        kernel void k(global uint *r) {
            uint x = r[0];
            for (int i = 0; i < 1000; i++) x = (x * 5 + 1) % 7;
            r[0] = hash(x, r[1] + 1);
            r[1] = hash(2, r[1]);
        }"""
    x = 0
    for _ in range(1000):
        x = (x * 5 + 1) % 7
    results = struct.pack("2I", ((x * x + 3) ** 2 + 3) ^ 1, 7 ^ 1)
    assert_gives(report_of(spirv_of(source, "-O2"), results), 8)


def test_fault_is_found():
    report = report_of(spirv_of("kernel void k(global int *r) { r[1 + *r] = 1; }", "-O2"), bytes(4))
    assert [each["rule"] for each in report["findings"]] == ["out-of-bounds"]


def test_specialisation_constants():
    source = """
        long __attribute__((overloadable)) __spirv_SpecConstant(int, long);
        bool __attribute__((overloadable)) __spirv_SpecConstant(int, bool);
        kernel void k(global long *r) {
            r[0] = __spirv_SpecConstant(1, 5L);
            r[1] = __spirv_SpecConstant(2, 6L);
            r[2] = __spirv_SpecConstant(3, (bool)false);
        }"""
    constants = {1: words(9 << 32 | 4), 3: b"\1"}
    assert_gives(report_of(spirv_of(source, "-O0"), words(9 << 32 | 4, 6, 1), "", constants), 24)


@pytest.mark.parametrize("compiled, built", [([FAST], ""), ([], FAST), ([], "")])
def test_fast_math_counts_whenever_it_was_asked_for(compiled, built):
    report = report_of(spirv_of(CANCELS, "-O0", *compiled), bytes(4), built)
    assert bool(report["readbacks"]["not_allowed"]) == (not compiled and not built)


@pytest.mark.parametrize("options", [FAST, ""])
def test_fast_math_of_a_link(options):
    forge, part = cl_forge(), 0x1000
    add_source(forge, CANCELS.encode(), part)
    forge.call("clCompileProgram", part, *[0] * 8)
    given = [("argument", 3, options.encode()), ("argument", 5, words(part))]
    forge.call(
        "clLinkProgram", CONTEXT, 0, 0, POINTER, 1, POINTER, 0, 0, 0, result=PROGRAM, given=given
    )
    report = sanitize(add_launches(forge).write(), "--compare")
    assert report["coverage"]["complete"]
    assert bool(report["readbacks"]["not_allowed"]) == (not options)
