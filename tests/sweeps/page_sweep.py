"""The page as a reader uses it: history, layout, search, keys and pictures.

Each test runs in Chromium, and those with `both_browsers` in Firefox too.
"""

import re
import shutil
from pathlib import Path

import pytest

from browser import Chromium, Firefox
from faulty_drivers import configure_faulty
from support import findings, gpusync, gpusync_json, program, record, record_with_display
from tickets import BUNDLE, report

both_browsers = pytest.mark.parametrize("page", [Chromium, Firefox], indirect=True)

PROGRAMS = {
    "loop": ["cases/gl/image_loop", "bug"],
    "queues": ["cases/cl/two_queues_no_event", "bug"],
    "plain": ["programs/cl/experiment"],
    "wrong": ["programs/cl/experiment", "wait", "wrong"],
    "near": ["programs/cl/experiment", "wait", "near"],
    "peek": ["programs/cl/experiment", "peek"],
    "many": ["workloads/gl_workloads", "calls", "210000"],
}

# Whether no box that scrolls or clips hides a part of `e`. The window may have to be scrolled.
IS_WHOLE = """{
  const own = e.getBoundingClientRect();
  for (let box = e.parentElement; box !== document.body; box = box.parentElement) {
    const { top, bottom, left, right } = box.getBoundingClientRect();
    const fits = own.top >= top && own.bottom <= bottom && own.left >= left && own.right <= right;
    if (!fits && getComputedStyle(box).overflow !== "visible") return false;
  }
  return own.height > 0;
}"""


@pytest.fixture(scope="module")
def browsers():
    started = {}
    yield started
    for browser in started.values():
        browser.close()


@pytest.fixture
def page(request, browsers, tmp_path_factory):
    kind = getattr(request, "param", Chromium)
    if not shutil.which(kind.PROGRAM):
        pytest.skip(f"{kind.PROGRAM} is not installed; `make setup` installs it")
    if kind not in browsers:
        browsers[kind] = kind(tmp_path_factory.mktemp("profile"))
    browsers[kind].problems.clear()
    yield browsers[kind]
    assert not browsers[kind].problems


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    return tmp_path_factory.mktemp("made")


@pytest.fixture
def trace(made):
    def recorded_once(name):
        path, (source, *arguments) = made / f"{name}.gpusync", PROGRAMS[name]
        if not path.exists():
            record(program(source), *arguments, trace=path, status=(0, 1))
        return path

    return recorded_once


@pytest.fixture
def view(made, trace):
    def written_once(*names, options=()):
        path = made / f"{'-'.join([*names, *options])}.html"
        if not path.exists():
            gpusync("view", *map(trace, names), *options, "-o", path)
        return path

    return written_once


def calls_of(trace, function):
    return [
        int(n) for n in re.findall(rf"(?m)^ *(\d+) {function}\(", gpusync("dump", trace).stdout)
    ]


def search(page, text):
    page.press("/", *text, "Enter")


def listed(page):
    return [int(number) for number in page.texts("#call-list .number") if number]


def headline(page):
    return page.ask(".notice", "[e.classList[1], e.querySelector('p').textContent]")


@both_browsers
def test_runs_are_aligned_across_added_waits(page, view):
    page.open(view("plain", "wrong"))
    assert headline(page) == ["error", "The runs differ in 4 of 4 results."]
    assert "data[700] is 1402 here and 1403 there" in page.texts(".notice")[0]
    assert page.ask(".picked span.differs", "e.textContent") == "1402"


def test_two_runs_have_the_tolerance_of_diff(page, view):
    page.open(view("plain", "near"))
    assert headline(page) == ["fine", "The runs agree in 4 results, 3 only within the tolerance."]
    assert page.texts("#data-pane > p")[0].startswith("The runs are equal only within")
    page.settle()
    assert page.texts(".heading .run") == ["this run", "other"] and not page.texts("span.differs")
    page.open(view("plain", "near", options=["--exact"]))
    assert headline(page) == ["error", "The runs differ in 3 of 4 results."]


def test_what_was_not_compared_does_not_agree(page, view):
    for runs in ("peek", "plain"), ("plain", "peek"), ("plain", "loop"):
        page.open(view(*runs))
        (notice,) = [text for text in page.texts(".notice") if text.startswith("two runs")]
        assert headline(page)[0] == "warning" and "not compared" in notice and "agree" not in notice
    page.open(view("peek", "plain"))
    page.click(".notice a")
    page.wait_for("byId('data-pane').textContent.includes('Not compared')")


def test_an_anonymous_page_does_not_agree_about_data_that_it_leaves_out(page):
    for words in "peek", "peek spare":
        record(program("programs/cl/experiment"), *words.split(), trace=words)
    gpusync("view", "peek", "peek spare", "--anonymous", "-o", "page.html")
    page.open(Path("page.html"))
    assert headline(page)[0] == "warning"
    assert "with a difference in 1 result" in page.texts(".notice")[0]


def test_a_ticket_has_expected_and_actual(page):
    trace = record(program("programs/cl/one_kernel"), "data[i] = i * 3 + 1;").trace
    report(trace, "--driver=faulty", env=configure_faulty("cl", "miscompile", edit=("* 3", "* 4")))
    page.open(BUNDLE / "view.html", width=800)
    header = page.ask("#facts", "e.offsetHeight && e.innerText")
    assert "expected: gpusync's interpreter" in header and "actual: Faulty OpenCL" in header
    page.click(".notice:nth-child(2) a")
    page.wait_for("document.querySelector('.heading .run')")
    assert page.texts(".heading .run") == ["expected", "actual"]
    assert not re.search(
        "this run|gpusync (report|triage)", page.evaluate("document.body.innerText")
    )


@both_browsers
def test_back_undoes_each_kind_of_jump(page, view):
    visited = [page.open(view("loop"))]
    for jump in (
        lambda: search(page, "100"),
        lambda: page.click("#call-list .row:nth-child(3)"),
        lambda: page.click("#tracks canvas", at=(700, 38)),
        lambda: page.press("End"),
    ):
        jump()
        page.wait_for(f"document.body.dataset.call !== '{visited[-1]}'")
        visited.append(page.call)
    for _ in range(3):
        before = page.call
        page.press("k")
        page.wait_for(f"document.body.dataset.call !== '{before}'")
    for call in reversed(visited):
        page.traverse(-1)
        page.wait_for_call(call)


@both_browsers
def test_forward_restores_the_filter(page, view):
    first = page.open(view("loop"), "#call=1")
    page.press("End")
    page.wait_for(f"document.body.dataset.call !== '{first}'")
    page.press("/", *"dispatchcompute(")
    page.traverse(-1)
    page.wait_for("byId('search').value === '' && byId('found').textContent === ''")
    for come_back in lambda: page.traverse(1), page.reload:
        come_back()
        page.wait_for("byId('found').textContent === '99 calls'")
    assert page.ask("#search", "e.value") == "dispatchcompute("
    page.wait_for("document.querySelector('#call-list b')")
    assert set(page.texts("#call-list b")) == {"glDispatchCompute"}


@both_browsers
def test_nothing_is_cut_in_a_small_window(page, view):
    for width, height in (800, 720), (1280, 800):
        page.open(view("queues", "plain"), width=width, height=height)
        page.press("n", "n")
        page.wait_for("document.querySelector('#call dd b')")
        for notice in ".notice:nth-child(1)", ".notice:nth-child(2)":
            assert page.ask(f"{notice} dd:last-child", IS_WHOLE)
        assert page.ask("#call dd:has(b)", IS_WHOLE)
        assert page.box("#call dd b")["y"] < page.box(".signature")["y"]
        assert page.ask("#call-list", "e.offsetWidth - e.clientWidth") > 0, "no scroll bar is drawn"
        assert page.ask("html", "e.scrollWidth <= e.clientWidth")


@both_browsers
def test_the_wheel_over_the_timeline_scrolls_the_page(page, view):
    page.open(view("loop"), width=800, height=500)
    page.wheel("#tracks canvas", 100)
    page.wait_for("scrollY >= 50")


@both_browsers
def test_search_finds_a_call_as_it_is_listed(page, view, trace):
    (wanted,) = calls_of(trace("loop"), "glUseProgram")
    page.open(view("loop"), f"#call={wanted}")
    text = page.ask("[aria-selected=true] .text", "e.textContent")
    assert "=" not in text
    page.open(view("loop"))
    search(page, text)
    page.wait_for_call(wanted)
    assert page.texts("#found") == ["1 call"]


def test_search_takes_numbers_as_people_write_them(page, view, trace):
    page.open(view("many"), "#call=300000")
    for text, call in (
        ("#400000", 400000),
        ("400,001", 400001),
        ("call 17", 17),
        ("300 000", 300000),
    ):
        search(page, text)
        page.wait_for_call(call)
    first = gpusync("dump", trace("many"), "--calls=1-30000").stdout.split(" glDispatchCompute(")[0]
    search(page, "glDispatchCompute(")
    page.wait_for("document.body.dataset.call !== '300000'")
    assert page.call == int(first.split()[-1])


def test_source_opens_at_the_kernel(page, view):
    page.open(view("plain"))
    page.click("#tab-source")
    assert page.texts(".entry")[0].startswith("kernel void scale(")
    assert page.ask(".entry", IS_WHOLE.replace("&& own.right <= right", ""))


def test_a_link_to_data_shows_the_data(page, view):
    page.open(view("plain", "wrong"))
    for link in ".notice a", ".badge":
        page.press("s")
        page.click(link)
        assert page.ask("#data-pane", "!e.hidden")


def choose(page, option):
    page.ask("#contents", f"(e.focus(), e.selectedIndex = {option}, e.onchange())")


def test_all_contents_does_not_deny_a_write(page, view):
    page.open(view("plain"))
    choose(page, 1)
    choose(page, 0)
    assert "buffer 1" in page.ask("#contents", "e.selectedOptions[0].text")
    assert "touches no" not in page.texts("#data-pane")[0]


def go_to(page, text):
    page.click(".go-to")
    page.press(*text, "Enter")


@both_browsers
def test_the_place_outlasts_before_and_after(page, view):
    page.open(view("plain"))
    go_to(page, "900")
    for link, value in (2, "901"), (3, "1802"):
        page.settle()
        page.click(f"#call dd .link:nth-child({link})")
        page.wait_for(f"document.querySelector('.picked')?.lastChild.textContent === '{value}'")
        assert page.texts(".picked span")[0] == "[900]" and page.ask(".picked", IS_WHOLE)
    go_to(page, "1024")
    assert page.ask(".go-to", "e.validationMessage") == "This page has [0] to [1023]."


@both_browsers
def test_an_image_has_its_size_and_can_be_enlarged(page, view, trace):
    call = f"#call={calls_of(trace('plain'), 'clEnqueueNDRangeKernel')[-1]}"
    for width in 800, 1400:
        page.open(view("plain", "wrong"), call, width=width)
        page.settle()
        assert page.box(".pictures canvas")["width"] == 320
        assert page.ask(".pictures canvas", IS_WHOLE)
    go_to(page, "301, 17")
    for _ in range(3):
        page.click(".enlarge")
    for _ in "after", "before":
        page.settle()
        assert page.box(".pictures canvas")["width"] == 8 * 320
        assert page.texts(".picked span")[0] == "(301, 17)" and page.ask(".picked-pixel", IS_WHOLE)
        page.click("#call dd .link")
        page.wait_for("document.querySelectorAll('.pictures canvas').length === 1")
    page.settle()
    page.click(".picked-pixel", at=(12, 4))
    assert page.texts(".picked span")[0] == "(302, 17)"


@both_browsers
def test_keys_work_after_the_checkbox_and_the_dropdown(page, view):
    page.open(view("loop"), "#call=50")
    page.click("#queries")
    page.press("j")
    page.wait_for_call(51)
    choose(page, 1)
    page.press("ArrowDown")
    page.wait_for_call(52)


def test_home_and_end_choose_listed_calls(page, view, trace):
    dispatches = calls_of(trace("loop"), "glDispatchCompute")
    page.open(view("loop"))
    search(page, "dispatchcompute(")
    page.wait_for_call(dispatches[0])
    for key, call in ("End", dispatches[-1]), ("Home", dispatches[0]):
        page.press(key)
        page.wait_for_call(call)
        assert call in listed(page)


def test_repeats_are_marked(page, view, trace):
    (finding,) = findings(trace("loop"))
    dispatches = calls_of(trace("loop"), "glDispatchCompute")
    page.open(view("loop"), f"#call={dispatches[-1]}")
    marked = [int(number) for number in page.texts(".row.error .number")]
    assert marked and marked == [call for call in listed(page) if call in dispatches]
    assert f"the finding at call {finding['call']}" in page.texts("#call dl")[0]


def test_only_a_mark_on_the_timeline_is_a_link(page, view):
    page.open(view("queues"), "#call=1")
    marks = page.evaluate(
        "Array.from({length: timeline.marks.count}, (_, i) =>"
        " [timeline.marks.calls[i], timeline.left(i + 0.5), timeline.top(i) + 10])"
    )
    call, x, y = marks[-1]
    other_lane = next(at for _, _, at in marks if at != y)
    for at in (30, y), (x, other_lane):
        page.click("#tracks canvas", at)
        assert page.evaluate("location.hash") == "#call=1"
    page.click("#tracks canvas", (x, y))
    page.wait_for_call(call)


@both_browsers
def test_a_page_that_was_cut_short_says_so(page, view):
    whole = view("plain").read_bytes()
    for size in 2000, whole.index(b'"blobs"'), len(whole) - 2000:
        Path("cut.html").write_bytes(whole[:size])
        page.load("cut.html")
        page.wait_for("document.body?.innerText.includes('was cut short')")
    page.open(view("plain"))
    assert "cut short" not in page.evaluate("document.body.innerText")


@both_browsers
def test_the_theme_outlasts_a_reload(page, view):
    page.open(view("loop"))
    page.click("#theme")
    page.reload()
    assert page.ask("html", "e.className") == "dark"


def test_a_call_has_its_stack(page, view, trace):
    (finding,) = findings(trace("queues"))
    page.open(view("queues"))
    page.press("c")
    assert len(finding["stack"]) > 1 and page.texts(".stack li") == finding["stack"]
    assert page.texts(".stack .own") == [finding["location"]] and page.ask(".stack", IS_WHOLE)


@pytest.mark.needs("xvfb-run")
def test_frames(page):
    trace = record_with_display(program("programs/gl/frames"), "glx").trace
    gpusync("replay", trace, "--frames=3", "-o", "replayed.gpusync")
    gpusync("view", "replayed.gpusync", "-o", "page.html")
    swaps = calls_of(trace, "glXSwapBuffers")
    page.open("page.html")
    assert f"{gpusync_json('info', trace)['frames']} frames" in page.texts("#facts")[0]
    search(page, "frame 3")
    page.wait_for_call(swaps[2])
    assert "ends frame 3" in page.texts("#call h2")[0]
    top_right = "[...e.getContext('2d').getImageData(e.width - 1, 0, 1, 1).data]"
    assert page.ask(".pictures canvas", top_right) == [30, 0, 0, 255]
    page.press("]")
    page.wait_for_call(swaps[3])
    assert "frame:4 -o" in page.texts("#data-pane .command")[0]
