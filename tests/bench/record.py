"""Times programs natively, under apitrace and under gpusync, interleaved in one run."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from common import SCALES, figure, interleave, print_heading, print_row, quiet_environment
from common import under_apitrace, workload
from support import preload, program, run

BLOCK_BYTES = 4 * 2**20


@dataclass
class Workload:
    unit: str
    unit_seconds: float  # for each step
    calls: int = 0  # in a step
    data: int = 0  # bytes in a step
    apis: tuple = ("gl", "cl")


def bulk(*apis):
    return Workload("s/GB", BLOCK_BYTES / 1e9, data=BLOCK_BYTES, apis=apis or ("gl", "cl"))


WORKLOADS = {
    "calls": Workload("ns a call", 2e-9, calls=2),
    "dispatch": Workload("ns a step", 1e-9, calls=3),
    "upload": bulk(),
    "upload-random": bulk(),
    "reupload": bulk(),
    "map": Workload("ms a map", 1e-3),
    "persistent": Workload("µs a step", 1e-6, apis=("gl",)),
    "readback": bulk(),
    "readback-fresh": bulk(),
    "upload-halves": bulk("gl"),
    "upload-doubles": bulk("gl"),
    "upload-image": bulk("gl"),
    "upload-tiny": Workload("ns a call", 1e-9, calls=1, data=64, apis=("gl",)),
    "buffers": Workload("ns a step", 1e-9, calls=4),
    "threads": Workload("ns a call", 8e-9, calls=8),
}

FFMPEG = """ffmpeg -nostdin -init_hw_device opencl=d:0.0 -filter_hw_device d -f lavfi
    -i testsrc2=s=1280x720:d=1
    -vf format=yuv420p,hwupload,transpose_opencl,hwdownload,format=yuv420p
    -f md5 -"""
MPV = """mpv --no-config --vo=gpu --gpu-api=opengl --gpu-context=x11egl --gpu-sw=yes --untimed
    --frames=60 av://lavfi:testsrc2=s=640x360"""
PYOPENCL = Path(__file__).resolve().parent.parent / "programs/cl/pyopencl_sums.py"

# Name: the API, what goes before the tracer, and the command.
PROGRAMS = {
    "true": ("cl", [], ["/bin/true"]),
    "ffmpeg": ("cl", [], FFMPEG.split()),
    "clblast": ("cl", [], ["clblast_test_xaxpy", "-q"]),
    "hashcat": ("cl", [], "hashcat -b -m 0 -D 1 --force --quiet -n 8 -u 16".split()),
    "pyopencl": ("cl", [], [sys.executable, PYOPENCL]),
    "mpv": ("gl", ["xvfb-run", "-a"], MPV.split()),
}


@dataclass
class Timing:
    seconds: float
    checksum: str
    file_size: int
    memory: int


def tracers(api, trace, watch):
    """What goes before a command, for each way to run it."""

    def shim(**settings):
        variables = preload(watch=watch, **settings)
        return ["env", *(f"{name}={value}" for name, value in variables.items())]

    ways = {"native": ["env"]}
    if api == "gl" and shutil.which("apitrace"):
        ways["apitrace"] = under_apitrace(trace)
    return ways | {
        "recording": shim(trace=trace),
        "both": shim(trace=trace, check=1),
        "checking": shim(trace="off", check=1),
    }


def measure(command, env, trace):
    """A workload's time is its own timer's, and then from its result to its exit, which includes
    finishing the file. Any other program's is the whole process's. None if the program fails."""
    started = time.perf_counter()
    timed = None
    with subprocess.Popen(
        [*map(str, command)], env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        for line in process.stdout:
            if timed := re.search(rb"checksum=(\w+) seconds=(\S+)", line):
                started = time.perf_counter() - float(timed[2])
                break
        process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
    size = trace.stat().st_size if trace.exists() else 0
    for each in trace.parent.iterdir():
        each.unlink()
    return None if status else Timing(seconds, timed and timed[1], size, usage.ru_maxrss * 1024)


def measure_all(api, before, command, runs, options, trace):
    """The timings of each way that works."""
    env = quiet_environment(None if options.default_drivers else api)
    ways = {
        way: partial(measure, [*before, *prefix, *command], env, trace)
        for way, prefix in tracers(api, trace, options.watch).items()
    }
    ways["recording"]()  # warms the caches up
    timings = {way: each for way, each in interleave(ways, runs).items() if all(each)}
    for way in (way for way in ways if way != "apitrace"):
        if way not in timings or timings[way][0].checksum != timings["native"][0].checksum:
            sys.exit(f"{' '.join(map(str, command))} fails or gives another result: {way}")
    return timings


def added(timings, way, field="seconds"):
    pairs = zip(timings[way], timings["native"])
    return statistics.median(getattr(one, field) - getattr(base, field) for one, base in pairs)


def ratio(larger, smaller):
    return f"{figure(larger / smaller)}×" if min(larger, smaller) > 0 else "within noise"


def cells(timings, unit, unit_seconds, peer_keeps_data=True):
    """Of both tables: the added times, the files and the memory."""
    times = [
        figure(added(timings, way) / unit_seconds) for way in ("recording", "both", "checking")
    ]
    files = f"{figure(timings['recording'][0].file_size / 1e6)}"
    peer = ["", ""]
    if "apitrace" in timings and peer_keeps_data:
        theirs = added(timings, "apitrace")
        peer = [figure(theirs / unit_seconds), ratio(theirs, added(timings, "recording"))]
        files += f" ({figure(timings['apitrace'][0].file_size / 1e6)})"
    memory = max(added(timings, way, "memory") for way in ("recording", "both"))
    return [unit, *times, *peer, files, f"{memory / 2**20:.0f}"]


def least_seconds(name, limits, file_size):
    """What one thread needs to log the calls, to read the data once and to write the file."""
    about = WORKLOADS[name]
    reading = limits["hash" if name == "reupload" else "copy"]
    step = about.calls * limits["call"] + about.data * reading + limits.get(name, 0)
    return step * SCALES[name] + file_size * limits["write"]


COLUMNS = ["Unit", "Recording", "With checking", "Checking alone", "apitrace", "Ratio"]
COLUMNS += ["File, MB (apitrace's)", "Memory, MiB"]


def time_workloads(names, options, trace):
    limits = run(program("bench/limits"), trace).json
    print_heading("Workload", "Native, s", *COLUMNS, "Times the limit")
    for api in options.api or ["gl", "cl"]:
        for name in (name for name in names if api in WORKLOADS[name].apis):
            about = WORKLOADS[name]
            command = ["stdbuf", "-oL", *workload(api, name)]
            timings = measure_all(api, [], command, options.runs, options, trace)
            least = least_seconds(name, limits, timings["recording"][0].file_size)
            print_row(
                f"{api.upper()} {name}",
                figure(statistics.median(each.seconds for each in timings["native"])),
                *cells(timings, about.unit, about.unit_seconds * SCALES[name], "back" not in name),
                ratio(added(timings, "recording"), least),
            )
    print(
        f"\nThe limits: {figure(limits['call'] * 1e9)} ns to log a call; "
        + ", ".join(
            f"{figure(limits[job] * 1e9)} s/GB to {job}" for job in ("copy", "hash", "write")
        )
        + ".\n"
    )


def time_programs(names, options, trace):
    print_heading("Program", "Native, s", *COLUMNS)
    for name in names:
        api, before, command = PROGRAMS[name]
        if not shutil.which(command[0]):
            print_row(name, "not installed")
            continue
        runs = options.runs * (100 if name == "true" else 1)
        timings = measure_all(api, before, command, runs, options, trace)
        native = statistics.median(each.seconds for each in timings["native"])
        print_row(name, figure(native), *cells(timings, "ms", 1e-3))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(WORKLOADS | PROGRAMS))
    parser.add_argument("--api", choices=["gl", "cl"], action="append")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--default-drivers", action="store_true", help="not llvmpipe and PoCL")
    parser.add_argument("--watch", default="auto", help="the value of GPUSYNC_WATCH")
    options = parser.parse_args()
    if unknown := set(options.names) - WORKLOADS.keys() - PROGRAMS.keys():
        parser.error(f"there is no {unknown.pop()}")
    if not shutil.which("apitrace"):
        print("apitrace is not installed, so there is nothing to compare with")
    with tempfile.TemporaryDirectory() as directory:
        for table, timer in ((WORKLOADS, time_workloads), (PROGRAMS, time_programs)):
            if names := [name for name in table if name in (options.names or table)]:
                timer(names, options, Path(directory, "bench.trace"))


if __name__ == "__main__":
    main()
