"""Runs programs and gpusync for the tests. Needs only the standard library."""

import csv
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from unittest import SkipTest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
SHIM = ROOT / os.environ.get("SHIM_BUILD", BUILD) / "libgpusync.so"
GPUSYNC = BUILD / "gpusync"
PIGLIT = next(Path("/usr/lib").glob("*/piglit"), Path("/usr/lib/piglit"))
NEWER_DRIVERS = Path(
    os.environ.get("NEWER_DRIVERS") or Path.home() / ".cache/newer-drivers"
).absolute()

TIME_LIMIT = 60
SHORT = bool(os.environ.get("SHORT"))  # a sweep takes only a sample, for CI
UNSUPPORTED = 77  # the exit status of a test program whose driver lacks a feature

# The sanitizer's runtime, which must be loaded before a shim that was built with it.
SANITIZER = os.environ.get("SANITIZER_RUNTIME", "")

DRIVERS = {
    "llvmpipe": {"GALLIUM_DRIVER": "llvmpipe", "LIBGL_ALWAYS_SOFTWARE": "1"},
    "zink": {"GALLIUM_DRIVER": "zink", "LIBGL_ALWAYS_SOFTWARE": "1"},
    "softpipe": {
        "GALLIUM_DRIVER": "softpipe",
        "LIBGL_ALWAYS_SOFTWARE": "1",
        "MESA_GL_VERSION_OVERRIDE": "4.3",
        "MESA_GLSL_VERSION_OVERRIDE": "430",
    },
    "pocl": {"OCL_ICD_VENDORS": "pocl.icd"},
    "rusticl": {"OCL_ICD_VENDORS": "rusticl.icd", "RUSTICL_ENABLE": "llvmpipe"},
    "clover": {"OCL_ICD_VENDORS": "mesa.icd", "LP_CL": "1"},
}
DEFAULT_DRIVER = {"gl": "llvmpipe", "cl": "pocl"}

# Hides the user's desktop and GPU, so that every machine runs the same drivers.
HEADLESS = {
    "__EGL_VENDOR_LIBRARY_FILENAMES": "/usr/share/glvnd/egl_vendor.d/50_mesa.json",
    "PIGLIT_PLATFORM": "surfaceless_egl",
    "XDG_CONFIG_HOME": "/nonexistent",
    "DISPLAY": None,
    "WAYLAND_DISPLAY": None,
}


@dataclass
class Result:
    command: list
    status: int  # minus the number of the signal that ended it
    stdout: str
    stderr: str
    trace: Path = None  # set by record()

    @property
    def json(self):
        return json.loads(self.stdout)

    def __str__(self):
        output = self.stdout[-4000:] + self.stderr[-4000:]
        return f"{shlex.join(self.command)} gave status {self.status}\n{output}"


class TimedOut(AssertionError):
    pass


def source_file(name):
    """The C file of a test program. It may lie in a subdirectory that the name leaves out."""
    path = ROOT / "tests" / f"{name}.c"
    return path if path.exists() else next(path.parent.glob(f"*/{path.name}"), path)


def program(name):
    """A built test program, such as "cases/gl/image_loop" or "programs/cl/threads"."""
    return BUILD / source_file(name).relative_to(ROOT).parent / Path(name).name


def cases(directory):
    """The rows of expected.tsv in "gl" or "cl/reports", say, each with its built `program`."""
    with open(ROOT / "tests/cases" / directory / "expected.tsv", encoding="utf-8") as table:
        rows = csv.DictReader(table, delimiter="\t")
        return [row | {"program": program(f"cases/{directory}/{row['name']}")} for row in rows]


def deep_or_skip():
    """The `check` for a test that needs deep checking. Skips the test where that cannot work."""
    if "ospke" not in Path("/proc/cpuinfo").read_text(encoding="utf-8").split():
        raise SkipTest("this processor has no memory protection keys")
    return "deep"


def environment(driver=None, env=None):
    """This process's variables, without gpusync's. A value of None in `env` removes a variable."""
    inherited = {key: value for key, value in os.environ.items() if not key.startswith("GPUSYNC_")}
    if SANITIZER:
        # `gpusync run` puts the shim first in LD_PRELOAD.
        inherited["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        leaks = ROOT / "tests/lib/driver_leaks.supp"
        inherited["LSAN_OPTIONS"] = f"suppressions='{leaks}':print_suppressions=0"
    merged = inherited | (DRIVERS[driver] if driver else {}) | (env or {})
    return {key: str(value) for key, value in merged.items() if value is not None}


def heed_interrupts():
    """For `preexec_fn`: a shell ignores SIGINT for a background job, and gpusync respects that."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def run(*command, driver=None, env=None, status=0, timeout=TIME_LIMIT, cwd=None, stdin=""):
    """Runs a command, which must exit with `status`: a number, a tuple of them, or None for any.

    At the time limit the command and its children are killed, and the test fails.
    """
    command = [str(word) for word in command]
    with subprocess.Popen(
        command,
        env=environment(driver, env),
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="backslashreplace",
        start_new_session=True,
    ) as process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired:
            raise TimedOut(f"{shlex.join(command)} ran for over {timeout} s") from None
        finally:
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
    result = Result(command, process.returncode, stdout, stderr)
    if SANITIZER and ("Sanitizer: " in stderr or ": runtime error: " in stderr):
        raise AssertionError(result)
    if status is None or result.status in (status if isinstance(status, tuple) else (status,)):
        return result
    if result.status == UNSUPPORTED:
        reason = stderr.strip().rpartition("\n")[2].removeprefix("skipped: ")
        raise SkipTest(f"{Path(command[0]).name}{f' on {driver}' if driver else ''}: {reason}")
    raise AssertionError(result)


def cl_property(driver, name):
    """What clinfo says of the driver's device, or None if the driver has no device."""
    if not shutil.which("clinfo"):
        raise SkipTest("clinfo is not installed; run `make setup`")
    found = re.search(rf" {name} +(.*)", run("clinfo", "--raw", driver=driver).stdout)
    return found and found[1]


def has_clover():
    """In Mesa 25, Clover no longer offers llvmpipe as a device."""
    return bool(cl_property("clover", "CL_DEVICE_NAME"))


def preload(**settings):
    """The variables that load the shim. `check=1` means GPUSYNC_CHECK=1, and so on."""
    variables = {f"GPUSYNC_{name.upper()}": value for name, value in settings.items()}
    if not SANITIZER:
        return variables | {"LD_PRELOAD": str(SHIM)}
    # The program's and the driver's leaks and signal handlers are their own.
    options = "detect_leaks=0:handle_segv=0:alloc_dealloc_mismatch=0:allocator_may_return_null=1"
    options += ":verify_asan_link_order=0"
    return variables | {"LD_PRELOAD": f"{SANITIZER} {SHIM}", "ASAN_OPTIONS": options}


def record(*command, trace="trace.gpusync", check=None, sync=None, watch=None, env=None, **options):
    """As run(), under the shim. The result's `trace` is the file."""
    trace = trace if trace == "off" else Path(trace).absolute()
    variables = preload(trace=trace, check=check, sync=sync, watch=watch) | (env or {})
    result = run(*command, env=variables, **options)
    result.trace = trace
    return result


def record_with_display(*command):
    """Keeps the shim out of Xvfb, which may use EGL too and would then take the trace's name."""
    shim = f"LD_PRELOAD={preload()['LD_PRELOAD']}"
    return record("xvfb-run", "-a", "env", shim, *command, env={"LD_PRELOAD": None})


def gpusync(*arguments, **options):
    """As run(), for the gpusync command."""
    return run(GPUSYNC, *arguments, **options)


def gpusync_json(subcommand, *arguments, status=(0, 1), **options):
    """The object that a subcommand prints under --json."""
    return gpusync(subcommand, "--json", *arguments, status=status, **options).json


def peak_kib(*arguments):
    script = 'time --format=%M --output=peak "$@" >/dev/null'
    run("sh", "-c", script, "sh", GPUSYNC, *arguments)
    return int(Path("peak").read_text())


def findings(trace, severities=("error", "warning")):
    found = gpusync_json("check", trace)["findings"]
    return [finding for finding in found if finding["severity"] in severities]


def assert_replays_equal(trace, driver=None):
    """Fails unless the replay compared something and found no difference. Returns its report."""
    report = gpusync_json("replay", trace, *(["--driver", driver] if driver else []), status=0)
    assert report["compared"] > 0 and not report["differences"], report
    return report
