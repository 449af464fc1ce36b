"""Each signal reaches a program under `gpusync run` once, however it is sent."""

import os
import pty
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from support import GPUSYNC, environment

pytestmark = pytest.mark.unsanitized("a sanitized shim must come after its runtime")

# Prints the sender of each signal, and ends at SIGUSR2.
LISTENER = """
import os, signal, sys
numbers = {signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGUSR2}
signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
if "own-group" in sys.argv:
    os.setpgid(0, 0)
print(os.getpid(), flush=True)
while (info := signal.sigtimedwait(numbers, 30)) and info.si_signo != signal.SIGUSR2:
    print(info.si_signo, info.si_pid, flush=True)
"""


def next_signal(run, seconds=20):
    """Its number and sender, or None."""
    if select.select([run.stdout], [], [], seconds)[0]:
        return tuple(map(int, run.stdout.readline().split()))
    return None


@contextmanager
def listening(*arguments, before=(), **options):
    with subprocess.Popen(
        [*before, GPUSYNC, "run", "--", sys.executable, "-c", LISTENER, *arguments],
        env=environment(),
        stdout=subprocess.PIPE,
        bufsize=0,
        start_new_session=True,
        **options,
    ) as run:
        run.program = int(run.stdout.readline())
        try:
            yield run
            assert next_signal(run, 0.5) is None
        finally:
            os.kill(run.program, signal.SIGUSR2)
        run.wait(timeout=20)
    with pytest.raises(ProcessLookupError):
        os.killpg(run.pid, 0)


@pytest.mark.parametrize("number", [signal.SIGHUP, signal.SIGINT, signal.SIGTERM])
def test_to_the_group_and_to_run_in_turn(number):
    with listening() as run:
        for _ in range(2):
            os.killpg(run.pid, number)
            assert next_signal(run) == (number, os.getpid())
            assert next_signal(run, 0.5) is None
            run.send_signal(number)
            assert next_signal(run) == (number, run.pid)


def test_two_signals_to_the_group_at_once():
    with listening() as run:
        numbers = signal.SIGUSR1, signal.SIGTERM
        for number in numbers:
            os.killpg(run.pid, number)
        assert {next_signal(run) for _ in numbers} == {(each, os.getpid()) for each in numbers}


def test_signals_to_run_keep_their_order():
    with listening() as run:
        numbers = signal.SIGUSR1, signal.SIGTERM
        for number in numbers:
            run.send_signal(number)
            time.sleep(0.02)
        assert [next_signal(run) for _ in numbers] == [(each, run.pid) for each in numbers]


def test_timeout():
    with listening(before=["timeout", "60"]) as timeout:
        timeout.send_signal(signal.SIGALRM)
        assert next_signal(timeout) == (signal.SIGTERM, timeout.pid)


def test_program_that_has_left_the_group():
    with listening("own-group") as run:
        os.killpg(run.pid, signal.SIGTERM)
        assert next_signal(run) == (signal.SIGTERM, run.pid)


def test_signal_to_the_children_hides_no_later_one():
    with listening() as run:
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children")
        if not children.exists():
            pytest.skip("the kernel does not list children")
        for child in children.read_text().split():
            os.kill(int(child), signal.SIGTERM)
        assert next_signal(run) == (signal.SIGTERM, os.getpid())
        time.sleep(2)
        run.send_signal(signal.SIGTERM)
        assert next_signal(run) == (signal.SIGTERM, run.pid)


def test_ctrl_c():
    terminal, other_end = pty.openpty()
    name = os.ttyname(other_end)
    with listening(preexec_fn=lambda: os.close(os.open(name, os.O_RDWR))) as run:
        for _ in range(2):
            os.write(terminal, b"\x03")
            assert next_signal(run) == (signal.SIGINT, 0)
    os.close(terminal)
    os.close(other_end)
