"""gpusync report, and the walk-through in docs/tickets.md."""

import base64
import json
import os
import re
import shutil
import socket
import zipfile
import zlib
from pathlib import Path

import pytest

from faulty_drivers import configure_faulty, faulty
from stock_reader import Trace
from support import BUILD, PIGLIT, ROOT, gpusync, gpusync_json, program, record, run

USER = "quillon"
SECTIONS = ["Expected and actual", "Drivers", "Runs", "Workaround", "How to reproduce"]


def report(trace, *options, **settings):
    """Returns the text of report.md, and leaves the bundle's files in `bundle`."""
    gpusync("report", trace, "-o", "ticket.zip", *options, timeout=220, **settings)
    shutil.rmtree("bundle", ignore_errors=True)
    zipfile.ZipFile("ticket.zip").extractall("bundle")
    return Path("bundle/report.md").read_text(encoding="utf-8")


def prose(markdown):
    """What a tracker would interpret: all but code blocks and code spans."""
    text = re.sub(r"^(`{3,}).*?^\1$", "", markdown, flags=re.M | re.S)
    return re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", text)


def disclosed():
    """The secrets in any member of the bundle, compressed or not."""
    texts = [path.read_bytes().decode("latin-1") for path in Path("bundle").iterdir()]
    page = Path("bundle/view.html").read_text(encoding="utf-8")
    for blob in json.loads(re.search(r'"blobs":(\[.*?\])', page)[1]):
        texts += [zlib.decompress(base64.b64decode(blob)).decode("latin-1")]
    for path in Path("bundle").glob("*.gpusync"):
        for command in ["info"], ["dump", "-a"], ["dump", "-a", "--json"]:
            texts += [gpusync(*command, path).stdout]
        calls = Trace(path).calls
        texts += [payload.data.decode("latin-1") for call in calls for payload in call.payloads]
    secrets = [USER, f"@{socket.gethostname()}", os.getcwd(), str(ROOT), "/private"]
    return {secret for secret in secrets for text in texts if secret in text}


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
    assert re.findall("^## (.*)", text, flags=re.M) == SECTIONS + ["What the bundle discloses"]
    assert re.search(r"\| 0 \| 2 \| 1 \|", text) and "Faulty llvmpipe" in text and "flush" in text


def test_calls_struct_exits_1_on_rusticl_and_0_on_pocl():
    tester, test = PIGLIT / "bin/cl-program-tester", "tests/cl/program/execute/calls-struct.cl"
    if not tester.exists():
        pytest.skip("piglit is not installed; run `make setup`")
    recorded = record(tester, PIGLIT / test, driver="rusticl", status=(0, 1))
    if recorded.status == 0:
        pytest.skip("this rusticl has been mended")
    assert "**Verdict: driver.**" in report(recorded.trace)
    functions = gpusync_json("info", "bundle/trace.gpusync")["functions"]
    assert functions["clEnqueueNDRangeKernel"] == 1
    run("cc", "bundle/repro.c", "-o", "repro", "-lOpenCL")
    run("./repro", driver="rusticl", status=1)
    run("./repro", driver="pocl")


def test_names_and_paths_are_left_out(tmp_path):
    home = tmp_path / "home" / USER
    (home / "headers").mkdir(parents=True)
    (home / "build").mkdir()
    host = socket.gethostname()
    (home / "headers/step.h").write_text(f"// by {USER}@{host}\n#define STEP 7\n")
    (home / "headers/also.h").write_text(f'#warning "see {home}/notes.txt"\n')
    source = (
        f'/* /srv/private/kernel.cl */\n#include "step.h"\n'
        f'#include "{home}/headers/../build/../headers/also.h"\n'
        "kernel void bump(global uint *data, uint by)"
        "{ data[get_global_id(0)] += STEP; }"
    )
    options = f"-I ../headers -I{home}/headers -DMADE_IN=/opt/private/x"
    copy = shutil.copy(program("programs/cl/builds"), home / "build")
    settings = {"POCL_CACHE_DIR": home / "cache"}
    trace = record(copy, "given", source, options, cwd=home / "build", env=settings).trace
    shutil.rmtree(home / "headers")
    env = configure_faulty("cl", "skipped-launch")

    text = report(trace, "--driver=faulty", env=env)
    assert "could not be done" not in text and not disclosed()
    gpusync("replay", "bundle/trace.gpusync", "--driver=pocl")
    gpusync("replay", "bundle/trace.gpusync", "--driver=faulty", env=env, status=1)

    assert "was not reduced" in report(trace, "--driver=pocl") and not disclosed()
    assert "the command line" in report(trace, "--driver=pocl", "--keep-paths")
    assert {USER, str(tmp_path), "/private"} <= disclosed()


def test_names_and_paths_are_left_out_of_labels_and_comments():
    text = f"in /home/{USER} by {USER}@{socket.gethostname()} from /srv/private/add.comp"
    trace = record(program("programs/gl/exported"), "annotated", env={"TEXT": text}).trace
    assert "was not reduced" in report(trace, "--driver=llvmpipe") and not disclosed()
    assert "in user by user@host from add.comp" in Path("bundle/repro.c").read_text()
    gpusync("replay", "bundle/trace.gpusync", "--driver=llvmpipe")
    report(trace, "--driver=llvmpipe", "--keep-paths")
    assert {USER, str(ROOT), "/private"} <= disclosed()


def test_text_from_the_trace_stays_text():
    nasty = "x|``` @team #1 <img src=y> [a](http://b) www.c.org :tada: *d*\n/close\n# e"
    trace = record(program("cases/gl/image_loop"), "bug", env={"ZINK_DEBUG": nasty}).trace
    text = report(trace)
    assert "**Verdict: application.**" in text and "gl-missing-barrier" in text
    for piece in "@team", "#1", "<img", "](", "www.", ":tada", "*d*", "/close", "# e":
        assert piece in text or piece == "# e"
        assert piece not in prose(text)


def test_a_driver_that_is_not_here_is_reported_with_the_whole_trace():
    on_faulty = faulty("gl", "skipped-launch")
    trace = record(program("cases/gl/image_loop"), "fixed", env=on_faulty, status=1).trace
    assert "was not reduced" in report(trace)
    assert gpusync_json("info", "bundle/trace.gpusync")["functions"]["glDispatchCompute"] == 99
    run("cc", "bundle/repro.c", "-o", "repro", "-lepoxy")
    run("./repro")
    run("./repro", env=on_faulty, status=1)


@pytest.mark.parametrize("output", ["trace.gpusync", "absent/ticket.zip"])
def test_a_bad_output_is_refused_at_once(output):
    trace = record(program("cases/gl/image_loop"), "fixed").trace
    result = gpusync("report", trace, "-o", output, status=2)
    assert result.stderr.count("\n") == 1 and os.listdir() == [trace.name]


def test_a_program_that_compares_nothing_is_not_said_to():
    text = report(record(program("programs/gl/late_fault")).trace)
    assert "Compares no result" in Path("bundle/repro.c").read_text()
    assert "has no result to compare" in text and "exits 1" not in text
