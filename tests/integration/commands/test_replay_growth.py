"""Work must grow no faster than the trace. Valgrind counts instructions, whatever the load."""

import re

import pytest

from support import GPUSYNC, SANITIZER, assert_replays_equal, gpusync_json, program, record, run

pytestmark = [
    pytest.mark.needs("valgrind"),
    pytest.mark.skipif(bool(SANITIZER), reason="Valgrind cannot run a sanitized program"),
]
COUNTER = ("valgrind", "--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=/dev/null")


@pytest.fixture(scope="module", name="crowds")
def few_and_four_times_as_many(tmp_path_factory):
    directory = tmp_path_factory.mktemp("crowds")
    crowd = program("programs/cl/crowd")
    return [record(crowd, count, trace=directory / str(count)).trace for count in (250, 1000)]


@pytest.mark.parametrize("command", ["diff {0} {0}", "export {0} -o out.c"])
def test_many_buffers_at_once(crowds, command):
    reports = [run(*COUNTER, GPUSYNC, *command.format(trace).split()).stderr for trace in crowds]
    few, many = (int(re.search(r"refs: +(\S+)", text)[1].replace(",", "")) for text in reports)
    assert many < 4.4 * few


def test_each_of_many_results_is_compared(crowds):
    assert assert_replays_equal(crowds[0])["compared"] == 250


def test_differences_are_all_counted_but_not_all_kept():
    crowd = program("programs/cl/crowd")
    traces = [record(crowd, 1100, value, trace=f"{value}.gpusync").trace for value in (1, 2)]
    report = gpusync_json("diff", *traces, status=1)
    assert (report["different"], len(report["differences"])) == (1100, 1000)


def test_a_worker_is_sent_no_uninitialised_bytes(crowds):
    """Under Valgrind the worker itself cannot start, but it has been given its job by then."""
    checked = run("valgrind", GPUSYNC, "replay", crowds[0], "--driver=pocl", status=(0, 3))
    assert "ERROR SUMMARY: 0 errors" in checked.stderr
