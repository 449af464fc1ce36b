"""show, the names and filters of dump, info --full, and timelines for Perfetto."""

import csv
import json
import re
import struct
import sys
from pathlib import Path

import numpy
import pytest
from PIL import Image

from support import assert_replays_equal, gpusync, gpusync_json, program, record


def recorded(tmp_path_factory, name, *arguments, **options):
    return record(
        program(name), *arguments, trace=tmp_path_factory.mktemp("run") / "t.gpusync", **options
    ).trace


@pytest.fixture(scope="module")
def gl(tmp_path_factory):
    return recorded(tmp_path_factory, "programs/gl/layouts", "fixed")


@pytest.fixture(scope="module")
def cl(tmp_path_factory):
    return recorded(tmp_path_factory, "programs/cl/layouts", "fixed")


def dump(trace, *options):
    return [
        json.loads(line) for line in gpusync("dump", "--json", trace, *options).stdout.splitlines()
    ]


def numbers(trace, function):
    return [call["call"] for call in dump(trace, "--function", function)]


def show(trace, *arguments):
    return gpusync_json("show", trace, *arguments, status=0)


def test_the_stride_of_uvec3_is_named_and_its_padding_shows():
    trace = record(program("cases/gl/uvec3_stride"), "bug", status=1).trace
    for arguments in ["Cells"], ["--call", numbers(trace, "glDispatchCompute")[0]]:
        text = gpusync("show", trace, *arguments).stdout
        assert "uvec3 cells[1620], stride 16: 12 bytes of data and 4 of padding" in text
        assert re.search(r"^cells\[2\] +32 +2 +0 +0 +\(\w{8}\)$", text, re.M)
    as_the_host_thought = show(trace, "buffer:1", "--as", "uint[3]")["tables"][0]
    assert as_the_host_thought["stride"] == 12 and as_the_host_thought["rows"] == 2160


def test_contents_are_recorded_where_the_trace_tells_and_replayed_elsewhere(gl):
    first, second, third = numbers(gl, "glDispatchCompute")
    for call, steps, replayed in (first - 1, 0, False), (second, 2, True), (third, 3, False):
        shown = show(gl, "State", "--call", call)
        members, particles = shown["tables"]
        assert members["values"] == [[steps]]
        assert particles["values"][5][:5] == [5 * steps, steps / 2, -steps, 0, -5 * bool(steps)]
        assert (shown["replayed_bytes"], shown["driver"]) == (
            (272, "llvmpipe") if replayed else (0, None)
        )
    assert show(gl, "buffer:1")["tables"][0]["values"] == [[77]]
    assert "from a replay on llvmpipe" in gpusync("show", gl, "State", "-c", first).stdout
    assert show(gl, "State", "-c", first, "--no-replay")["tables"][0]["values"] == [[None]]
    assert show(gl, "State", "-c", third, "--driver", "llvmpipe")["recorded_bytes"] == 0


def test_part_of_a_mipmap_level(gl):
    shown = show(gl, "texture:1", "--level", "1")
    assert [pixel[0] for pixel in shown["tables"][0]["values"]] == [None] * 4 + [1, None]


@pytest.mark.compiles_opencl
def test_a_struct_in_a_sub_buffer(cl):
    (launch,) = numbers(cl, "clEnqueueNDRangeKernel")
    after, last = show(cl, "bodies", "--call", launch), show(cl, "bodies")
    (table,) = after["tables"]
    fields = [(column["name"], column["offset"]) for column in table["columns"] if column["name"]]
    assert fields == [("tag", 0), ("at.x", 8), ("at.y", 12)]
    assert [row[-1] for row in table["values"]] == [0, 5, 10, 15] and after["replayed_bytes"] == 0
    assert (table["values"][0][0], last["tables"][0]["values"][0][0]) == (0, ord("x"))
    assert [part["offset"] for part in show(cl, "buffer:1")["tables"]] == [0, 1024]
    assert "with distance = 5" in gpusync("show", cl, "--call", launch).stdout


def test_files(gl):
    for name in "a.npy", "a.csv", "a.raw":
        gpusync("show", gl, "buffer:1", "-o", name)
    records = numpy.load("a.npy")
    assert list(records["id"]) == [-i for i in range(8)] and set(records["position.y"]) == {1.5}
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert [float(row["position.x"]) for row in rows] == list(records["position.x"])
    assert struct.unpack_from("<I12x32x3f", Path("a.raw").read_bytes()) == (77, 3, 1.5, -3)

    for name in "b.npy", "b.png":
        gpusync("show", gl, "picture", "-o", name)
    assert numpy.load("b.npy").shape == (4, 6, 4)
    assert list(numpy.load("b.npy")[1, 4]) == [0.5, 0.25, 0, 1]
    with Image.open("b.png") as picture:
        assert picture.size == (6, 4) and picture.getpixel((4, 1)) == (128, 64, 0)


def test_sources_and_history(gl, cl):
    assert re.search(r"\d+  struct Particle \{", gpusync("show", gl, "program:1").stdout)
    assert "    2  kernel void move(" in gpusync("show", cl, "move").stdout
    history = gpusync("show", gl, "buffer:1", "--history").stdout
    assert history.count("storage block 0 (State)") == 3 and "glGetTextureImage" not in history
    assert "sub-buffer 2" in gpusync("show", cl).stdout


def test_hostile_text_stays_text(gl):
    for command in "dump -a", "show", "show buffer:1", "show program:1", "info --full":
        name, *rest = command.split()
        text = gpusync(name, gl, *rest).stdout
        assert r"onerror=alert(1)>\x1b[2J\xff" in text and "\x1b" not in text
    assert "</script>" in show(gl, "buffer:1")["object"]


@pytest.mark.parametrize(
    "arguments",
    ["nothing", "buffer 1", "State -c 99999", "State --as vec5", "State -o a.txt", "State -o a.png",
     "State --member none", "State --as int --offset 999", "picture --level 9", "--history",
     "State -o missing/a.csv", "State -o TRACE --format raw"],
)  # fmt: skip
def test_bad_usage_gets_a_line_and_writes_nothing(gl, arguments):
    size = gl.stat().st_size
    result = gpusync("show", gl, *arguments.replace("TRACE", str(gl)).split(), status=2)
    assert result.stderr.splitlines()[-1].startswith("gpusync: ") and not result.stdout
    assert not list(Path().iterdir()) and gl.stat().st_size == size


def test_the_verdict_is_not_overwritten(gl):
    Path("v.json").write_text('{"verdict": "consistent"}')
    gpusync("view", gl, "--verdict", "v.json", "-o", "./v.json", status=2)
    assert json.loads(Path("v.json").read_text()) == {"verdict": "consistent"}


def test_dump_names_objects_and_filters_by_them(gl, cl):
    text = gpusync("dump", cl).stdout
    assert 'command_queue = queue 1, kernel = kernel 1 "move"' in text
    assert "event_wait_list = {event 1}" in text and "arg_value = {sub-buffer 2}" in text
    on_queue = {call["function"] for call in dump(cl, "--queue", "1")}
    assert "clFinish" in on_queue and "clSetKernelArg" not in on_queue
    assert not dump(cl, "--queue", "2") and not dump(gl, "--context", "2")
    touching = [call["function"] for call in dump(gl, "--object", "texture:1")]
    assert touching.count("glDispatchCompute") == 3 and "glMemoryBarrier" not in touching


def test_info_tells_what_takes_the_space(gl):
    info = gpusync_json("info", gl, "--full")
    assert info["contents"]["uploads"] == 272 + 8 + 4 and info["contents"]["results"] == 272 + 192
    assert [share["bytes"] for share in info["largest"]] == [2 * 272 + 4, 192 + 8]
    assert info["findings"] == {"error": 0, "warning": 0, "note": 0}


def timeline(trace):
    return gpusync("view", "--perfetto", trace, "-o", "-").json["traceEvents"]


def test_perfetto_has_tracks_and_hazards():
    events = timeline(record(program("cases/cl/two_queues_no_event"), "bug", status=(0, 1)).trace)
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    flow = [e for e in events if e["ph"] in "sf" and e["name"] == "cl-missing-event"]
    assert [tracks[end["tid"]] for end in flow] == ["queue 1", "queue 2"]
    slices = [e for e in events if e["ph"] == "X"]
    enclosing = [s["name"] for end in flow for s in slices if 0 < end["ts"] - s["ts"] < s["dur"]]
    assert enclosing == ["bump", "copy"] and not any(s["args"]["timed"] for s in slices)


@pytest.mark.parametrize("api, count", [("gl", 3), ("cl", 1)])
@pytest.mark.unsanitized("a sanitized shim must come after its runtime")
def test_device_times(api, count):
    gpusync("run", "--times", "-o", "t.gpusync", "--", program(f"programs/{api}/layouts"), "fixed")
    work = [event for event in timeline("t.gpusync") if event.get("cat") == "work"]
    assert len(work) == count and all(e["args"]["timed"] and 0 < e["dur"] < 6e7 for e in work)
    assert [event["ts"] for event in work] == sorted(event["ts"] for event in work)
    assert_replays_equal("t.gpusync")


# The first command waits for the host, and so runs after the second.
OUT_OF_ORDER = """
import pyopencl as cl
context = cl.create_some_context(False)
queue = cl.CommandQueue(context, None, cl.command_queue_properties.OUT_OF_ORDER_EXEC_MODE_ENABLE)
buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, 64) for _ in range(2)]
gate = cl.UserEvent(context)
cl.enqueue_fill_buffer(queue, buffers[0], b"1234", 0, 64, wait_for=[gate])
cl.enqueue_fill_buffer(queue, buffers[1], b"1234", 0, 64).wait()
gate.set_status(cl.command_execution_status.COMPLETE)
queue.finish()
"""


@pytest.mark.unsanitized("a sanitized shim must come after its runtime")
def test_a_command_that_starts_before_an_earlier_one_ends_gets_its_own_track():
    pytest.importorskip("pyopencl")
    gpusync("run", "--times", "-o", "t.gpusync", "--", sys.executable, "-c", OUT_OF_ORDER)
    events = timeline("t.gpusync")
    names = {e["tid"]: e["args"]["name"] for e in events if e["name"] == "thread_name"}
    first, second = [e["tid"] for e in events if e["ph"] == "X" and e["args"]["timed"]]
    assert first != second and names[first] == names[second] == "queue 1"
