"""How a recorded program ends: as a daemon, by a signal, or with its machine."""

import ctypes
import os
import signal
import struct
import subprocess
import time
from pathlib import Path

import pytest

from support import GPUSYNC, environment, gpusync, gpusync_json, preload, program

LIFETIME = program("programs/cl/lifetime")
CACHESTAT = 451


def start(*command, env=None):
    return subprocess.Popen(
        command,
        env=environment(env=env),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


under_run = pytest.mark.unsanitized("a sanitized shim must come after its runtime")
lists_children = pytest.mark.skipif(
    not Path("/proc/thread-self/children").exists(), reason="this kernel does not list children"
)


@under_run
@lists_children
def test_run_waits_for_a_daemons_calls():
    with start(GPUSYNC, "run", "-o", "t.gpusync", "--", LIFETIME, "daemon", "pause", "7") as run:
        assert "waiting for its calls" in run.stderr.readline()
        _, stderr = run.communicate(timeout=30)
    assert run.returncode == 0 and "recorded 7 calls" in stderr
    assert gpusync_json("info", "t.gpusync")["complete"]


@under_run
@lists_children
def test_run_does_not_wait_for_a_bystander():
    script = f"{LIFETIME} 3; exec 3<&0; cat <&3 & exit"
    with start(GPUSYNC, "run", "-o", "t.gpusync", "--", "sh", "-c", script) as run:
        assert run.wait(timeout=30) == 0
        _, stderr = run.communicate()
    assert "has left process" in stderr and "recorded 3 calls" in stderr


@under_run
@lists_children
def test_an_interrupt_ends_the_wait_for_a_job_that_ignores_it():
    script = f"trap '' INT; exec 3<&0; {LIFETIME} 3 pause <&3 & exit"
    with start(GPUSYNC, "run", "-o", "t.gpusync", "--", "sh", "-c", script) as run:
        assert run.stdout.readline() == "paused\n" and "waiting" in run.stderr.readline()
        run.send_signal(signal.SIGINT)
        run.wait(timeout=30)
        assert "recorded 3 calls" in run.communicate()[1]


@under_run
def test_a_signal_is_named_behind_a_shell():
    script = f"{LIFETIME} 3 crash; exit $?"
    result = gpusync("run", "--", "sh", "-c", script, status=128 + signal.SIGABRT)
    assert "crashed with SIGABRT" in result.stderr


@under_run
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_that_ends_the_program_is_no_crash(number):
    with start(GPUSYNC, "run", "-o", "t.gpusync", "--", LIFETIME, "5", "pause") as run:
        assert run.stdout.readline() == "paused\n"
        run.send_signal(number)
        run.wait(timeout=30)
        _, stderr = run.communicate()
    for text in stderr, gpusync("info", "t.gpusync").stdout, gpusync("check", "t.gpusync").stderr:
        assert f"the program was ended by {number.name}" in text and " crashed" not in text
    info = gpusync_json("info", "t.gpusync")
    assert (info["ending"], info["signal"], info["calls"]) == ("killed", number, 5)


@under_run
def test_a_crash_is_called_one():
    result = gpusync("run", "--", LIFETIME, 5, "crash", status=128 + signal.SIGABRT)
    assert "the program crashed with SIGABRT" in result.stderr


def pages_not_on_disk(path):
    whole, counts = bytes(16), ctypes.create_string_buffer(40)
    with open(path, "rb") as file:
        if ctypes.CDLL(None).syscall(CACHESTAT, file.fileno(), whole, counts, 0) != 0:
            pytest.skip("this kernel has no cachestat")
    _, dirty, being_written, _, _ = struct.unpack("5Q", counts.raw)
    return dirty + being_written


def test_a_stuck_programs_trace_reaches_the_disk():
    """The kernel by itself would wait for half a minute."""
    Path("control").write_bytes(bytes(os.sysconf("SC_PAGESIZE")))
    if not pages_not_on_disk("control"):
        pytest.skip("this file system has no dirty pages to count")
    with start(LIFETIME, "5000", "pause", env=preload(trace="t.gpusync")) as process:
        assert process.stdout.readline() == "paused\n"
        deadline = time.monotonic() + 25
        while pages_not_on_disk("t.gpusync"):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        process.communicate(timeout=30)
