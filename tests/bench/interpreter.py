"""Times the interpreter beside Oclgrind, for one launch of each kernel with all checks on."""

import argparse
import os
import resource
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

import kernels
from common import figure, print_heading, print_row
from sanitizing import record_kernel, sanitize
from support import HEADLESS, run

OF_THE_TARGET = [
    kernels.DIRECTORY / f"{name}.cl" for name in "transpose sharpen softmax hash lorenz".split()
]
# The interpreter is never tuned to these. Each has a twin in GLSL.
OTHERS = sorted(Path(__file__).resolve().parent.glob("kernels/*.cl"))
OCLGRIND = "oclgrind --num-threads 1 --data-races --uninitialized".split()
TIME_LIMIT = 900


def processor_seconds(*command, **options):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = run(*command, timeout=TIME_LIMIT, **options)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, result.status


def oclgrind_seconds(path):
    """A run without a launch takes the time for compiling and copying off."""
    for options in [], ["--build-options", "-cl-opt-disable"]:  # its optimiser may crash it
        command = [*OCLGRIND, *options, sys.executable, kernels.__file__, path, "none"]
        seconds, status = processor_seconds(*command, 1, status=None)
        if status == 0:
            return seconds - processor_seconds(*command, 0)[0]
    return None


def our_seconds(trace, runs, *options):
    reports = [sanitize(trace, "--all", *options, status=0) for _ in range(runs)]
    assert all(report["coverage"]["complete"] for report in reports)
    return statistics.median(report["coverage"]["seconds"] for report in reports)


def time_kernels(paths, runs):
    """Returns the ratios."""
    ratios = []
    for path in paths:
        peer = oclgrind_seconds(path) if shutil.which("oclgrind") else None
        for each in filter(Path.exists, [path, path.with_suffix(".comp")]):
            trace = record_kernel(each, steps=1, driver="pocl" if each == path else "llvmpipe")
            alone, spread = our_seconds(trace, runs, "--threads=1"), our_seconds(trace, runs)
            ratios += [peer / alone] if peer else []
            theirs = (figure(peer), f"{figure(peer / alone)}×") if peer else ("", "")
            print_row(each.name, figure(1000 * alone), figure(1000 * spread), *theirs)
    return ratios


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these kernels")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    os.environ.update({name: value for name, value in HEADLESS.items() if value})
    print_heading("Kernel", "One thread, ms", "All cores, ms", "Oclgrind, s", "Ratio")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        for paths in OF_THE_TARGET, OTHERS:
            chosen = [path for path in paths if path.stem in options.names or not options.names]
            if ratios := time_kernels(chosen, options.runs):
                print_row(
                    "Geometric mean", "", "", "", f"{figure(statistics.geometric_mean(ratios))}×"
                )


if __name__ == "__main__":
    main()
