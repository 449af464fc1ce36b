"""The long forms of test_faults.py: `make test-kills`, `make test-faults` and `make test-huge`."""

import re
import time
from pathlib import Path

import pytest

from faults import FOREVER, TRACE, assert_holds_every_call, assert_survives_kill, assert_went_on
from faults import assert_ends_where_it_says, load, native_output, record_on_disk, record_with_fault
from faults import start_recording
from support import SHORT, deep_or_skip, gpusync_json, program, run

APIS = ["gl", "cl"]
GIGABYTE = 1 << 30
STRIDE = 13 if SHORT else 1  # odd, so that it meets both odd and even requests

pytestmark = pytest.mark.time_limit(3600)


@pytest.mark.parametrize("seed", range(10 if SHORT else 200))
def test_kills(seed):
    assert_survives_kill(
        APIS[seed % 2],
        seed,
        most_calls=100_000 if SHORT else 500_000,
        most_kilobytes=8000 if SHORT else 32_000,
    )


@pytest.mark.parametrize("api", APIS)
@pytest.mark.parametrize("check", [None, "deep"])
def test_faults_of_memory(api, check):
    """Each request in turn: an odd one alone, an even one with all that follow."""
    check = check and deep_or_skip()
    command = load(api, 2, 3, 600)
    _, requests = record_with_fault(command, "memory", check=check)
    print(f"{api}, GPUSYNC_CHECK={check}: {requests} requests")
    failures = []
    for number in range(1, requests + 1, STRIDE):
        last = number if number % 2 else FOREVER
        try:
            result, _ = record_with_fault(command, "memory", number, last, check=check)
            assert_went_on(result, command)
            if not result.stderr:
                assert_holds_every_call(api, 0)
        except AssertionError as failure:
            failures.append(f"request {number}: {failure}")
    assert not failures, "\n".join(failures)


@pytest.mark.parametrize("case", ["gl/image_loop", "cl/two_queues_no_event"])
def test_faults_while_a_finding_is_made(case):
    """A fix that can no longer be made may leave the result wrong, but the program must end."""
    command = (program(f"cases/{case}"), "bug")
    options = {"check": 1, "sync": "fix", "status": (0, 1)}
    result, requests = record_with_fault(command, "memory", **options)
    assert result.status == 0 and "gpusync: " in result.stderr
    print(f"{case}: {requests} requests")
    for number in range(1, requests + 1, 3 * STRIDE):
        result, _ = record_with_fault(command, "memory", number, number, **options)
        assert result.stdout and (result.status == 0 or "memory ran out" in result.stderr), result


@pytest.mark.parametrize("fault", ["disk", "kill"])
def test_faults_of_the_disk(fault):
    command = load("gl", 2, 6, 2000)
    native_output(command)
    _, requests = record_with_fault(command, fault)
    print(f"{fault}: {requests} requests")
    for number in range(1, requests + 1, STRIDE):
        result, _ = record_with_fault(command, fault, number, number, status=(0, -9))
        if result.status:
            assert_holds_every_call("gl", 2)
        else:
            assert_went_on(result, command)


@pytest.mark.parametrize(
    "system",
    [pytest.param(name, marks=pytest.mark.needs(f"mkfs.{name}")) for name in ("ext4", "btrfs")],
)
def test_faults_of_a_disk_that_someone_else_fills(system):
    """Writing back makes the ring's pages clean, so that the next store asks the file system."""
    run("truncate", "--size=200M", "image")
    run(f"mkfs.{system}", "-q", "image")
    fill = f"""
        until [ -s disk/{TRACE} ]; do sleep 0.01; done
        while kill -0 $! && [ $((round += 1)) -le 50 ]; do
            cat /dev/zero >> disk/filler; sync -f disk
        done 2> /dev/null
    """
    command = load("gl", 1, 4000, 100)
    assert_ends_where_it_says(record_on_disk(command, "-o loop image", [], fill), command)


def peak_megabytes(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmHWM:\s+(\d+)", status)[1]) / 1024


@pytest.mark.parametrize("api", APIS)
def test_huge(api):
    """The peak of memory grows by little between the first gigabyte and the tenth."""
    peaks = []
    try:
        with start_recording(load(api, 2, FOREVER, 16_000)) as process:
            try:
                while len(peaks) < 10:
                    assert process.poll() is None
                    time.sleep(0.1)
                    if TRACE.exists() and TRACE.stat().st_blocks * 512 > GIGABYTE * (
                        len(peaks) + 1
                    ):
                        peaks.append(peak_megabytes(process))
            finally:
                process.kill()
        print(f"{api}: peak MB at each GB:", *(f"{peak:.1f}" for peak in peaks))
        assert peaks[-1] - peaks[0] < 16
        assert gpusync_json("info", "--full", TRACE, status=0, timeout=600)["ending"] == "killed"
    finally:
        TRACE.unlink(missing_ok=True)
