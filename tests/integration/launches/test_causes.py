"""The likely causes in valid launches, and the line behind a difference that is allowed."""

import struct
from pathlib import Path

import pytest

from forge import add_kernel, cl_forge
from sanitizing import record_source, sanitize
from support import program, record

HEAD = "kernel void k(global float *data) { uint i = get_global_id(0);"
# It is known only at run time, and none of its products is exact.
VALUE = "float x = as_float(0x3f8ccccd + 77 * i);"


def run_kernel(body, options="", grid=(16, 8), launches=1):
    """The body, from line 2 on, runs on 64 zeros. It needs no driver."""
    forge = cl_forge()
    forge.facts.drivers[0].extensions.append("cl_khr_subgroups")
    source = f"{HEAD} {VALUE}\n{body}\n}}".encode()
    add_kernel(forge, source, options.encode(), launches=launches, read=bytes(256), grid=grid)
    return sanitize(forge.write(), "--threads=1", status=0)


def run_shader(source):
    return sanitize(record_source(source), status=0)


def notes(report):
    assert all(each["severity"] == "note" and each["fix"] for each in report["findings"])
    assert report["coverage"]["complete"]
    return [(each["rule"], each["shader_line"]) for each in report["findings"]]


@pytest.mark.parametrize(
    "body, line, words",
    [
        ("data[i] = i * 0.5f;", None, None),
        ("float y = x * x;\ndata[i] = y;", 2, "round"),
        ("float y = x * x;\ny -= 1.21f;\ndata[i] = y * 3;", 3, "round"),
        ("float y = x * x - 1.21f;\ndata[i] = y * 3;", 2, "contract"),
        ("float y = tan(x);\ndata[i] = y + x;", 2, "stated precision"),
        ("float y = half_exp(x);\ny -= 3;\ndata[i] = y;", 2, "half_"),
        ("float y = native_sin(x);\nif (y > 0)\ndata[i] = 1;", 2, "native_"),
        ("float y = x * x;\nif (y > 1.21f)\ndata[i] = 1;", 3, "comparison"),
        ("float y = x * x * 100;\ny = floor(y);\ndata[i] = y;", 3, "whole number"),
        ("uint n = atomic_inc((global uint *)data);\ndata[n + 1] = i;", 2, "atomic"),
        ("atomic_inc((global uint *)data);", None, None),
        ("atomic_xchg(data, x);", 2, "atomic"),
        (
            "global uint *u = (global uint *)data; uint old, seen = atomic_or(u, 0);\n"
            "do { old = seen; seen = atomic_cmpxchg(u, old, as_uint(as_float(old) + x)); }\n"
            "while (seen != old);",
            3,
            "atomic",
        ),
        ("float y = native_sin(x);\ndata[i] = i > 99 ? y : 1;", None, None),
        (
            "local float t[8];\nt[i % 8] = half_exp(x);\nbarrier(CLK_LOCAL_MEM_FENCE);\n"
            "data[i] = t[7 - i % 8] * x;",
            3,
            "half_",
        ),
        (
            "struct s { char c; float f; } a[2] = {0};\na[i % 2].f = half_exp(x);\n"
            "((global struct s *)data)[i] = a[i % 2];",
            3,
            "half_",
        ),
    ],
)
def test_imprecision(body, line, words):
    found = run_kernel(body)["imprecisions"]
    if not line:
        assert found == []
        return
    quoted = body.split("\n")[line - 2]
    assert found[0].startswith(f"line {line} of kernel k, `{quoted}`, where ")
    assert words in found[0].split("`")[-1]


def test_imprecision_of_one_invocation_among_many_groups():
    body = "float y = x * x;\nif (i == 37 && y / y > 1)\ndata[0] = 1;"
    (text,) = run_kernel(body, grid=(64, 1))["imprecisions"]
    assert text.startswith("line 3 ") and "comparison" in text


def test_a_later_launch_does_not_outweigh_the_source_of_its_error():
    body = "if (data[i + 16] == 0)\ndata[i] = half_exp(x);\nelse\ndata[i] *= x;\ndata[i + 16] = 1;"
    (text,) = run_kernel(body, launches=2)["imprecisions"]
    assert text.startswith("line 3 ")


UINTS = "global uint *u = (global uint *)data;"
COUNT = "uint n = 40 + data[63];"


@pytest.mark.parametrize(
    "body, expected",
    [
        ("if (i < 20)\ndata[i] = 1;", [("short-grid", 2)]),
        ("if (i < 16)\ndata[i] = 1;", []),
        ("if (i < 40)\ndata[i] = 1;", []),
        (f"{COUNT}\nif (i >= n) return;\ndata[i] = 1;", [("short-grid", 3)]),
        (f"{COUNT}\nif (2 * i < n)\ndata[2 * i] = 1;", [("short-grid", 3)]),
        (f"{COUNT}\nif (3 * i < n)\ndata[3 * i] = 1;", []),
        (f"{COUNT}\nfor (; i < n; i += get_global_size(0))\ndata[i] = 1;", []),
        (f"{COUNT}\nif (i < n - 8)\ndata[2 * i] = data[2 * i + 1];", []),
        (f"{COUNT}\nif (i < n)\ndata[2 * i] = data[2 * i + 1];", [("short-grid", 3)]),
        (f"{COUNT}\ndata[i] = i < 100 * n;", []),
        ("data[i] = x * x - x * x;", [("contraction", 2)]),
        ("float y = x * x - x * x;\ndata[i] = y == 0 ? 1 : 2;", [("contraction", 2)]),
        ("{\n#pragma OPENCL FP_CONTRACT OFF\ndata[i] = x * x - x * x; }", []),
        ("float y = x * x;\ndata[i] = fma(x, x, -y);", []),
        ("data[i] = *(uint *)&x;", [("type-aliasing", 2)]),
        (f"{UINTS}\nu[i] = 1;\ndata[i + 16] = data[i];", [("type-aliasing", 4)]),
        (f"{UINTS}\nu[i] = 1;\nbarrier(CLK_GLOBAL_MEM_FENCE);\ndata[i + 16] = data[i];", []),
        ("union { float f; uint u; } v;\nv.f = x;\ndata[i] = v.u;", []),
        ("data[i] = ((uchar *)&x)[1] + *(int *)&i;", []),
        ("float y = data[i] / data[i];\ndata[i] = y + 1;", [("first-nan", 2)]),
        ("float y = data[i] / data[i];\ndata[i] = fmax(y, 1);", []),
        ("data[i] = NAN;", []),
    ],
)
def test_likely_cause_in_a_kernel(body, expected):
    assert notes(run_kernel(body)) == expected


def test_first_nan_names_its_launch():
    body = "float n = ++data[i + 16];\ndata[i] += sqrt(n == 3 && i == 9 ? -1.0f : 1.0f);"
    (found,) = run_kernel(body, launches=5)["findings"]
    first = run_kernel("data[i] = data[i] / data[i];")["findings"][0]["call"]
    assert (found["call"], found["count"], found["invocation"]) == (first + 2, 1, [9, 0, 0])
    assert "data[9]" in found["message"]


@pytest.mark.parametrize(
    "body, expected",
    [
        ("data[i] = sub_group_reduce_add(i);", [("subgroup-size", 2)]),
        ("uint n = get_sub_group_local_id();\ndata[i] = n + 1;", [("subgroup-size", 3)]),
        (
            "uint n = sub_group_reduce_add(i);\n"
            "if (!get_sub_group_local_id()) atomic_add((global uint *)data, n);",
            [],
        ),
        (
            "local float t[64];\nfloat y = sub_group_reduce_add(native_exp(x));\n"
            "if (!get_sub_group_local_id()) t[get_sub_group_id()] = y;\n"
            "barrier(CLK_LOCAL_MEM_FENCE);\n"
            "for (uint n = 0; n < get_num_sub_groups(); n++) data[i] += t[n];",
            [],
        ),
    ],
)
def test_subgroup_size(body, expected):
    assert notes(run_kernel(body, "-cl-std=CL2.0", grid=(64, 64))) == expected


def test_trials_of_subgroup_sizes_leave_no_trace_in_the_results():
    source = b"kernel void k(global uint *data) { data[1] = get_sub_group_size(); data[0] += 1; }"
    forge = cl_forge()
    forge.facts.drivers[0].extensions.append("cl_khr_subgroups")
    trace = add_kernel(forge, source, b"-cl-std=CL2.0", read=struct.pack("<II", 1, 1)).write()
    assert sanitize(trace, "--compare", status=0)["readbacks"]["compared"] == 4


def test_layouts_and_arguments():
    """The kernels get the same arguments: 66 floats that count up, the integers to 64, and 3."""
    kernel = (
        "kernel void {}(global {} *a, global {} *b, {} c) {{\n{} = a[1]{} + b[1] * c; }}\n".format
    )
    source = (
        "typedef struct { float2 x; float y; } three;\n"
        "typedef struct { float4 x; float y; } five;\n"
        + kernel("right", "float", "uint", "uint", "a[0]", "")
        + kernel("packed", "three", "uint", "uint", "b[0]", ".y")
        + kernel("padded", "five", "uint", "uint", "b[0]", ".y")
        + kernel("argument", "float", "uint", "float", "a[0]", "")
        + kernel("buffer", "float", "float", "uint", "a[0]", "")
        + "//! buffer float 66 ramp\n//! buffer uint 64 ramp\n//! value uint c 3\n//! launch 1 / 1"
    )
    report = run_shader(source)
    assert sorted(notes(report), key=lambda note: note[1]) == [
        ("packed-stride", 6),
        ("data-in-padding", 8),
        ("integer-for-float", 10),
        ("integer-for-float", 12),
    ]
    text = " ".join(each["message"] for each in report["findings"])
    for words in "22 packed elements of 12 bytes", "byte 20", "float c, ", "the integer 3":
        assert words in text


def test_packed_points_that_stay_in_bounds():
    trace = record(program("cases/cl/float3_stride"), "bug", status=None).trace
    (found,) = sanitize(trace, status=0)["findings"]
    assert found["rule"] == "packed-stride" and "float3" in found["fix"]
    assert notes(sanitize(record(program("cases/cl/float3_stride"), "fixed").trace)) == []


def test_coherent():
    source = """
#version 430
layout(local_size_x = 8) in;
layout(std430, binding = 0) buffer A { uint own[8]; coherent uint marked[8]; };
layout(std430, binding = 1) buffer B { uint plain[]; };
layout(rgba8, binding = 2) uniform image2D picture;
layout(rgba8, binding = 3) coherent uniform image2D other;
void main() {
    int i = int(gl_LocalInvocationIndex);
    own[i] = marked[i] = plain[i] = 1u;
    imageStore(picture, ivec2(i, 0), vec4(1));
    imageStore(other, ivec2(i, 0), vec4(1));
    memoryBarrier();
    barrier();
    own[i] += marked[7 - i] + uint(imageLoad(other, ivec2(7 - i, 0)).x);
    own[i] += plain[7 - i];
    own[i] += uint(imageLoad(picture, ivec2(7 - i, 0)).x);
}
//! buffer uint 16 zero
//! buffer uint 8 zero
//! image 8 zero
//! image 8 zero
//! launch 8 / 8
"""
    assert notes(run_shader(source)) == [("missing-coherent", 15), ("missing-coherent", 16)]


@pytest.mark.parametrize(
    "statement, value",
    [
        ("mediump float x = data[i]; data[i] = x * 0.3;", None),
        ("mediump float x = data[i]; data[i] = x * 0.3 * 40000.0;", "72000"),
        ("mediump float x = data[i]; data[i] = x + 2048.0;", "2049"),
        ("mediump int n = int(data[i]); data[i] = float(n * 5000);", "35000"),
    ],
)
def test_mediump(statement, value):
    report = run_shader(
        f"""
#version 310 es
layout(local_size_x = 8) in;
layout(std430, binding = 0) buffer Data {{ float data[]; }};
void main() {{
    uint i = gl_GlobalInvocationID.x;
    {statement}
}}
//! buffer float 8 ramp
//! launch 8 / 8
"""
    )
    assert notes(report) == ([("mediump-range", 6)] if value else [])
    assert report["imprecisions"][0].endswith("a mediump value in 16 bits")
    assert not value or f"has {value} in a mediump" in report["findings"][0]["message"]


def test_a_likely_cause_can_be_suppressed_and_fails_nothing():
    forge = cl_forge()
    source = f"{HEAD}\ndata[i] /= data[i];\n}}".encode()
    trace = add_kernel(forge, source).write()
    assert notes(sanitize(trace, "--strict", status=0)) == [("first-nan", 2)]
    Path("rules").write_text("first-nan line 2", encoding="utf-8")
    assert notes(sanitize(trace, "--suppress=rules", status=0)) == []
