"""gpusync cut: a part of a trace must give the results that it gave in the whole."""

import os
from pathlib import Path

import pytest

from faulty_drivers import faulty
from stock_reader import Trace
from support import assert_replays_equal, gpusync, gpusync_json, program, record, run

LAUNCHES = ("glDispatchCompute", "clEnqueueNDRangeKernel")


def numbers_of(trace, *functions):
    return [call.number for call in Trace(trace).calls if call.function.name in functions]


def cut(trace, first, **settings):
    return gpusync("cut", trace, "--calls", f"{first}-", "-o", "cut.gpusync", **settings)


@pytest.mark.parametrize(
    "command",
    [
        ["cases/gl/image_loop", "fixed"],
        ["cases/gl/ssbo_loop", "fixed"],
        ["cases/gl/persistent_no_fence", "fixed"],
        ["cases/gl/context_no_fence", "fixed"],
        ["cases/gl/texture_fetch", "fixed"],
        ["programs/cl/memory/secrets", "before_and_after"],
        ["programs/cl/memory/secrets", "unread_end"],
        ["programs/cl/memory/secrets", "stale_heap"],
    ],
    ids=" ".join,
)
def test_the_last_launch_gives_the_same_results(command):
    trace = record(program(command[0]), *command[1:]).trace
    assert "without its contents" not in cut(trace, numbers_of(trace, *LAUNCHES)[-1]).stderr
    assert len(numbers_of("cut.gpusync", *LAUNCHES)) == 1
    assert assert_replays_equal("cut.gpusync")["compared"] > 0
    gpusync("check", "cut.gpusync")


@pytest.mark.parametrize("scene", ["query", "feedback"])
def test_what_no_snapshot_holds_is_named(scene):
    trace = record(program("programs/gl/leftovers"), scene).trace
    assert "without its contents" not in cut(trace, 2).stderr
    (flush,) = numbers_of(trace, "glFlush")
    (line,) = [line for line in cut(trace, flush).stderr.splitlines() if "without its" in line]
    assert scene in line


def test_a_program_scope_variable_is_named():
    source = (
        "global uint total;\nkernel void bump(global uint *data, uint amount)\n"
        "{ if (!get_global_id(0)) total++; data[get_global_id(0)] += amount; }"
    )
    command = program("programs/cl/builds"), "given_twice", source, "-cl-std=CL2.0"
    if "clBuildProgram" in run(*command, status=None).stderr:
        pytest.skip("this driver does not build a program-scope variable, even without gpusync")
    trace = record(*command).trace
    first, second = numbers_of(trace, *LAUNCHES)
    assert "program-scope variable" not in cut(trace, first).stderr
    assert "program-scope variable" in cut(trace, second).stderr


def test_a_cut_ends_as_the_program_did_only_at_its_end():
    crashes = faulty("gl", "crash")
    trace = record(program("cases/gl/image_loop"), "fixed", env=crashes, status=None).trace
    last = numbers_of(trace, *LAUNCHES)[-1]
    for calls, ending in (f"{last}-", "killed"), (f"1-{last - 1}", "complete"):
        gpusync("cut", trace, "--calls", calls, "-o", "cut.gpusync", "--driver=llvmpipe")
        assert gpusync_json("info", "cut.gpusync")["ending"] == ending


@pytest.mark.parametrize(
    "words", [["-o", "x.gpusync"], ["--calls", "3"], ["--calls", "9999-", "-o", "x.gpusync"]]
)
def test_bad_usage_is_one_line_and_leaves_no_file(words):
    trace = record(program("programs/cl/memory/secrets"), "unread_end").trace
    before = set(os.listdir())
    assert gpusync("cut", trace, *words, status=2).stderr.count("\n") == 1
    assert set(os.listdir()) == before and not Path("x.gpusync").exists()
