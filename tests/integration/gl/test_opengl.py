"""Records OpenGL programs and replays them, on the same driver and on others."""

import re
import sys
from pathlib import Path

import numpy
import pytest
from PIL import Image

import function_lists
from support import ROOT, assert_replays_equal, cases, gpusync, gpusync_json, program, record, run
from support import record_with_display, source_file

FOREIGN = {"LD_PRELOAD": program("layers/foreign_gl.so")}
on_foreign_driver = pytest.mark.unsanitized("the layer must be the first library")


def scenes(name):
    source = source_file(f"programs/gl/{name}").read_text(encoding="utf-8")
    return [f"{name}/{scene}" for scene in re.findall(r'\{"(\w+)", \w+, [A-Z]+\}', source)]


def record_scene(scene, **options):
    """The scene checks its own results, so this fails if recording changes them."""
    name, _, argument = scene.partition("/")
    return record(program(f"programs/gl/{name}"), argument, **options)


def assert_complete_and_equal(result, driver=None):
    assert "gpusync" not in result.stderr
    return assert_replays_equal(result.trace, driver)


@pytest.mark.parametrize("scene", scenes("pixels") + scenes("arrays") + scenes("errors"))
def test_scene_replays_equal(scene):
    assert_complete_and_equal(record_scene(scene))


@pytest.mark.parametrize("watch", [None, "compare", "shadow"])
@pytest.mark.parametrize("scene", scenes("mappings"))
def test_mapped_memory_replays_equal(scene, watch):
    assert_complete_and_equal(record_scene(scene, watch=watch))


def test_an_asynchronous_devices_writes_are_not_replayed_as_the_hosts():
    result = record_scene("mappings/persistent_side_by_side", driver="zink")
    assert_complete_and_equal(result, "zink")
    assert_complete_and_equal(result, "llvmpipe")


@pytest.mark.parametrize("case", cases("gl"), ids=lambda case: case["name"])
def test_fixed_case_replays_equal_on_zink(case):
    assert_complete_and_equal(record(case["program"], "fixed"), "zink")


@on_foreign_driver
@pytest.mark.parametrize(
    "scene",
    [
        "uniform_locations",
        "pipeline",
        "block_indices",
        "subroutines",
        "attribute_locations",
        "offset_alignments",
    ],
)
def test_a_drivers_choices_are_translated(scene):
    report = gpusync_json("replay", record_scene(f"portable/{scene}").trace, env=FOREIGN, status=0)
    assert report["compared"] == 1


@on_foreign_driver
@pytest.mark.parametrize(
    "scene, words",
    [
        ("shared_layout", ["block Loose", "first is at offset 4", "std140"]),
        ("vendor_shader", ["does not compile", "unheard_of"]),
        ("large_texture", ["GL_INVALID_VALUE", "GL_MAX_TEXTURE_SIZE is 1024 here", "--portable"]),
        ("program_binary", ["GPUSYNC_SOURCES=1"]),
    ],
)
def test_what_a_driver_lacks_is_named(scene, words):
    result = gpusync("replay", record_scene(f"portable/{scene}").trace, env=FOREIGN, status=3)
    assert all(word in result.stdout + result.stderr for word in words), result


def test_a_missing_version_is_named():
    trace = record_scene("portable/pipeline").trace
    result = gpusync("replay", trace, env={"MESA_GL_VERSION_OVERRIDE": "3.3"}, status=3)
    assert "lacks OpenGL 4.3 in the core profile" in result.stdout + result.stderr


def test_a_binary_is_reported_with_the_remedy():
    result = record_scene("portable/program_binary")
    assert result.stdout == "1 formats\nfrom the binary\n" and "GPUSYNC_SOURCES=1" in result.stderr
    assert_replays_equal(result.trace)


def test_asking_for_sources_makes_a_cache_miss():
    result = record_scene("portable/program_binary", env={"GPUSYNC_SOURCES": 1})
    assert result.stdout == "0 formats\nfrom the source\n"
    assert_complete_and_equal(result, "zink")


def test_logs_and_messages_are_kept():
    assert "syntax error" in gpusync("dump", record_scene("errors/failed_builds").trace).stdout
    assert "in glLineWidth" in gpusync("dump", record_scene("errors/debug_callback").trace).stdout


@pytest.mark.needs("xvfb-run")
@pytest.mark.parametrize("name", ["glfw_window", "sdl_window"])
def test_windowed_program_replays_without_a_display(name):
    result = record_with_display(program(f"programs/gl/{name}"))
    assert result.stdout.startswith("64 by 48: 1 1 1\n") and result.stdout.endswith(": 2 2 2\n")
    report = assert_complete_and_equal(result)
    assert report["compared"] >= 6
    assert report["undefined_bytes"] == 2 * 2 * 4, "a frame reads a window's pixel in two ways"


def test_moderngl():
    pytest.importorskip("moderngl")
    result = record(sys.executable, ROOT / "tests/programs/gl/moderngl_compute.py")
    assert result.stdout == "5040.0\n"
    assert_complete_and_equal(result, "zink")


def mpv(output, *more):
    options = "--no-config --gpu-api=opengl --gpu-context=x11egl --gpu-sw=yes --scale=ewa_lanczos"
    video = "av://lavfi:testsrc2=s=160x120"
    return ["mpv", f"--vo={output}", *options.split(), *more, video]


@pytest.mark.needs("xvfb-run", "mpv")
@pytest.mark.parametrize("output", ["gpu", "gpu-next"])
def test_mpv(output):
    result = record_with_display(*mpv(output, "--frames=3"))
    assert f"VO: [{output}]" in result.stdout and "gpusync" not in result.stderr
    assert gpusync_json("info", result.trace)["functions"]["eglSwapBuffers"] >= 3
    gpusync("replay", result.trace)


SCREENSHOT = """
mp.register_event("playback-restart", function()
    mp.commandv("screenshot-to-file", "picture.png", "window")
    mp.command("quit")
end)
"""


@pytest.mark.needs("xvfb-run", "mpv")
@pytest.mark.parametrize("output", ["gpu", "gpu-next"])
def test_mpv_draws_the_same_picture_while_recorded(output):
    Path("screenshot.lua").write_text(SCREENSHOT, encoding="utf-8")
    command = mpv(output, "--pause", "--script=screenshot.lua", "--geometry=240x180")
    run("xvfb-run", "-a", *command)
    native = Path("picture.png").rename("native.png").read_bytes()
    result = record_with_display(*command)
    assert len(native) > 5000 and Path("picture.png").read_bytes() == native
    assert assert_complete_and_equal(result)["compared_bytes"] >= 240 * 180 * 4
    last = gpusync_json("info", result.trace)["frames"]
    gpusync("show", result.trace, f"frame:{last}", "-o", "frame.png")
    screenshot = numpy.asarray(Image.open("picture.png").convert("RGB"), dtype=int)
    error = abs(numpy.asarray(Image.open("frame.png")) - screenshot)
    assert error.max() <= 1, "mpv draws a screenshot anew, and rounds it differently"


def test_the_manual_lists_what_is_supported():
    text = function_lists.document("opengl").read_text(encoding="utf-8")
    assert text == function_lists.current_text("opengl"), "run tests/lib/function_lists.py"
    assert "| OpenGL 4.6, core profile | 657 | none |" in text
    assert "| OpenGL ES 3.2 | 358 | none |" in text
