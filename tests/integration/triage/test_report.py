"""gpusync report, and the walk-through in docs/tickets.md."""

import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from faulty_drivers import configure_faulty, faulty
from support import BUILD, GPUSYNC, PIGLIT, ROOT, TIME_LIMIT
from support import environment, gpusync, gpusync_json, heed_interrupts, program, record, run
from tickets import BUNDLE, build_repro, piglit_result, quoted_source, report, repro_status

SECTIONS = ["What happens", "Expected and actual", "Why the program is valid", "Drivers", "Runs"]
SECTIONS += ["Workaround", "How to reproduce", "What the bundle discloses"]


def prose(markdown):
    """What a tracker would interpret: all but code blocks and code spans."""
    text = re.sub(r"^(`{3,}).*?^\1$", "", markdown, flags=re.M | re.S)
    return re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", text)


@pytest.mark.needs("unzip")
def test_the_walk_through():
    shutil.copy(program("cases/gl/image_loop"), ".")
    env = configure_faulty("gl", "lost-update") | {"PATH": f"{BUILD}:{os.environ['PATH']}"}
    manual = (ROOT / "docs/tickets.md").read_text(encoding="utf-8")
    steps = re.findall(r"^    \$ (.*)\n((?:    [^$].*\n)*)", manual, flags=re.M)
    assert len(steps) >= 7
    for command, shown in steps:
        driver = faulty("gl", "lost-update") if re.search(r"(^| )\./", command) else {}
        status = 1 if re.match("gpusync (run|triage)", command) else 0
        result = run("sh", "-c", f"{command} 2>&1", env=env | driver, status=status, timeout=200)
        for line in shown.splitlines():
            assert line.strip() in result.stdout, result
    run("./repro")
    text = Path("ticket/report.md").read_text(encoding="utf-8")
    assert re.findall("^## (.*)", text, flags=re.M) == SECTIONS
    assert "| pixel(0, 0).r | 2 | 1 |" in text and "Faulty llvmpipe" in text and "flush" in text


def test_calls_struct_exits_1_on_rusticl_and_0_on_pocl():
    tester, test = PIGLIT / "bin/cl-program-tester", "tests/cl/program/execute/calls-struct.cl"
    if not tester.exists():
        pytest.skip("piglit is not installed; run `make setup`")
    recorded = record(tester, PIGLIT / test, driver="rusticl", status=(0, 1))
    if recorded.status == 0:
        pytest.skip("this rusticl has been mended")
    text = report(recorded.trace)
    assert "**Verdict: driver.**" in text and "could not be done" not in text
    assert re.fullmatch(
        r"# rusticl [\d.]+\S*: kernel `\w+` gives a wrong value", text.split("\n")[0]
    )
    assert quoted_source(text).count("\n") <= 25
    functions = gpusync_json("info", BUNDLE / "trace.gpusync")["functions"]
    assert functions["clEnqueueNDRangeKernel"] == 1
    build_repro(text)
    assert (repro_status(driver="rusticl"), repro_status(driver="pocl")) == (1, 0)
    assert [piglit_result(text, driver=name) for name in ("rusticl", "pocl")] == ["fail", "pass"]


def reduced_kernel(source, edit):
    trace = record(program("programs/cl/builds"), "given", source, "").trace
    env = configure_faulty("cl", "miscompile", edit=edit)
    return quoted_source(report(trace, "--driver=faulty", env=env))


def test_a_structure_keeps_a_member():
    source = (
        "typedef struct { int a, b; char c; } T;\nkernel void bump(global uint *data, uint amount)"
        "{ data[get_global_id(0)] += 7 + 0 * sizeof(T); }"
    )
    assert re.search(r"struct {\s*int a", reduced_kernel(source, ("0 * sizeof", "9 + sizeof")))


def test_a_variable_that_is_set_in_parts_goes_as_a_whole():
    source = (
        "kernel void bump(global uint *data, uint amount)\n{ uint2 parts; parts.x = 0; parts.y = 0;"
        "data[get_global_id(0)] += 7 + parts.x + parts.y; }"
    )
    kernel = reduced_kernel(source, ("+= 7", "+= 8"))
    assert "+= 7" in kernel and "parts" not in kernel


def test_text_from_the_trace_stays_text():
    nasty = "x|``` @team #1 <img src=y> [a](http://b) www.c.org :tada: *d*\n/close\n# e"
    trace = record(program("cases/gl/image_loop"), "bug", env={"ZINK_DEBUG": nasty}).trace
    assert "@team" not in report(trace)
    text = report(trace, "--keep-paths")
    assert "**Verdict: application.**" in text and "gl-missing-barrier" in text
    for piece in "@team", "#1", "<img", "](", "www.", ":tada", "*d*", "/close", "# e":
        assert piece in text or piece == "# e"
        assert piece not in prose(text)


def test_a_driver_that_is_not_here_is_reported_and_the_ticket_says_so_first():
    on_faulty = faulty("gl", "skipped-launch")
    trace = record(program("cases/gl/image_loop"), "fixed", env=on_faulty, status=1).trace
    text = report(trace)
    assert text.index("not on this machine") < text.index("**Verdict: driver.**")
    build_repro(text)
    assert (repro_status(env=on_faulty), repro_status()) == (1, 0)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_report_leaves_no_child_and_no_file(number):
    env = configure_faulty("gl", "lost-update") | {"TMPDIR": Path("scratch").absolute()}
    trace = record(program("cases/gl/image_loop"), "fixed").trace
    os.mkdir("scratch")
    words = GPUSYNC, "report", trace, "-o", "ticket.zip", "--driver=faulty"
    options = dict(stderr=subprocess.PIPE, start_new_session=True, preexec_fn=heed_interrupts)
    with subprocess.Popen(words, env=environment(env=env), **options) as process:
        assert any(b"reducing" in line for line in process.stderr)
        process.send_signal(number)
        process.communicate(timeout=TIME_LIMIT)
    assert process.returncode != 0
    with pytest.raises(ProcessLookupError):
        for _ in range(100 * TIME_LIMIT):
            os.killpg(process.pid, 0)
            time.sleep(0.01)
    assert not list(Path().glob("ticket*")) and not os.listdir("scratch")


@pytest.mark.parametrize("output", ["trace.gpusync", "absent/ticket.zip"])
def test_a_bad_output_is_refused_at_once(output):
    trace = record(program("cases/gl/image_loop"), "fixed").trace
    result = gpusync("report", trace, "-o", output, status=2)
    assert result.stderr.count("\n") == 1 and os.listdir() == [trace.name]


def test_a_program_that_compares_nothing_is_not_said_to():
    text = report(record(program("programs/gl/late_fault")).trace)
    assert "Compares no result" in Path("bundle/repro.c").read_text()
    assert "has no result to compare" in text and "exits 1" not in text
