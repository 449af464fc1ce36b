"""Triage of every case in both forms, of real bugs and of planted ones: `make test-triage`."""

import re
import resource
import time

import pytest

from faulty_drivers import configure_faulty
from support import PIGLIT, cases, deep_or_skip, record
from test_triage import CL_TRIAGED, COUNT_UP, PATIENT, TRIAGED
from test_triage import calls_to, case, record_until_stuck, triage

CASES = {f"{api}/{row['name']}": row for api in ("gl", "cl") for row in cases(api)}
STUCK = ("cl/endless_kernel_loop", "cl/user_event_never_set")
BARE_HOST_READS = ("gl/persistent_no_fence", "cl/read_target_used_early", "cl/host_ptr_read_no_map")

# The faulty forms that are not always `application`. A warning gives that verdict only where some
# driver shows the failure.
WARNED = {"application", "consistent", "inconclusive"}
VERDICTS = {
    "gl/write_after_read": WARNED,
    "gl/persistent_no_barrier": WARNED,
    "gl/map_unsynchronized": WARNED,
    "gl/context_unflushed_fence": WARNED,
    "cl/polled_event_no_wait": WARNED,
    "cl/float3_stride": {"consistent"},
    "cl/endless_kernel_loop": {"inconclusive"},
}


@pytest.fixture(name="timed")
def triage_with_default_limits(request):
    def timed(trace, verdicts, *options, **settings):
        start, used = time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        report = triage(trace, verdicts, *options, **settings)
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        elapsed = time.monotonic() - start
        print(
            f"{request.node.name}: {report['verdict']}, {report['replays']} replays, "
            f"{elapsed:.1f} s, {used:.1f} s of CPU"
        )
        # Load stretches both times, so assert on the replays and the time allowed to hung ones.
        waits = re.findall(r"not done after (\d+) s", str(report["evidence"]))
        assert report["replays"] <= 100 and sum(map(int, waits)) <= 25, report
        return report

    return timed


@pytest.mark.parametrize("name", [name for name, row in CASES.items() if row["kind"] != "clean"])
def test_faulty_form(name, timed):
    row = CASES[name]
    if name in STUCK:
        trace = record_until_stuck([row["program"], "bug"], "clFinish")
    else:
        trace = case(name, "bug", check=deep_or_skip() if name in BARE_HOST_READS else None)
    report = timed(trace, VERDICTS.get(name, "application"))
    if row["kind"] == "in-shader":
        assert report["function"] == "glDispatchCompute"
    if name == "cl/cross_queue_no_flush":
        assert "not done after 10 s" not in str(report["evidence"])
    words = " ".join([report["message"], report["details"] or "", *report["notes"]])
    words += " ".join(cause["message"] for cause in report["likely_causes"])
    assert row["must_name"] == "-" or row["must_name"].lower() in words.lower(), words


@pytest.mark.parametrize("name", CASES)
def test_correct_form(name, timed):
    report = timed(case(name, "fixed"), {"consistent", "driver"})
    assert report["driver"] in (None, "rusticl"), report


@pytest.mark.parametrize("driver", ["pocl", "rusticl"])
@pytest.mark.parametrize(
    "name, functions",
    [
        ("calls-struct", {"clEnqueueNDRangeKernel"}),
        ("clean_flush_then_finish", {"clFinish"}),
    ],
)
def test_bug_in_rusticl(name, functions, driver, timed):
    if name.startswith("clean"):
        trace = case(f"cl/{name}", "fixed", driver=driver)
    else:
        source = PIGLIT / f"tests/cl/program/execute/{name}.cl"
        trace = record(PIGLIT / "bin/cl-program-tester", source, driver=driver, status=None).trace
    report = timed(trace, "driver", "--repeat=5")
    assert report["driver"] == "rusticl" and report["function"] in functions, report


@pytest.mark.parametrize("driver", ["pocl", "rusticl"])
def test_piglit_overruns_a_buffer(driver, timed):
    """Two of its launches have 24 work-items for 8 elements, which corrupts rusticl's heap."""
    source = PIGLIT / "tests/cl/program/execute/bswap.cl"
    trace = record(PIGLIT / "bin/cl-program-tester", source, driver=driver, status=None).trace
    report = timed(trace, "application")
    assert report["kernel"] == "v_bswap_v2u16" and report["rule"] == "out-of-bounds"


def test_lost_updates_beside_an_unrelated_warning(timed):
    trace = record(TRIAGED, "warned", COUNT_UP, 20).trace
    report = timed(trace, "driver", env=configure_faulty("gl", "lost-update"))
    assert report["sync"]["mode"] == "flush" and "gl-write-after-read" in report["notes"][0]


@pytest.mark.parametrize("api", ["gl", "cl"])
@pytest.mark.parametrize("fault", ["wrong-copy", "skipped-launch", "crash", "hang", "build-crash"])
def test_planted_fault(api, fault, timed):
    command = (TRIAGED, "plain", COUNT_UP, 3) if api == "gl" else (CL_TRIAGED, "int", COUNT_UP, 3)
    report = timed(record(*command).trace, "driver", env=configure_faulty(api, fault))
    word = {"wrong-copy": ("Copy",), "build-crash": ("Program",)}.get(
        fault, ("Dispatch", "NDRange")
    )
    assert report["driver"] == "faulty" and any(each in report["function"] for each in word), report


def test_replays_grow_with_the_logarithm():
    counts = []
    for length in (8, 128, 2048):
        trace = record(TRIAGED, "plain", COUNT_UP, length).trace
        start = length // 3
        variables = configure_faulty("gl", "skipped-launch", start=start)
        report = triage(trace, "driver", PATIENT, "--driver=faulty", env=variables)
        assert report["call"] == calls_to(trace, "glDispatchCompute")[start - 1]
        counts.append(report["replays"])
    print(counts)
    assert counts[1] - counts[0] <= 10 and counts[2] - counts[1] <= 10
