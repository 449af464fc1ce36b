"""The OpenGL rules, on real programs. tests/unit/gl_*.c test them on made-up calls."""

import re

import pytest

from support import cases, deep_or_skip, findings, gpusync_json, program, record, source_file

INSIDE_SHADERS = "in-shader"
WARNINGS = {
    "write_after_read",
    "persistent_no_barrier",
    "map_unsynchronized",
    "context_unflushed_fence",
}
FAULTY = [case for case in cases("gl") if case["kind"] not in ("clean", INSIDE_SHADERS)]
SCENES = ["hazards_buffers", "hazards_textures", "hazards_shaders", "hazards_host"]
SCENES += ["hazards_footprints", "hazards_setup"]
BARRIER_RULES = "missing-barrier|write-after-|unordered-atomics|wait-without|mapped-no-barrier"


def case_name(case):
    return case["name"]


def printed(stderr):
    """The line, severity and rule of each error and warning of a live check."""
    found = re.findall(r"^\S+:(\d+): (error|warning): .* \[([\w-]+)\]$", stderr, re.MULTILINE)
    return {(int(line), severity, rule) for line, severity, rule in found}


def place(finding):
    return int(finding["location"].rpartition(":")[2]), finding["severity"], finding["rule"]


def expectations(name):
    """The words that each expected finding must have, by its line, severity and rule."""
    lines = source_file(f"programs/gl/{name}").read_text().splitlines()
    marks = [re.search(r"/\* expect (\w+) (\S+) (.*) \*/", line) for line in lines]
    return {
        (marks.index(None, index) + 1, mark[1], mark[2]): mark[3]
        for index, mark in enumerate(marks)
        if mark
    }


@pytest.mark.parametrize("case", FAULTY, ids=case_name)
def test_bug_form_is_reported_live_and_offline(case):
    on_the_host = case["consumer"] == "host-read"
    check = deep_or_skip() if on_the_host else 1
    result = record(case["program"], "bug", check=check, status=(0, 1))
    (finding,) = findings(result.trace)
    assert finding["function"] == ("glHostAccessed" if on_the_host else case["consumer"])
    assert finding["severity"] == ("warning" if case["name"] in WARNINGS else "error")
    assert case["must_name"].lower() in finding["message"].lower()
    assert f"{case['name']}.c:" in finding["location"] or "harness.h:" in finding["location"]
    assert printed(result.stderr) == {place(finding)}


@pytest.mark.parametrize("case", cases("gl"), ids=case_name)
def test_fixed_form_has_no_finding(case):
    check = "deep" if case["name"].startswith("persistent") else None
    assert not findings(record(case["program"], "fixed", check=check).trace)


@pytest.mark.parametrize("name", SCENES)
def test_scenes_have_just_the_expected_findings(name):
    result = record(program(f"programs/gl/{name}"), "bug", check=1)
    messages = {place(finding): finding["message"] for finding in findings(result.trace)}
    expected = expectations(name)
    assert sorted(messages) == sorted(expected) == sorted(printed(result.stderr))
    assert not [key for key, words in expected.items() if words not in messages[key]]


@pytest.mark.parametrize("name", SCENES)
def test_fixed_scenes_have_no_finding(name):
    assert not findings(record(program(f"programs/gl/{name}"), "fixed").trace)


@pytest.mark.parametrize("name", SCENES[:3])
def test_fix_adds_nothing_to_a_right_program(name):
    result = record(program(f"programs/gl/{name}"), "fixed", sync="fix", trace="off")
    assert "added nothing" in result.stderr


@pytest.mark.parametrize("name", SCENES[:3])
def test_fix_adds_each_missing_bit(name):
    result = record(program(f"programs/gl/{name}"), "bug", sync="fix", trace="off")
    added = dict(re.findall(r":(\d+): added glMemoryBarrier\((.*)\) before", result.stderr))
    expected = {
        str(line): words
        for (line, _, rule), words in expectations(name).items()
        if re.search(BARRIER_RULES, rule)
    }
    assert added and added.keys() <= expected.keys()
    assert not [
        line
        for line, words in expected.items()
        if "_BIT" in words and words not in added.get(line, "")
    ]


@pytest.mark.parametrize(
    "name, addition",
    [
        ("ssbo_loop", "glMemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT) 127 times"),
        ("persistent_no_barrier", "glMemoryBarrier(GL_CLIENT_MAPPED_BUFFER_BARRIER_BIT) 128 times"),
        ("map_unsynchronized", "glFinish 127 times"),
        ("get_buffer_data", "glMemoryBarrier(GL_BUFFER_UPDATE_BARRIER_BIT) 128 times"),
    ],
)
def test_fix_makes_a_case_right_with_nothing_to_spare(name, addition):
    stderr = record(program(f"cases/gl/{name}"), "bug", sync="fix", trace="off").stderr
    assert re.findall(r"added (.* times)", stderr) == [addition]


def test_fix_says_when_it_cannot_help():
    case = program("cases/gl/context_no_fence")
    for form in "bug", "fixed":
        stderr = record(case, form, sync="fix", trace="off", status=(0, 1)).stderr
        assert ("no added call can fix" in stderr) == (form == "bug")


def advice(name, form):
    trace = record(program(f"cases/gl/{name}"), form, status=(0, 1)).trace
    found = gpusync_json("check", "--advice", trace)["findings"]
    return {
        finding["rule"]: finding["message"] for finding in found if finding["severity"] == "note"
    }


def test_advice_gives_the_least_mask():
    least = "glMemoryBarrier(GL_SHADER_IMAGE_ACCESS_BARRIER_BIT | GL_TEXTURE_UPDATE_BARRIER_BIT)"
    assert least in advice("image_loop", "fixed")["gl-wide-barrier"]


def test_advice_spares_barriers_that_are_needed():
    for name in "clean_ping_pong", "write_after_read", "persistent_no_barrier", "context_no_fence":
        assert not advice(name, "fixed"), name


def test_advice_finds_a_barrier_that_orders_nothing():
    assert "gl-unneeded-barrier" in advice("get_tex_image", "bug")


def test_strict_mode_adds_discarded_writes():
    trace = record(program("programs/gl/hazards_buffers"), "fixed").trace
    found = gpusync_json("check", "--strict", trace)["findings"]
    assert [finding["function"] for finding in found] == ["glNamedBufferData"]
