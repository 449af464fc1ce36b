"""Shaders and kernels that store raw results give what is allowed, and little is free."""

import signal

import pytest

from faulty_drivers import faulty
from sanitizing import sanitize, without_likely_causes
from support import PIGLIT, program, record, run

# `make conformance` runs all their scenes.
SCENES = {
    "gl/raw_shaders": """functions mediump doubles samplers_in_structures counters
        specialisation subgroups""",
    "gl/raw_textures": "image_atomics wraps lookups shadows buffers_and_rectangles",
    "cl/raw_kernels": "doubles conversions",
}


def assert_allowed(result):
    report = sanitize(result.trace, "--all", "--compare")
    assert without_likely_causes(report) == [] and report["coverage"]["complete"]
    assert report["readbacks"]["first"] is None
    assert report["readbacks"]["compared"] > 0.75 * sum(map(int, result.stdout.split()))


@pytest.mark.parametrize(
    "name, scene", [(name, scene) for name, scenes in SCENES.items() for scene in scenes.split()]
)
def test_results_are_allowed(name, scene):
    command = program(f"programs/{name}"), scene
    result = record(*command, status=(0, -signal.SIGSEGV))
    if result.status:
        run(*command, status=result.status)
        pytest.skip("this driver crashes on it without gpusync too")
    assert_allowed(result)


def test_level_zero_may_take_its_bias_or_not():
    """Mesa adds it, and NVIDIA does not."""
    trace = record(program("programs/gl/misleading"), "bias_of_level_zero").trace
    report = sanitize(trace, "--compare")
    assert report["coverage"]["complete"] and report["readbacks"]["compared"] == 0


@pytest.mark.parametrize("given, is_allowed", [("0.0", True), ("1e-3", False)])
def test_a_denormal_texel_may_be_flushed(given, is_allowed):
    """As NVIDIA does for floats of 10 and 11 bits."""
    variables = faulty("gl", "miscompile", edit=("[i % 4u])", f"[i % 4u] > 0.0 ? {given} : 1.0)"))
    trace = record(program("programs/gl/misleading"), "denormal_texels", env=variables).trace
    readbacks = sanitize(trace, "--compare")["readbacks"]
    assert readbacks["compared"] and (readbacks["first"] is None) == is_allowed


def test_variable_group_size():
    assert_allowed(record(program("programs/gl/raw_shaders"), "variable_group_size", driver="zink"))


@pytest.mark.needs(str(PIGLIT / "bin/arb_compute_shader-dlist"))
def test_dispatch_in_a_display_list_is_named_and_its_outputs_are_unknown():
    command = PIGLIT / "bin/arb_compute_shader-dlist", "-auto", "-fbo"
    report = sanitize(record(*command).trace, "--compare")
    assert report["readbacks"]["first"] is None
    assert "display list" in report["coverage"]["kernels"][0]["gap"]
