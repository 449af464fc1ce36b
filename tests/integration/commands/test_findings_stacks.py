"""Findings lead to the user's own lines: stacks, scripts, debug groups, frames and SARIF."""

import json
import os
import re
import shutil
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from forge import Forge
from stock_reader import Trace
from support import BUILD, ROOT, findings, gpusync, gpusync_json, program, record, run

GL, CL = "tests/programs/gl/stacks", "tests/programs/cl/stacks"
PASSES = program("programs/gl/passes")


def marked(source, *comments):
    """FILE:LINE of the line that ends in each comment."""
    lines = (ROOT / source).read_text(encoding="utf-8").splitlines()
    numbers = {
        mark[1]: number
        for number, line in enumerate(lines, 1)
        if (mark := re.search(r" (?:/\*|#) (.*?)(?: \*/)?$", line))
    }
    return [f"{source}:{numbers[comment]}" for comment in comments]


def in_passes(*comments):
    return marked(f"{GL}/passes.c", *comments)


def printed(text):
    return re.findall(r"^(?:\S+: error: |  (?!seen)).*", text, re.MULTILINE)


@pytest.fixture(scope="module", name="passes")
def checked_passes(tmp_path_factory):
    return record(PASSES, "two", check=1, trace=tmp_path_factory.mktemp("stacks") / "t.gpusync")


def test_one_helper_gives_a_finding_for_each_pair_of_stacks(passes):
    found = findings(passes.trace)
    assert len(found) == 2
    for finding, (earlier, later) in zip(found, [("advect", "project"), ("blur", "sharpen")]):
        assert finding["stack"] == in_passes("the dispatch", later, "the scene")
        assert finding["earlier_stack"] == in_passes("the dispatch", earlier, "the scene")
        assert (finding["earlier_debug_groups"], finding["debug_groups"]) == ([earlier], [later])
        assert f'in debug group "{earlier}"' in finding["message"]
        assert (finding["location"], finding["count"]) == (finding["stack"][0], 3)
        assert finding["frame"] is None


def test_both_stacks_are_printed_live_and_offline(passes):
    lines = printed(gpusync("check", passes.trace, status=1).stdout)
    assert printed(passes.stderr) == lines
    for name in "advect", "project":
        dispatch, caller, scene = in_passes("the dispatch", name, "the scene")
        expected = f'in debug group "{name}" at {dispatch} in pass from {caller} in two_faults'
        assert f"{expected} from {scene} in main" in " ".join(" ".join(lines).split())


@pytest.mark.parametrize(
    "rule, left",
    [
        (f"stack {in_passes('project')[0]}", ["sharpen"]),
        (f"stack {in_passes('blur')[0]}", ["project", "sharpen"]),
        (f"earlier_stack {in_passes('blur')[0]}", ["project"]),
        ("stack two_*", []),
        (f"location {in_passes('project')[0]}", ["project", "sharpen"]),
        (f"location {in_passes('the dispatch')[0]}", []),
    ],
)
def test_suppressing_by_stack(passes, rule, left):
    Path("known").write_text(rule)
    found = gpusync_json("check", "--suppress", "known", passes.trace)["findings"]
    assert [finding["debug_groups"][0] for finding in found] == left


def test_frames_and_nested_groups():
    live = record(PASSES, "frames", check=1)
    (finding,) = (each for each in findings(live.trace) if each["rule"] == "gl-missing-barrier")
    assert (finding["earlier_frame"], finding["frame"]) == (2, 3)
    assert finding["debug_groups"] == [r"world\n\x1b[2J", "project"]
    assert r'in debug group "world\n\x1b[2J" > "advect", frame 2' in live.stderr


def test_a_fault_inside_a_launch_has_its_stack_and_group():
    trace = record(PASSES, "race").trace
    (finding,) = gpusync_json("sanitize", trace)["findings"]
    assert finding["stack"] == in_passes("the dispatch", "scatter")
    assert finding["debug_groups"] == ["scatter"]
    (tool_run,) = gpusync("sanitize", "--sarif", trace, status=1).json["runs"]
    assert [result["ruleId"] for result in tool_run["results"]] == ["data-race"]


@pytest.mark.unsanitized("a sanitized shim must come after its runtime")
def test_a_failed_call_gets_its_stack():
    gpusync("run", "-o", "t.gpusync", "--", PASSES, "failures", status=(0, 1))
    trace = Trace("t.gpusync")
    sites = trace.facts.sites
    lines = {sites[each.site - 1].address: f"{each.file}:{each.line}" for each in trace.facts.lines}
    passed, *failed = (call.site for call in trace.calls if call.function.name == "glUniform1i")
    assert not sites[passed - 1].caller
    callers = [sites[sites[site - 1].caller - 1].address for site in failed]
    assert [lines[each] for each in callers] == in_passes("the first failure", "the second failure")
    listing = program("programs/listing")
    read = map(json.loads, record(listing, "t.gpusync", trace="off").stdout.splitlines())
    assert [call[5] for call in read if call[3] == "glUniform1i"] == [passed, *failed]


def test_sarif(passes):
    log = gpusync("check", "--sarif", passes.trace, status=1).json
    (tool_run,) = log["runs"]
    assert log["version"] == "2.1.0" and tool_run["invocations"][0]["executionSuccessful"]
    assert tool_run["tool"]["driver"]["rules"] == [{"id": "gl-missing-barrier"}]

    def place(location):
        physical = location["physicalLocation"]
        return f"{physical['artifactLocation']['uri']}:{physical['region']['startLine']}"

    for result, finding in zip(tool_run["results"], findings(passes.trace), strict=True):
        assert (result["level"], result["message"]["text"]) == ("error", finding["message"])
        assert place(*result["locations"]) == finding["location"]
        assert place(result["relatedLocations"][0]) == finding["earlier_location"]
        stacks = [[place(at["location"]) for at in stack["frames"]] for stack in result["stacks"]]
        assert stacks == [finding["stack"], finding["earlier_stack"]]
    assert "choose one" in gpusync("check", "--sarif", "--json", passes.trace, status=2).stderr


ON_THE_WAY = ["the fault", "with alloca", "realigned"]


own_stacks = pytest.mark.unsanitized("the sanitizer starts threads itself, and follows each stack")


@own_stacks
@pytest.mark.parametrize(
    "scene, comments",
    [
        ("realigned", [*ON_THE_WAY, "main"]),
        ("recursion", ["the fault", "the bottom", "deeper", "the recursion"]),
        ("coroutine", [*ON_THE_WAY, "the coroutine"]),
        ("thread", [*ON_THE_WAY, "the thread"]),
        ("handler", ["the fault", "the handler"]),
        ("generated", ["the fault"]),
    ],
)
def test_an_unusual_stack_is_followed_as_far_as_it_goes(scene, comments):
    (finding,) = findings(record(program("programs/gl/strange_stacks"), scene).trace)
    assert finding["stack"] == marked(f"{GL}/strange_stacks.c", *comments)


@own_stacks
def test_false_frame_information_does_no_harm():
    found = findings(record(program("programs/gl/strange_stacks"), "false").trace)
    assert sum(finding["count"] for finding in found) == 8
    assert {each["location"] for each in found} == {*marked(f"{GL}/strange_stacks.c", "the fault")}


PLUGIN = """int clFlush(void *);
void step(void) {{
    volatile char frame[{size}] = {{0}};
    clFlush(0);
    frame[0]++;
}}
"""
HOST = """#include <dlfcn.h>
int main(int argc, char **argv) {
    while (*++argv) {
        void *plugin = dlopen(*argv, RTLD_NOW);
        ((void (*)(void))dlsym(plugin, "step"))();
        dlclose(plugin);
    }
}
"""


def test_a_library_that_takes_another_s_address_gets_its_own_lines():
    Path("host.c").write_text(HOST)
    run("cc", "-g", "host.c", "-o", "host", "-ldl")
    for name, size in ("first", 8), ("second", 16):
        Path(f"{name}.c").write_text(PLUGIN.format(size=size))
        options = "-g", "-O1", "-shared", "-fPIC", "-Wl,--build-id"
        run("cc", *options, f"{name}.c", "-o", f"{name}.so", "-lOpenCL")
    trace = record("./host", "./first.so", "./second.so", "./first.so").trace
    calls = map(json.loads, gpusync("dump", "--json", trace).stdout.splitlines())
    assert [call["location"] for call in calls] == ["first.c:4", "second.c:4", "first.c:4"]


def assert_both_ends_are_in(source, result):
    found = findings(result.trace)
    assert {(each["earlier_location"], each["location"]) for each in found} == {
        (*marked(source, "the write", "the fault"),)
    }
    assert printed(result.stderr) == printed(gpusync("check", result.trace, status=1).stdout)
    return found


@pytest.mark.parametrize("name", ["bindings-O0", "bindings-O2", "boost_compute-O0"])
def test_a_cpp_program_gets_its_own_lines(name):
    if not (BUILD / CL / name).exists():
        pytest.skip("its library's headers are not installed; run `make setup`")
    result = record(BUILD / CL / name, check=1)
    (finding,) = assert_both_ends_are_in(f"{CL}/{name[:-3]}.cpp", result)
    assert "-O2" in name or ".hpp:" in finding["stack"][0]


@pytest.mark.unsanitized("the sanitizer cannot follow exceptions in a C++ module of a C program")
@pytest.mark.parametrize(
    "module, script, count",
    [
        ("pyopencl", f"{CL}/pyopencl_race.py", 20),
        ("moderngl", f"{GL}/moderngl_race.py", 100),
        ("OpenGL", f"{GL}/pyopengl_race.py", 1),
    ],
)
def test_a_script_gets_its_own_lines(module, script, count):
    if not find_spec(module):
        pytest.skip(f"{module} is not installed; run `make setup`")
    env = {"PYOPENGL_PLATFORM": "egl", "EGL_PLATFORM": "surfaceless", "PYOPENCL_NO_CACHE": 1}
    result = record(sys.executable, "-B", "-Wignore", script, check=1, cwd=ROOT, env=env)
    found = assert_both_ends_are_in(script, result)
    assert sum(finding["count"] for finding in found) == count
    assert len({tuple(finding["stack"]) for finding in found}) == 1


@pytest.mark.parametrize("python", [sys.executable, *os.environ.get("OTHER_PYTHONS", "").split()])
def test_each_kind_of_python_frame(python):
    result = record(python, "-X", "utf8", ROOT / CL / "ctypes_calls.py")
    calls = map(json.loads, gpusync("dump", "--json", result.trace).stdout.splitlines())
    assert [Path(call["location"]).name for call in calls] == result.stdout.splitlines()


def test_a_ticket_has_no_stack():
    trace = record(PASSES, "two").trace
    gpusync("report", trace, "-o", "ticket.zip", timeout=220)
    zipfile.ZipFile("ticket.zip").extractall("bundle")
    (copy,) = Path("bundle").glob("*.gpusync")
    facts = Trace(copy).facts
    assert not any(site.caller for site in facts.sites)
    assert findings(copy)[0]["stack"] == [Path(*in_passes("the dispatch")).name]
    texts = [path.read_bytes().decode("latin-1") for path in Path("bundle").iterdir()]
    assert not any("two_faults" in text for text in [str(facts), *texts])


@pytest.mark.skipif(not find_spec("moderngl"), reason="moderngl is not installed")
def test_a_ticket_has_no_path_of_a_script():
    os.makedirs("private/elsewhere")
    script = Path(shutil.copy(ROOT / GL / "moderngl_race.py", "private")).absolute()
    trace = record(sys.executable, script, cwd="private/elsewhere").trace
    gpusync("report", trace, "-o", "ticket.zip", timeout=220)
    zipfile.ZipFile("ticket.zip").extractall("bundle")
    (copy,) = Path("bundle").glob("*.gpusync")
    assert findings(copy)[0]["location"].startswith("moderngl_race.py:")
    texts = [path.read_bytes().decode("latin-1") for path in Path("bundle").iterdir()]
    for text in str(Trace(copy).facts), *texts:
        assert "private/" not in text and "-packages" not in text


def test_a_forged_stack_ends():
    forge = Forge()
    for number in range(1, 1001):
        forge.facts.sites.add(module=9, address=number, caller=number - 1 if number > 1 else 1000)
        forge.facts.lines.add(site=number, file="boost/\x1b" + "third/" * 2000, line=number)
    forge.facts.late_sites.add(call=1, site=1 << 31)
    for site in 1000, 1, 5000:
        forge.call("clFlush", 1)
        forge.columns[forge.ids["clFlush"]][0][-1] = site
    calls = map(json.loads, gpusync("dump", "--json", forge.write()).stdout.splitlines())
    assert [call["location"].rpartition(":")[2] for call in calls] == ["1000", "1", "unknown"]
