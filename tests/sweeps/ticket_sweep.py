"""Tickets for real and planted miscompiles, tried as a vendor would: `make test-tickets`."""

import signal

import pytest

from faulty_drivers import faulty
from newer_drivers import NEWER, newer_variables
from support import DEFAULT_DRIVER, DRIVERS, SHORT, gpusync_json, program, record
from tickets import BUNDLE, build_repro, piglit_result, quoted_source, report, repro_status
from verdict_sweep import all_trials, offered_drivers, record_trial

MOST_LINES = 25

# A driver that is right, where the API's usual one is not.
RIGHT_DRIVERS = {
    "gl/driver_loop_limit": "softpipe",
    "gl/driver_wide_compare": "mesa26",
    "cl/driver_trap_loop": "intel",
    "cl/driver_tree_reduction": "intel",
    "cl/driver_sub_group_count": "intel",
    "cl/driver_late_reload": "intel",
}
TRIALS = [trial for trial in all_trials() if trial.verdicts == ("driver",)]


def variables_of(trial, driver):
    usual = DRIVERS[DEFAULT_DRIVER[trial.api]]
    if driver == "faulty":
        return usual | faulty(trial.api, "miscompile", edit=trial.edit)
    return usual | newer_variables(driver) if driver in NEWER else DRIVERS[driver]


def trials_of(*kinds):
    chosen = [trial for trial in TRIALS if trial.kind in kinds]
    chosen = chosen[:: 3 if SHORT else 1]
    return pytest.mark.parametrize("trial", chosen, ids=lambda trial: trial.name)


@pytest.mark.time_limit(400)
@trials_of("miscompile", "bug")
def test_one_small_launch(trial):
    wrong = variables_of(trial, trial.driver)
    right = variables_of(trial, RIGHT_DRIVERS.get(trial.name, DEFAULT_DRIVER[trial.api]))
    text = report(record_trial(trial), env=offered_drivers(trial, False), timeout=350)
    assert "was not seen to fail" not in text
    assert "could not be done" not in text or not trial.edit
    functions = gpusync_json("info", BUNDLE / "trace.gpusync")["functions"]
    assert functions.get("clEnqueueNDRangeKernel", 0) + functions.get("glDispatchCompute", 0) == 1
    assert quoted_source(text).count("\n") <= MOST_LINES
    build_repro(text)
    failing = (-signal.SIGSEGV, "crash") if "crashes" in text.splitlines()[0] else (1, "fail")
    assert (repro_status(env=wrong), piglit_result(text, env=wrong)) == failing
    assert (repro_status(env=right), piglit_result(text, env=right)) == (0, "pass")


@pytest.mark.time_limit(400)
@trials_of("trace-only")
def test_without_the_driver(trial):
    text = report(record_trial(trial), env=offered_drivers(trial, False), timeout=350)
    if "**Verdict: inconclusive.**" in text:
        pytest.skip("the trace alone does not decide it")
    assert text.index("not on this machine") < text.index("**Verdict: driver.**")
    build_repro(text)
    assert repro_status(env=variables_of(trial, "faulty")) == 1
    assert repro_status(driver=DEFAULT_DRIVER[trial.api]) == 0


@pytest.mark.compiles_opencl
def test_a_command_buffer_that_takes_its_arguments_late():
    result = record(program("programs/cl/command_buffers"), "repeated", status=(0, 1))
    if result.status == 0:
        pytest.skip("this PoCL takes a launch's arguments when it is recorded, as it should")
    text = report(result.trace)
    assert "Verdict: driver" in text and "What could not be done" not in text
    build_repro(text)
    assert repro_status() == 1 and repro_status(driver="rusticl") == 0
