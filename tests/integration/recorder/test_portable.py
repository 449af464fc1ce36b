"""`run --portable` and GPUSYNC_PORTABLE."""

import pytest

from newer_drivers import newer_variables
from support import assert_replays_equal, gpusync, program, record, run

LIMITS = program("programs/cl/limits")
PORTABLE = {"GPUSYNC_PORTABLE": 1}


@pytest.mark.parametrize("scenario", ["largest_group", "drivers_choice"])
def test_a_portable_recording_replays_on_a_device_with_lower_limits(scenario):
    smaller = {"POCL_MAX_WORK_GROUP_SIZE": 256}
    plain = record(LIMITS, scenario)
    assert int(plain.stdout) > 256
    stopped = gpusync("replay", plain.trace, env=smaller, status=(1, 3))
    assert ("gpusync run --portable" in stopped.stdout) == (scenario == "largest_group")
    assert gpusync("run", "--portable", "-o", "p.gpusync", LIMITS, scenario).stdout == "256\n"
    gpusync("replay", "p.gpusync", env=smaller)
    assert "{256}" in gpusync("dump", "-f", "clEnqueueNDRangeKernel", "p.gpusync").stdout


def test_a_portable_recording_on_intel_replays_on_pocl():
    intel = newer_variables("intel")
    gpusync(
        "replay", record(LIMITS, "largest_group", env=intel).trace, "--driver", "pocl", status=3
    )
    assert_replays_equal(record(LIMITS, "largest_group", env=intel | PORTABLE).trace, "pocl")


def test_a_kernels_limit_is_not_below_its_required_size():
    assert record(LIMITS, "required_group", env=PORTABLE).stdout == "512\n"


@pytest.mark.parametrize("cap", [None, "1M"])
def test_the_limits_outlast_the_recording(cap):
    result = record(LIMITS, "device", env=PORTABLE | {"GPUSYNC_MAX_SIZE": cap})
    assert result.stdout == "256 256 64 32768 8\n"
    assert ("cannot write more" in result.stderr) == bool(cap)


def test_a_lower_limit_stays():
    result = record(LIMITS, "largest_group", env=PORTABLE | {"POCL_MAX_WORK_GROUP_SIZE": 64})
    assert result.stdout == "64\n"


def test_each_opengl_query_is_lowered():
    command = program("programs/gl/portable"), "limits"
    assert record(*command, env=PORTABLE).stdout == f"{1 << 27} 64 96 16 8\n"
    assert record(*command).stdout == run(*command).stdout != f"{1 << 27} 64 96 16 8\n"


@pytest.mark.parametrize("sources, origin", [(None, "source"), (0, "binary")])
def test_binaries_are_refused_unless_asked_for(sources, origin):
    command = program("programs/gl/portable"), "program_binary"
    assert origin in record(*command, env=PORTABLE | {"GPUSYNC_SOURCES": sources}).stdout
