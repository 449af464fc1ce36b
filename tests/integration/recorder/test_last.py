"""GPUSYNC_LAST: the trace of a long run holds its end, and gives the results that the run gave."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from faulty_drivers import faulty
from support import (
    assert_replays_equal,
    environment,
    findings,
    gpusync,
    gpusync_json,
    preload,
    program,
    record,
    run,
)

GL, CL = program("programs/gl/long_run"), program("programs/cl/long_run")
MIB = 1 << 20


def record_last(*command, steps=150, env=None, **options):
    result = record(*command, env={"GPUSYNC_LAST": "1M", "STEPS": steps} | (env or {}), **options)
    result.info = gpusync_json("info", result.trace)
    assert result.info["first_call"] > result.info["last_call"] / 3
    assert MIB / 2 < result.info["size"] < 2 * MIB
    return result


def size_of_start(trace):
    """How many calls make the state."""
    first = gpusync_json("info", trace)["first_call"]
    return len(gpusync("dump", "--json", trace, "--calls", f"1-{first - 1}").stdout.splitlines())


@pytest.mark.parametrize(
    "command",
    [(GL, scene) for scene in ("es", "mapped", "churn", "legacy", "direct_state", "two_groups")]
    + [(CL, scene) for scene in ("events", "mapped", "svm", "threads", "disjoint")],
    ids=lambda command: f"{'gl' if command[0] == GL else 'cl'}-{command[1]}",
)
def test_the_end_of_a_run_replays_equal(command):
    native = run(*command)
    recorded = record_last(*command)
    assert sorted(recorded.stdout.splitlines()) == sorted(native.stdout.splitlines())
    assert "gpusync" not in recorded.stderr and not recorded.info["unsupported"]
    assert not findings(recorded.trace)
    assert_replays_equal(recorded.trace)
    assert size_of_start(recorded.trace) < 120


def test_a_late_fault_is_in_the_trace_under_the_numbers_of_the_run():
    # Under sanitizers this is a program with ASan of its own, and the driver leaks.
    command = "run", "--last", "1M", "-o", "t.gpusync", "--", GL, "late_fault"
    result = gpusync(*command, env={"ASAN_OPTIONS": "detect_leaks=0"}, status=1)
    (finding,) = findings("t.gpusync")
    assert f"before call {finding['call']}\n" in result.stderr
    assert "glDispatchCompute" in gpusync("dump", "t.gpusync", "--calls", finding["call"]).stdout
    assert gpusync_json("triage", "t.gpusync", status=None)["verdict"] == "application"
    gpusync("cut", "t.gpusync", "--calls", f"{finding['call'] - 2}-", "-o", "cut.gpusync")
    assert len(findings("cut.gpusync")) == 1


def test_a_driver_that_fails_late_is_blamed():
    wrong = faulty("cl", "skipped-launch", start=140)
    trace = record_last(CL, "svm", env=wrong).trace
    assert gpusync_json("triage", trace, status=None)["verdict"] == "driver"


def test_findings_cover_the_whole_run():
    recorded = record_last(GL, "early_fault")
    (finding,) = findings(recorded.trace)
    assert finding["severity"] == "error" and finding["call"] < recorded.info["first_call"]
    assert "long_run.c" in finding["location"] and "state" in finding["message"]
    assert (
        "starts after" in gpusync("reduce", recorded.trace, "-o", "r.gpusync", status=None).stderr
    )
    Path("known").write_text("object state\n", encoding="utf-8")
    assert gpusync_json("check", "--suppress", "known", recorded.trace, status=0)["complete"]


def test_what_was_not_examined_is_no_pass():
    trace = record_last(GL, "plain").trace
    assert gpusync_json("check", trace, status=0)["complete"]
    assert gpusync_json("check", "--strict", trace, status=1)["not_checked"]["beginning"]
    assert not gpusync_json("sanitize", trace, status=None)["coverage"]["complete"]
    assert gpusync_json("triage", trace, status=None)["verdict"] == "inconclusive"


def test_a_live_check_proves_overlaps_from_the_new_file():
    said = record_last(GL, "disjoint", check=1, steps=152).stderr
    assert said.count(": error: ") == 1 and "warning" not in said


@pytest.mark.parametrize(
    "command, subject",
    [
        ((GL, "nameless"), "buffer"),
        ((GL, "deleted_elsewhere"), "texture"),
        ((CL, "held"), "user event"),
        ((CL, "released"), "released queue"),
    ],
    ids=["nameless", "deleted_elsewhere", "held", "released"],
)
def test_what_no_snapshot_holds_is_a_gap(command, subject):
    recorded = record_last(*command)
    assert subject in str(recorded.info["unsupported"])
    assert not gpusync_json("check", recorded.trace)["complete"]


def test_a_released_input_of_a_link_is_left_alone():
    assert_replays_equal(record_last(CL, "linked", env={"MALLOC_PERTURB_": 165}).trace)


def test_a_refused_read_stays_out_of_the_message_log():
    assert_replays_equal(record_last(GL, "message_log").trace)


def test_snapshots_resume_after_a_passing_failure():
    recorded = record_last(GL, "no_descriptors")
    assert recorded.info["ending"] == "complete"
    assert_replays_equal(recorded.trace)


def disk_held_by(process):
    sizes = {}
    for descriptor in Path(f"/proc/{process}/fd").iterdir():
        try:
            if os.readlink(descriptor).startswith(os.getcwd()):
                sizes[descriptor.stat().st_ino] = descriptor.stat().st_size
        except FileNotFoundError:
            pass
    return sum(sizes.values())


@pytest.mark.parametrize("seconds", [0.05, 0.13, 0.3])
def test_a_kill_leaves_one_whole_file(seconds):
    variables = environment(env=preload(trace="t.gpusync", last="8M") | {"STEPS": 1 << 30})
    with subprocess.Popen([GL, "plain"], env=variables, stdout=subprocess.PIPE) as process:
        try:
            for _ in range(1000):
                process.stdout.readline()
            end = time.monotonic() + seconds
            while time.monotonic() < end:
                assert 0 < disk_held_by(process.pid) < 2.5 * 8 * MIB
        finally:
            process.send_signal(signal.SIGKILL)
    info = gpusync_json("info", "t.gpusync")
    assert info["ending"] == "killed" and info["first_call"] > 1
    assert [path.name for path in Path().glob("t.*")] == ["t.gpusync"]
    assert_replays_equal("t.gpusync")


def test_a_short_run_is_kept_whole():
    trace = record(GL, "plain", env={"GPUSYNC_LAST": "1M", "STEPS": 30}).trace
    assert gpusync_json("info", trace)["first_call"] == 1
    assert trace.read_bytes()[8] == 1, "the format version"


def test_a_bad_size_is_refused_before_the_run():
    assert "1M or more" in gpusync("run", "--last", "100", "--", GL, "plain", status=2).stderr


def test_the_second_file_takes_over_when_the_first_is_full():
    limits = {"GPUSYNC_LAST": "1M", "STEPS": 400}
    command = "sh", "-c", 'ulimit -f 2048; exec "$@"', "sh", GL, "plain"
    recorded = record(*command, env=limits)
    assert gpusync_json("info", recorded.trace)["ending"] == "complete"
    assert_replays_equal(recorded.trace)
