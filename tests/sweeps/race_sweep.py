"""Programs with threads and callbacks, under a build with ThreadSanitizer: `make test-races`."""

import os
import re

import pytest

from faults import load
from support import SANITIZER, SHORT, gpusync, program, record, run

LIFETIME = program("programs/cl/lifetime")
COUNT = r"ThreadSanitizer: reported \d+ warnings\n"

COMMANDS = [
    (LIFETIME, "threads", "threads"),
    (LIFETIME, 300000, "threads", "close", "threads"),
    load("gl", 4, 12, 3000),
    load("cl", 4, 12, 3000),
    *[
        (program(name), scene)
        for name, scenes in {
            "cases/gl/context_no_fence": "bug fixed",
            "cases/gl/context_unflushed_fence": "fixed",
            "cases/cl/clean_threads": "fixed",
            "programs/gl/threads": "api_of_an_ended_thread context_of_an_ended_thread "
            "reused_names reused_contexts",
            "programs/cl/habits": "threads_on_one_queue every_status",
            "programs/cl/transfers": "called_back host_pointer",
            "programs/cl/builds": "kernel_from_build_callback",
        }.items()
        for scene in scenes.split()
    ],
]


def is_the_drivers_own(report):
    """Drivers are not instrumented, so the atomic operations that order their calls to libc go
    unseen. Such a report has both accesses made straight from a library that is not ours."""
    stacks = re.findall(
        r"^  (?:Previous )?(?:atomic )?(?:read|write) of .*\n((?:    .*\n)+)", report, re.M | re.I
    )
    # The sanitizer forgets old stacks. What LLVM allocated is never handed to us.
    of_llvm = re.search(r"Location is heap block .*\n(.*libtsan.*\n.*libLLVM.*\n)", report)
    stacks = [of_llvm[1] if of_llvm and "failed to restore" in each else each for each in stacks]
    callers = [re.search(r"\((?!libtsan)([^ ()]+)\+0x\w+\)$", stack, re.M) for stack in stacks]
    return len(callers) == 2 and all(
        caller and re.match(r"swrast_dri|libLLVM|libpocl|libEGL_mesa", caller[1])
        for caller in callers
    )


def is_ordered_by_the_loader(report):
    """The loader writes a library's name once, before it lists the library under a lock that the
    sanitizer does not see. The shim finds names only in that list."""
    is_read_of_name = re.search(r"Read of .*\n(.*libtsan.*\n)* +#\d \S+ shim/hook/", report)
    return is_read_of_name and re.search(
        r"Previous write .*\n +#0 \w+ .*libtsan.*\n +#1 .*\(ld-linux", report
    )


def is_ours(report):
    false_alarms = (
        re.fullmatch(COUNT, report),
        is_the_drivers_own(report),
        is_ordered_by_the_loader(report),
    )
    return "ThreadSanitizer" in report and not any(false_alarms)


@pytest.fixture(autouse=True, scope="module")
def sanitizer_runs():
    """It needs an address space that some kernels and containers do not give."""
    if not os.path.exists(SANITIZER):
        pytest.skip("the compiler has no ThreadSanitizer")
    probe = run("sh", "-c", 'LD_PRELOAD="$0" "$1" 2>&1', SANITIZER, LIFETIME, status=None)
    if probe.status or probe.stdout:
        pytest.skip(f"ThreadSanitizer cannot run here: {probe.stdout[:200] or probe.status}")


@pytest.fixture(autouse=True)
def no_race_is_ours(tmp_path, monkeypatch):
    monkeypatch.setenv("TSAN_OPTIONS", f"log_path={tmp_path}/races exitcode=0")
    yield
    text = "".join(path.read_text() for path in tmp_path.glob("races.*"))
    ours = list(filter(is_ours, text.split("==================\n")))
    assert not ours, "".join(ours)


def name_of(command):
    return "-".join([command[0].parent.name, command[0].name, *map(str, command[1:])])


@pytest.mark.parametrize("check", [1] if SHORT else [None, 1])
@pytest.mark.parametrize("command", COMMANDS, ids=name_of)
def test_recording(command, check):
    assert "cannot" not in record(*command, check=check, status=(0, 1)).stderr


@pytest.mark.parametrize(
    "command",
    [(program("programs/gl/long_run"), "two_groups"), (program("programs/cl/long_run"), "threads")],
    ids=name_of,
)
def test_recording_the_end(command):
    assert "cannot" not in record(*command, env={"GPUSYNC_LAST": "1M"}).stderr


@pytest.mark.parametrize("command", COMMANDS, ids=name_of)
def test_replay(command):
    gpusync("replay", record(*command, status=(0, 1)).trace, status=(0, 1))


@pytest.mark.time_limit(900)
def test_writer_and_reader():
    run(program("unit/trace"), timeout=900)
