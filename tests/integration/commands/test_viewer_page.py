"""The page of `gpusync view`, in headless Chromium."""

import json
import os
import shutil
import time
from pathlib import Path

import pytest

from browser import Chromium
from support import TIME_LIMIT, findings, gpusync, program, record

pytestmark = pytest.mark.needs("chromium")


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium):
    chromium.problems.clear()
    yield chromium
    assert not chromium.problems


def view(*arguments):
    gpusync("view", *arguments, "-o", "page.html")
    return Path("page.html")


def layouts(form):
    return record(program("programs/gl/layouts"), form, trace=f"{form}.gpusync").trace


def test_the_stride_of_uvec3_is_in_sight_at_once(page):
    page.open(view(record(program("cases/gl/uvec3_stride"), "bug", status=1).trace))
    assert "stride 16: 12 bytes of data and 4 of padding" in page.texts(".shape b")[0]
    assert page.texts(".stride > span small") == ["0", "4", "8", "12", "16"]
    page.wait_for("document.querySelector('.table .rows .row:nth-child(3)')")
    assert page.texts(".table .rows .row:nth-child(3) span")[:5] == ["[2]", "32", "2", "0", "0"]
    assert page.evaluate("document.querySelector('.stride').getBoundingClientRect().bottom") < 900


def test_links_keys_search_and_themes(page):
    trace = record(program("cases/gl/image_loop"), "bug", status=(0, 1)).trace
    (finding,) = findings(trace)
    call, earlier = finding["call"], finding["earlier_call"]
    assert page.open(view(trace), "#call=1", scheme="dark") == 1
    page.click(".badge")
    page.wait_for_call(call)
    assert "texture 1" in page.texts("#call dl")[0] and "imageStore" in page.texts(".listing")[0]
    page.click(f".notice a[href='#call={earlier}']")
    page.wait_for_call(earlier)
    for key, expected in ("j", call), ("ArrowRight", call + 1), ("n", call):
        page.press(key)
        page.wait_for_call(expected)
    assert page.evaluate("location.hash") == f"#call={call}"

    background = "getComputedStyle(document.body).backgroundColor"
    dark = page.evaluate(background)
    page.press("t")
    assert page.evaluate(background) != dark
    page.press("/", *"DISPATCHCOMPUTE(")
    page.wait_for("byId('found').textContent === '99 calls'")


def test_two_runs_and_a_verdict(page):
    verdict = {"verdict": "driver", "message": "<b>wrong</b>", "call": 1, "function": "glFinish"}
    Path("verdict.json").write_text(json.dumps(verdict))
    page.open(view(layouts("bug"), layouts("fixed"), "--verdict", "verdict.json"))
    first, second = page.texts(".notice")
    assert first.startswith("verdict<b>wrong</b>")
    assert "differ in 2 of 2" in second and "particles[3].position.y is 300 here and 1.5" in second
    page.press("n")
    page.wait_for("document.querySelector('span.differs')")
    assert page.texts("span.differs") == ["300", "1.5"]

    page.press("ArrowRight")
    page.wait_for("document.querySelector('.pictures')")
    red = page.evaluate(
        "[...document.querySelectorAll('.pictures canvas')[2].getContext('2d')"
        ".getImageData(0, 0, 6, 4).data].filter((_, i) => i % 4 === 0)"
    )
    assert [at for at, value in enumerate(red) if value == 255] == [2 * 6 + 3]


def test_hostile_text_stays_text(page):
    name = "<!--<script>'\x1b\udcff.gpusync"
    shutil.copy(layouts("fixed"), name)
    assert view(name).read_text(encoding="ascii").count("</script>") == 2
    page.open("page.html")
    hostile = r"""="'</script><img src=x onerror=alert(1)>\x1b[2J\xff"""
    for selector in "#call dl", "#contents", ".listing":
        assert hostile in page.texts(selector)[0]
    assert page.evaluate("document.querySelectorAll('img, script').length") == 2


def test_an_anonymous_page_has_no_paths(page):
    trace = layouts("fixed")
    everything = "Promise.all(data.blobs.map((_, i) => inflateText(i))).then(String)"
    for options, has_paths in ([], True), (["--anonymous"], False):
        page.open(view(trace, *options))
        text = page.evaluate(everything) + page.texts("#data")[0]
        assert "struct Particle" in text
        for private in "someone", "step.comp", str(trace.parent), str(program("programs")):
            assert (private in text) == has_paths


def test_it_opens_only_with_a_desktop():
    Path("xdg-open").write_text('#!/bin/sh\necho "$1" >opening && mv opening opened\n')
    Path("xdg-open").chmod(0o755)
    path = {"PATH": f"{Path.cwd()}:{os.environ['PATH']}"}
    shutil.copy(layouts("fixed"), "headless.gpusync")
    gpusync("view", "headless.gpusync", env=path)
    assert Path("headless.html").exists() and not Path("opened").exists()
    gpusync("view", "fixed.gpusync", env=path | {"DISPLAY": ":99"})
    deadline = time.monotonic() + TIME_LIMIT
    while not Path("opened").exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert Path("opened").read_text() == "./fixed.html\n"


@pytest.mark.unsanitized("it would take minutes")
def test_a_million_calls(page):
    trace = record(program("workloads/gl_workloads"), "calls", "500000").trace
    assert view(trace).stat().st_size < 10e6
    page.open("page.html", "#call=200000")
    assert page.evaluate("data.run.calls") > 1e6
    assert page.texts("[aria-selected=true] .number") == ["200000"]
    assert len(page.texts("#call-list .row")) < 50

    page.open(view(trace, "--calls", "999000-999999"), "#call=5000")
    assert f"gpusync view {trace} --calls 5000-" in page.texts("#call")[0]
    page.evaluate("location.hash = 'call=999500'")
    page.wait_for_call(999500)
    assert page.texts("[aria-selected=true] .number") == ["999500"]


def test_contents_past_the_budget_are_left_out_visibly(page):
    trace = record(program("workloads/gl_workloads"), "upload-random", "8").trace
    assert view(trace).stat().st_size < 10e6
    page.open("page.html")
    call = page.evaluate("data.contents.find((contents) => contents.size > 1e6).call")
    page.open("page.html", f"#call={call}")
    (command,) = page.texts(".left-out .command")
    assert command.startswith(f"gpusync show {trace} 'buffer ") and f"--call {call}" in command
