"""Sharing between OpenGL and OpenCL, recorded on a layer that shares by copying."""

import pytest
from support import (
    DRIVERS,
    findings,
    gpusync,
    preload,
    program,
    record,
)

EVENTS = {"SHARING_EVENTS": 1}


def record_sharing(name, *arguments, env=None, status=0, **options):
    layers = f"{preload()['LD_PRELOAD']} {program('layers/gl_sharing.so')}"
    variables = DRIVERS["pocl"] | {"LD_PRELOAD": layers} | (env or {})
    command = program(f"programs/sharing/{name}")
    return record(command, *arguments, driver="llvmpipe", env=variables, status=status, **options)


def found(trace):
    return {(finding["rule"], finding["severity"]) for finding in findings(trace)}


@pytest.mark.parametrize(
    "options, env",
    [("finish", {}), ("fence threaded", {}), ("implicit", EVENTS), ("events threaded", EVENTS)],
)
def test_a_correct_program_has_no_finding(options, env):
    trace = record_sharing("particles", *options.split(), env=env).trace
    gpusync("check", "--strict", trace)


@pytest.mark.parametrize(
    "options, env, rule",
    [
        ("finish no-acquire", {}, "cl-not-acquired"),
        ("finish no-release", {}, "gl-use-while-acquired"),
        ("finish no-gl-wait", {}, "cl-acquire-without-wait"),
        ("finish no-cl-wait", {}, "gl-release-without-wait"),
        # Implicit synchronisation does not reach another thread.
        ("events threaded no-gl-wait", EVENTS, "cl-acquire-without-wait"),
        ("events threaded no-cl-wait", EVENTS, "gl-release-without-wait"),
    ],
)
def test_each_removed_acquire_or_wait_is_found(options, env, rule):
    trace = record_sharing("particles", *options.split(), env=env, status=(0, 1)).trace
    errors = findings(trace, ["error"])
    assert {finding["rule"] for finding in findings(trace)} == {rule}
    assert len({finding["object"] for finding in errors}) >= 2


@pytest.mark.parametrize(
    "scene, rule, severity",
    [
        ("fault_other_queue", "cl-missing-event", "error"),
        ("fault_after_release", "cl-not-acquired", "error"),
        ("fault_wait_before_release", "gl-release-without-wait", "warning"),
        ("fault_reallocated", "cl-stale-gl-object", "error"),
    ],
)
def test_other_faults(scene, rule, severity):
    assert found(record_sharing("objects", scene).trace) == {(rule, severity)}


@pytest.mark.parametrize(
    "scene, env",
    [
        ("textures", {}),
        ("colours", {"SHARING_BGRA": 1}),
        ("colours_es", {}),
        ("immutable", {}),
        ("persistent", {}),
        ("half_written", {}),
        ("only_read", {}),
    ],
)
def test_each_kind_of_object(scene, env):
    trace = record_sharing("objects", scene, env=env).trace
    assert not found(trace)
