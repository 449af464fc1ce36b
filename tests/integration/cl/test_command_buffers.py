"""cl_khr_command_buffer: PoCL 3.1 has revision 0.9.0, PoCL 7 has 0.9.6, and Intel's runtime 1.0."""

import pytest

from exported import build, export, run_exported
from faulty_drivers import configure
from forge import cl_forge
from newer_drivers import newer_section, newer_variables
from support import findings, gpusync, gpusync_json, program, record

PROGRAM = program("programs/cl/command_buffers")

# PoCL 3.1 gets the others wrong, or lacks what they need.
CORRECT = {
    "pocl": "transfers host_pointer",
    "pocl7": "repeated transfers shared_memory sync_points two_queues behind_user_event updated",
    "intel": "repeated host_pointer on_in_order_queue on_out_of_order_queue updated",
}
EACH_CORRECT = [(driver, name) for driver, names in CORRECT.items() for name in names.split()]


def record_on(driver, scenario, **options):
    variables = {} if driver == "pocl" else newer_variables(driver)
    return record(PROGRAM, scenario, env=variables | options.pop("env", {}), **options)


def replays_plainly(trace, driver):
    """Fails unless the replay is equal. Returns whether it says that it ran no command buffer."""
    offered = configure(newer_section(driver, driver)) if driver in ("pocl7", "intel") else {}
    replay = gpusync_json("replay", trace, "--driver", driver, env=offered, status=0)
    assert replay["compared"] > 0
    return any("plain commands" in note["message"] for note in replay["notes"])


@pytest.mark.compiles_opencl
@pytest.mark.parametrize("driver, scenario", EACH_CORRECT)
def test_a_correct_program(driver, scenario):
    result = record_on(driver, scenario)
    assert "gpusync:" not in result.stderr and findings(result.trace) == []
    sanitized = gpusync_json("sanitize", "--compare", result.trace, status=0)
    assert sanitized["coverage"]["complete"]
    assert sanitized["readbacks"]["compared"] > 0 or scenario in ("transfers", "behind_user_event")
    assert replays_plainly(result.trace, driver) == (scenario in ("shared_memory", "updated"))
    if driver != "pocl":
        assert replays_plainly(result.trace, "pocl")


@pytest.mark.parametrize("driver, is_plain", [("pocl7", False), ("rusticl", True)])
def test_the_early_revision_replays_elsewhere(driver, is_plain):
    assert replays_plainly(record_on("pocl", "transfers").trace, driver) == is_plain


@pytest.mark.parametrize(
    "driver, scenario", [("pocl7", "sync_points"), ("intel", "on_in_order_queue")]
)
def test_an_exported_program_runs_both_ways(driver, scenario):
    export(record_on(driver, scenario).trace)
    build(also_clang=True)
    assert "plain commands" not in run_exported(env=newer_variables(driver)).stdout
    assert "plain commands" in run_exported().stdout


def test_a_cut_has_one_command_of_a_buffer():
    trace = record_on("pocl7", "repeated").trace
    launches = gpusync("dump", "-f", "clEnqueueNDRangeKernel*", trace).stdout.splitlines()
    gpusync("cut", trace, "--calls", f"{launches[-1].split()[0]}-", "-o", "cut.gpusync")
    assert "KHR" not in gpusync("dump", "-f", "clCommand*,clEnqueue*", "cut.gpusync").stdout
    assert not replays_plainly("cut.gpusync", "rusticl")


def test_an_older_trace_does_not_pass_for_lack_of_launches():
    forge = cl_forge()
    forge.facts.gaps.add(
        subject="clEnqueueCommandBufferKHR", reason="is not supported, so a replay cannot repeat it"
    )
    forge.call("clEnqueueCommandBufferKHR", 0, 0, 0x1000, 0, 0, 0)
    assert "command buffer" in gpusync("sanitize", forge.write(), status=3).stdout


@pytest.mark.compiles_opencl
@pytest.mark.parametrize(
    "driver, scenario, rule, advice",
    [
        ("pocl7", "missing_sync_point", "cl-missing-event", "sync point"),
        ("intel", "missing_on_in_order_queue", "cl-missing-event", "sync point"),
        ("pocl", "missing_event", "cl-missing-event", "clEnqueueCommandBufferKHR"),
        ("pocl", "unordered_enqueues", "cl-missing-event", "clEnqueueCommandBufferKHR"),
        ("pocl7", "released_argument", "cl-released-argument", "keep it"),
    ],
)
def test_a_fault_is_an_error(driver, scenario, rule, advice):
    # The driver may crash on the fault. The status that asks for a skip is left out.
    (finding,) = findings(record_on(driver, scenario, status=(0, 1, *range(-31, 0))).trace)
    assert (finding["rule"], finding["severity"]) == (rule, "error") and advice in finding["fix"]


def test_a_refused_enqueue_runs_nothing():
    (finding,) = findings(record_on("pocl", "not_finalised", status=1).trace)
    assert finding["rule"] == "cl-failed-call" and "should have written" in finding["message"]


@pytest.mark.compiles_opencl
def test_a_fault_inside_a_kernel_is_found():
    trace = record_on("pocl", "out_of_bounds").trace
    assert gpusync_json("sanitize", trace, status=1)["findings"][0]["rule"] == "out-of-bounds"


@pytest.mark.parametrize("sync", ["finish", "fix"])
def test_forced_synchronisation_orders_a_whole_buffer(sync):
    trace = record_on("pocl", "unordered_enqueues", sync=sync).trace
    assert "+ inserted" in gpusync("dump", trace).stdout


def test_an_enqueue_has_a_device_time():
    trace = record_on("pocl7", "repeated", env={"GPUSYNC_TIMES": 1}).trace
    calls = gpusync("dump", "-f", "clEnqueueCommandBufferKHR", trace).stdout
    assert f"clDeviceTime(origin = {calls.split()[0]}," in gpusync("dump", trace).stdout
