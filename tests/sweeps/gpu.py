"""Tests gpusync on a real GPU, with built binaries and Python's standard library alone.

A faulty form runs only if its one fault is a missing memory barrier. Those that hang, diverge at a
barrier or go out of bounds could take the machine down, and never run.
"""

import argparse
import json
import os
import re
import shutil
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest import SkipTest

from faulty_drivers import configure_faulty, faulty
from support import DEFAULT_DRIVER, DRIVERS, HEADLESS, assert_replays_equal, cases
from support import findings, gpusync, gpusync_json, program, record, run

SOFTWARE = {*DRIVERS, "oclgrind"}
PLATFORMS = {
    "nvidia": "NVIDIA",
    "amd": "AMD",
    "intel": "Intel",
    "pocl": "Portable",
    "rusticl": "rusticl",
    "clover": "Clover",
}
WRONG = 1  # a case's exit status for a wrong result
REFUSED = 2  # and for a call that the driver refused
TRIES = 5  # for a race to show
LONG_RUNS = {"gl": "plain es mapped churn legacy two_groups", "cl": "events mapped svm threads"}
LAUNCHES = ("glDispatchCompute", "glDispatchComputeIndirect", "clEnqueueNDRangeKernel")
WRONG_RUN = "image_loop-bug"
FFMPEG = """
    ffmpeg -nostdin -init_hw_device opencl=d:{platform}.0 -filter_hw_device d -f lavfi
    -i testsrc2=s=320x240:d=1 -vf format=yuv420p,hwupload,unsharp_opencl,hwdownload,format=yuv420p
    -f md5 -
"""


@dataclass
class Driver:
    api: str
    name: str

    @property
    def env(self):
        """Makes a test program choose this driver."""
        if self.api == "cl":
            platform = PLATFORMS.get(self.name, "")
            chosen = DRIVERS[self.name] if self.name in ("rusticl", "clover") else {}
            return chosen | {"CASE_PLATFORM": platform, "WORKLOAD_PLATFORM": platform}
        return HEADLESS | DRIVERS[self.name] if self.name in DRIVERS else {}

    def __str__(self):
        return f"{self.api}-{self.name}"


# Each check raises an AssertionError or SkipTest, or returns a remark to print.


def payload_bytes(trace, role):
    calls = map(json.loads, gpusync("dump", "--json", trace).stdout.splitlines())
    return sum(each["size"] for call in calls for each in call["payloads"] if each["role"] == role)


def check_watcher(driver, method):
    executable = program(f"programs/{driver.api}/interleaved_mapping")
    trace = record(executable, "fixed", watch=method, env=driver.env).trace
    written = [payload_bytes(trace, role) for role in ("host_write", "ambiguous_write")]
    assert written == [32 * 4, 0], f"{written} bytes of host and ambiguous writes"
    assert findings(trace) == [], findings(trace)
    assert_replays_equal(trace, driver.name)


def methods(driver):
    return "auto", "compare", "shadow" if driver.api == "gl" else "track"


def check_random_memory(driver, seed, steps):
    command = {
        "cl": (program("programs/cl/random_memory"), "walk", seed, steps),
        "gl": (program("programs/gl/random_mappings"), seed, steps),
    }[driver.api]
    native = run(*command, env=driver.env)
    for method in methods(driver):
        recorded = record(*command, watch=method, env=driver.env)
        assert recorded.stdout == native.stdout, recorded
        assert_replays_equal(recorded.trace, driver.name)


def check_mapping_scene(driver, scene, method):
    command = (program("programs/gl/mappings"), scene)
    require_scenario(driver, command)
    assert_replays_equal(record(*command, watch=method, env=driver.env).trace, driver.name)


def check_counters(driver):
    trace = record(program("programs/gl/raw_shaders"), "counters", env=driver.env).trace
    assert "atomic counter 0 (up)" in gpusync("dump", "--accesses", trace).stdout


def check_workload(driver, name, method):
    command = (program(f"workloads/{driver.api}_workloads"), name, 8)
    native = run(*command, env=driver.env)
    recorded = record(*command, watch=method, env=driver.env)
    pattern = r"checksum=(\w+) seconds=(\S+)"
    results = [re.search(pattern, each.stdout) for each in (native, recorded)]
    assert results[0][1] == results[1][1], recorded
    assert_replays_equal(recorded.trace, driver.name)
    return f"{results[0][2]} s natively, {results[1][2]} s recorded"


def goes_wrong(runner, case, driver, **options):
    """The first wrong run of a barrier case's faulty form, or None."""
    assert case["kind"] == "barrier"
    for _ in range(TRIES):
        result = runner(case["program"], "bug", env=driver.env, status=(0, WRONG), **options)
        if result.status == WRONG:
            return result
    return None


def check_sync_mode(driver, case, mode):
    natively_wrong = goes_wrong(run, case, driver)
    still_wrong = goes_wrong(record, case, driver, sync=mode, trace="off")
    assert not still_wrong, still_wrong
    return "wrong natively" if natively_wrong else "right natively too"


def record_wrong_run(driver, case, trace):
    if not goes_wrong(run, case, driver):
        raise SkipTest("this driver hides the missing barrier")
    result = goes_wrong(record, case, driver, trace=trace)
    if not result:
        trace.unlink()
    assert result, "recording hid the fault"
    return result.stdout.splitlines()[0]


def record_fixed(driver, case, trace):
    try:
        record(case["program"], "fixed", trace=trace, env=driver.env)
    except (AssertionError, SkipTest):
        trace.unlink(missing_ok=True)
        raise
    # Without clang, a kernel may write all that it does not declare const.
    found = findings(trace) if shutil.which("clang") else findings(trace, ("error",))
    assert not found, found


def scenarios(driver):
    """The commands of the OpenCL test programs' scenarios, by the names of their traces."""
    found = {}
    for name in ("transfers", "images") if driver.api == "cl" else ():
        executable = program(f"programs/cl/{name}")
        for scenario in set(run(executable).stdout.split()) - {"native_kernel", "largest_group"}:
            found[f"{name}-{scenario}"] = (executable, scenario)
    return dict(sorted(found.items()))


def require_scenario(driver, command):
    native = run(*command, env=driver.env, status=(0, WRONG, REFUSED))
    if native.status:
        reason = (native.stdout + native.stderr).strip().rpartition("\n")[2]
        raise SkipTest(f"it fails on this driver without gpusync: {reason}")


def record_scenario(driver, command, trace):
    require_scenario(driver, command)
    assert_replays_equal(record(*command, trace=trace, env=driver.env).trace, driver.name)


def record_ffmpeg(driver, trace):
    try:
        listing = run("ffmpeg", "-v", "debug", "-init_hw_device", "opencl=d:9.9", status=None)
    except FileNotFoundError:
        raise SkipTest("ffmpeg is not installed") from None
    for platform in range(int(re.search(r"(\d+) OpenCL platforms", listing.stderr)[1])):
        record(*FFMPEG.format(platform=platform).split(), trace=trace, env=driver.env, status=None)
        used = gpusync_json("info", trace)["drivers"]
        if any(driver.env["CASE_PLATFORM"] in each["platform"] for each in used):
            return None
    trace.unlink(missing_ok=True)
    raise SkipTest("ffmpeg does not find this driver")


def replay(driver, trace):
    if trace.stem not in (WRONG_RUN, "ffmpeg"):
        # This skips a case that needs what the driver lacks.
        if scenario := scenarios(driver).get(trace.stem):
            require_scenario(driver, scenario)
        else:
            case = program(f"cases/{driver.api}/{trace.stem}")
            run(case, "fixed", env=driver.env, status=(0, WRONG))
        return f"{assert_replays_equal(trace, driver.name)['compared']} compared"
    report = gpusync_json("replay", trace, "--driver", driver.name)
    assert report["compared"], report
    if not report["differences"]:
        assert trace.stem != WRONG_RUN, "the replay reports no difference"
        return f"{report['compared']} compared"
    first = report["differences"][0]
    text = "call {call} {function}, {object} at {offset}: {expected}, then {actual}".format(**first)
    if trace.stem == WRONG_RUN:
        assert first["actual"] == 99 != first["expected"], text
    else:
        assert abs(first["actual"] - first["expected"]) <= 1, f"more than rounding: {text}"
    return text


def check_triage(driver):
    """The layer swallows every barrier of a correct program, so the fault is the driver's."""
    vendor = "libEGL_nvidia.so.0" if driver.name.startswith("nvidia") else None
    variables = driver.env | faulty("gl", "no-barrier", vendor=vendor)
    for _ in range(TRIES):
        result = record(program("cases/gl/image_loop"), "fixed", env=variables, status=(0, WRONG))
        if result.status == WRONG:
            break
    else:
        raise SkipTest("this driver needs no barrier there")
    variables = configure_faulty("gl", "no-barrier", base=driver.name, vendor=vendor)
    report = gpusync_json("triage", result.trace, "--driver=faulty", env=variables, timeout=400)
    assert (report["verdict"], report["driver"]) == ("driver", "faulty"), report["message"]
    assert report["sync"]["mode"] in ("flush", "finish"), report["sync"]
    return f"{report['message']} {report['workaround']}; {report['replays']} replays"


def check_sharing(driver, name, *arguments):
    """The driver's own sharing with OpenGL. The program skips what the driver does not allow."""
    command = (program(f"programs/sharing/{name}"), *arguments)
    require_scenario(driver, command)
    trace = record(*command, env=driver.env).trace
    assert not gpusync_json("info", trace)["unsupported"]
    assert not findings(trace, ("error",)), findings(trace)
    return f"{assert_replays_equal(trace, driver.name)['compared']} compared"


def sharing_checks(driver):
    for way in ("finish", "fence threaded", "implicit", "events threaded"):
        yield f"sharing, {way}", partial(check_sharing, driver, "particles", *way.split())
    for scene in run(program("programs/sharing/objects")).stdout.split():
        if not scene.startswith("fault_"):
            yield f"sharing, {scene}", partial(check_sharing, driver, "objects", scene)


def check_long_run(driver, scene):
    command = program(f"programs/{driver.api}/long_run"), scene
    native = run(*command, env=driver.env)
    recorded = record(*command, env=driver.env | {"GPUSYNC_LAST": "1M"})
    assert sorted(recorded.stdout.splitlines()) == sorted(native.stdout.splitlines())
    info = gpusync_json("info", recorded.trace)
    assert info["first_call"] > 1 and not info["unsupported"], info
    assert_replays_equal(recorded.trace, driver.name)


def live_checks(driver):
    for scene in LONG_RUNS[driver.api].split():
        yield f"long run, {scene}", partial(check_long_run, driver, scene)
    if driver.api == "cl":
        yield from sharing_checks(driver)
    if driver.api == "gl":
        yield "triage without barriers", partial(check_triage, driver)
        yield "atomic counters are seen", partial(check_counters, driver)
        yield "random mappings", partial(check_random_memory, driver, 1, 50)
        for scene in run(program("programs/gl/mappings")).stdout.split():
            for method in ("auto", "shadow"):
                check = partial(check_mapping_scene, driver, scene, method)
                yield f"mapping, {scene}, {method}", check
    for method in methods(driver):
        yield f"watcher, {method}", partial(check_watcher, driver, method)
        for name in ("map", "persistent") if driver.api == "gl" else ("map",):
            yield f"{name} workload, {method}", partial(check_workload, driver, name, method)
    for case in cases(driver.api):
        if case["name"] == "image_loop":
            yield "image_loop under finish", partial(check_sync_mode, driver, case, "finish")
        if case["kind"] == "barrier":
            yield f"{case['name']} under fix", partial(check_sync_mode, driver, case, "fix")


def check_cut(driver, trace):
    if not trace.exists():
        raise SkipTest("it was not recorded")
    calls = map(json.loads, gpusync("dump", "--json", trace).stdout.splitlines())
    launches = [call["call"] for call in calls if call["function"] in LAUNCHES]
    if not launches:
        raise SkipTest("it has no launch")
    words = f"--calls={launches[-1]}-", f"--driver={driver.name}", "-o", "cut.gpusync"
    told = gpusync("cut", trace, *words).stderr
    assert "without its contents" not in told, told
    assert_replays_equal("cut.gpusync", driver.name)
    assert not findings("cut.gpusync", ("error",))


def record_checks(driver, directory):
    directory = directory / str(driver)
    directory.mkdir(parents=True, exist_ok=True)
    for case in cases(driver.api):
        trace = directory / f"{case['name']}.gpusync"
        yield f"record {case['name']}", partial(record_fixed, driver, case, trace)
        yield f"cut {case['name']}", partial(check_cut, driver, trace)
        if case["name"] == "image_loop":
            trace = directory / f"{WRONG_RUN}.gpusync"
            yield f"record {WRONG_RUN}", partial(record_wrong_run, driver, case, trace)
    for name, command in scenarios(driver).items():
        trace = directory / f"{name}.gpusync"
        yield f"record {name}", partial(record_scenario, driver, command, trace)
    if driver.api == "cl":
        yield "record ffmpeg", partial(record_ffmpeg, driver, directory / "ffmpeg.gpusync")


def replay_checks(driver, directory):
    """Takes only the names that record_checks() gives, from the other drivers."""
    names = [case["name"] for case in cases(driver.api)] + ["ffmpeg", *scenarios(driver)]
    if driver.name in SOFTWARE:
        names.append(WRONG_RUN)
    for trace in sorted(directory.glob(f"{driver.api}-*/*.gpusync")):
        if trace.stem in names and trace.parent.name != str(driver):
            yield f"replay {trace.stem} from {trace.parent.name}", partial(replay, driver, trace)


def choose_drivers(options):
    """The drivers under test, and the software drivers to compare them with."""
    present = gpusync_json("drivers", status=None)["drivers"]
    tested, references = [], []
    for api, title in (("gl", "OpenGL"), ("cl", "OpenCL")):
        names = [each["name"] for each in present if each["api"] == title]
        name = getattr(options, api) or next((n for n in names if n not in SOFTWARE), "none")
        if name == "none":
            continue
        if name not in names:
            sys.exit(f"there is no {title} driver {name} here; `gpusync drivers` lists them")
        tested.append(Driver(api, name))
        if DEFAULT_DRIVER[api] in names and DEFAULT_DRIVER[api] != name:
            references.append(Driver(api, DEFAULT_DRIVER[api]))
        elif options.step == "all":
            print(f"No second {title} driver is here; see docs/testing.md on using two machines")
    if not tested:
        sys.exit("no GPU driver is here; name another with --gl or --cl")
    return tested, references


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("step", nargs="?", default="all", choices=("all", "live", "record", "replay"))
    add("directory", nargs="?", type=Path, help="where the traces go, or come from")
    add("--gl", metavar="DRIVER", help="a name from `gpusync drivers`, or none; by default a GPU")
    add("--cl", metavar="DRIVER", help="the same for OpenCL")
    add("--only", metavar="REGEX", default="", help="only the checks with such a title")
    options = parser.parse_intermixed_args()
    if options.step in ("record", "replay") and not options.directory:
        parser.error(f"{options.step} needs a directory")
    return options


def plan(options, directory):
    tested, references = choose_drivers(options)
    steps = {
        "live": lambda driver: live_checks(driver) if driver in tested else (),
        "record": partial(record_checks, directory=directory),
        "replay": partial(replay_checks, directory=directory),
    }
    for step, checks in steps.items():
        if options.step in (step, "all"):
            for driver in tested + (references if options.step == "all" else []):
                yield from ((f"{driver}: {title}", check) for title, check in checks(driver))


def main():
    options = parse_arguments()
    counts = {"passed": 0, "failed": 0, "skipped": 0}
    with tempfile.TemporaryDirectory() as scratch:
        directory = Path(options.directory or scratch).absolute()
        os.chdir(scratch)
        for title, check in plan(options, directory):
            if not re.search(options.only, title):
                continue
            try:
                outcome, remark = "passed", check()
            except SkipTest as reason:
                outcome, remark = "skipped", str(reason)
            except AssertionError as error:
                outcome, remark = "failed", str(error)[-1000:]
            counts[outcome] += 1
            print(f"{outcome:8}{title}" + (f": {remark}" if remark else ""), flush=True)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {counts['failed']} failed{skipped}")
    sys.exit(counts["failed"] > 0 or counts["passed"] == 0)


if __name__ == "__main__":
    main()
