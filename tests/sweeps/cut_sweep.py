"""Cuts the fixed cases and our scenes at several calls each: `make test-cuts`."""

import pytest

from export_sweep import fixed_cases, scenes
from stock_reader import Trace
from support import DEFAULT_DRIVER, HEADLESS, findings, gpusync, record

CUTS = 5
PROGRAMS = [
    *fixed_cases("gl"),
    *fixed_cases("cl"),
    *scenes("gl", "pixels", "arrays", "mappings", "portable", "threads"),
    *scenes("cl", "transfers", "images"),
]


@pytest.mark.parametrize("test", PROGRAMS, ids=lambda test: test.name)
def test_the_rest_gives_the_same_results(test):
    driver = f"--driver={DEFAULT_DRIVER[test.api]}"
    trace = record(*test.command, env=HEADLESS, status=None).trace
    if gpusync("replay", trace, driver, env=HEADLESS, status=None).status != 0:
        pytest.skip("the whole trace does not replay equal")
    rules = {finding["rule"] for finding in findings(trace)}
    moves = [call.number for call in Trace(trace).calls if call.number and call.payloads]
    for first in set(moves[:: -max(len(moves) // CUTS // 2, 1)][:CUTS]):
        told = gpusync("cut", trace, f"--calls={first}-", driver, "-o", f"{first}.gpusync").stderr
        if "without its contents" not in told:
            gpusync("replay", f"{first}.gpusync", driver, env=HEADLESS)
            assert {error["rule"] for error in findings(f"{first}.gpusync", ("error",))} <= rules
