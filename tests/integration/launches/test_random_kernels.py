"""The interpreter against real drivers, on generated kernels. `make test-kernels` tries more."""

import re
import struct
import sys

import pytest

import random_kernels
from sanitizing import sanitize, without_likely_causes
from support import DEFAULT_DRIVER, record, run

GENERATOR = sys.executable, random_kernels.__file__


def first_value_not_allowed(mode, seeds):
    """Leaves the sources and the trace in the test's directory."""
    driver = DEFAULT_DRIVER["gl" if mode == "gl" else "cl"]
    trace = record(*GENERATOR, mode, *seeds, driver=driver, timeout=600).trace
    report = sanitize(trace, "--all", "--compare", timeout=600)
    # Some kernels compare their id with random data, which reads as a bound beyond the grid.
    assert {each["rule"] for each in without_likely_causes(report)} <= {"short-grid"}
    assert report["coverage"]["complete"] and report["coverage"]["launches"] == len(seeds)
    assert report["readbacks"]["compared"] >= 0.9 * len(seeds) * random_kernels.BYTES_READ_BACK
    return report["readbacks"]["first"]


def assert_pocl_gives_the_expected_value(seed, wrong):
    pattern = r"at byte (\d+) of buffer (\d), where (\S+) is expected, within (\S+)"
    offset, buffer, expected, bound = map(float, re.search(pattern, wrong).groups())
    index = int(buffer) - 1
    data = bytes.fromhex(run(*GENERATOR, "twin", seed, driver="pocl").stdout.split()[index])
    kind = random_kernels.BUFFERS[index][0][0] if bound else "B"
    (value,) = struct.unpack_from(kind, data, int(offset))
    assert abs(value - expected) <= bound, (seed, wrong)


def assert_driver_agrees(api, seeds):
    """Drivers miscompile a few of these kernels, so another compilation decides each difference."""
    if not (wrong := first_value_not_allowed(api, seeds)):
        return
    failures = {seed: found for seed in seeds if (found := first_value_not_allowed(api, [seed]))}
    assert failures, wrong
    for seed, found in failures.items():
        if api == "gl":
            assert_pocl_gives_the_expected_value(seed, found)
        else:
            assert not first_value_not_allowed("unoptimised", [seed]), (seed, found)
        print(f"seed {seed}: {DEFAULT_DRIVER[api]} is wrong: {found}")


@pytest.mark.parametrize("api, count", [("gl", 6), ("cl", 4)])
def test_driver_gives_what_is_allowed(api, count):
    assert_driver_agrees(api, range(count))
