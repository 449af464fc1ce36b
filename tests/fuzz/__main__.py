"""Runs each libFuzzer target for some CPU minutes. `make fuzz OPTIONS=--help` lists the options."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile

import kernels
from fuzz.seeds import LARGEST, SEEDED, SOURCES, TARGETS
from fuzz.seeds import all_commands, kept_inputs, record_seeds, seeds_of
from support import BUILD, ROOT, run

WORK = BUILD.with_name(f"{BUILD.name}-fuzz")
FUZZER = WORK / "tests/fuzz/libfuzzer"
# The commands leave memory to the end of their process, so none may last for ever.
LONGEST_RUN = 300


def run_once(target, seconds):
    """Returns the CPU seconds that it took, its log, and whether it found a fault."""
    corpus, faults = WORK / "corpus" / target, WORK / "faults"
    for directory in corpus, faults:
        directory.mkdir(parents=True, exist_ok=True)
    command = [
        FUZZER,
        f"--target={target}",
        f"-max_total_time={seconds}",
        f"-max_len={LARGEST}",
        f"-artifact_prefix={faults}/{target}-",
        *"-timeout=20 -rss_limit_mb=4096 -detect_leaks=0 -reload=0 -mutate_depth=3".split(),
        *"-entropic=0 -print_final_stats=1 -print_funcs=0".split(),
        corpus,
        seeds_of(WORK / "seeds", target),
        *{path.parent for path in kept_inputs(target)},
    ]
    log = WORK / f"{target}.log"
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=memory) as scratch, open(log, "wb") as stream:
        variables = os.environ | {"TMPDIR": scratch, "UBSAN_OPTIONS": "print_stacktrace=1"}
        process = subprocess.Popen(command, stderr=stream, env=variables)
        _, status, usage = os.wait4(process.pid, 0)
    return usage.ru_utime + usage.ru_stime, log.read_text(errors="replace"), status != 0


def fuzz(target, minutes):
    """Stops at the first fault. Returns whether there was none."""
    spent, runs, failed, log = 0, 0, False, ""
    while spent < 60 * minutes and not failed:
        seconds, log, failed = run_once(
            target, min(LONGEST_RUN, int(120 * minutes - 2 * spent) + 9)
        )
        spent += seconds
        runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", log)))
    edges = (re.findall(r" cov: (\d+)", log) or [0])[-1]
    print(f"{target}: {spent / 60:.2f} CPU minutes, {runs} runs, {edges} edges", flush=True)
    if failed:
        print(*re.findall(r"^(?:FAULT|SUMMARY|artifact_prefix).*", log, re.MULTILINE), sep="\n")
        print(f"see {WORK / target}.log", flush=True)
    return not failed


def main():
    parser = argparse.ArgumentParser(prog="make fuzz OPTIONS=", description=__doc__)
    parser.add_argument("--minutes", type=float, default=10, help="of CPU time for each target")
    parser.add_argument("--target", action="append", choices=TARGETS, help="by default, all")
    options = parser.parse_args()
    shutil.rmtree(WORK / "seeds", ignore_errors=True)
    record_seeds(WORK / "seeds", all_commands(), [*SOURCES, *kernels.DIRECTORY.iterdir()])
    for fixture in ROOT.glob("tests/fixtures/*.v*"):
        run(SEEDED, "damage", fixture, 1, timeout=None)
    return not all([fuzz(target, options.minutes) for target in options.target or TARGETS])


sys.exit(main())
