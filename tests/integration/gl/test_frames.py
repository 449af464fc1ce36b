"""What a window showed, as a replay has it."""

import re

import numpy
import pytest
from PIL import Image

from exported import build, export, run_exported
from stock_reader import Trace
from support import assert_replays_equal, gpusync, gpusync_json, program, record
from support import record_with_display

SIZES = [(64, 48), (64, 48), (97, 60), (97, 60), (97, 60), (40, 30)]


def record_frames(kind="glx"):
    return record_with_display(program("programs/gl/frames"), kind).trace


def shown(trace, number, *options):
    gpusync("show", trace, f"frame:{number}", "-o", "frame.png", *options)
    return numpy.asarray(Image.open("frame.png"))


def drawn(number):
    width, height = SIZES[number - 1]
    pixels = numpy.full((height, width, 3), (0, 0, 255))
    pixels[:8, -8:] = (10 * number, 0, 0)
    return pixels


def flushes(trace):
    return [call.number for call in Trace(trace).calls if call.function.name == "glFlush"]


@pytest.mark.needs("xvfb-run")
@pytest.mark.parametrize("kind", ["glx", "egl"])
def test_each_frame_has_its_size_and_pixels(kind):
    trace = record_frames(kind)
    assert gpusync_json("info", trace)["frames"] == 6
    assert re.findall(r"ends frame (\d)", gpusync("dump", trace).stdout) == list("123456")
    assert re.search(r"frame 3 to 5, from call \d+: 97 x 60", gpusync("show", trace).stdout)
    assert numpy.array_equal(shown(trace, 3), drawn(3))
    gpusync("replay", trace, "--frames=1-", "-o", "all.gpusync")
    for number in range(2, 7):
        assert numpy.array_equal(shown("all.gpusync", number, "--no-replay"), drawn(number))
    assert "frames 1 to 6" in gpusync("show", trace, "frame:7", status=2).stderr


@pytest.mark.needs("xvfb-run")
@pytest.mark.unsanitized("the layer must be the first library")
def test_frames_are_compared_between_drivers():
    trace = record_frames()
    gpusync("replay", trace, "--frames=2-3", "-o", "a.gpusync")
    gpusync("replay", trace, "--frames=2-3", "-o", "b.gpusync", "--driver=zink")
    assert gpusync_json("diff", "a.gpusync", "b.gpusync", status=0)["compared"] == 2

    foreign = {"LD_PRELOAD": program("layers/foreign_gl.so")}
    report = gpusync_json("replay", "a.gpusync", "--frames=3", env=foreign, status=1)
    (difference,) = report["differences"]
    assert difference["object"] == "frame 3" and difference["differing"] == 8 * 8


@pytest.mark.needs("xvfb-run")
def test_an_export_draws_the_first_frame_after_a_resize_at_the_new_size():
    export(record_with_display(program("programs/gl/glfw_window")).trace)
    assert "EGL_WIDTH, 200, EGL_HEIGHT, 100" in build()
    run_exported()


@pytest.mark.needs("xvfb-run")
def test_a_cut_inside_a_frame_shows_all_of_it_at_its_size():
    trace = record_frames()
    gpusync("cut", trace, f"--calls={flushes(trace)[2]}-", "-o", "cut.gpusync")
    assert gpusync_json("info", "cut.gpusync")["frames"] == 3
    assert numpy.array_equal(shown("cut.gpusync", 1), drawn(4))


def test_a_cut_keeps_what_is_read_of_a_pbuffer():
    trace = record(program("programs/gl/frames"), "pbuffer").trace
    gpusync("cut", trace, f"--calls={flushes(trace)[0]}-", "-o", "cut.gpusync")
    assert_replays_equal("cut.gpusync")
