"""Whatever a check leaves out is counted and printed, and is no pass under --strict."""

import os
import shutil
from pathlib import Path

import pytest

from support import GPUSYNC, gpusync, gpusync_json, program, record, run

NOTHING = dict.fromkeys(("accesses", "footprints", "failures", "sources", "gaps", "ending"), 0)
NOTHING |= {"bindings": 0, "beginning": 0, "failure": None}
STORE_BEHIND_A_BRANCH = program("programs/cl/launch_faults"), "store_behind_a_branch"


@pytest.fixture(scope="module", name="trace")
def write_to_read_only(tmp_path_factory):
    path = tmp_path_factory.mktemp("incomplete") / "fault.gpusync"
    return record(*STORE_BEHIND_A_BRANCH, "bug", trace=path).trace


@pytest.mark.compiles_opencl
def test_a_whole_check_says_so(trace):
    answer = gpusync_json("check", trace, status=1)
    assert answer["complete"] and answer["not_checked"] == NOTHING


@pytest.mark.compiles_opencl
def test_a_missing_temporary_directory_is_our_failure(trace):
    env = {"TMPDIR": Path("none").absolute()}
    result = gpusync("check", trace, env=env, status=2)
    assert "set TMPDIR" in result.stderr and "incomplete" in result.stdout
    assert "TMPDIR" in gpusync_json("check", trace, env=env, status=2)["not_checked"]["failure"]
    assert (
        "set TMPDIR"
        in gpusync("run", "--", *STORE_BEHIND_A_BRANCH, "bug", env=env, status=2).stderr
    )


def test_a_missing_analyser_is_our_failure(trace):
    os.mkdir("bin")
    result = run(shutil.copy(GPUSYNC, "bin"), "check", trace, status=2)
    assert "gpusync-analyse does not start" in result.stderr


def test_a_source_that_is_not_compiled_fails_only_a_strict_check(trace):
    env = {"GPUSYNC_CLANG": "./none"}
    answer = gpusync_json("check", trace, env=env, status=0)
    assert not answer["findings"] and answer["not_checked"] == NOTHING | {"sources": 1}
    assert "not checked: 1 source" in gpusync("check", "--strict", trace, env=env, status=1).stderr
    (sarif,) = gpusync("check", "--sarif", trace, env=env).json["runs"]
    assert "1 source" in sarif["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


@pytest.mark.compiles_opencl
def test_a_trace_that_stops_early_fails_a_strict_check():
    command = program("workloads/cl_workloads"), "upload-random", 1
    trace = record(*command, env={"GPUSYNC_MAX_SIZE": "2M"}).trace
    assert gpusync_json("check", trace, status=0)["not_checked"] == NOTHING | {"ending": 1}
    assert "incomplete" in gpusync("check", "--strict", trace, status=1).stdout


def test_harmless_failures_get_only_a_few_notes():
    trace = record(program("programs/gl/hazards_setup"), "fixed").trace
    found = gpusync_json("check", trace, status=0)["findings"]
    assert {finding["severity"] for finding in found} == {"note"} and len(found) <= 6
    assert max(finding["count"] for finding in found) == 99
