"""The shim inside a process: lookups, forks, exits, kills, bad settings and bad places."""

import os
import re
import stat
import sys
from pathlib import Path

import pytest

from support import SHIM, gpusync, gpusync_json, preload, program, record, run

LIFETIME = program("programs/cl/lifetime")
LOOKUPS = program("programs/plain/lookups")


def summary(trace):
    info = gpusync_json("info", trace, status=0)
    return info["calls"], info["complete"]


def summaries(pattern="*.gpusync"):
    return sorted(summary(path) for path in Path().glob(pattern))


@pytest.mark.parametrize(
    "steps, calls",
    [
        ("5", 5),
        ("5 _exit", 5),
        ("5 atexit", 6),
        ("5 bad-exec 5", 10),
        ("100000 leave", 100000),
        ("threads threads", 160000),
        ("errno", 1),
        ("wild", 3),
        ("chdir 5", 5),
    ],
)
def test_the_program_is_unchanged_and_its_trace_whole(steps, calls):
    recorded = run(LIFETIME, *steps.split(), env=preload(trace="relative.gpusync"))
    assert summary("relative.gpusync") == (calls, True)
    Path("native").mkdir()
    assert recorded.stdout == run(LIFETIME, *steps.split(), cwd="native").stdout
    assert recorded.stderr == ""


@pytest.mark.parametrize(
    "steps, calls", [("1", 1), ("10001", 10001), ("threads", 80000), ("5 bad-exec 1", 6)]
)
def test_a_kill_loses_no_call(steps, calls):
    trace = record(LIFETIME, *steps.split(), "kill", status=-9).trace
    assert summary(trace) == (calls, False)
    assert gpusync("dump", trace).stdout.count("CL_INVALID_MEM_OBJECT") == calls
    assert trace.stat().st_size < 200_000 + 30 * calls


def test_a_child_of_fork_has_its_own_trace():
    assert record(LIFETIME, "5", "fork", "5").stdout == "children: 1 then -1\n"
    assert summary("trace.gpusync") == (10, True)
    assert summaries("trace.*.gpusync") == [(2, True)]


@pytest.mark.parametrize("trace", ["trace.gpusync", None])
def test_exec_replaces_no_trace(trace):
    run(LIFETIME, "1", "exec", "2", "exec", "3", "exec", "4", env=preload(trace=trace))
    assert summaries() == [(1, True), (2, True), (3, True), (4, True)]


def test_a_given_name_is_replaced_once_a_run():
    record(LIFETIME, "9")
    record("sh", "-c", '"$0" 1; "$0" 2 & "$0" 3; wait', LIFETIME)
    assert summary("trace.gpusync") == (1, True)
    assert summaries("trace.*.gpusync") == [(2, True), (3, True)]


def test_the_default_trace_is_private_and_named_after_the_program():
    run(LIFETIME, "1", env=preload())
    (trace,) = Path().iterdir()
    assert re.fullmatch(r"lifetime\.\d+\.gpusync", trace.name)
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600


def test_no_call_or_off_leaves_no_file():
    run(LIFETIME, env=preload())
    record(LIFETIME, "5", trace="off")
    assert not list(Path().iterdir())


def test_a_link_is_neither_followed_nor_replaced():
    Path("precious").write_text("kept")
    Path("trace.gpusync").symlink_to("precious")
    assert "cannot be replaced" in record(LIFETIME, "5").stderr
    assert Path("trace.gpusync").read_text() == "kept"
    assert summaries("trace.*.gpusync") == [(5, True)]


@pytest.mark.parametrize("path", ["missing/trace.gpusync", os.devnull])
def test_an_unusable_path_gets_one_line(path):
    (line,) = record(LIFETIME, "5", trace=path).stderr.splitlines()
    assert "nothing is recorded" in line and "set GPUSYNC_TRACE" in line


def test_a_reused_descriptor_is_never_written():
    assert summary(record(LIFETIME, "5", "reuse", "50000").trace) == (50005, True)
    assert Path("own-file").stat().st_size == 0


def test_a_file_size_limit_ends_only_the_recording():
    result = record(LIFETIME, "limit", "300000")
    (line,) = result.stderr.splitlines()
    calls, complete = summary(result.trace)
    assert not complete and calls > 1000
    assert abs(calls - int(re.search(r"ends at call (\d+)", line)[1])) <= 1


@pytest.mark.parametrize("value, size", [("30M", 30 << 20), ("0.01 GiB", 2**30 / 100)])
def test_the_size_cap_ends_only_the_recording(value, size):
    command = [program("workloads/cl_workloads"), "upload-random", 10]
    result = record(*command, driver="pocl", env={"GPUSYNC_MAX_SIZE": value})
    assert result.stdout.split()[2] == run(*command, driver="pocl").stdout.split()[2]
    (line,) = result.stderr.splitlines()
    assert "GPUSYNC_MAX_SIZE" in line
    assert size * 0.8 < result.trace.stat().st_size <= size
    calls, complete = summary(result.trace)
    assert not complete and abs(calls - int(re.search(r"ends at call (\d+)", line)[1])) <= 1


@pytest.mark.parametrize(
    "name, value, advice",
    [
        ("GPUSYNC_MAX_SIZE", "500", "1M or more"),
        ("GPUSYNC_MAX_SIZE", "-5G", "such as 500M"),
        ("GPUSYNC_MAX_SIZE", "5Gigs", "such as 500M"),
        ("GPUSYNC_CHECK", "yes", "use 1, abort"),
        ("GPUSYNC_SYNC", "finsh", "use finish"),
        ("GPUSYNC_SYNC", "finish:9-2", "FIRST-LAST"),
        ("GPUSYNC_SOURCES", "true\nx", "use 1 or 0"),
        ("GPUSYNC_CHEK", "1", "did you mean GPUSYNC_CHECK"),
    ],
)
def test_a_mistyped_setting_gets_one_line(name, value, advice):
    result = record(LIFETIME, "5", env={name: value})
    (line,) = result.stderr.splitlines()
    assert name in line and advice in line
    assert summary(result.trace) == (5, True)


@pytest.mark.unsanitized("the sanitizer must be the first library")
@pytest.mark.parametrize("order", ["{shim} {layer}", "{layer} {shim}"])
def test_every_kind_of_lookup_is_seen_and_unchanged(order):
    layer = program("programs/plain/next_layer")
    recorded = record(LOOKUPS, env={"LD_PRELOAD": order.format(shim=SHIM, layer=layer)})
    assert recorded.stdout == run(LOOKUPS, env={"LD_PRELOAD": layer}).stdout
    assert f"user {os.getuid() + 1234}" in recorded.stdout
    info = gpusync_json("info", recorded.trace)
    called = {"clFlush": 2, "clFinish": 1, "clRetainEvent": 1, "glFinish": 1}
    assert called.items() <= info["functions"].items()
    assert "glInventedForThisTest" in str(info["unsupported"])
    assert "glInventedForThisTest" in recorded.stderr and "glNeverCalled" not in recorded.stderr


@pytest.mark.unsanitized("the sanitizer refuses RTLD_DEEPBIND")
def test_a_module_that_prefers_its_own_dependencies_is_seen():
    script = (
        "import ctypes, os, sys; print(ctypes.CDLL(sys.argv[1], os.RTLD_DEEPBIND).plugin_run())"
    )
    result = record(sys.executable, "-c", script, program("programs/plain/deep_plugin"))
    assert result.stdout == "-72\n"
    called = gpusync_json("info", result.trace)["functions"]
    assert called == {"clRetainEvent": 1, "clFlush": 1, "clFinish": 1}


@pytest.mark.unsanitized("the sanitizer does not follow dlmopen")
@pytest.mark.parametrize("then", ["", "libc.dlclose(module); os._exit(0)"])
def test_calls_in_another_namespace_are_marked_as_missing(then):
    script = f"""if True:
        import ctypes, os, sys
        libc = ctypes.CDLL(None)
        libc.dlmopen.restype = ctypes.c_void_p
        module = ctypes.c_void_p(libc.dlmopen(ctypes.c_long(-1), sys.argv[1].encode(), os.RTLD_NOW))
        assert module.value
        {then}
    """
    result = record(sys.executable, "-c", script, program("programs/plain/deep_plugin"))
    (line,) = result.stderr.splitlines()
    assert "dlmopen loaded a private copy" in line
    assert "dlmopen" in str(gpusync_json("info", result.trace)["unsupported"])


@pytest.mark.unsanitized("the sanitizer must be the first library")
@pytest.mark.parametrize("libraries", ["{shim}", "{shim} {own}"])
def test_a_librarys_own_pointers_and_weak_imports_are_not_interposed(libraries):
    own = program("programs/plain/own_pointers")
    script = "import ctypes, sys; print(ctypes.CDLL(sys.argv[1]).plugin_run())"
    variables = {"LD_PRELOAD": libraries.format(shim=SHIM, own=own)}
    assert record(sys.executable, "-c", script, own, env=variables).stdout == "42\n"


PRIVATE_LOADER = """
import pyopencl as cl
print(cl.CommandQueue(cl.create_some_context(False)).device.name)
"""


@pytest.mark.parametrize("is_loader_global", [True, False])
def test_a_driver_that_exports_its_functions_keeps_them(is_loader_global):
    libraries = list(Path("/usr").glob("lib*/oclgrind/liboclgrind-rt-icd.so"))
    if not libraries:
        pytest.skip("oclgrind is not installed")
    Path("oclgrind.icd").write_text(f"{libraries[0]}\n")
    variables = {"OCL_ICD_VENDORS": Path.cwd()}
    command = program("cases/cl/async_copy_no_barrier"), "fixed"
    if not is_loader_global:
        pytest.importorskip("pyopencl")
        command = sys.executable, "-c", PRIVATE_LOADER
    recorded = record(*command, env=variables)
    assert recorded.stdout == run(*command, env=variables).stdout
    assert "Oclgrind" in gpusync("info", recorded.trace).stdout


@pytest.mark.unsanitized("the sanitizer adds libraries and symbols")
def test_the_shim_shows_only_the_apis_and_needs_only_libc():
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", SHIM).stdout.split()
    others = {name for name in symbols if not re.match(r"(e?gl|cl)[A-Z]", name)}
    assert others == set(
        "__gmon_start__ __tsan_default_suppressions dlclose"
        " dlopen dlsym dlvsym _exit _Exit quick_exit execl execle execlp execv execve execveat"
        " execvp execvpe fexecve longjmp _longjmp siglongjmp __longjmp_chk sigaction signal"
        " bsd_signal ssignal sysv_signal __sysv_signal sigset".split()
    )
    needed = re.findall(r"NEEDED\s+(\S+)", run("objdump", "-p", SHIM).stdout)
    assert set(needed) <= {"libc.so.6", "ld-linux-x86-64.so.2"}
