"""Usage, bad files, `info` and `dump`."""

import json
import os
import pty
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from support import GPUSYNC, ROOT, environment, gpusync, gpusync_json, program, record, run

ASSORTED = "programs/gl/assorted_calls"
READERS = ["info", "dump", "check", "replay"]


@pytest.fixture(scope="module", name="trace")
def assorted_trace(tmp_path_factory):
    return record(program(ASSORTED), "fixed", trace=tmp_path_factory.mktemp("a") / "a").trace


@pytest.fixture(scope="module", name="long_trace")
def workload_trace(tmp_path_factory):
    path = tmp_path_factory.mktemp("long") / "long"
    return record(program("workloads/gl_workloads"), "calls", 100000, trace=path).trace


def dumped(trace, *options):
    return [
        json.loads(line) for line in gpusync("dump", "--json", trace, *options).stdout.splitlines()
    ]


def assert_one_line(result, *words):
    assert result.stdout == "" and result.stderr.count("\n") == 1, result
    assert all(word in result.stderr for word in words), result


def test_every_command_has_help_and_a_section_in_the_manual():
    commands = re.findall(r"^  (\w+) ", gpusync("--help").stdout, re.M)
    assert {"run", "drivers", *READERS} <= set(commands) and "worker" not in commands
    manual = (ROOT / "docs/commands.md").read_text()
    for command in commands:
        text = gpusync(command, "--help").stdout
        assert f"gpusync {command}" in text
        assert "--json" in text or command in ("view", "cut", "export", "report")
        page, heading = re.search(rf"\[`{command}`\]\(([\w.]*)#?([\w-]*)\)", manual).groups()
        headings = re.findall(
            "^#+ (.*)", (ROOT / "docs" / (page or "commands.md")).read_text(), re.M
        )
        assert not heading or heading in [each.lower().replace(" ", "-") for each in headings]
    assert re.fullmatch(r"gpusync \d+\.\d+\.\d+\n", gpusync("--version").stdout)


@pytest.mark.parametrize(
    "words, hint",
    [
        ("frobnicate", "--help"),
        ("info", "name a trace"),
        ("info a b", "one trace"),
        ("run", "name a program"),
        ("run --sync sometimes true", "finish, flush"),
        ("replay --repeat 0 a", "from 1"),
        ("replay --timeout soon a", "--timeout"),
        ("dump --calls 9-3 a", "3-9"),
        ("dump --calls x a", "--calls"),
        ("worker", "gpusync replay"),
    ],
)
def test_bad_usage_gets_one_line(words, hint):
    assert_one_line(gpusync(*words.split(), status=2), hint)


@pytest.mark.parametrize("command", READERS)
def test_unreadable_file_gets_one_line(command, trace):
    Path("empty").touch()
    Path("foreign").write_text("#!/bin/sh\n" * 1000)
    Path("stub").write_bytes(trace.read_bytes()[:20])
    Path("directory").mkdir()
    for name in ("missing", "empty", "foreign", "stub", "directory"):
        assert_one_line(gpusync(command, name, status=2), name)


@pytest.mark.parametrize("command", READERS)
def test_truncated_trace_gives_its_prefix_and_one_line(command, long_trace):
    whole = long_trace.read_bytes()
    Path("cut").write_bytes(whole[: len(whole) * 3 // 4])
    result = gpusync(command, "cut", status=2)
    assert result.stderr.count("\n") == 1 and "killed" not in result.stdout + result.stderr
    if command == "dump":
        assert len(result.stdout) > 1000
        assert gpusync("dump", long_trace).stdout.startswith(result.stdout)


def test_info_agrees_with_dump(trace):
    info = gpusync_json("info", trace)
    calls = [call for call in dumped(trace) if call["call"]]
    assert info["calls"] == len(calls) == sum(info["functions"].values())
    assert info["functions"]["glDispatchCompute"] == 2
    assert info["complete"] and info["unsupported"] == info["not_awaited"] == []
    assert info["size"] == trace.stat().st_size
    text = gpusync("info", trace).stdout
    assert "assorted_calls fixed" in text and "llvmpipe" in text


def test_killed_run_shows_the_work_that_it_had_not_awaited():
    trace = record(program(ASSORTED), "bug", status=-signal.SIGKILL).trace
    info = gpusync_json("info", trace)
    assert not info["complete"] and info["ending"] == "killed"
    assert [work["call"] for work in info["not_awaited"]] == [info["calls"]]
    for command in ("dump", "check", "replay"):
        assert "killed" in gpusync(command, trace).stderr


def test_dump_names_what_it_can(trace):
    text = gpusync("dump", trace).stdout
    for expected in (
        "glBindBuffer(target = GL_SHADER_STORAGE_BUFFER, buffer = 1)  // ",
        "15, 16, ... 4 more})",
        'label = "\\x1b[2J</script>\\xffé"',
        "size = 80, data = <80 bytes>, usage = GL_STATIC_DRAW",
        "\n    read back 80 bytes\n",
        "red = 0.1, green = -2.5, blue = 1e-20, alpha = inf",
        "GL_UNIFORM_BARRIER_BIT | GL_COMMAND_BARRIER_BIT",
        "glGetError() = GL_INVALID_ENUM",
        " @1 eglReleaseThread()",
        "\n    | void main() {}\n",
    ):
        assert expected in text
    assert re.search(r"glFinish\(\)  // \S*assorted_calls.c:\d+\n", text)
    assert "\x1b" not in text


def test_dump_as_json_keeps_values(trace):
    arguments = {call["function"]: call["arguments"] for call in dumped(trace)}
    assert arguments["glGenBuffers"]["buffers"] == list(range(1, 21))
    assert arguments["glObjectLabel"]["label"] == "\x1b[2J</script>\ufffdé"
    assert arguments["glBlendColor"]["green"] == -2.5
    assert arguments["glBlendColor"]["alpha"] == "inf"


def test_dump_filters(trace, long_trace):
    chosen = dumped(trace, "--function", "glDispatch*,glFinish")
    assert [call["function"][2] for call in chosen] == ["D", "F", "D"]
    assert {call["thread"] for call in dumped(trace, "--thread", "1")} == {1}
    last = gpusync_json("info", long_trace)["calls"]
    for words, numbers in {
        "70000": [70000],
        "69999-70001": [69999, 70000, 70001],
        "-2": [1, 2],
        f"{last - 1}-": [last - 1, last],
    }.items():
        assert [call["call"] for call in dumped(long_trace, f"--calls={words}")] == numbers
    assert_one_line(gpusync("dump", trace, "--function", "clFinish"), "no call matches")


def test_dump_marks_inserted_calls():
    trace = record(program(ASSORTED), "fixed", sync="finish").trace
    assert len(re.findall(r"^\+ inserted glFinish", gpusync("dump", trace).stdout, re.M)) == 2


@pytest.mark.parametrize("no_color", [None, "1"])
def test_colour_on_a_terminal_unless_refused(trace, no_color):
    terminal, other_end = pty.openpty()
    variables = environment(env={"NO_COLOR": no_color, "TERM": "xterm"})
    subprocess.run([GPUSYNC, "dump", "-c1", trace], stdout=other_end, env=variables, check=True)
    assert (b"\x1b[" in os.read(terminal, 4096)) == (no_color is None)
    os.close(terminal)
    os.close(other_end)


@pytest.mark.parametrize("prelude", ["", "trap '' PIPE;"])
def test_dump_is_quiet_when_the_pipe_closes(long_trace, prelude):
    dump = shlex.join([str(GPUSYNC), "dump", str(long_trace)])
    result = run("sh", "-c", f"{prelude} {dump} | head -1")
    assert result.stdout.startswith("1 ") and result.stderr == ""


def test_full_disk_is_an_error(trace):
    dump = shlex.join([str(GPUSYNC), "dump", str(trace)])
    assert_one_line(run("sh", "-c", f"{dump} >/dev/full", status=2), "No space")


def test_every_command_mentions_a_gap():
    call = "clEnqueueAcquireEGLObjectsKHR"
    script = f"import ctypes; ctypes.CDLL('libOpenCL.so.1').{call}(None, 0, None, 0, None, None)"
    trace = record(sys.executable, "-c", script).trace
    assert [gap["subject"] for gap in gpusync_json("info", trace)["unsupported"]] == [call]
    assert re.search(f"^unsupported +{call}", gpusync("info", trace).stdout, re.M)
    for command in ("dump", "check", "replay"):
        assert f"has a gap: {call}" in gpusync(command, trace).stderr
    assert "nothing was compared" in gpusync("replay", trace).stdout
