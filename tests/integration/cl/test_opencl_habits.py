"""Recording must not harm a program at the edges of the specification, nor report it wrongly."""

import resource

import pytest

from support import assert_replays_equal, gpusync, gpusync_json, program, record, run

HABITS = program("programs/cl/habits")
GAPS = {
    "source_freed_early": ["a non-blocking write"],
    "target_freed_early": ["a non-blocking read or map"],
    "host_pointer_freed_while_mapped": ["a host pointer"],
}


@pytest.mark.parametrize(
    "scenario",
    [
        "source_freed_early",
        "target_freed_early",
        "host_pointer_freed_early",
        "host_pointer_freed_while_mapped",
        "timed",
        "ordered_by_blocking_write",
        "every_status",
        "version_one",
        "threads_on_one_queue",
    ],
)
def test_habit_is_unchanged_and_replays_equal(scenario):
    recorded = record(HABITS, scenario)
    gaps = gpusync_json("info", recorded.trace)["unsupported"]
    assert [gap["subject"] for gap in gaps] == GAPS.get(scenario, [])
    assert recorded.stderr == "".join("gpusync: {subject} {reason}\n".format(**gap) for gap in gaps)
    assert recorded.stdout == run(HABITS, scenario).stdout
    assert_replays_equal(recorded.trace, "pocl")


@pytest.mark.parametrize(
    "scenario, writes",
    [("written_from_mapping_then_unmapped", 1), ("read_into_mapping_then_changed", 0)],
)
def test_a_mapping_is_left_alone_after_its_unmap(scenario, writes):
    trace = record(HABITS, scenario).trace
    assert gpusync("dump", trace).stdout.count("the host had written") == writes
    assert assert_replays_equal(trace, "rusticl")["compared"] == 1


def test_a_large_map_for_writing_hides_no_difference():
    trace = record(HABITS, "patched_through_large_map", env={"SCENARIO_SKEW": 1}).trace
    (difference,) = gpusync_json("replay", trace, "--driver", "rusticl", status=1)["differences"]
    assert (difference["offset"], difference["expected"], difference["actual"]) == (8196, 8, 7)


def seconds_spent():
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime


@pytest.mark.unsanitized("it bounds the time")
def test_pending_transfers_cost_no_more_for_being_many():
    start = seconds_spent()
    trace = record(HABITS, "many_transfers", 40000).trace
    assert assert_replays_equal(trace, "pocl")["compared"] == 40000
    assert seconds_spent() - start < 4


def test_a_number_that_equals_a_handle_is_not_translated():
    trace = record(HABITS, "number_equal_to_a_handle").trace
    assert_replays_equal(trace)
    gpusync("export", trace, "-o", "repro.c")
    with open("repro.c", encoding="utf-8") as source:
        passed = [line for line in source if "clSetKernelArg(" in line]
    assert ["sizeof out" in line for line in passed] == [True, False, False], passed
