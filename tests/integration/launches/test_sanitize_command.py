"""What `gpusync sanitize` says about its own work: coverage, exit status, and what it lacks."""

import os
import sys
from pathlib import Path

import pytest

import kernels
from forge import Forge, add_kernel, cl_forge
from sanitizing import faults, sanitize
from stock_reader import HEADER
from support import gpusync, gpusync_json, program, record

OUTSIDE = "data[1] = 1;"
ENDLESS = "for (uint i = 0; i != 9; i += 2)\n    data[0] = i;"


def trace_of(body, extensions=(), **options):
    """One work-item runs the body, from line 2 on."""
    forge = cl_forge()
    forge.facts.drivers[0].version = "OpenCL 1.2"
    forge.facts.drivers[0].extensions.extend(extensions)
    source = f"kernel void k(global uint *data) {{\n{body}\n}}"
    return add_kernel(forge, source.encode(), **options).write()


def only_kernel(report):
    (kernel,) = report["coverage"]["kernels"]
    return kernel


def test_calls_reports_only_its_launches_and_runs_the_earlier_ones():
    trace = trace_of("if (++data[0] == 3)\n" + OUTSIDE, launches=4)
    third = sanitize(trace, status=1)["findings"][0]["call"]
    for calls, launches, status in (third, 1, 1), (f"-{third - 1}", 2, 0), (f"{third + 1}-", 1, 0):
        coverage = sanitize(trace, f"--calls={calls}", status=status)["coverage"]
        assert coverage["launches"] == launches and coverage["complete"]


def test_dispatch_without_a_context_is_named():
    forge = Forge()
    forge.call("glDispatchCompute", 1, 1, 1)
    assert "lacks its context" in only_kernel(sanitize(forge.write(), status=3))["gap"]


def test_calls_without_a_launch_are_refused():
    result = gpusync("sanitize", trace_of(OUTSIDE), "--calls=2", status=2)
    assert "none of these calls launches" in result.stderr


def test_recording_that_stopped_early_is_not_complete():
    trace = Path(trace_of("data[0] = 1;"))
    assert sanitize(trace, "--strict", status=0)["coverage"]["complete"]
    data = bytearray(trace.read_bytes())
    magic, version, _, *rest = HEADER.unpack_from(data)
    HEADER.pack_into(data, 0, magic, version, 1, *rest)
    trace.write_bytes(data)
    assert not sanitize(trace, "--strict", status=3)["coverage"]["complete"]


def test_budget_goes_to_the_first_and_last_launch():
    trace = trace_of("for (uint i = 0; i < 5000; i++)\n    data[0] = i;", launches=50000)
    report = sanitize(trace, "--seconds=1", "--strict", status=3)
    assert not report["coverage"]["complete"] and report["coverage"]["seconds"] < 2
    assert 2 <= only_kernel(report)["launches_examined"] < 50000
    assert "the time ran out" in only_kernel(report)["gap"]


def test_endless_loop_is_named():
    gap = only_kernel(sanitize(trace_of(ENDLESS), "--seconds=1", status=3))["gap"]
    assert "the loop at line 2" in gap


def test_readback_that_is_not_allowed():
    readbacks = sanitize(trace_of("data[0] = 7;"), "--compare", status=1)["readbacks"]
    assert readbacks["not_allowed"] and "where 7 is expected" in readbacks["first"]


def test_readback_after_a_launch_in_doubt_blames_nobody():
    trace = trace_of("#ifndef __NV_CL_C_VERSION\ndata[0] = 7;\n#endif")
    assert "__NV_CL_C_VERSION" in sanitize(trace, "--compare", status=3)["readbacks"]["doubt"]


def test_inline_assembly_is_named():
    gap = only_kernel(sanitize(trace_of('__asm__ volatile("trap;");'), status=3))["gap"]
    assert "inline assembly" in gap


def test_missing_clang_is_named():
    result = gpusync("sanitize", trace_of(OUTSIDE), env={"PATH": os.getcwd()}, status=3)
    assert "not examined: kernel k: clang is not installed" in result.stdout


def test_suppression():
    Path("rules").write_text("rule out-of-bounds object data\n", encoding="utf-8")
    report = sanitize(trace_of(OUTSIDE), "--suppress=rules", status=0)
    assert report["findings"] == [] and report["suppressed"]


@pytest.mark.parametrize(
    "text, left",
    [
        ("kernel k", []),
        ('kernel "kernel k"', []),
        ("kernel k?*", [2, 4, 1]),
        ("line 2", [4, 1]),
        ("line 3\nline 1", [2, 1]),
        ("kernel other line 2", [2, 4, 1]),
        ("rule data-race kernel [a-k] line 4", [2, 1]),
        ("line past.h:1", [2, 4]),
        ("line past.h", [2, 4]),
    ],
)
def test_suppression_of_a_kernel_or_a_line(text, left):
    """The race is between lines 3 and 4."""
    body = 'data[1] = 1;\nuint a = data[0];\ndata[0] = a + 1;\n#include "past.h"'
    trace = trace_of(body, includes={"/past.h": b"data[2] = 1;\n"}, grid=(2, 2))
    Path("rules").write_text(text, encoding="utf-8")
    report = sanitize(trace, "--suppress=rules")
    assert sorted(line for _, line in faults(report)) == sorted(left)


def test_macros_are_those_of_the_recorded_device():
    body = f"#ifdef cl_acme_wide\n{OUTSIDE}\n#endif\n#ifdef cl_khr_fp16\ndata[2] = 1;\n#endif"
    report = sanitize(trace_of(body, ["cl_acme_wide"]), status=1)
    assert faults(report) == [("out-of-bounds", 3)] and not only_kernel(report)["doubt"]


def test_unknown_macro_makes_an_error_a_warning():
    report = sanitize(trace_of(f"#ifndef __NV_CL_C_VERSION\n{OUTSIDE}\n#endif"), status=0)
    assert faults(report, ["warning"]) == [("out-of-bounds", 3)]
    assert "__NV_CL_C_VERSION" in only_kernel(report)["doubt"]


@pytest.mark.parametrize(
    "test, is_in_doubt",
    [
        ("__OPENCL_C_VERSION__ < 200", True),
        ("!(__OPENCL_C_VERSION__ >= CL_VERSION_2_0)", True),
        ("__OPENCL_C_VERSION__ == 120", True),
        ("__OPENCL_C_VERSION__ >= 120", False),
        ("defined(__OPENCL_C_VERSION__) && __OPENCL_C_VERSION__ > CL_VERSION_1_1", False),
    ],
)
def test_a_driver_may_default_to_a_later_language(test, is_in_doubt):
    report = sanitize(trace_of(f"#if {test}\n{OUTSIDE}\n#endif"))
    assert faults(report, ["warning" if is_in_doubt else "error"]) == [("out-of-bounds", 3)]


@pytest.mark.parametrize("body", [OUTSIDE + " /* {} */", "#error {}"])
def test_text_from_a_trace_stays_text(body):
    trace = trace_of(body.format("\x1b[2J\x07%s%n\u202e"))
    sanitize(trace)
    result = gpusync("sanitize", trace, status=(1, 3))
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()


def test_trace_of_a_killed_program():
    Path("kernel.cl").write_text(
        f"kernel void k(volatile global uint *data) {{\n{OUTSIDE}\n}}\n"
        "//! buffer uint 1 zero\n//! launch 1 / 1\n",
        encoding="utf-8",
    )
    script = (
        "import os, kernels, pyopencl\n"
        "pyopencl.enqueue_copy = lambda *_: os.kill(os.getpid(), 9)\n"
        "kernels.main('kernel.cl')"
    )
    env = {"PYTHONPATH": Path(kernels.__file__).parent}
    trace = record(sys.executable, "-c", script, env=env, status=-9).trace
    assert faults(sanitize(trace, status=1)) == [("out-of-bounds", 2)]


@pytest.mark.unsanitized("`gpusync run` does not preload the sanitizer's runtime")
def test_run_looks_inside_only_when_asked():
    command = "-o", "t.gpusync", "--", program("cases/gl/shared_race"), "bug"
    assert "gpusync sanitize t.gpusync" in gpusync("run", *command, status=None).stderr
    report = gpusync_json("run", "--sanitize", *command, status=1)
    assert {rule for rule, _ in faults(report["traces"][0]["sanitize"])} == {"data-race"}
