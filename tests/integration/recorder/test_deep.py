"""GPUSYNC_CHECK=deep: the host's own accesses to memory that is not its to touch."""

import re
import signal
from pathlib import Path

import pytest

from support import ROOT, assert_replays_equal, deep_or_skip, findings, gpusync, program, record

TRAPPED_MEMORY = "programs/cl/trapped_memory"


def location_of(source, text):
    lines = (ROOT / "tests" / source).read_text().splitlines()
    number = next(number for number, line in enumerate(lines, 1) if text in line)
    return rf"{Path(source).name}:{number}\b"


@pytest.mark.parametrize(
    "case, driver, keyword, source, text",
    [
        ("gl/persistent_no_fence", "llvmpipe", "fence", "gl/persistent_no_fence.c", "memcpy("),
        ("gl/persistent_no_fence", "zink", "fence", "gl/persistent_no_fence.c", "memcpy("),
        ("cl/host_ptr_read_no_map", "pocl", "CL_MEM_USE_HOST_PTR", "cl/harness.h", "sum += got"),
        ("cl/read_target_used_early", "pocl", "non-blocking", "cl/harness.h", "sum += got"),
        ("cl/write_source_reused", "pocl", "non-blocking", "cl/write_source_reused.c", "5000);"),
    ],
)
def test_case(case, driver, keyword, source, text):
    executable = program(f"cases/{case}")
    bug = record(executable, "bug", driver=driver, check=deep_or_skip(), status=(0, 1))
    assert any(keyword in finding["message"] for finding in findings(bug.trace))
    for report in (bug.stderr, gpusync("check", bug.trace, status=(0, 1)).stdout):
        assert re.search(location_of(f"cases/{source}", text), report)

    fixed = record(executable, "fixed", driver=driver, check=deep_or_skip())
    assert findings(fixed.trace) == []
    assert_replays_equal(fixed.trace, driver)


@pytest.mark.unsanitized("the sanitizer has its own memcpy, threads and signal stacks")
@pytest.mark.parametrize(
    "scene", ["neighbours", "stack", "thread", "library", "busy", "handlers", "child"]
)
def test_only_the_faulty_access_is_reported(scene):
    fixed = record(program(TRAPPED_MEMORY), scene, "fixed", check=deep_or_skip())
    assert findings(fixed.trace) == []

    bug = record(program(TRAPPED_MEMORY), scene, "bug", check=deep_or_skip())
    mark = "stack" if scene == "thread" else scene
    assert [finding["count"] for finding in findings(bug.trace)] == [1]
    assert re.search(location_of(f"{TRAPPED_MEMORY}.c", f"/* {mark} */"), bug.stderr)


@pytest.mark.unsanitized("the sanitizer has its own signal stacks")
def test_a_crash_is_still_a_crash():
    crashed = -signal.SIGSEGV
    result = record(program(TRAPPED_MEMORY), "crash", "fixed", check=deep_or_skip(), status=crashed)
    assert result.stdout == "reported\n"


def test_the_programs_own_handler_and_read_keep_working():
    result = record(program("programs/gl/interleaved_mapping"), "fixed", check=deep_or_skip())
    assert findings(result.trace) == []
