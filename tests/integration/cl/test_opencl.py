"""OpenCL programs of our own, recorded on PoCL and replayed there and on rusticl."""

import os
import shutil
from pathlib import Path

import pytest

import function_lists
from support import ROOT, assert_replays_equal, cases, findings, gpusync, gpusync_json, program
from support import cl_property, has_clover, record, run

TRANSFERS, IMAGES, BUILDS = (program(f"programs/cl/{n}") for n in ("transfers", "images", "builds"))
CASES = {case["name"]: case["program"] for case in cases("cl")}

# Each scenario, and the call at which the program first sees a kernel's result.
PORTABLE = {
    (TRANSFERS, "rectangles"): "clEnqueueReadBufferRect",
    (TRANSFERS, "waited"): "clWaitForEvents",
    (TRANSFERS, "polled"): "clGetEventInfo",
    (TRANSFERS, "called_back"): "clOnEvent",
    (TRANSFERS, "forwarded"): "clEnqueueReadBuffer",
    (TRANSFERS, "filled_behind_gate"): "clEnqueueReadBuffer",
    (TRANSFERS, "mapped"): "clFinish",
    (TRANSFERS, "mapped_half_written"): "clEnqueueReadBuffer",
    (TRANSFERS, "pinned"): "clFinish",
    (TRANSFERS, "host_pointer"): "clEnqueueReadBuffer",
    (TRANSFERS, "sub_buffer"): "clEnqueueReadBuffer",
    (TRANSFERS, "refused"): None,
    (IMAGES, "line"): "clEnqueueMapImage",
    (IMAGES, "lines"): "clEnqueueMapImage",
    (IMAGES, "plane"): "clEnqueueMapImage",
    (IMAGES, "plane_in_host_memory"): "clEnqueueMapImage",
    (IMAGES, "planes"): "clEnqueueMapImage",
    (IMAGES, "volume"): "clEnqueueMapImage",
    (IMAGES, "on_buffer"): "clEnqueueReadImage",
    (IMAGES, "sampled"): None,
    (BUILDS, "all_kernels"): None,
    (BUILDS, "after_failure"): None,
    (BUILDS, "own_binary"): None,
    (BUILDS, "two_devices"): None,
    (BUILDS, "kernel_from_build_callback"): None,
    (BUILDS, "kernel_from_link_callback"): None,
    (BUILDS, "binary_of_earlier_build"): None,
}
# rusticl has no SVM, and its clFinish returns early after a wait for an event.
ON_POCL = ["coarse_svm", "fine_svm", "fine_svm_in_use", "counts"]
BUMP = "kernel void bump(global uint *data, uint amount) { data[get_global_id(0)] += %s; }\n"


def name_of(scenario):
    return scenario[1]


def gaps(trace):
    return str(gpusync_json("info", trace)["unsupported"])


def replay_failure(trace, driver):
    result = gpusync("replay", trace, "--driver", driver, status=3)
    return result.stdout + result.stderr


@pytest.mark.parametrize(
    "scenario", [*PORTABLE, *((TRANSFERS, name) for name in ON_POCL)], ids=name_of
)
def test_scenario_is_unchanged_and_replays_equal(scenario):
    recorded = record(*scenario, check=1)
    assert (recorded.stdout, gaps(recorded.trace)) == (run(*scenario).stdout, "[]")
    assert not findings(recorded.trace, ["error"])
    assert not assert_replays_equal(recorded.trace, "pocl")["undefined_bytes"]
    if scenario in PORTABLE:
        assert_replays_equal(recorded.trace, "rusticl")


@pytest.mark.parametrize(
    "scenario", [s for s in PORTABLE if PORTABLE[s] and s[0] == TRANSFERS], ids=name_of
)
def test_a_difference_shows_where_the_program_saw_it(scenario):
    trace = record(*scenario, env={"SCENARIO_SKEW": 1}).trace
    first = gpusync_json("replay", trace, "--driver", "rusticl", status=1)["differences"][0]
    assert first["function"] == PORTABLE[scenario]
    assert first["element"].startswith("data[")
    assert first["expected"] - first["actual"] in (1, 2)


def test_a_result_that_a_later_read_overwrites_is_marked():
    trace = record(TRANSFERS, "read_twice_to_one_place").trace
    assert "non-blocking read" in gaps(trace) and not findings(trace, ["error"])
    assert assert_replays_equal(trace, "pocl")["compared"] == 1


def test_a_difference_passes_from_a_pending_read_to_a_write():
    trace = record(TRANSFERS, "forwarded", env={"SCENARIO_SKEW": 1}).trace
    differences = gpusync_json("replay", trace, "--driver", "rusticl", status=1)["differences"]
    assert len(differences) == 3


def test_the_padding_of_three_component_vectors_is_not_compared():
    source = """kernel void bump(global uint3 *data, uint amount) {
        size_t i = get_global_id(0);
    #ifndef POCL_DEVICE_ADDRESS_BITS
        amount += i % 4 == 3 || i == 5;
    #endif
        ((global uint *)data)[i] += amount;
    }"""
    trace = record(BUILDS, "given", source, "").trace
    (difference,) = gpusync_json("replay", trace, "--driver", "rusticl", status=1)["differences"]
    assert (difference["offset"], difference["differing"]) == (20, 1)


@pytest.mark.parametrize("driver", ["pocl", "clover"])
def test_a_macro_may_subtract_a_word(driver):
    if driver == "clover" and not has_clover():
        pytest.skip("Clover has no device here")
    source = BUMP % "(A)"
    trace = record(BUILDS, "given", source, '-DA="amount + amount -amount"').trace
    assert_replays_equal(trace, driver)


def test_rusticl_replays_on_pocl():
    assert_replays_equal(record(IMAGES, "volume", driver="rusticl").trace, "pocl")


@pytest.mark.parametrize("mode", ["finish", "flush", "barrier", "fix"])
def test_forced_synchronisation_does_not_wait_behind_a_user_event(mode):
    trace = record(TRANSFERS, "filled_behind_gate", sync=mode, timeout=20).trace
    gpusync("replay", trace, "--sync", "finish")


@pytest.mark.parametrize("mode", ["finish", "fix"])
@pytest.mark.parametrize("case", ["ooo_kernels_no_event", "two_queues_no_event"])
def test_forced_synchronisation_cures_a_race(case, mode):
    record(CASES[case], "bug", sync=mode)


def test_a_replay_refuses_fix():
    trace = record(TRANSFERS, "waited").trace
    assert "--sync finish" in gpusync("replay", trace, "--sync", "fix", status=2).stderr


def test_fix_flushes_the_queue_that_a_wait_depends_on():
    record(CASES["cross_queue_no_flush"], "bug", sync="fix", driver="rusticl", timeout=20)


@pytest.mark.parametrize(
    "line, options",
    [
        ('#include "outer.h"', "-I kernels"),
        ("#  include <outer.h>", "-I{directory}/kernels"),
        ('#include "kernels/outer.h"', ""),
        ('#include "{directory}/kernels/outer.h"', ""),
        (
            "#define S(x) #x\n#define X(x) S(x)\n#include X(HERE/outer.h)",
            "-D HERE={directory}/kernels",
        ),
    ],
)
def test_included_files_travel_in_the_trace(line, options, tmp_path_factory):
    directory = tmp_path_factory.mktemp("program")
    files = {
        directory / "kernels/outer.h": '#include "../inner.h"\n',
        directory / "inner.h": BUMP % "7",
    }
    for path, text in files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
    source, options = (text.format(directory=directory) for text in (line + "\n", options))
    trace = record(BUILDS, "given", source, options, cwd=directory).trace
    for path in files:
        path.unlink()
    os.mkdir("scratch")
    gpusync("replay", trace, "--driver", "rusticl", env={"TMPDIR": Path("scratch").absolute()})
    assert not os.listdir("scratch")


@pytest.mark.parametrize(
    "line, options, driver",
    [
        ('#include "../right.h"', "", "pocl"),
        ('#include "../right.h"', "-I ../empty", "pocl"),
        ('/* a\n comment */ # /**/ include \\\n "../right.h"', "", "pocl"),
        ('#include "../marked.h"', "", "pocl"),
        ('#include "near.h"', "-I ../other", "pocl"),
        ('#include "near.h"', "-I ../other", "rusticl"),
        ("#include <near.h>", "-I ../other", "pocl"),
        ("#include <far.h>", "-I ../other", "rusticl"),
    ],
)
def test_the_trace_holds_the_file_that_the_compiler_found(line, options, driver):
    right, wrong = BUMP % "7", BUMP % "8"
    files = {"right.h": right, "marked.h": '\ufeff#include "right.h"\n', "empty/unused.h": ""}
    files |= {"work/near.h": right, "other/near.h": wrong}
    files |= {"work/far.h": wrong, "other/far.h": right}
    for name, text in files.items():
        path = Path("tree", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    trace = record(BUILDS, "given", line + "\n", options, cwd="tree/work", driver=driver).trace
    shutil.rmtree("tree")
    assert_replays_equal(trace, "rusticl")


def test_compile_and_link():
    assert_replays_equal(record(BUILDS, "linked", "bump.h").trace, "rusticl")


@pytest.mark.needs("spirv-as")
def test_intermediate_language():
    module = ROOT / "tests/programs/cl/bump.spvasm"
    run("spirv-as", "--target-env", "spv1.0", module, "-o", "bump.spv")
    trace = record(BUILDS, "intermediate", "bump.spv", driver="clover").trace
    assert_replays_equal(trace, "clover")
    assert "intermediate language" in replay_failure(trace, "pocl")


def test_a_header_name_may_not_leave_the_compilers_directory():
    trace = record(BUILDS, "linked", "a/../bump.h", driver="rusticl", status=None).trace
    assert "a/../bump.h" in replay_failure(trace, "pocl")


def test_a_cached_binary_is_named_and_can_be_refused():
    run(BUILDS, "cached", "cache")
    warm = record(BUILDS, "cached", "cache")
    assert "GPUSYNC_SOURCES=1" in warm.stderr and "clCreateProgramWithBinary" in gaps(warm.trace)
    assert_replays_equal(warm.trace, "pocl")
    assert "GPUSYNC_SOURCES=1" in replay_failure(warm.trace, "rusticl")
    cold = record(BUILDS, "cached", "cache", env={"GPUSYNC_SOURCES": 1})
    assert_replays_equal(cold.trace, "rusticl")


def test_a_failed_build_is_named_with_its_log():
    source = "#ifndef POCL_DEVICE_ADDRESS_BITS\n#error only for PoCL\n#endif\n" + BUMP % "amount"
    assert "only for PoCL" in replay_failure(record(BUILDS, "given", source, "").trace, "rusticl")


FEATURES = {
    "shared virtual memory": ("CL_DEVICE_SVM_CAPABILITIES", "COARSE_GRAIN_BUFFER"),
    "out-of-order queues": ("CL_DEVICE_QUEUE_ON_HOST_PROPERTIES", "OUT_OF_ORDER"),
}


@pytest.mark.parametrize(
    "command, words",
    [
        ((TRANSFERS, "coarse_svm"), "shared virtual memory"),
        ((TRANSFERS, "largest_group"), "CL_KERNEL_WORK_GROUP_SIZE"),
        ((CASES["ooo_kernels_no_event"], "fixed"), "out-of-order queues"),
    ],
    ids=["svm", "limit", "queue"],
)
def test_what_a_driver_lacks_is_named(command, words):
    if words in FEATURES:
        name, flag = FEATURES[words]
        if flag in cl_property("rusticl", name):
            pytest.skip(f"this rusticl has {words}")
    assert words in replay_failure(record(*command).trace, "rusticl")


def test_a_native_kernel_runs_and_is_marked():
    recorded = record(TRANSFERS, "native_kernel")
    for text in (recorded.stderr, gaps(recorded.trace), replay_failure(recorded.trace, "pocl")):
        assert "clEnqueueNativeKernel" in text


def test_the_manual_lists_what_is_supported():
    text = function_lists.document("opencl").read_text(encoding="utf-8")
    assert text == function_lists.current_text("opencl"), "run tests/lib/function_lists.py"
    assert "| `clEnqueueNativeKernel` |" in text
