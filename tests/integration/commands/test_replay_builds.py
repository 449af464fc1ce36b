"""Replays that build fewer programs than the trace, or build them without optimising."""

import json

import pytest

from faulty_drivers import configure, configure_faulty
from support import GPUSYNC, gpusync, gpusync_json, program, record

GL_PROGRAM = program("programs/gl/unused_programs")
LAUNCHER = f"launcher = env\ngpusync = {GPUSYNC}\n"
BODY = (
    "layout(local_size_x = 64) in;\n"
    "layout(std430, binding = 0) buffer State { uint state[]; };\n"
    "void main() { state[gl_GlobalInvocationID.x] = uint(__LINE__) * 1u; }\n"
)
EXTENSIONS = "".join(
    f"#extension GL_ARB_{name} : enable\n"
    for name in ("compute_shader", "shader_storage_buffer_object", "shading_language_420pack")
)


def assert_is_cure(option, trace, variables, status):
    """The driver `faulty` gives this status without the option, here and behind a launcher."""
    gpusync("replay", trace, "-d", "faulty", env=variables, status=status)
    text = variables["GPUSYNC_DRIVERS"].read_text()
    for launcher in "", LAUNCHER:
        variables = configure(text + launcher)
        report = gpusync_json("replay", trace, "-d", "faulty", option, env=variables, status=0)
        assert report["compared"] > 0 and not report["notes"]


@pytest.mark.parametrize("api", ["gl", "cl"])
def test_unused_programs_are_not_built(api):
    command = [GL_PROGRAM] if api == "gl" else [program("programs/cl/unused_programs"), "fixed"]
    broken = configure_faulty(api, "miscompile", edit=("/* idle */", "+"))
    assert_is_cure("--skip-unused", record(*command).trace, broken, status=3)


def test_program_that_only_later_calls_use_is_not_built():
    trace = record(GL_PROGRAM).trace
    calls = map(json.loads, gpusync("dump", trace, "--json").stdout.splitlines())
    last = [call["call"] for call in calls if call["function"] == "glDispatchCompute"][-1]
    broken = configure_faulty("gl", "miscompile", edit=("* 2u", "+"))
    for stop, status in (last - 1, 0), (last, 3):
        options = "--skip-unused", f"--stop={stop}"
        gpusync("replay", trace, "-d", "faulty", *options, env=broken, status=status)


@pytest.mark.parametrize(
    "strings",
    [
        ["#version 430\n" + BODY],
        ["// Why\n/* and\nhow */\n", "#version 430 /* a\nb */\n", BODY],
        ["#version 430\n#define A \\\n1\n", EXTENSIONS + "#line 70\n" + BODY],
        [
            "#version 430\n#line 50\n#if 0\n" + EXTENSIONS + "#else\n" + EXTENSIONS + "#endif\n",
            BODY,
        ],
        ["#version 430\n#if 0\n#line 9\n#endif\n" + EXTENSIONS + BODY],
        ["#version 430\n#if 1\n" + EXTENSIONS + BODY + "#endif"],
        ["#version 310 es\n" + BODY],
    ],
)
def test_shader_is_unoptimised_and_keeps_its_lines(strings):
    broken = configure_faulty("gl", "misoptimise", edit=("* 1u", "* 2u"))
    assert_is_cure("--no-optimise", record(GL_PROGRAM, *strings).trace, broken, status=1)


def test_kernel_is_unoptimised():
    trace = record(program("programs/cl/triaged"), "int", "data[i] += 7 + __LINE__;", 1).trace
    broken = configure_faulty("cl", "misoptimise", edit=("7", "8"))
    assert_is_cure("--no-optimise", trace, broken, status=1)
