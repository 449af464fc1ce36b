"""A loop of compare-and-exchange has the bounded result of the one atomic that it amounts to."""

import struct
import sys

import pytest

import kernels
from forge import add_kernel, cl_forge
from sanitizing import faults, record_kernel, record_source, sanitize, without_likely_causes
from support import ROOT, TimedOut, run

IN_OPENCL = ROOT / "tests/programs/cl/retry_loops.cl"
IN_GLSL = """
#version 430
layout(local_size_x = 64) in;
layout(std430, binding = 0) readonly buffer Terms { float reals[]; };
layout(std430, binding = 1) coherent buffer Results { uint cells[8][4]; };
shared uint part;

void first_outside(uint row, float term) {
    uint old = cells[row][0];
    uint found = atomicCompSwap(cells[row][0], old, floatBitsToUint(uintBitsToFloat(old) + term));
    while (found != old) {
        old = found;
        found = atomicCompSwap(cells[row][0], old, floatBitsToUint(uintBitsToFloat(old) + term));
    }
}

void from_zero(uint row, float term) {
    uint old = 0u, next = floatBitsToUint(term), found;
    while ((found = atomicCompSwap(cells[row][1], old, next)) != old) {
        old = found;
        next = floatBitsToUint(term + uintBitsToFloat(found));
    }
}

void raise(uint row, float x) {
    uint old;
    do {
        old = cells[row][2];
        if (uintBitsToFloat(old) >= x)
            return;
    } while (atomicCompSwap(cells[row][2], old, floatBitsToUint(x)) != old);
}

void main() {
    uint i = gl_GlobalInvocationID.x, old;
    float x = ldexp(reals[i], int(i * 7u % 24u) - 12);
    if (gl_LocalInvocationIndex == 0u)
        part = 0u;
    barrier();
    first_outside(i % 8u, x);
    from_zero(i % 8u, x);
    raise(i % 8u, x);
    do
        old = part;
    while (atomicCompSwap(part, old, floatBitsToUint(uintBitsToFloat(old) - x * reals[i])) != old);
    barrier();
    if (gl_LocalInvocationIndex == 0u && gl_WorkGroupID.x < 8u)
        cells[gl_WorkGroupID.x][3] = part;
}
//! buffer float 2048 -1..1
//! buffer uint 32 zero
//! launch 2048 / 64
"""
IN_IMAGE = """
#version 430
layout(local_size_x = 64) in;
layout(r32ui, binding = 0) uniform coherent uimage2D sums;
void main() {
    uint i = gl_GlobalInvocationID.x, old;
    ivec2 at = ivec2(i % 2u, i / 2u % 2u);
    float term = 0.37 * float(i) - 91.1;
    do
        old = imageLoad(sums, at).x;
    while (imageAtomicCompSwap(sums, at, old, floatBitsToUint(uintBitsToFloat(old) + term)) != old);
}
//! words 2 zero
//! launch 1024 / 64
"""
# Work-item `me` of 8 adds 1.1 * me to `*data`, unless a case below says otherwise.
LOOP = """kernel void k(global uint *data) { uint me = get_local_id(0), old, found = *data;
    float term = 1.1f * me; uint tries = 0;
    do { old = found; found = atomic_cmpxchg(data, old, as_uint(as_float(old) + term)); }
    while (found != old);
}"""


def assert_bounded(trace, size):
    for threads in 1, 3:
        report = sanitize(trace, "--all", "--compare", f"--threads={threads}")
        assert without_likely_causes(report) == [] and report["coverage"]["complete"]
        assert report["readbacks"]["first"] is None and report["readbacks"]["compared"] == size


def test_spellings_in_opencl():
    """The buffer of tickets is free."""
    try:
        run(sys.executable, kernels.__file__, IN_OPENCL, timeout=25)
    except TimedOut:
        pytest.skip("this PoCL does not finish the kernel, even without gpusync")
    assert_bounded(record_kernel(IN_OPENCL, steps=1), 2048 * 4 + 128 * 4 + 8 * 8)


def test_spellings_in_glsl():
    assert_bounded(record_source(IN_GLSL), 2048 * 4 + 32 * 4)


def test_sum_in_an_image():
    assert_bounded(record_source(IN_IMAGE), 4 * 4)


def judged(result, *edits, options=b"-cl-std=CL2.0"):
    """The report on LOOP, as if a driver had given `result`."""
    source = LOOP
    for old, new in edits:
        assert source.count(old) == 1
        source = source.replace(old, new)
    read = struct.pack("f", result)
    trace = add_kernel(cl_forge(), source.encode(), options, read=read, grid=(8, 8)).write()
    return sanitize(trace, "--compare")


C11 = (
    (
        "found = atomic_cmpxchg(data, old, as_uint(as_float(old) + term)); }",
        "}",
    ),
    (
        "found != old",
        "!atomic_compare_exchange_weak((global atomic_uint *)data, &found,"
        " as_uint(as_float(old) + term))",
    ),
)


@pytest.mark.parametrize(
    "edits, allowed, wrong",
    [
        ((), 30.80001, 30.8002),
        (C11, 30.80001, 30.8002),
        ([("1.1f * me", "me")], 28, 28.000002),
        ([("as_float(old) + term", "max(as_float(old), me / 2.0f)")], 3.5, 3.5000003),
    ],
    ids=["sum", "OpenCL 2.0", "whole numbers", "maximum"],
)
def test_bound_is_tight(edits, allowed, wrong):
    report = judged(allowed, *edits)
    assert report["findings"] == [] and report["readbacks"]["first"] is None
    assert judged(wrong, *edits)["readbacks"]["first"] is not None


NO_SUMS = {
    "term from the old value": [("+ term", "+ (as_float(old) + term)")],
    "subtraction from the term": [("as_float(old) + term", "term - as_float(old)")],
    "term that changes": [("old = found;", "old = found; term *= 2;")],
    "term that changes late": [("old = found;", "old = found; if (++tries > 3) term = 0;")],
    "limit on retries": [("found != old", "found != old && ++tries < 5")],
    "second read": [("as_float(old)", "as_float(*(volatile global uint *)data)")],
    "stale sum": [("as_float(old)", "as_float(tries)"), ("old = found;", "old = found, me = 0;")],
    "comparison of floats": [("found != old", "as_float(found) != as_float(old)")],
    "other atomic": [("found != old);", "found != old); atomic_max(data, 1);")],
    "NaN": [("as_float(old) + term", "fmax(as_float(old), term)"), ("1.1f * me", "me ? me : NAN")],
}


@pytest.mark.parametrize("name", NO_SUMS)
def test_what_is_not_proven_stays_free(name):
    report = judged(1234, *NO_SUMS[name])
    assert report["readbacks"]["compared"] == 0 and faults(report, ["error"]) == []


def test_first_read_that_has_another_use_still_races():
    report = judged(0, ("uint tries = 0;", "uint first = found;"), ("\n}", "if (first) *data; }"))
    assert faults(report, ["warning"]) and faults(report, ["error"]) == []


def test_nan_under_an_option_that_promises_none():
    edit = "1.1f * me", "as_float(0x7f800000 + me)"
    report = judged(0, edit, options=b"-cl-finite-math-only")
    assert faults(report) == [("undefined-operation", 3)]
