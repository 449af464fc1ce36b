"""Sharing between OpenGL and OpenCL, recorded on a layer that shares by copying."""

import json
import os

import pytest
from exported import build, export, run_exported
from faulty_drivers import NOTHING_INSTALLED
from shared_objects import EVENTS, record_sharing
from support import DRIVERS, assert_replays_equal, findings, gpusync, gpusync_json

NO_DRIVERS = NOTHING_INSTALLED | {"PATH": os.environ["PATH"]}


def found(trace):
    return {(finding["rule"], finding["severity"]) for finding in findings(trace)}


@pytest.mark.parametrize(
    "options, env",
    [("finish", {}), ("fence threaded", {}), ("implicit", EVENTS), ("events threaded", EVENTS)],
)
def test_a_correct_program_has_no_finding_and_replays_equal(options, env):
    trace = record_sharing("particles", *options.split(), env=env).trace
    gpusync("check", "--strict", trace)
    assert_replays_equal(trace)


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
        ("fault_second_pass", "gl-release-without-wait", "error"),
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
        ("renderbuffer", {}),
        ("immutable", {}),
        ("persistent", {}),
        ("half_written", {}),
        ("only_read", {}),
        ("only_read_implicitly", EVENTS),
        ("two_queues", EVENTS),
    ],
)
def test_each_kind_of_object(scene, env):
    trace = record_sharing("objects", scene, env=env).trace
    assert not found(trace)
    assert_replays_equal(trace)


def test_opengl_orders_two_queues_only_if_it_uses_the_object_between_them():
    trace = record_sharing("objects", "fault_two_queues", env=EVENTS).trace
    assert found(trace) == {("cl-missing-event", "error")}


def test_fix_adds_the_missing_waits_and_no_others():
    told = record_sharing("particles", "finish", "no-gl-wait", "no-cl-wait", sync="fix").stderr
    assert "glFinish" in told and "clFinish" in told
    told = record_sharing("particles", "implicit", env=EVENTS, sync="fix").stderr
    assert "added nothing" in told


def calls_to(trace, function):
    calls = map(json.loads, gpusync("dump", "--json", trace).stdout.splitlines())
    return [call["call"] for call in calls if call["function"] == function]


@pytest.mark.parametrize(
    "command, function",
    [
        ("objects immutable", "clEnqueueAcquireGLObjects"),
        ("particles finish", "clEnqueueNDRangeKernel"),
    ],
)
def test_a_cut_may_begin_on_either_side_of_an_acquire(command, function):
    trace = record_sharing(*command.split()).trace
    gpusync("cut", trace, f"--calls={calls_to(trace, function)[-1]}-", "-o", "cut.gpusync")
    assert not found("cut.gpusync")
    assert_replays_equal("cut.gpusync")


def test_an_exported_program_needs_no_sharing():
    export(record_sharing("particles", "events", "threaded", env=EVENTS).trace)
    assert "GLObjects" not in build()
    assert "PASS" in run_exported(driver="llvmpipe", env=DRIVERS["pocl"]).stdout


def triage(trace, *options, env=None):
    return gpusync_json("triage", trace, *options, env=env, status=None)


def test_a_missing_wait_is_the_programs_fault():
    trace = record_sharing("particles", "finish", "no-cl-wait", status=1).trace
    report = triage(trace, env=NO_DRIVERS)
    assert (report["verdict"], report["rule"]) == ("application", "gl-release-without-wait")


def test_a_fault_in_the_sharing_itself_is_not_laid_on_one_driver():
    trace = record_sharing("objects", "immutable", env={"SHARING_FAULT": 1}, status=1).trace
    report = triage(trace, env=NO_DRIVERS)
    assert report["verdict"] == "driver" and "(OpenCL) or llvmpipe" in report["driver"]
