"""The reading commands stream: a longer trace takes them no more memory."""

import json
import re

import pytest

from support import SANITIZER, gpusync, gpusync_json, peak_kib, program, record

ROUNDS = (2500, 12500)
# Keeping as little as 100 bytes of each round would show.
SLACK_KIB = 900


@pytest.mark.parametrize("api", ["gl", "cl"])
def test_short_lived_objects_are_forgotten_and_lasting_ones_are_not(api):
    short, long = (
        record(
            program(f"programs/{api}/churn"),
            rounds,
            trace=str(rounds),
            env={"LP_NUM_THREADS": 0, "POCL_DEVICES": "basic"},
        ).trace
        for rounds in ROUNDS
    )
    (table,) = gpusync_json("show", long, "buffer:1", "--no-replay")["tables"]
    assert table["name"] == "sums" and table["values"] == [[42]]

    last = gpusync_json("info", long)["calls"]
    page = gpusync("view", long, "--calls", f"{last - 20}-", "-o", "-").stdout
    contents = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.S)[1])["contents"]
    (first,) = [each for each in contents if each["name"] == "buffer 1"]
    assert first["typedList"][0]["name"] == "sums"

    if SANITIZER:
        pytest.skip("a sanitizer keeps freed memory")
    for command, *options in [
        ["check"],
        ["dump"],
        ["dump", "--json", "--object", "buffer:1"],
        ["view", "--perfetto", "-o", "-"],
        ["view", "--calls", "1-100", "-o", "-"],
        ["show", "buffer:1", "--no-replay"],
    ]:
        peaks = [peak_kib(command, trace, *options) for trace in (short, long)]
        assert peaks[1] < peaks[0] + SLACK_KIB, (command, options, peaks)
