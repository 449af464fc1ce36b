"""`gpusync explain`, and the same explanations in the page."""

import pytest

from browser import Chromium
from explaining import current_lines, current_values, open_explanation, view_with_verdict
from faulty_drivers import faulty
from sanitizing import record_source
from support import gpusync, gpusync_json, program, record

SUMS = """
#version 430
layout(local_size_x = 4) in;
layout(std430, binding = 0) readonly buffer Terms { uint terms[]; };
layout(std430, binding = 1) buffer Sums { uint sums[]; };
shared uint tile[4];
void main() {
    uint me = gl_LocalInvocationID.x, i = gl_GlobalInvocationID.x;
    tile[me] = terms[i]; // <img src=x onerror=alert(1)> private
    barrier();
    uint sum = tile[me ^ 1u];
    for (uint round = 0u; round < 1000u; round++)
        sum += 2u;
    if (i < 6u)
        sums[i] = sum;
}
//! buffer uint 8 ramp
//! buffer uint 8 zero
//! launch 8 / 4
"""

TWO_KERNELS = """
kernel void advance(global int *from, global int *to, int limit)
{
    int i = get_global_id(0);
    if (from[i] < limit)
        to[i] = from[i] + 10;
}
//! buffer int 8 ramp
//! buffer int 8 zero
//! value int limit 15
//! launch 8 / 4
//! swap 0 1
"""

PIXELS = """
#version 430
layout(local_size_x = 4, local_size_y = 4) in;
layout(r32ui, binding = 0) writeonly uniform uimage2D target;
void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    imageStore(target, at.yx, uvec4(at.x * 100 + at.y));
}
//! words 8 zero
//! launch 8 8 / 4 4
"""


def explain(trace, element, *options):
    return gpusync_json("explain", trace, element, *options, status=0)


def values_of(step):
    return {value["name"]: value for value in step["values"] if "name" in value}


def miscompiled():
    return record_source(SUMS, env=faulty("gl", "miscompile", edit=("+= 2u", "+= 3u")))


def test_an_element_has_its_invocation_lines_and_loads():
    trace = record_source(SUMS)
    answer = explain(trace, "sums[5]")
    assert (answer["invocation"], answer["value"], answer["actual"]) == ([5, 0, 0], 2004, 2004)
    assert answer == explain(trace, "buffer:2[5]")
    steps = {step["shader_line"]: step for step in answer["steps"]}
    assert values_of(steps[8])["terms[5]"]["written_by"]["function"] == "glBufferData"
    writer = values_of(steps[10])["tile[0]"]["written_by"]
    assert (writer["call"], writer["invocation"]) == (answer["call"], [4, 0, 0])
    assert values_of(answer["steps"][-1])["sums[5]"]["value"] == "2004"
    rounds = sum(step.get("folded_rounds", step["shader_line"] == 12) for step in answer["steps"])
    assert rounds == 1000 and len(answer["steps"]) < 20

    untouched = explain(trace, "sums[7]")
    assert (untouched["function"], untouched["steps"]) == ("glBufferData", [])
    for element, complaint in ("sums[8]", "8 elements"), ("sums", "which"), ("no[1]", "no buffer"):
        assert complaint in gpusync("explain", trace, element, status=2).stderr


@pytest.mark.compiles_opencl
def test_the_last_writer_need_not_be_the_last_launch():
    trace = record_source(TWO_KERNELS, steps=4)
    late, early = explain(trace, "buffer:1[2]"), explain(trace, "buffer:2[7]")
    assert (late["value"], early["value"]) == (22, 17) and early["call"] < late["call"]
    writer = values_of(late["steps"][-1])["from[2]"]["written_by"]
    assert writer["invocation"] == [2, 0, 0] and writer["call"] < late["call"]
    assert explain(trace, "buffer:1[2]", "--call", writer["call"])["value"] == 2


@pytest.mark.compiles_opencl
def test_vector_loads_and_stores_have_their_values():
    source = TWO_KERNELS.replace("from[i] < limit", "i < 4")
    source = source.replace("to[i] = from[i] + 10", "vstore2(vload2(i, from) + 10, i, to)")
    values = values_of(explain(record_source(source), "buffer:2[5]")["steps"][-1])
    assert (values["from[5]"]["value"], values["to[5]"]["value"]) == ("5", "15")


def test_a_block_without_an_array():
    source = SUMS.replace("uint sums[];", "uint first, second;").replace("sums[i] =", "second =")
    trace = record_source(source.replace("i < 6u", "i == 3u"))
    assert explain(trace, "second") == explain(trace, "buffer:2[1]")
    assert explain(trace, "second")["invocation"] == [3, 0, 0]


def test_parts_with_different_writers_are_pointed_out():
    source = SUMS.replace("uint sums[]", "uvec2 sums[]").replace("i < 6u", "i < 4u")
    trace = record_source(
        source.replace("sums[i] = sum;", "{ sums[i].x = 1u; sums[me ^ 1u].y = 2u; }")
    )
    assert "wrote a part of it" in explain(trace, "sums[2]")["remarks"][0]
    part = explain(trace, "sums[2].y")
    assert (part["invocation"], part["remarks"]) == ([3, 0, 0], [])


def test_a_pixel():
    answer = explain(record_source(PIXELS), "texture:1[6,1]")
    assert (answer["invocation"], answer["value"]) == ([1, 6, 0], 106)


def test_a_wrong_value_stands_beside_the_allowed_one():
    text = gpusync("explain", miscompiled(), "sums[1]").stdout
    assert "sums[1] = 2000; the driver gave 3000" in text and "not allowed" in text


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    browser = Chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()
    assert not browser.problems


@pytest.mark.needs("chromium")
def test_the_page_steps_through_both_sides_of_a_race(page):
    trace = record_source(SUMS.replace("barrier();", ""))
    open_explanation(page, view_with_verdict(trace, None), width=800, height=720)
    assert current_lines(page) == [10, 8]
    assert {"tile[1] = 1", "tile[1] \u2190 1"} <= set(current_values(page))
    assert "<img src=x" in page.texts(".steps-listing")[0] and not page.texts("dialog img")
    page.press("ArrowLeft")
    page.wait_for("document.querySelector('.steps-line.current').firstChild.textContent === '8'")
    page.click(".step-forward")
    assert current_lines(page) == [10, 8]

    open_explanation(page, view_with_verdict(trace, None, "--anonymous"))
    assert len(current_lines(page)) == 2 and "private" not in page.texts("dialog.explanation")[0]


@pytest.mark.needs("chromium")
def test_the_page_explains_a_verdict(page):
    trace = miscompiled()
    open_explanation(page, view_with_verdict(trace, gpusync_json("triage", trace)))
    assert page.texts(".wrong-value b") == ["2001", "3001"] and current_lines(page) == [14]
    assert page.texts(".inputs-outputs tr.bad td")[:3] == ["sums[0]", "2001", "3001"]
    assert page.texts(".inputs-outputs td")[:2] in (["Terms", "input"], ["Sums", "output"])


@pytest.mark.needs("chromium")
def test_the_page_says_that_it_left_launches_out(page):
    long_run = record(program("workloads/gl_workloads"), "dispatch", 12000, trace="long").trace
    for trace, is_partial in (record_source(SUMS), False), (long_run, True):
        page.open(view_with_verdict(trace, None))
        assert any("not examined in full" in text for text in page.texts(".notice")) == is_partial
