"""gpusync reduce. `make bench-reduce` tries a trace of full size."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from faulty_drivers import configure_faulty, faulty
from support import (
    GPUSYNC,
    assert_replays_equal,
    environment,
    findings,
    gpusync,
    gpusync_json,
    program,
    record,
)

SMALL = "small.gpusync"


def reduce(trace, *options, **settings):
    before = Path(trace).read_bytes()
    result = gpusync_json("reduce", trace, "-o", SMALL, *options, status=0, timeout=200, **settings)
    assert Path(trace).read_bytes() == before
    assert not [name for name in os.listdir() if name.startswith(f"{SMALL}.")]
    return result | {"functions": gpusync_json("info", SMALL)["functions"]}


def image_loop(form="fixed", **options):
    return record(program("cases/gl/image_loop"), form, status=(0, 1), **options).trace


def test_a_loop_keeps_the_barriers_and_the_upload_that_make_it_valid():
    env = configure_faulty("gl", "lost-update")
    functions = reduce(image_loop(), "--driver=faulty", env=env)["functions"]
    assert functions["glDispatchCompute"] == functions["glMemoryBarrier"] == 2
    assert not findings(SMALL, ("error", "warning", "note"))
    (difference,) = gpusync_json("replay", SMALL, "--driver=faulty", env=env)["differences"]
    assert (float(difference["expected"]), float(difference["actual"])) == (2, 1)


@pytest.mark.parametrize("api", ["gl", "cl"])
def test_calls_and_data_shrink_around_a_wrong_copy(api):
    env = configure_faulty(api, "wrong-copy")
    result = reduce(record(program(f"programs/{api}/haystack"), 60).trace, "-d", "faulty", env=env)
    assert result["calls"] < 20 and result["size"] < 20_000
    assert_replays_equal(SMALL)
    (difference,) = gpusync_json("replay", SMALL, "--driver=faulty", env=env)["differences"]
    assert difference["offset"] == 2**20 - 4


@pytest.mark.parametrize("case", ["gl/image_loop", "cl/two_queues_no_event"])
def test_a_finding_stays_the_same(case):
    trace = record(program(f"cases/{case}"), "bug", status=(0, 1)).trace
    assert reduce(trace)["calls"] < 25
    keys = "rule", "function", "location", "earlier_location"
    (kept,) = findings(SMALL)
    assert [kept[key] for key in keys] == [findings(trace)[0][key] for key in keys]


def test_a_crash_keeps_the_launches_that_lead_to_it():
    env = configure_faulty("gl", "crash", start=3)
    result = reduce(image_loop(), "--driver=faulty", env=env)
    assert result["functions"]["glDispatchCompute"] == 3 and "crashes" in result["failure"]
    gpusync("replay", SMALL, "--driver=faulty", env=env, status=3)


def test_a_hang():
    env = configure_faulty("cl", "hang")
    trace = record(program("programs/cl/haystack"), 20).trace
    result = reduce(trace, "--driver=faulty", "--reference=pocl", "--timeout=3", env=env)
    assert result["functions"]["clEnqueueNDRangeKernel"] == 1 and "hangs" in result["failure"]


def test_without_a_reference_the_recorded_results_stay_true():
    trace = image_loop(env=faulty("gl", "lost-update"))
    result = reduce(trace, "--driver=llvmpipe", "--reference=llvmpipe")
    assert result["reference"] is None and result["functions"]["glDispatchCompute"] == 99
    (difference,) = gpusync_json("replay", SMALL, "--driver=llvmpipe")["differences"]
    assert (float(difference["expected"]), float(difference["actual"])) == (50, 99)


def test_a_driver_that_fails_only_in_every_third_run():
    env = configure_faulty("gl", "lost-update") | {"FAULT_RUNS": Path("runs").absolute()}
    result = reduce(image_loop(), "--driver=faulty", env=env)
    assert result["functions"]["glDispatchCompute"] == result["functions"]["glMemoryBarrier"] == 2
    assert 0 < result["failing_runs"] < result["runs"] and result["reference"] == "llvmpipe"


def test_a_test_command_that_succeeds_only_in_every_third_run():
    Path("runs").touch()
    command = (
        "echo >> runs; [ $(($(wc -l < runs) % 3)) = 0 ] && "
        f'[ $({GPUSYNC} dump "$1" | grep -c glDispatchCompute) -ge 5 ]'
    )
    result = reduce(image_loop(), "--test", command)
    assert result["functions"]["glDispatchCompute"] == 5
    assert 0 < result["failing_runs"] < result["runs"]


def test_an_interruption_leaves_the_best_so_far():
    env = configure_faulty("gl", "lost-update")
    trace = image_loop()
    # A shell starts its background jobs with the signal ignored.
    command = ["env", "--default-signal=INT"]
    command += [GPUSYNC, "reduce", trace, "-o", SMALL, "--driver=faulty"]
    options = dict(env=environment(env=env), stderr=subprocess.PIPE, text=True)
    with subprocess.Popen(command, start_new_session=True, **options) as process:
        for line in process.stderr:
            if re.search(r": \d\d calls", line):
                os.killpg(process.pid, signal.SIGINT)
                break
    assert process.returncode == -signal.SIGINT
    assert [name for name in os.listdir() if name.startswith(SMALL)] == [SMALL]
    assert gpusync_json("info", SMALL)["calls"] < 100
    gpusync("replay", SMALL, "--driver=faulty", env=env, status=1)


@pytest.mark.parametrize(
    "options, message",
    [
        ([], "with -o"),
        (["-o", "link"], "is the trace being read"),
        (["-o", "absent/small", "--test=true"], "cannot write absent/small"),
        (["-o", SMALL, "--driver=pocl"], "has this trace's API"),
        (["-o", SMALL, "--driver=llvmpipe", "--repeat=1"], "nothing fails on llvmpipe"),
        (["-o", SMALL, "--test=false"], "fails on the whole trace"),
    ],
)
def test_refusals(options, message):
    trace = image_loop()
    Path("link").symlink_to(trace)
    result = gpusync("reduce", trace, *options, status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1
    assert sorted(os.listdir()) == ["link", trace.name]
