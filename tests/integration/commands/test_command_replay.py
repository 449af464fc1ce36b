"""`drivers` and `replay`: choosing a driver, and what is reported."""

import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from faulty_drivers import configure
from support import DRIVERS, environment, gpusync, gpusync_json, has_clover, preload, program
from support import record

ONE_KERNEL = program("programs/cl/one_kernel")
# PoCL defines this macro, and other drivers do not.
ON_POCL = "\n#ifdef POCL_DEVICE_ADDRESS_BITS\n{}\n#else\n{}\n#endif\n"


@pytest.fixture(scope="module", name="gl_trace")
def image_loop_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("gl") / "gl"
    return record(program("cases/gl/image_loop"), "fixed", trace=path).trace


@pytest.fixture(scope="module", name="differing_trace")
def trace_that_differs_off_pocl(tmp_path_factory):
    path = tmp_path_factory.mktemp("cl") / "cl"
    body = "data[i] = i;" + ON_POCL.format("if (i == 5) data[i] = 9;", "")
    return record(ONE_KERNEL, body, trace=path).trace


def replayed_on(trace, *options, **settings):
    report = gpusync_json("replay", trace, *options, **settings)
    return [(driver["name"], driver["device"].split()[0]) for driver in report["drivers"]]


def without_drivers():
    Path("none").mkdir(exist_ok=True)
    return {
        "__EGL_VENDOR_LIBRARY_FILENAMES": None,
        "__EGL_VENDOR_LIBRARY_DIRS": "none",
        "OCL_ICD_VENDORS": "none",
        "PATH": "none",
    }


def test_drivers_are_found_whatever_was_selected_before():
    listed = gpusync_json("drivers", env=DRIVERS["softpipe"] | DRIVERS["clover"])["drivers"]
    found = {driver["name"]: driver for driver in listed}
    assert {"llvmpipe", "softpipe", "zink", "pocl", "rusticl"} <= found.keys()
    assert ("clover" in found) == has_clover()
    assert ("oclgrind" in found) == bool(shutil.which("oclgrind"))
    for name in ("llvmpipe", "softpipe", "zink"):
        assert found[name]["api"] == "OpenGL" and found[name]["device"].startswith(name)
    assert found["llvmpipe"]["version"] > "4.4"


def test_own_vendor_directory_replaces_the_systems():
    variables = without_drivers()
    shutil.copy("/etc/OpenCL/vendors/pocl.icd", "none")
    Path("none/acme.icd").write_text("libabsent.so\n")
    lines = gpusync("drivers", env=variables).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [["pocl", "OpenCL"]]


def test_machine_without_drivers(gl_trace):
    variables = without_drivers()
    result = gpusync("drivers", "--json", env=variables)
    assert result.json == {"drivers": [], "failed": []} and "no driver" in result.stderr
    assert "no OpenGL driver" in gpusync("replay", gl_trace, env=variables, status=3).stderr
    gpusync("dump", gl_trace, env=variables)


def test_one_api_needs_no_driver_for_the_other(gl_trace):
    variables = without_drivers() | {"__EGL_VENDOR_LIBRARY_DIRS": None}
    assert gpusync_json("replay", gl_trace, env=variables, status=0)["compared"] == 1


def test_recorded_driver_is_the_default():
    trace = record(program("cases/gl/image_loop"), "fixed", driver="softpipe").trace
    assert replayed_on(trace) == [("softpipe", "softpipe")]
    assert replayed_on(trace, "--driver", "llvmpipe", driver="zink") == [("llvmpipe", "llvmpipe")]


def test_another_driver_stands_in_for_one_without_a_device(differing_trace):
    variables = without_drivers()
    Path("none/pocl.icd").write_text("libpocl-absent.so\n")
    shutil.copy("/etc/OpenCL/vendors/rusticl.icd", "none")
    text = gpusync("replay", differing_trace, env=variables, status=1).stdout
    assert "replayed on rusticl" in text and "recorded on Portable Computing Language" in text


@pytest.mark.parametrize(
    "names, hint",
    [
        (["voodoo"], "no driver"),
        (["pocl"], "is an OpenCL driver"),
        (["llvmpipe:7"], "no such device"),
        (["llvmpipe", "zink"], "one OpenGL driver"),
    ],
)
def test_unsuitable_driver_gets_one_line(gl_trace, names, hint):
    result = gpusync("replay", gl_trace, *(f"--driver={name}" for name in names), status=2)
    assert hint in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_difference_is_reported_with_both_values(differing_trace):
    assert "all equal" in gpusync("replay", differing_trace).stdout
    report = gpusync_json("replay", differing_trace, "--driver=rusticl", "--repeat=2", status=1)
    (difference,) = report["differences"]
    wanted = {"function": "clEnqueueReadBuffer", "offset": 20, "expected": 9, "actual": 5}
    assert wanted.items() <= difference.items() and difference["differing"] == 1
    assert (report["compared"], report["runs"], report["differing_runs"]) == (1, 2, 2)
    text = gpusync("replay", differing_trace, "--driver=rusticl", status=1).stdout
    assert (
        "one_kernel.c:" in text
        and "at data[5] (byte 20)" in text
        and "recorded 9, replayed 5" in text
    )


def test_dump_names_opencl_constants_and_answers(differing_trace):
    text = gpusync("dump", differing_trace).stdout
    assert 'param_value = "OpenCL ' in text and "properties = {CL_QUEUE_PROPERTIES, 0, 0}" in text
    assert "flags = CL_MEM_READ_WRITE" in text and "= CL_SUCCESS" in text


def test_output_holds_the_replays_results(differing_trace):
    Path("out").write_bytes(Path(differing_trace).read_bytes())
    gpusync("replay", differing_trace, "--driver=rusticl", "-o", "out", status=1)
    assert [path.name for path in Path().iterdir()] == ["out"]
    gpusync("replay", "out", "--driver=rusticl")
    (difference,) = gpusync_json("replay", "out", "--driver=pocl")["differences"]
    assert (difference["expected"], difference["actual"]) == (5, 9)


def test_output_never_replaces_the_input(gl_trace):
    before = gl_trace.read_bytes()
    Path("link").symlink_to(gl_trace)
    for output in (gl_trace, "link", ".", "absent/out"):
        assert "-o" in gpusync("replay", gl_trace, "-o", output, status=2).stderr
    assert gl_trace.read_bytes() == before


def test_never_written_storage_is_no_difference_and_hides_none():
    body = "if (i >= 512) data[i] = 7;" + ON_POCL.format("", "if (i == 600) data[i] = 0;")
    trace = record(ONE_KERNEL, body, env={"MALLOC_PERTURB_": 0x33}).trace
    report = gpusync_json("replay", trace, status=0)
    assert 2000 < report["undefined_bytes"] <= 2048
    (difference,) = gpusync_json("replay", trace, "--driver=rusticl", status=1)["differences"]
    assert (difference["offset"], difference["expected"], difference["actual"]) == (2400, 7, 0)
    assert difference["differing"] == 1


def test_kernels_printing_stays_out_of_json():
    trace = record(ONE_KERNEL, 'data[i] = i; if (!i) printf("hello\\n");').trace
    result = gpusync("replay", "--json", trace)
    assert result.json["compared"] == 1 and "hello" in result.stderr


@pytest.mark.unsanitized("the sanitizer reports the driver's crash")
def test_crash_is_a_result():
    trace = record(ONE_KERNEL, "data[1L << 44] = 1;", status=-signal.SIGSEGV).trace
    report = gpusync_json("replay", trace, status=3)
    assert report["outcome"] == "crashed" and "signal 11" in report["failure"]["message"]
    assert report["failure"]["function"] in ("clEnqueueNDRangeKernel", "clFinish")


def test_endless_kernel_is_named_by_info_and_by_replay():
    command = [program("cases/cl/endless_kernel_loop"), "bug"]
    with subprocess.Popen(command, env=environment(env=preload(trace="stuck"))) as process:
        try:
            for _ in range(600):
                if "clFinish" in gpusync("info", "stuck", status=None).stdout:
                    break
                time.sleep(0.05)
        finally:
            process.kill()
    info = gpusync_json("info", "stuck")
    assert [call["function"] for call in info["in_flight"]] == ["clFinish"]
    assert [work["kernel"] for work in info["not_awaited"]] == ["walk"]
    assert "clFinish had not returned" in gpusync("dump", "stuck").stdout
    text = gpusync("replay", "stuck", "--timeout=2", status=3).stdout
    assert "the replay hung at call" in text and "nothing was compared" in text


def test_replay_is_not_recorded(gl_trace):
    gpusync("replay", gl_trace, env=preload(trace="again", sync="finish"))
    assert not list(Path().iterdir())


@pytest.mark.parametrize("missing", ["library", "functions"])
def test_missing_egl_is_no_crash(missing):
    trace = record(program("cases/gl/image_loop"), "fixed").trace
    Path("libEGL.so.1").write_text("no library")
    # Without a vendor's library, libEGL has none of the functions that list devices.
    variable = {"library": "LD_LIBRARY_PATH", "functions": "__EGL_VENDOR_LIBRARY_FILENAMES"}
    drivers = configure(f"[bare]\ndriver = llvmpipe\nenv = {variable[missing]}={Path.cwd()}\n")
    result = gpusync("replay", trace, "-d", "bare", env=drivers, status=2)
    assert "signal" not in result.stderr and result.stderr.count("\n") == 1
    gpusync("check", trace, env={"LD_LIBRARY_PATH": Path.cwd()})
