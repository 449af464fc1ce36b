"""Recording and replay on the drivers of `make newer-drivers`."""

from pathlib import Path

import pytest

from faulty_drivers import configure
from support import NEWER_DRIVERS, findings, gpusync_json, program, record

# For each: the variable and the file that select it, and a case.
NEWER = {
    "mesa26": ("__EGL_VENDOR_LIBRARY_FILENAMES", "mesa26.json", "gl/image_loop"),
    "pocl7": ("OCL_ICD_VENDORS", "pocl7.icd", "cl/two_queues_no_event"),
    "intel": ("OCL_ICD_VENDORS", "intel.icd", "cl/two_queues_no_event"),
}
RULES = {"gl": "gl-missing-barrier", "cl": "cl-missing-event"}


def version_in(report):
    return report["drivers"][0]["version"].partition(", driver ")[0]


@pytest.mark.parametrize("name", NEWER)
def test_traces_cross_between_the_newer_and_the_systems_driver(name):
    variable, file, case = NEWER[name]
    if not (NEWER_DRIVERS / file).exists():
        pytest.skip(f"{name} is not installed; run `make newer-drivers`")
    api, executable = case[:2], program(f"cases/{case}")
    # Two versions of Mesa that share a shader cache can crash each other.
    newer = {variable: NEWER_DRIVERS / file, "XDG_CACHE_HOME": Path.cwd()}

    bug = record(executable, "bug", trace="bug", env=newer, status=(0, 1)).trace
    assert {finding["rule"] for finding in findings(bug)} == {RULES[api]}
    on_newer = record(executable, "fixed", trace="newer", env=newer).trace
    on_system = record(executable, "fixed", trace="system").trace
    assert findings(on_newer) == []
    version = version_in(gpusync_json("info", on_newer))
    assert version != version_in(gpusync_json("info", on_system))

    base = "driver = llvmpipe" if api == "gl" else "api = OpenCL"
    offered = configure(f"[newer]\n{base}\nenv = {variable}={NEWER_DRIVERS / file}\n")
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
