"""`triage`: the verdicts. tests/sweeps/triage_sweep.py has every case, and the slower faults."""

import subprocess
import time
from pathlib import Path

import pytest

from faulty_drivers import configure_faulty, faulty
from sanitizing import skip_without_compiler
from support import PIGLIT, environment, gpusync, preload, program, record

CL_TRIAGED = program("programs/cl/triaged")
TRIAGED = program("programs/gl/triaged")
PATIENT = "--timeout=60"
HEALTHY = ("consistent", "precision")
COUNT_UP = "data[i] += 1u;"


def triage(trace, verdicts, *options, **settings):
    """The report, whose verdict must be this one or among these."""
    result = gpusync("triage", "--json", trace, *options, status=(0, 1), timeout=200, **settings)
    verdict = result.json["verdict"]
    skip_without_compiler(result.json["coverage"], settings)
    assert verdict in verdicts, result.stdout
    assert result.status == (verdict not in HEALTHY)
    return result.json


def case(name, form, **options):
    return record(program(f"cases/{name}"), form, status=None, **options).trace


def calls_to(trace, function):
    lines = gpusync("dump", trace, "--function", function).stdout.splitlines()
    return [int(line.split()[0]) for line in lines if function in line]


def record_until_stuck(command, function, env=None):
    variables = environment(env=preload(trace="stuck") | (env or {}))
    with subprocess.Popen(command, env=variables) as process:
        try:
            for _ in range(600):
                info = gpusync("info", "--json", "stuck", status=None)
                if info.stdout and function in [
                    call["function"] for call in info.json["in_flight"]
                ]:
                    break
                time.sleep(0.1)
        finally:
            process.kill()
    return "stuck"


def test_story_of_the_missing_barrier():
    text = gpusync("triage", case("gl/image_loop", "bug"), status=1).stdout
    assert text.startswith("verdict: application, at tests/cases/gl/image_loop.c:34")
    assert "GL_SHADER_IMAGE_ACCESS_BARRIER_BIT" in text


def test_story_of_the_driver_that_loses_updates():
    trace = case("gl/image_loop", "fixed", env=faulty("gl", "lost-update"))
    report = triage(trace, "driver", PATIENT, env=configure_faulty("gl", "lost-update"))
    dispatches = calls_to(trace, "glDispatchCompute")
    assert (report["driver"], report["call"]) == ("faulty", dispatches[1])
    assert report["sync"] == dict(mode="flush", first_call=dispatches[0], last_call=dispatches[-2])
    assert "The program is valid" in report["message"] and "glFlush" in report["workaround"]
    assert "gpusync report" in report["next_step"]


def test_story_of_the_stride():
    report = triage(case("gl/uvec3_stride", "bug"), "application")
    assert "stride of 16" in report["message"]
    shown = gpusync(*report["next_step"].split("`")[1].split()[1:]).stdout
    assert "cells" in shown


def test_story_of_the_race_in_local_memory():
    trace = case("cl/async_copy_no_barrier", "bug")
    report = triage(trace, "application", PATIENT)
    assert [report["call"]] == calls_to(trace, "clEnqueueNDRangeKernel")
    assert (report["kernel"], report["rule"]) == ("update", "data-race")
    assert "tile[size - 1 - get_local_id(0)] += 100;" in report["details"]


def test_story_of_the_race_in_shared_memory():
    report = triage(case("gl/shared_race", "bug"), "application")
    assert (report["function"], report["rule"]) == ("glDispatchCompute", "data-race")
    assert report["shader_line"] and "barrier()" in report["message"]


def test_story_of_the_shared_pixel():
    message = triage(case("cl/image_pixel_race", "bug"), "application", PATIENT)["message"]
    assert "race" in message and "no image atomics: update a buffer" in message


def test_story_of_the_endless_kernel():
    trace = record_until_stuck([program("cases/cl/endless_kernel_loop"), "bug"], "clFinish")
    report = triage(trace, "inconclusive")
    assert (report["function"], report["kernel"]) == ("clEnqueueNDRangeKernel", "walk")
    assert "stuck" in report["message"] and report["next_step"]


def test_story_of_the_neighbour_and_hardware_is_spared():
    trace = case("cl/out_of_bounds_neighbour", "bug")
    report = triage(trace, "application", PATIENT, env=configure_faulty("cl", "gpu"))
    assert report["kernel"] == "fill_planes" and "bounds" in report["message"]
    assert not [row for row in report["evidence"] if row["driver"] == "faulty"]


def test_hardware_runs_a_harmful_trace_only_by_name():
    trace = record(CL_TRIAGED, "int", COUNT_UP, 1, env=faulty("cl", "crash"), status=None).trace
    variables = configure_faulty("cl", "gpu")
    for options, runs in (([], 0), (["--driver=faulty", "--repeat=2"], 2)):
        rows = triage(trace, "inconclusive", PATIENT, *options, env=variables)["evidence"]
        assert next(row["runs"] for row in rows if row["driver"] == "faulty") == runs


def test_rusticl_miscompiles_structures():
    tester = (PIGLIT / "bin/cl-program-tester", PIGLIT / "tests/cl/program/execute/calls-struct.cl")
    recorded = record(*tester, driver="rusticl", status=(0, 1))
    if not recorded.status:
        pytest.skip("this version of rusticl gives the right result")
    report = triage(recorded.trace, "driver", PATIENT)
    assert (report["driver"], report["function"]) == ("rusticl", "clEnqueueNDRangeKernel")
    assert "114" in report["message"] and "pocl" in report["workaround"]


def test_signed_overflow_is_not_the_fault_of_a_driver():
    overflow = "int a = data[i] + 100; data[i] = a + 0x7ffffff0 > a;"
    report = triage(record(CL_TRIAGED, "int", overflow, 1).trace, "application")
    assert report["rule"] == "undefined-operation" and "overflow" in report["message"]


def test_write_to_part_of_a_buffer_leaves_the_rest_initialised():
    triage(record(CL_TRIAGED, "int", COUNT_UP, 1, "patched").trace, "consistent", PATIENT, "-n2")


def test_atomic_exchange_initialises():
    code = "local int t[1024]; atomic_xchg(t + i, 1); atomic_inc(t + i); data[i] = t[i];"
    triage(record(CL_TRIAGED, "int", code, 1).trace, "consistent", PATIENT, "-n2")


def test_sine_and_exponential_are_a_matter_of_precision():
    trace = record(CL_TRIAGED, "float", "data[i] = sin(i * 0.37f) * exp(i * 0.01f);", 1).trace
    assert "within the tolerance" in triage(trace, "precision", PATIENT, "-n2")["message"]
    report = triage(trace, "precision", PATIENT, "-n2", "--ulp=0")
    assert (report["kernel"], report["shader_line"]) == ("given", 4)


@pytest.mark.parametrize("fault", ["wrong-copy", "crash", "build-crash"])
def test_other_faults_of_an_opengl_driver(fault):
    trace = record(TRIAGED, "plain", COUNT_UP, 3).trace
    report = triage(trace, "driver", PATIENT, "-n2", env=configure_faulty("gl", fault))
    function = {"wrong-copy": "glCopyBufferSubData", "crash": "glDispatchCompute"}
    assert report["driver"] == "faulty"
    assert report["function"] == function.get(fault, "glLinkProgram")


def test_race_in_a_shader_saves_the_driver_from_blame():
    trace = record(TRIAGED, "plain", "data[i] += data[i ^ 1u] + 1u;", 1).trace
    variables = configure_faulty("gl", "skipped-launch")
    report = triage(trace, "application", PATIENT, env=variables)
    assert [fault["rule"] for fault in report["faults"]] == ["data-race"]
    Path("known").write_text("rule data-race line 7\n")
    report = triage(trace, HEALTHY + ("inconclusive",), "--suppress=known", env=variables)
    assert report["faults"] == []


def test_results_from_elsewhere():
    trace = record(TRIAGED, "plain", COUNT_UP, 3).trace
    variables = configure_faulty("gl", "skipped-launch")
    gpusync("replay", trace, "--driver=faulty", "-o", "theirs", env=variables, status=1)
    report = triage(trace, "driver", "theirs", PATIENT, "-n2")
    assert "Faulty" in report["driver"] and "theirs" in report["driver"]
    other = record(TRIAGED, "plain", COUNT_UP, 3, trace="other").trace
    for arguments, hint in (([other], "not a replay of"), (["-d", "pocl"], 'no driver "pocl"')):
        assert hint in gpusync("triage", trace, *arguments, status=2).stderr.splitlines()[-1]


def test_driver_that_is_not_here_is_judged_by_its_readbacks():
    trace = record(TRIAGED, "plain", COUNT_UP, 3, env=faulty("gl", "skipped-launch")).trace
    Path("scratch").mkdir()
    report = triage(trace, "driver", PATIENT, env={"TMPDIR": "scratch"})
    assert report["driver"].startswith("Faulty") and "data[0]" in report["message"]
    assert "is 0, not 3" in report["message"] and "llvmpipe" in report["workaround"]
    assert not list(Path("scratch").iterdir())
