"""A failure planted in 100,000 calls and 500 MB must reduce within two minutes."""

import resource
import time

import pytest

from faulty_drivers import configure_faulty
from support import gpusync_json, program, record

ROUNDS = 17000
SECONDS = 120
MEGABYTE = 10**6


@pytest.mark.parametrize("api", ["gl", "cl"])
def test_large_trace(api):
    trace = record(program(f"programs/{api}/haystack"), ROUNDS).trace
    before = gpusync_json("info", trace)["calls"], trace.stat().st_size
    assert before[0] >= 100_000 and before[1] >= 500 * MEGABYTE

    start, used = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
    options = dict(env=configure_faulty(api, "wrong-copy"), timeout=2 * SECONDS)
    result = gpusync_json("reduce", trace, "-o", "small.gpusync", "--driver=faulty", **options)
    seconds, usage = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    trace.unlink()
    print(
        f"\n{api}: {before[0]} calls and {before[1] / MEGABYTE:.0f} MB to {result['calls']} calls"
        f" and {result['size']} bytes, by {result['candidates']} candidates, in {seconds:.0f} s"
        f" ({sum(usage[:2]) - sum(used[:2]):.0f} s of CPU); peak {usage.ru_maxrss / 1000:.0f} MB"
    )
    assert result["calls"] < 50 and result["size"] < 100_000 and seconds < SECONDS
    assert usage.ru_maxrss * 1000 < before[1]
    gpusync_json("replay", "small.gpusync", "--driver=faulty", status=1, **options)
