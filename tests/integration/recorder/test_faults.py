"""The recorder under kills, bad disks and a lack of memory. fault_sweep.py has the long forms."""

import os
import stat
from pathlib import Path

import pytest

from faults import FOREVER, TRACE, assert_holds_every_call, assert_survives_kill, assert_went_on
from faults import assert_ends_where_it_says, load, native_output, record_on_disk, record_with_fault
from support import gpusync_json, preload, program, record, run

LIFETIME = program("programs/cl/lifetime")
UPLOADS = load("gl", 2, 6, 3000)

needs_layer = pytest.mark.unsanitized("the sanitizer has its own allocator, and must come first")


@pytest.mark.parametrize("api, seed", [("gl", 1), ("gl", 6), ("cl", 5)])
def test_a_kill_under_load_loses_no_call(api, seed):
    assert_survives_kill(api, seed, most_calls=50_000, most_kilobytes=4000)


@pytest.mark.parametrize(
    "room, command",
    [(0, (LIFETIME, 5)), (16, (LIFETIME, 5)), (200, (LIFETIME, 300000)), (5000, UPLOADS)],
)
def test_a_full_disk_ends_only_the_recording(room, command):
    result = record_on_disk(command, f"-t tmpfs -o size={room + 4}k none", ["--map-root-user"])
    assert_ends_where_it_says(result, command)


@pytest.mark.parametrize(
    "limit, command",
    [(0, (LIFETIME, 5)), (50, (LIFETIME, 5)), (20000, (LIFETIME, 5)), (9_000_000, UPLOADS)],
)
def test_a_file_size_limit_ends_only_the_recording(limit, command):
    assert_ends_where_it_says(record("prlimit", f"--fsize={limit}", *command), command)


def test_an_unwritable_directory_gets_one_line():
    Path("locked").mkdir(mode=0o555)
    as_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    result = run(*as_user, LIFETIME, "errno", env=preload(), cwd="locked")
    assert_ends_where_it_says(result, (LIFETIME, "errno"))
    assert "Permission denied" in result.stderr


@pytest.mark.parametrize("descriptors", [1024, 64])
@pytest.mark.parametrize("steps", ["5 errno close errno", "100000 close", "5 reuse"])
def test_the_programs_descriptors_are_its_own(steps, descriptors):
    command = ["prlimit", f"--nofile={descriptors}", LIFETIME, *steps.split(), 100000]
    info = assert_went_on(record(*command), tuple(command))
    assert info["complete"] or (steps, descriptors) == ("5 reuse", 64)
    assert not any(path.stat().st_size for path in Path().glob("own-file"))


@pytest.mark.parametrize("descriptors", [1024, 64])
def test_output_to_a_closed_stream_does_not_reach_the_trace(descriptors):
    record("sh", "-c", f'ulimit -n {descriptors}; exec "$0" 5 errno 5 <&- >&-', LIFETIME)
    assert gpusync_json("info", TRACE, status=0)["calls"] == 11


def test_a_closed_descriptor_of_a_moved_trace_gets_one_line():
    result = record(LIFETIME, 5, "rename", "close", 100000)
    Path("moved").rename(TRACE)
    assert_ends_where_it_says(result, (LIFETIME, 5))


@needs_layer
def test_a_slow_disk_drops_nothing():
    expected = native_output(UPLOADS)
    result, requests = record_with_fault(UPLOADS, "slow", 1, FOREVER)
    assert (result.stdout, result.stderr) == (expected, "") and requests > 20
    assert assert_holds_every_call("gl", 0)["complete"]


@needs_layer
@pytest.mark.parametrize("fault", ["memory", "disk"])
def test_each_failed_request_ends_only_the_recording(fault):
    command = (LIFETIME, "errno", 5000)
    _, requests = record_with_fault(command, fault)
    assert requests > 3
    for number in range(1, requests + 1):
        assert_went_on(record_with_fault(command, fault, number, number)[0], command)


@pytest.mark.parametrize("target", ["precious", "absent"])
def test_a_link_at_the_default_name_is_not_followed(target):
    Path("precious").write_text("kept")
    script = f'umask 0; ln -s {target} lifetime.$$.gpusync; exec "$0" 5'
    run("sh", "-c", script, LIFETIME, env=preload())
    assert Path("precious").read_text() == "kept" and not Path("absent").exists()
    (trace,) = [path for path in Path().glob("*.gpusync") if not path.is_symlink()]
    assert stat.S_IMODE(trace.stat().st_mode) == 0o600
    assert gpusync_json("info", trace)["calls"] == 5


def test_a_replaced_trace_does_not_inherit_its_mode_or_its_other_names():
    TRACE.write_text("kept")
    TRACE.chmod(0o666)
    os.link(TRACE, "precious")
    record(LIFETIME, 5)
    assert stat.S_IMODE(TRACE.stat().st_mode) == 0o600 and Path("precious").read_text() == "kept"
