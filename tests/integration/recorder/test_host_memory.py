"""Watching the program's memory changes nothing, loses no write and takes in no freed memory."""

import json
import re

import pytest

from faulty_drivers import configure_faulty
from gpu import Driver, check_random_memory, payload_bytes
from stock_reader import Trace
from support import SHIM, assert_replays_equal, gpusync_json, program, record

OWN = program("programs/cl/own_memory")
READ, WRITE, INVALIDATE = 1, 2, 4


def gaps(trace):
    return json.dumps(gpusync_json("info", trace)["unsupported"])


@pytest.mark.parametrize(
    "driver, seed",
    [(Driver("cl", "pocl"), 3), (Driver("cl", "pocl"), 10), (Driver("gl", "llvmpipe"), 1)],
    ids=str,
)
def test_random_memory(driver, seed):
    """With these seeds of OpenCL, the kernel comes to track a host pointer, if asked."""
    check_random_memory(driver, seed, steps=50)


@pytest.mark.parametrize("scenario", ["grown_after_release", "committed_while_in_use"])
def test_a_mapping_can_grow_after_its_buffer_is_released(scenario):
    record(OWN, scenario)


def test_a_pool_of_host_pointers_stays_one_mapping():
    assert record(OWN, "pooled").stdout == "1\n"


def test_writes_from_outside_the_page_tables_are_recorded():
    assert assert_replays_equal(record(OWN, "filled_from_outside").trace)["compared"] == 3


@pytest.mark.unsanitized("the sanitizer does not reuse freed memory")
@pytest.mark.parametrize("watch", ["auto", "compare"])
@pytest.mark.parametrize("size, flags", [(60000, WRITE), (3000, INVALIDATE), (60000, READ | WRITE)])
def test_freed_memory_stays_out_of_the_trace(size, flags, watch):
    recorded = record(OWN, "stale", size, flags, watch=watch)
    contents = [each.data for call in Trace(recorded.trace).calls for each in call.payloads]
    assert b"\1" * 16 in b"".join(contents)
    assert not any(b"SECRET" in data or b"account" in data for data in contents)
    assert "new storage" in recorded.stderr and "new storage" in gaps(recorded.trace)
    assert_replays_equal(recorded.trace)


@pytest.mark.unsanitized("the sanitizer does not reuse freed memory")
@pytest.mark.parametrize("scenario", ["stale_in_padding", "stale_after_a_kernel"])
def test_freed_memory_beside_other_data_stays_out_too(scenario):
    trace = record(OWN, scenario).trace
    contents = b"".join(each.data for call in Trace(trace).calls for each in call.payloads)
    assert b"SECRET" not in contents and b"\x5e\xe7\xc2\x5e" not in contents
    assert "new storage" in gaps(trace)


def test_a_write_of_what_the_last_buffer_held_is_recorded():
    assert assert_replays_equal(record(OWN, "same_job_again").trace)["undefined_bytes"] == 0


@pytest.mark.parametrize(
    "scenario, subject",
    [
        ("source_changed_late", "a non-blocking write"),
        ("result_half_overwritten", "a non-blocking read"),
        ("result_never_awaited", "a non-blocking read"),
        ("map_never_awaited", "a non-blocking map"),
    ],
)
def test_what_is_missing_is_marked(scenario, subject):
    recorded = record(OWN, scenario)
    assert subject in recorded.stderr and subject in gaps(recorded.trace)


def test_a_source_that_stays_is_not_marked():
    assert gaps(record(OWN, "source_kept").trace) == "[]"


def test_the_rest_of_an_overwritten_result_is_recorded():
    trace = record(OWN, "result_half_overwritten").trace
    assert payload_bytes(trace, "readback") == 2048 + 4096
    assert_replays_equal(trace)


@pytest.mark.parametrize(
    "api, command, start",
    [
        ("cl", (OWN, "beside_kernel"), 3),
        ("gl", (program("programs/gl/mappings"), "persistent_before_wait"), 1),
        ("gl", (program("programs/gl/mappings"), "write_only_one_dispatch"), 1),
    ],
    ids=["svm", "readable", "write-only"],
)
def test_a_dropped_write_shows_beside_the_hosts(api, command, start):
    trace = record(*command).trace
    assert_replays_equal(trace)
    variables = configure_faulty(api, "skipped-launch", start=start)
    report = gpusync_json("replay", trace, "--driver=faulty", env=variables, status=1)
    assert report["differences"][0]["offset"] == 0


@pytest.mark.needs("valgrind")
@pytest.mark.unsanitized("Valgrind cannot run a sanitized program")
def test_work_grows_no_faster_than_the_buffers():
    def instructions(count):
        counter = "valgrind --tool=cachegrind --cache-sim=no --cachegrind-out-file=/dev/null"
        layers = {"LD_PRELOAD": f"{SHIM} {program('layers/idle_cl.so')}"}
        recorded = record(*counter.split(), program("programs/cl/many_buffers"), count, env=layers)
        assert payload_bytes(recorded.trace, "host_write") >= 2 * count * 4
        return int(re.search(r"refs: +(\S+)", recorded.stderr)[1].replace(",", ""))

    assert instructions(2000) < 4.6 * instructions(500)
