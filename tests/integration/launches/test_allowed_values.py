"""What a correct driver may give is allowed, though the interpreter and these drivers give another.

The traces of OpenCL are forged, and their readbacks are those of an imagined driver.
"""

import struct

import pytest

from forge import BUFFER, CONTEXT, KERNEL, POINTER, QUEUE, add_kernel, cl_forge, words
from sanitizing import faults, record_source, sanitize

FAST = "-cl-fast-relaxed-math"
FINITE = "-cl-finite-math-only"
NAN, INFINITY = float("nan"), float("inf")


def floats(*values):
    return struct.pack(f"{len(values)}f", *values)


def report_of(body, result, options="", extensions=()):
    """One work-item runs the body, from line 2 on, and the program reads `result` from *r."""
    forge = cl_forge()
    forge.facts.drivers[0].extensions.extend(extensions)
    source = f"kernel void k(global float *r) {{\n{body}\n}}".encode()
    return sanitize(
        add_kernel(forge, source, options.encode(), read=floats(result)).write(), "--compare"
    )


def is_allowed(report):
    return not report["readbacks"]["not_allowed"]


# The first result is allowed under the options, and not without them.
BY_OPTION = {
    "cancelling terms regrouped": (
        "float a = 4096, b = -4096, c = 0.0001f; *r = a + b + c;",
        0,
        FAST,
    ),
    "terms that are exact in one order": (
        "float a = 0x1.000002p0f, b = 0x1.fffffcp-1f, c = 0x1.000004p0f; *r = a + b + c;",
        float.fromhex("0x1.800004p1"),
        FAST,
    ),
    "accumulator in a loop": (
        "float t[] = {0x1.000002p0f, 0x1.fffffcp-1f, 0x1.000004p0f}, s = 0;"
        "for (int i = 0; i < 3; i++) s += t[i]; *r = s;",
        float.fromhex("0x1.800004p1"),
        FAST,
    ),
    "constant factor multiplied out": ("float a = 777; *r = (a - 777) * 0.1f;", 2e-6, FAST),
    "sign of a zero as bits": ("float a = -1; *r = as_uint(a * 0) >> 31;", 0, FAST),
    "sign of a zero copied": ("float a = -1; *r = copysign(1, a * 0);", 1, "-cl-no-signed-zeros"),
    "sign of a zero in atan2": ("float a = -1; *r = atan2(a * 0, a);", 3.1415927, FAST),
    "tanh by its formula": ("float a = 100; *r = tanh(a);", NAN, FAST),
    "cosh by its formula": ("float a = 89; *r = cosh(a);", INFINITY, FAST),
    "hypot by its formula": ("float a = 1e30f; *r = hypot(a, 1);", INFINITY, FAST),
    "fmod by its formula": ("float a = 255; *r = fmod(a, 0.1f);", 0, FAST),
    "huge factors first": ("float g = 7e-11f, m = 1e20f; *r = g * m * m;", INFINITY, FAST),
    "tiny factors first": ("float g = 1e15f, m = 1e-25f; *r = g * m * m;", 0, FAST),
    "zeros normalised": ("float2 a = 0; *r = normalize(a).x;", NAN, FAST),
    "function of doubles": ("double a = 3; *r = pow(a, 0.001) - 1;", 0.0010992169, FAST),
    "ldexp by a flushed power": ("float a = 1e30f; *r = ldexp(a, -130);", 0, FAST),
    "comparison with a NaN": ("float a = NAN; *r = a != a;", 0, FINITE),
    "comparison with an infinity": ("float a = INFINITY; *r = a > 1;", 0, FINITE),
    "minimum with an infinity": ("float a = INFINITY; *r = fmin(a, 1);", NAN, FINITE),
}


@pytest.mark.parametrize("name", BY_OPTION)
def test_option_allows_more(name):
    body, result, options = BY_OPTION[name]
    assert is_allowed(report_of(body, result, options))
    assert not is_allowed(report_of(body, result))


@pytest.mark.parametrize(
    "body, result",
    [
        ("float a = -1e-30f, whole; *r = fract(a, &whole);", float.fromhex("0x1.fffffep-1")),
        ("float a = INFINITY; *r = mix(1, a, 0.5f);", INFINITY),
        ("float a = NAN; *r = smoothstep(0, 1, a);", NAN),
        ("float a = NAN; *r = min(a, 1.0f);", NAN),
        ("float a = 0; *r = copysign(1, fmax(a, -a));", -1),
        ("float a = NAN, b = 1e-40f; *r = pow(a, b * 1e20f);", 1),
        ("float a = 1e7f, b = 3, e = a / b * b - a; *r = fma(e, e, 0);", 4),
        ("float a = 0x1.fffffep126f, b = 0.75f, c = 1.5f; *r = a / b * c * 0.25f;", INFINITY),
    ],
)
def test_strict_result_is_allowed(body, result):
    assert is_allowed(report_of(body, result))


@pytest.mark.parametrize(
    "body",
    [
        "for (float x = -1.5f; x <= 1.5f; x += 0.5f) *r += x * x;",
        "float a = 2, b = 3, c = 2; *r = a + b + c;",
        "float a = 0.3f; *r = a - a == 0 ? 7 : 0;",
        "float a = 0.3f; *r = isnan(a * a) ? 0 : 7;",
    ],
)
def test_fast_math_keeps_simple_numbers_exact(body):
    assert is_allowed(report_of(body, 7, FAST))
    assert not is_allowed(report_of(body, float.fromhex("0x1.c00002p2"), FAST))


def test_device_without_doubles_has_float_literals():
    body = "float a = 0.1f; *r = a - 0.1;"
    assert is_allowed(report_of(body, 0, extensions=["cl_khr_fp16"]))
    assert not is_allowed(report_of(body, 0, extensions=["cl_khr_fp64"]))


@pytest.mark.parametrize(
    "body, options, severity",
    [
        ("float a = *r / (*r + *r); *r = isnan(a) ? 1 : a;", FAST, "error"),
        ("*r = sqrt(*r - 0.3f * (*r + 7));", FAST, "error"),
        ("*r = log(*r);", FINITE, "error"),
        ("float a = NAN; *r = isnan(a);", FINITE, "error"),
        ("float a = 0.1f, b = a * a; *r = 1 / (b - b);", FAST, "warning"),
    ],
)
def test_special_value_under_an_option_that_promises_none(body, options, severity):
    report = report_of(body, 0, options)
    assert faults(report, [severity]) == faults(report) == [("undefined-operation", 2)]
    assert f"under {options}" in report["findings"][0]["message"]
    assert faults(report_of(body, 0)) == []


def test_constant_expressions_of_glsl_are_computed_in_floats():
    source = """
#version 430
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Results { float r[6]; double d; };
const float DAMPING = 0.999, THIRD = 1.0 / 3.0, FAR = 1e30f;
void main() {
    float nearest = min(FAR, 2e30 + r[0]);
    r = float[](1.0 - DAMPING, THIRD * 5.0, 0.1 * 0.7 * 0.3 * 1.1, THIRD / 7.0, .1, 0.0);
    r[5] = nearest == FAR ? 1.0 : 2.0;
    d = 0.1;
}
//! buffer float 8 zero
//! launch 1 / 1
"""
    readbacks = sanitize(record_source(source), "--compare")["readbacks"]
    assert readbacks["first"] is None and readbacks["compared"] == 32


@pytest.mark.parametrize("argument, is_coarse", [("ONE.x * 0.75", True), ("r[1] + ONE.x", False)])
def test_function_of_constants_may_be_folded_as_it_would_run(argument, is_coarse):
    """Only then is the shader's other constant coarse, and the comparison free."""
    source = f"""
#version 430
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Results {{ float r[2]; }};
const vec2 ONE = vec2(1.0);
#define ANGLE(x) (4.0 * atan(x))
void main() {{
    r[0] = ANGLE(abs({argument}));
    r[1] = float(r[1] + 0.3333 < 1.0 / 3.0);
}}
//! buffer float 2 zero
//! launch 1 / 1
"""
    readbacks = sanitize(record_source(source), "--compare")["readbacks"]
    assert readbacks["first"] is None and readbacks["compared"] == (4 if is_coarse else 8)


@pytest.mark.parametrize("step, count, is_in_doubt", [("0.1", 10, True), ("0.3", 3, False)])
def test_constant_that_jumps_with_its_rounding_leaves_a_doubt(step, count, is_in_doubt):
    source = f"""
#version 430
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Results {{ float r; }};
const float STEP = {step}, STEPS = 1.0 / STEP;
shared float values[int(STEPS)];
void main() {{ r = values[{count - 1} + int(r)] = STEP * 3.0; }}
//! buffer float 1 zero
//! launch 1 / 1
"""
    report = sanitize(record_source(source), "--compare", status=0)
    assert report["findings"] == [] and report["readbacks"]["compared"] == 4
    assert bool(report["coverage"]["kernels"][0]["doubt"]) == is_in_doubt


@pytest.mark.parametrize("qualifier, compared", [("coherent", 64), ("", 32)])
def test_read_of_another_invocations_write_needs_coherent(qualifier, compared):
    source = f"""
#version 430
layout(local_size_x = 8) in;
layout(std430, binding = 0) {qualifier} buffer Data {{ uint first[8], second[8]; }};
void main() {{
    uint i = gl_LocalInvocationIndex;
    first[i] = i;
    memoryBarrierBuffer();
    barrier();
    second[i] = first[7u - i];
}}
//! buffer uint 16 zero
//! launch 8 / 8
"""
    readbacks = sanitize(record_source(source), "--compare", status=0)["readbacks"]
    assert readbacks["compared"] == compared


@pytest.mark.parametrize(
    "expression, is_compared",
    [
        ("length(vec2(x, 1.0))", False),
        ("normalize(vec2(x, 1.0)).y", False),
        ("acosh(x)", False),
        ("length(vec2(x / 64.0, 1.0))", True),
        ("y + 254.0 - 1000.0", True),
        ("(x < 0.1 ? 0.1 : x) - 1.25", True),
    ],
)
def test_mediump_holds_for_each_step(expression, is_compared):
    """llvmpipe computes these in 16 bits, in which the square of x overflows."""
    source = f"""
#version 310 es
layout(local_size_x = 1) in;
layout(std430, binding = 0) buffer Results {{ highp float r; }};
void main() {{
    mediump float x = r + 512.25, y = r + 255.25;
    r = {expression};
}}
//! buffer float 1 zero
//! launch 1 / 1
"""
    readbacks = sanitize(record_source(source), "--compare", status=0)["readbacks"]
    assert readbacks["compared"] == 4 * is_compared


def two_buffers(body, results, groups=1, is_aliased=False):
    """Work-groups of 2 run the body on zeros, and the program reads `results` from `out`."""
    head = "kernel void k(global uint *out, global uint *other) { uint i = get_global_id(0);"
    forge = cl_forge()
    read = struct.pack(f"{len(results)}I", *results)
    add_kernel(forge, f"{head}\n{body}\n}}".encode(), launches=0, read=bytes(len(read)))
    other = forge.call(
        "clCreateBuffer",
        CONTEXT,
        0x21,
        16,
        POINTER,
        0,
        result=0x1000,
        given=[("upload", 3, bytes(16))],
    )
    given = [("argument", 3, words(BUFFER if is_aliased else other))]
    forge.call("clSetKernelArg", KERNEL, 1, 8, POINTER, given=given)
    sizes = [("argument", 4, words(2 * groups)), ("argument", 5, words(2))]
    forge.call(
        "clEnqueueNDRangeKernel", QUEUE, KERNEL, 1, 0, POINTER, POINTER, 0, 0, 0, given=sizes
    )
    got = [("readback", 5, read)]
    forge.call("clEnqueueReadBuffer", QUEUE, BUFFER, 1, 0, len(read), POINTER, 0, 0, 0, got=got)
    return sanitize(forge.write(), "--compare")


def test_lock_may_be_taken_in_any_order():
    body = """
        local uint lock;
        if (i == 0) lock = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        while (atomic_xchg(&lock, 1));
        out[i] = other[0]++;
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(&lock, 0);"""
    report = two_buffers(body, [1, 0])
    assert report["findings"] == [] and is_allowed(report)


def test_read_that_came_before_the_write_of_a_race_is_free():
    body = "volatile global uint *v = other; if (i == 0) *out = *v; if (i == 1) *v = 5;"
    report = two_buffers(body, [5])
    assert faults(report, ["warning"]) == [("data-race", 2)] and is_allowed(report)


def test_write_out_of_bounds_may_land_anywhere():
    assert is_allowed(two_buffers("if (i == 0) { *out = 1; other[4] = 2; }", [2]))


def test_free_choice_between_two_buffers_frees_both():
    report = two_buffers("if (i == 0) *(native_sin(0.5f) > 0.4794f ? other : out) = 5;", [5])
    assert report["findings"] == [] and is_allowed(report)


def test_stores_that_are_equal_only_here_leave_a_free_value():
    body = "if (i == 0) *out = native_sin(0.5f) > 0.4794f ? 1 : 2; if (i == 1) *out = 1;"
    assert is_allowed(two_buffers(body, [2]))


def test_pointer_that_is_only_read_may_miss_a_write_through_another():
    body = "if (i == 0) { out[0] = 5; out[1] = other[0]; }"
    assert is_allowed(two_buffers(body, [5, 0], is_aliased=True))
    assert not is_allowed(two_buffers(body, [4, 0], is_aliased=True))


@pytest.mark.parametrize("groups", [1, 2])
def test_only_those_that_store_one_value_may_read_it_without_a_barrier(groups):
    body = "local uint flag; flag = 7; out[i] = flag;"
    report = two_buffers(body, [7, 7, 7, 6][-2 * groups :], groups)
    assert faults(report) == [] and not is_allowed(report)
    source = b"""kernel void k(global uint *out) {
        local uint flag; uint i = get_local_id(0);
        if (i == 3) flag = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 2) flag = 1;
        out[get_global_id(0)] = flag;
    }"""
    trace = add_kernel(cl_forge(), source, read=bytes(16 * groups), grid=(4 * groups, 4)).write()
    assert faults(sanitize(trace), ["error"]) == [("data-race", 6)]
