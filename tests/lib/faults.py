"""Records tests/programs/load.h under kills and faults, and checks the traces."""

import functools
import random
import re
import struct
import subprocess
import time
from collections import Counter
from pathlib import Path
from unittest import SkipTest

from support import SHIM, TIME_LIMIT, environment, gpusync_json, preload, program, record, run

TRACE = Path("trace.gpusync")
FOREVER = 10**15
READBACK = {"gl": "glGetBufferSubData", "cl": "clFinish"}


def load(api, threads, rounds, kilobytes):
    return (program(f"programs/{api}/load"), threads, rounds, kilobytes)


@functools.cache
def native_output(command):
    return run(*command).stdout


def returned():
    """How many calls of each function the program has seen return."""
    counts = Counter()
    tallies = Path("returned").read_bytes() if Path("returned").exists() else b""
    for name, count in struct.iter_unpack("56sQ", tallies):
        counts[name.rstrip(b"\0").decode()] += count
    return +counts


def start_recording(command, **settings):
    variables = environment(env=preload(trace=TRACE, **settings))
    return subprocess.Popen([str(word) for word in command], env=variables)


def assert_holds_every_call(api, threads, trace=TRACE):
    """The trace has each call that had returned, and a replay gives each result again."""
    info = gpusync_json("info", trace, status=0)
    whole = Counter(info["functions"]) - Counter(call["function"] for call in info["in_flight"])
    seen = returned()
    for function, count in seen.items():
        assert count <= whole[function] <= count + threads, function
    if seen:
        replay = gpusync_json("replay", trace, status=0)
        assert replay["outcome"] == "finished" and replay["compared"] >= seen[READBACK[api]]
    return info


def assert_survives_kill(api, seed, most_calls, most_kilobytes):
    """Kills the program soon after a number of calls that, like its load, the seed chooses."""
    choice = random.Random(seed)
    threads = choice.randint(2, 6)
    kilobytes = choice.choice([1, 100, most_kilobytes // 8, most_kilobytes])
    most_calls //= 1 + kilobytes // 1000
    calls = 0 if choice.random() < 0.05 else most_calls ** choice.uniform(0.5, 1)
    deadline = time.monotonic() + TIME_LIMIT
    with start_recording(load(api, threads, FOREVER, kilobytes)) as process:
        try:
            while not (TRACE.exists() and TRACE.stat().st_size) or returned().total() < calls:
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.002)
            time.sleep(choice.uniform(0, 0.02))
        finally:
            process.kill()
    assert process.returncode == -9
    assert {path.name for path in Path().iterdir()} <= {TRACE.name, "returned"}
    TRACE.with_name("copy").write_bytes(TRACE.read_bytes())
    TRACE.unlink()
    info = assert_holds_every_call(api, threads, "copy")
    rounds = returned()[READBACK[api]] + 4 * threads
    assert info["ending"] == "killed"
    assert info["size"] < 300_000 + 3 * rounds * (kilobytes * 1024 // 4 + 12_000)
    Path("copy").unlink()
    return info


def record_with_fault(command, fault, first=0, last=0, **options):
    """As record(), with tests/layers/failing.c. Also returns the number of requests it saw."""
    variables = {"FAULT": fault, "FAULT_FIRST": first, "FAULT_LAST": last}
    variables["LD_PRELOAD"] = f"{program('layers/failing.so')} {SHIM}"
    for path in (TRACE, Path("returned")):
        path.unlink(missing_ok=True)
    result = record(*command, env=variables, **options)
    return result, int.from_bytes(Path("requests").read_bytes(), "little")


def assert_went_on(result, command):
    """The program's result is its own, and a trace that is not whole was announced in one line."""
    assert result.stdout == native_output(command), result
    lines = result.stderr.splitlines()
    assert len(lines) <= 1 and all(line.startswith("gpusync: ") for line in lines), result
    info = gpusync_json("info", "--full", TRACE, status=0) if TRACE.exists() else None
    assert lines or info["complete"] and not info["unsupported"], result
    return info


def assert_ends_where_it_says(result, command):
    info = assert_went_on(result, command)
    said = re.search(r"ends at call (\d+)", result.stderr)
    if said:
        assert info["ending"] == "stopped" and abs(info["calls"] - int(said[1])) <= 2, result
    else:
        assert "nothing is recorded" in result.stderr and not info, result


def record_on_disk(command, mount, namespace, meanwhile=":"):
    """As record(), on a disk that the arguments of `mount` give. A script may run `meanwhile`."""
    Path("disk").mkdir()
    private = ["unshare", "--mount", *namespace, "sh", "-c"]
    if run(*private, f"mount {mount} disk", status=None).status:
        raise SkipTest(f"this system does not allow `mount {mount}`")
    script = f"""
        mount {mount} disk && echo > disk/filler || exit
        "$@" & {meanwhile}
        wait $! && {{ [ ! -e disk/{TRACE} ] || cp disk/{TRACE} .; }}
    """
    variables = [f"{name}={value}" for name, value in preload(trace=f"disk/{TRACE}").items()]
    return run(*private, script, "sh", "env", *variables, *command)
