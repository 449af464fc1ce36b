"""Times the workloads natively, under apitrace and under gpusync, interleaved in one run."""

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
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import DEFAULT_DRIVER, environment, preload, program  # noqa: E402

GIGABYTES_A_STEP = 4 * 2**20 / 1e9

# Name: scale, the unit of added time, and how many seconds for each step make one such unit.
WORKLOADS = {
    "calls": (500000, "ns a call", 2e-9),
    "dispatch": (200000, "ns a step", 1e-9),
    "upload": (128, "s/GB", GIGABYTES_A_STEP),
    "upload-random": (128, "s/GB", GIGABYTES_A_STEP),
    "reupload": (128, "s/GB", GIGABYTES_A_STEP),
    "map": (16, "ms a map", 1e-3),
    "persistent": (200, "µs a step", 1e-6),
    "readback": (128, "s/GB", GIGABYTES_A_STEP),
}


@dataclass
class Sample:
    loop: float  # the workload's own timer
    tail: float  # from its last line to its exit, which includes finishing the file
    checksum: str
    file_size: int
    memory: int


def tracers(api, trace):
    """For each way to run a workload, what goes before its command and into its environment."""
    ways = {"native": ([], {})}
    if api == "gl" and shutil.which("apitrace"):
        ways["apitrace"] = (["apitrace", "trace", "--api", "egl", "-o", trace], {})
    ways["gpusync"] = ([], preload(trace=trace))
    ways["gpusync, checking"] = ([], preload(trace=trace, check=1))
    return ways


def measure(command, env, trace):
    with subprocess.Popen(
        ["stdbuf", "-oL", *map(str, command)],
        env=env,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as process:
        line = process.stdout.readline()
        printed = time.perf_counter()
        _, _, usage = os.wait4(process.pid, 0)
        tail = time.perf_counter() - printed
    result = re.search(r"checksum=(\w+) seconds=(\S+)", line)
    size = trace.stat().st_size if trace.exists() else 0
    trace.unlink(missing_ok=True)
    return result and Sample(float(result[2]), tail, result[1], size, usage.ru_maxrss * 1024)


def sample_all(api, name, options, trace):
    command = [program(f"workloads/{api}_workloads"), name, WORKLOADS[name][0]]
    ways = tracers(api, trace)
    samples = {way: [] for way in ways}
    driver = None if options.default_drivers else DEFAULT_DRIVER[api]
    for _ in range(options.runs + 1):
        for way, (prefix, variables) in ways.items():
            # llvmpipe's own threads would drown the tracer's cost in noise.
            env = environment(driver, variables | {"LP_NUM_THREADS": 0})
            samples[way].append(measure(prefix + command, env, trace))
    return {way: runs[1:] for way, runs in samples.items()}  # the first run only warms up


def report(api, name, samples):
    scale, unit, unit_seconds = WORKLOADS[name]
    native = samples.pop("native")
    added = {}
    for way, runs in samples.items():
        if not all(runs):
            print(f"| {api} {name} | {way} | no result | | | |")
            continue
        if way != "apitrace" and {run.checksum for run in runs} != {native[0].checksum}:
            sys.exit(f"{api} {name} has another checksum under {way}")
        added[way] = statistics.median(
            run.loop + run.tail - base.loop - base.tail for run, base in zip(runs, native)
        )
        ratio = ""
        if way != "apitrace" and added.get("apitrace", 0) > 0:
            ratio = f"{added['apitrace'] / added[way]:.1f}×" if added[way] > 0 else "within noise"
        memory = statistics.median(run.memory - base.memory for run, base in zip(runs, native))
        rounded = float(f"{added[way] / scale / unit_seconds:.3g}")
        print(
            f"| {api} {name} | {way} | {rounded:g} {unit} | {ratio}"
            f" | {runs[0].file_size / 1e6:.3g} MB | {memory / 2**20:.0f} MiB |",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS))
    parser.add_argument("--api", choices=["gl", "cl"], action="append")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--default-drivers", action="store_true", help="not llvmpipe and PoCL")
    options = parser.parse_args()
    if not shutil.which("apitrace"):
        print("apitrace is not installed, so there is nothing to compare with")
    print("| Workload | Tracer | Added time | Less than apitrace | File | Added memory |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for api in options.api or ["gl", "cl"]:
            for name in options.workloads:
                if (api, name) != ("cl", "persistent"):
                    report(api, name, sample_all(api, name, options, Path(folder, "bench.trace")))


if __name__ == "__main__":
    main()
