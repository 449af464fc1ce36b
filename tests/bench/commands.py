"""Times every gpusync command: against apitrace, and on traces of three lengths."""

import argparse
import functools
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from common import (
    figure,
    interleave,
    print_heading,
    print_row,
    quiet_environment,
    under_apitrace,
    workload,
)
from faulty_drivers import configure_faulty
from support import DEFAULT_DRIVER, GPUSYNC, gpusync_json, preload, program

# A row whose runs take longer than this, on average, is not repeated.
SLOW_ROW_SECONDS = 1

# The scales of the tiny, the ordinary and the tenfold trace. `dispatch` is all calls. `haystack`
# is mostly uploads, and has one copy that the driver `faulty` gets wrong. `needle` is a shorter
# one, for the commands that replay many times.
LENGTHS = {"dispatch": (10, 20000, 200000), "haystack": (10, 200, 2000), "needle": (3, 20, 200)}

# Row: the traces that it runs on, and its arguments.
COMMANDS = {
    "info": ("dispatch haystack", "info {trace}"),
    "dump": ("dispatch haystack", "dump {trace}"),
    "dump-json": ("dispatch", "dump {trace} --json"),
    "dump-one": ("dispatch", "dump {trace} --calls {late_call}"),
    "check": ("dispatch haystack", "check {trace}"),
    "show": ("dispatch haystack", "show {trace} buffer:1 --no-replay"),
    "view": ("dispatch haystack", "view {trace} -o out.html"),
    "perfetto": ("dispatch", "view {trace} --perfetto -o /dev/null"),
    "replay": ("haystack", "replay {trace} --driver {driver}"),
    "diff": ("dispatch haystack", "diff {trace} {trace}"),
    "export": ("dispatch haystack", "export {trace} -o out.c"),
    "triage": ("needle", "triage {trace} --driver faulty --driver {driver}"),
    "reduce": ("needle", "reduce {trace} --driver faulty -o out.gpusync"),
    "report": ("needle", "report {trace} --driver faulty --driver {driver} -o out.zip"),
}

# Row: the workloads, the peer, and how many times faster than it we mean to be.
PEERS = {
    "dump": ("calls dispatch", "apitrace dump", 3),
    "check": ("calls dispatch", "apitrace dump", 5),
    "replay": ("calls dispatch upload reupload map", "eglretrace -b --headless", 2),
}


@dataclass
class Cost:
    seconds: float
    memory: int  # of the largest process


def measure(command, env, statuses=(0,)):
    # A child of this process would report Python's memory as its own; a child of `time` does not.
    command = ["time", "--quiet", "--format=%M", "--output=memory", *map(str, command)]
    start = time.perf_counter()
    result = subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    seconds = time.perf_counter() - start
    if result.returncode not in statuses:
        sys.exit(f"{' '.join(command[4:])} failed:\n{result.stderr.decode(errors='replace')}")
    return Cost(seconds, int(Path("memory").read_text()) * 1024)


def median_costs(ways, runs):
    """The first round warms up, unless it is too slow to repeat."""
    timings = interleave(ways, 1)
    if sum(costs[0].seconds for costs in timings.values()) < SLOW_ROW_SECONDS * len(ways):
        timings = interleave(ways, runs)
    return {
        name: Cost(statistics.median(c.seconds for c in costs), max(c.memory for c in costs))
        for name, costs in timings.items()
    }


@functools.cache
def recorded(api, name, scale=None):
    trace = f"{api}-{name}-{scale}.gpusync"
    command = workload(api, name, scale)
    if name in ("haystack", "needle"):
        command = [program(f"programs/{api}/haystack"), scale]
    measure(command, quiet_environment(api, preload(trace=trace)))
    return trace


@functools.cache
def recorded_by_apitrace(name):
    measure(under_apitrace(f"{name}.trace") + workload("gl", name), quiet_environment("gl"))
    return f"{name}.trace"


def calls_in(trace):
    return gpusync_json("info", trace)["calls"]


def command_runner(row, api, trace):
    values = dict(trace=trace, driver=DEFAULT_DRIVER[api], late_call=calls_in(trace) * 9 // 10)
    command = [GPUSYNC, *COMMANDS[row][1].format(**values).split()]
    env = quiet_environment(api, configure_faulty(api, "wrong-copy"))
    return functools.partial(measure, command, env, (1,) if row == "triage" else (0,))


def milliseconds(seconds):
    return f"{figure(seconds * 1000)} ms"


def mebibytes(cost):
    return f"{cost.memory / 2**20:.0f}"


def compare_with_peer(row, api, name, runs):
    """apitrace has no OpenCL, so that API is held to the peer's time for as many OpenGL calls."""
    _, peer, target = PEERS[row]
    trace = recorded(api, name)
    env = quiet_environment("gl", {"WAFFLE_PLATFORM": "surfaceless_egl"})
    ways = {
        "ours": command_runner(row, api, trace),
        "peer": functools.partial(measure, [*peer.split(), recorded_by_apitrace(name)], env),
    }
    if row == "replay":
        for key, native in (("our native", api), ("peer's native", "gl")):
            ways[key] = functools.partial(
                measure, workload(native, name), quiet_environment(native)
            )
    costs = median_costs(ways, runs)
    ours, theirs = costs["ours"].seconds, costs["peer"].seconds
    rate = f"{figure(calls_in(trace) / ours / 1e6)} million"
    if row == "replay":
        ours -= costs["our native"].seconds
        theirs -= costs["peer's native"].seconds
        rate = ""
    else:
        theirs *= calls_in(trace) / calls_in(recorded("gl", name))
    ratio = f"{theirs / ours:.1f}×" if ours > 0 else "faster than native"
    print_row(
        row,
        f"{api.upper()} {name}",
        milliseconds(ours),
        rate,
        milliseconds(theirs),
        ratio,
        f"{target}×" + ("" if ours * target <= theirs else ", not met"),
        f"{mebibytes(costs['ours'])} MiB",
    )


def compare_lengths(row, api, name, runs):
    ways = {scale: command_runner(row, api, recorded(api, name, scale)) for scale in LENGTHS[name]}
    tiny, ordinary, tenfold = median_costs(ways, runs).values()
    print_row(
        row,
        f"{api.upper()} {name}",
        *(milliseconds(cost.seconds) for cost in (tiny, ordinary, tenfold)),
        f"{tenfold.seconds / ordinary.seconds:.1f}×",
        f"{', '.join(map(mebibytes, (tiny, ordinary, tenfold)))} MiB",
    )


def print_table(heading, rows, print_one, options):
    chosen = [
        (row, api, name)
        for row, (names, *_) in rows.items()
        for api in options.api or ["gl", "cl"]
        for name in names.split()
        if row in (options.commands or rows) and name in (options.trace or [name])
    ]
    if chosen:
        print()
        print_heading("Command", "Trace", *heading)
    for row in chosen:
        print_one(*row, options.runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", help=f"any of {', '.join(COMMANDS)}")
    parser.add_argument("--api", choices=["gl", "cl"], action="append")
    parser.add_argument("--trace", action="append", help="only this workload, such as dispatch")
    parser.add_argument("--table", choices=["peers", "lengths"])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.commands) - set(COMMANDS):
        parser.error(f"no row is called {unknown.pop()}")
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        if not shutil.which("apitrace"):
            print("apitrace is not installed, so there is nothing to compare with")
        elif options.table != "lengths":
            heading = ("gpusync", "Calls a second", "Peer", "Ratio", "Target", "Memory")
            print_table(heading, PEERS, compare_with_peer, options)
        if options.table != "peers":
            heading = ("Tiny", "Ordinary", "Tenfold", "Growth", "Memory")
            print_table(heading, COMMANDS, compare_lengths, options)


if __name__ == "__main__":
    main()
