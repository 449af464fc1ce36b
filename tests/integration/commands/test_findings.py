"""How findings are printed, folded and suppressed, and what the live checker does to a program."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

from support import GPUSYNC, ROOT, SHIM, findings, gpusync, gpusync_json, preload, program, record
from support import run

CHECKED = program("programs/gl/checked")
SOURCE = "tests/programs/gl/checked.c"
RULE = "gl-missing-barrier"


def location(comment):
    lines = (ROOT / SOURCE).read_text().splitlines()
    return f"{SOURCE}:{next(n for n, line in enumerate(lines, 1) if f'/* {comment} */' in line)}"


WRITE, FAULT, OTHER_FAULT = map(location, ("the write", "the fault", "the other fault"))


def finding_lines(text):
    """The findings, without the counts and other messages."""
    return re.findall(r"^(?:\S+: (?:error|warning|note): |  (?!seen)).*", text, re.MULTILINE)


def errors(text):
    return re.findall(r'^(\S+): error: .*?"(.*?)"', text, re.MULTILINE)


@pytest.fixture(scope="module", name="trace")
def two_faults(tmp_path_factory):
    path = tmp_path_factory.mktemp("findings") / "faults.gpusync"
    return record(CHECKED, "fault=left side", "fault=right", "other-fault", trace=path).trace


def test_live_and_offline_print_the_same_folded_finding():
    live = record(CHECKED, *["fault=sums"] * 3, check=1)
    offline = gpusync("check", live.trace, status=1).stdout
    first, written, *_, fix = finding_lines(offline)
    assert re.fullmatch(rf'{FAULT}: error: glDispatchCompute .*"sums".* \[{RULE}\]', first)
    assert re.match(rf"  written by  call \d+ glDispatchCompute \({WRITE}\).*Tally", written)
    assert fix.startswith("  fix         glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT)")
    assert finding_lines(live.stderr) == finding_lines(offline)
    assert "\n  seen 3 times\n1 error in " in offline
    assert live.stderr.endswith(" was seen 3 times\ngpusync: 1 error\n")


def test_json(trace):
    first, right, second = findings(trace)
    assert first["call"] == first["earlier_call"] + 1
    assert "GL_SHADER_STORAGE_BARRIER_BIT" in first["message"]
    expected = {"rule": RULE, "severity": "error", "function": "glDispatchCompute", "count": 1}
    expected |= {"location": FAULT, "earlier_location": WRITE, "object": 'buffer 1 "left side"'}
    assert first.items() >= expected.items()
    assert (right["location"], right["label"]) == (FAULT, "right")
    assert (second["location"], second["count"]) == (OTHER_FAULT, 1)


def test_a_right_program_gets_no_message():
    result = record(CHECKED, check=1)
    assert result.stderr == ""
    assert gpusync("check", "--strict", result.trace).stdout.startswith("no errors in ")


def test_strict_fails_on_warnings():
    trace = record(program("cases/gl/write_after_read"), "bug", status=(0, 1)).trace
    assert ": warning: " in gpusync("check", trace).stdout
    gpusync("check", "--strict", trace, status=1)
    gpusync("check", trace, env={"GPUSYNC_STRICT": 1}, status=1)
    assert (
        "set it to 0 or 1" in gpusync("check", trace, env={"GPUSYNC_STRICT": "y"}, status=2).stderr
    )


def test_advice_is_on_request():
    live = record(program("cases/gl/image_loop"), "fixed", check=1, env={"GPUSYNC_ADVICE": 1})
    advice = gpusync("check", "--advice", live.trace).stdout
    assert ": note: " in advice and "GL_SHADER_IMAGE_ACCESS_BARRIER_BIT" in advice
    assert finding_lines(live.stderr) == finding_lines(advice)
    assert not gpusync_json("check", live.trace)["findings"]


def test_a_label_cannot_control_the_terminal():
    live = record(CHECKED, "fault=é\x1b[2J\n\u009b\u202e\udcff", check=1)
    for text in live.stderr, gpusync("check", live.trace, status=1).stdout:
        assert errors(text) == [(FAULT, r"é\x1b[2J\n\xc2\x9b\xe2\x80\xae\xff")]


def test_abort_stops_before_the_faulty_call_returns():
    result = record(CHECKED, "fault=sums", check="abort", status=-signal.SIGABRT)
    assert errors(result.stderr) == [(FAULT, "sums")] and result.stdout == ""
    assert findings(result.trace)[0]["call"] == gpusync_json("info", result.trace)["calls"]


@pytest.mark.needs("gdb")
@pytest.mark.unsanitized("the sanitizer's runtime would have to be in the debugger")
def test_abort_shows_the_call_in_a_debugger():
    settings = preload(check="abort", trace="off").items()
    commands = [f"set environment {name}={value}" for name, value in settings]
    commands += ["set startup-with-shell off", "run", "backtrace"]
    gdb = ["gdb", "-nx", "-batch", "-iex", "set debuginfod enabled off"]
    output = run(*gdb, *(f"-ex={line}" for line in commands), "--args", CHECKED, "fault=x").stdout
    assert "SIGABRT" in output and f" at {FAULT}" in output


def test_fix_lists_what_it_added_without_a_trace():
    stderr = record(CHECKED, "fault=a", "fault=b", sync="fix", trace="off").stderr
    added = f"gpusync: {FAULT}: added glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT)"
    first, last = stderr.splitlines()
    assert re.fullmatch(re.escape(added) + r" before call \d+ glDispatchCompute", first)
    assert last == f"{added} 2 times in all"
    assert not list(Path().iterdir())
    assert "added nothing" in record(CHECKED, sync="fix", trace="off").stderr


# Suppressions

LEFT, RIGHT, OTHER = (FAULT, "left side"), (FAULT, "right"), (OTHER_FAULT, "other")


@pytest.mark.parametrize(
    "text, left",
    [
        ("", [LEFT, RIGHT, OTHER]),
        (f"rule {RULE}", []),
        (RULE, []),
        ("rule cl-*", [LEFT, RIGHT, OTHER]),
        (f"location {FAULT}", [OTHER]),
        (f"location {Path(OTHER_FAULT).name}", [LEFT, RIGHT]),
        (f"location {FAULT[:-1]}", [LEFT, RIGHT, OTHER]),
        ("location checked.c", []),
        ("location hecked.c", [LEFT, RIGHT, OTHER]),
        ("location programs/*", []),
        ("object Tally", []),
        ("kernel *\nline *", [LEFT, RIGHT, OTHER]),
        ('object "left side"', [RIGHT, OTHER]),
        ("object 'buffer 1'\nobject right", [OTHER]),
        (f"object other location {FAULT}", [LEFT, RIGHT, OTHER]),
        (f"\ufeff# why\r\n\r\n\tRule: {RULE}  object = other # ours\r\n", [LEFT, RIGHT]),
        ("object other\robject left*\r", [RIGHT]),
    ],
)
def test_suppressions(trace, text, left):
    Path("known").write_bytes(text.encode())
    result = gpusync("check", "--suppress", "known", trace, status=1 if left else 0)
    assert errors(result.stdout) == left
    assert ("suppressed" in result.stdout) == (left != [LEFT, RIGHT, OTHER])


@pytest.mark.parametrize(
    "content, message",
    [
        (b"\r\nrule gl-mising-barrier", 'known:2: there is no rule "gl-mising-barrier"'),
        (b"object left side", 'known:1: "side" is not understood'),
        (b'object "left', "quotation mark"),
        (b"object # none", 'nothing follows "object"'),
        (b"object a object b", "its own line"),
        ("object a".encode("utf-16"), "as UTF-8"),
        (None, "No such file"),
    ],
)
def test_bad_suppressions_get_one_line(trace, content, message):
    if content:
        Path("known").write_bytes(content)
    result = gpusync("check", "--suppress", "known", trace, status=2)
    assert message in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_live_suppressions():
    Path("known").write_text(f"object left\nlocation {OTHER_FAULT}\n")
    options = {"check": "abort", "env": {"GPUSYNC_SUPPRESS": "known"}}
    result = record(CHECKED, "fault=left", "fault=left", "other-fault", **options)
    assert result.stderr == "gpusync: no errors, 2 suppressed\n"
    record(CHECKED, "fault=left", "fault=right", status=-signal.SIGABRT, **options)


def test_bad_live_suppressions_hide_nothing():
    Path("known").write_text("object left\noops\n")
    stderr = record(CHECKED, "fault=left", check=1, env={"GPUSYNC_SUPPRESS": "known"}).stderr
    assert "known:2:" in stderr and errors(stderr) == [(FAULT, "left")]


# The analysis process


def run_installed(*arguments, command=None):
    """Checks under a copy of the shim in lib/, with `command` as the text of the analyser."""
    os.makedirs("lib")
    os.makedirs("bin")
    shim = Path(shutil.copy(SHIM, "lib")).absolute()
    if command:
        Path("bin/gpusync-analyse").write_text(f"#!/bin/sh\n{command}\n")
        os.chmod("bin/gpusync-analyse", 0o700)
    variables = preload(check=1, trace="off")
    variables["LD_PRELOAD"] = variables["LD_PRELOAD"].replace(str(SHIM), str(shim))
    return run(CHECKED, *arguments, env=variables)


@pytest.mark.parametrize("role", [[], ["adopt-orphans"]])
def test_the_program_cannot_notice_the_analysis_process(role):
    result = record(CHECKED, *role, "watch", "fault=a", "expect-alone", check=1)
    assert errors(result.stderr) == [(FAULT, "a")]


def test_one_analysis_process_starts_without_our_preload():
    script = f'echo "start$LD_PRELOAD" >> log; exec {GPUSYNC}-analyse'
    result = run_installed("fault=a", "other-fault", command=script)
    assert errors(result.stderr) == [(FAULT, "a"), OTHER]
    assert Path("log").read_text() == "start\n"


def test_no_analysis_process_starts_without_need():
    run_installed(command="touch log")
    assert not Path("log").exists()


@pytest.mark.parametrize("role", [[], ["adopt-orphans"]])
@pytest.mark.parametrize("command", [None, "exit", "echo garbage, and more of it >&0"])
def test_checking_goes_on_without_an_analysis_process(role, command):
    result = run_installed(
        *role, "watch", "fault=a", "other-fault", "expect-alone", command=command
    )
    assert len(re.findall(r"^checked\+0x\w+: \w+: .* may ", result.stderr, re.MULTILINE)) == 2
    assert result.stderr.count("keep it beside libgpusync.so") == 1


def test_a_reused_descriptor_is_left_alone():
    result = record(CHECKED, "fault=a", "replace-sockets=mine", "other-fault", check=1)
    assert errors(result.stderr) == [(FAULT, "a"), OTHER]
    assert Path("mine").read_bytes() == b""


def test_without_clang_declarations_serve():
    trace = record(program("cases/cl/ooo_kernels_no_event"), "bug", status=(0, 1)).trace
    assert gpusync_json("check", trace)["uncompiled_sources"] == 0
    result = gpusync("check", trace, env={"GPUSYNC_CLANG": "./none"}, status=(0, 1))
    assert " may " in finding_lines(result.stdout)[0] and "is not installed" in result.stderr


def test_the_shim_holds_no_front_end():
    symbols = run("nm", SHIM).stdout
    assert "checker_report" in symbols and not re.search(r"glslang|dwarf_|spirv_facts", symbols)


def test_each_rule_has_its_section_and_its_place_in_the_index():
    index = (ROOT / "docs/rules.md").read_text()
    for api in "gl", "cl":
        code = "".join(path.read_text() for path in (ROOT / "check" / api).glob("*.c"))
        table = re.search(rf"struct rule {api}_rules\[.*?\n}};", code, re.DOTALL)[0]
        rules = sorted(re.findall(r'"([\w-]+)"', table))
        manual = (ROOT / f"docs/rules-{api}.md").read_text()
        assert rules and sorted(re.findall(rf"^## ({api}-[\w-]+)$", manual, re.MULTILINE)) == rules
        assert sorted(re.findall(rf"\(rules-{api}\.md#([\w-]+)\)", index)) == rules
    code = (ROOT / "check/launch/faults.c").read_text()
    rules = sorted(re.findall(r'\[LAUNCH_RULE_\w+\] = {(?:.name = )?"([\w-]+)"', code))
    manual = (ROOT / "docs/rules-launch.md").read_text()
    assert rules and sorted(re.findall(r"^###? ([a-z-]+)$", manual, re.MULTILINE)) == rules
    assert sorted(re.findall(r"\| \[([\w-]+)\]\(rules-launch\.md#\1\)", index)) == rules
