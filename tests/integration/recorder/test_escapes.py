"""Small stacks, signals, and calls that the program leaves without their returning."""

import pytest

from support import assert_replays_equal, findings, gpusync, gpusync_json, program, record, run

INTERRUPTED = program("programs/cl/interrupted")
TIME_LIMITS = program("programs/gl/time_limits")


@pytest.mark.unsanitized("the sanitizer's own frames are larger")
@pytest.mark.parametrize("check", [None, 1])
@pytest.mark.parametrize("scenario", ["first_call", "small_stack"])
def test_a_call_takes_at_most_4_kb_more_stack(scenario, check):
    # Lazy binding takes stack too, and would hide some of ours.
    eager = {"LD_BIND_NOW": 1}
    native = run(INTERRUPTED, scenario, env=eager).stdout.split()
    recorded = record(INTERRUPTED, scenario, check=check, env=eager)
    extra = [int(ours) - int(own) for ours, own in zip(recorded.stdout.split(), native)]
    assert extra and max(extra) <= 4096
    assert gpusync_json("info", recorded.trace)["complete"]
    assert (": error: " in recorded.stderr) == bool(check and scenario == "small_stack")


@pytest.mark.parametrize("check", [None, 1])
@pytest.mark.parametrize("scene", ["same_thread", "other_thread"])
def test_calls_after_a_handlers_jump_are_recorded(scene, check):
    result = record(TIME_LIMITS, scene, check=check)
    info = gpusync_json("info", result.trace)
    assert info["functions"]["glFlush"] == 1000
    assert info["complete"] and not info["in_flight"] and not info["unsupported"]
    if scene == "same_thread":
        assert_replays_equal(result.trace)


@pytest.mark.parametrize(
    "scenario",
    [
        "jump_from_wait",
        pytest.param(
            "switch_from_wait",
            marks=pytest.mark.unsanitized("the sanitizer does not follow setcontext"),
        ),
    ],
)
def test_races_after_an_abandoned_wait_are_found(scenario):
    result = record(INTERRUPTED, scenario, check=1)
    found = findings(result.trace)
    assert [finding["earlier_function"] for finding in found] == ["clEnqueueNDRangeKernel"] * 2
    assert "2 errors" in result.stderr and "was left" not in result.stderr
    assert gpusync("dump", result.trace).stdout.count("NEVER_RETURNED") == 1


def test_an_abandoned_call_that_may_have_had_effects_is_marked():
    result = record(INTERRUPTED, "jump_from_build")
    info = gpusync_json("info", result.trace)
    assert "clBuildProgram was left by a jump" in result.stderr
    assert info["functions"]["clFlush"] == 1 and "clBuildProgram" in str(info["unsupported"])


def test_a_handlers_own_calls_are_recorded():
    trace = record(INTERRUPTED, "call_from_handler").trace
    assert gpusync_json("info", trace)["functions"]["clSetUserEventStatus"] == 1
    assert findings(trace) == []


def test_handlers_get_each_signal_on_the_programs_stack():
    result = record(INTERRUPTED, "handlers_as_given", check=1)
    assert result.stderr.endswith("no errors, 1 note\n") and "cl-failed-call" in result.stderr


@pytest.mark.unsanitized("the sanitizer has its own allocator")
def test_a_collector_can_stop_a_thread_that_waits_in_the_recorder():
    trace = record(INTERRUPTED, "stop_the_world", env={"MALLOC_ARENA_MAX": 1}).trace
    assert gpusync_json("info", trace)["complete"]
