"""Recording and replay on the drivers of `make newer-drivers`."""

import pytest

from exported import build, export, run_exported
from faulty_drivers import configure
from newer_drivers import newer_section, newer_variables
from support import findings, gpusync_json, program, record

CASES = {
    "mesa26": "gl/image_loop",
    "pocl7": "cl/two_queues_no_event",
    "intel": "cl/two_queues_no_event",
}
RULES = {"gl": "gl-missing-barrier", "cl": "cl-missing-event"}


def version_in(report):
    return report["drivers"][0]["version"].partition(", driver ")[0]


@pytest.mark.parametrize("name", CASES)
def test_traces_cross_between_the_newer_and_the_systems_driver(name):
    api, executable = CASES[name][:2], program(f"cases/{CASES[name]}")
    newer = newer_variables(name)

    bug = record(executable, "bug", trace="bug", env=newer, status=(0, 1)).trace
    assert {finding["rule"] for finding in findings(bug)} == {RULES[api]}
    on_newer = record(executable, "fixed", trace="newer", env=newer).trace
    on_system = record(executable, "fixed", trace="system").trace
    assert findings(on_newer) == []
    version = version_in(gpusync_json("info", on_newer))
    assert version != version_in(gpusync_json("info", on_system))

    offered = configure(newer_section(name, "newer"))
    system = "llvmpipe" if api == "gl" else "pocl"
    for trace, driver in (on_newer, "newer"), (on_newer, system), (on_system, "newer"):
        report = gpusync_json("replay", trace, "--driver", driver, env=offered, status=0)
        assert report["compared"] > 0 and not report["differences"], report
        assert (version_in(report) == version) == (driver == "newer"), report
        is_recorded = (trace == on_newer) == (driver == "newer")
        other = "other-device" if name == "intel" else "other-version"
        assert report["drivers"][0]["match"] == ("recorded" if is_recorded else other), report
    for trace, driver in (on_newer, "newer"), (on_system, system):
        assert gpusync_json("replay", trace, env=offered)["drivers"][0]["name"] == driver


def test_a_queue_on_the_device_is_exported():
    intel = newer_variables("intel")
    export(record(program("programs/cl/entangled"), "queue_on_device", env=intel).trace)
    assert "clCreateCommandQueueWithProperties" in build()
    assert "PASS" in run_exported(env=intel).stdout
