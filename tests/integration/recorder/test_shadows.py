"""A shadow never changes a program's result. Each scene checks its own."""

import pytest

from faults import FOREVER, record_with_fault
from support import SHIM, assert_replays_equal, program, record

SCENES = program("programs/gl/shadowed")
ALLOWED = 10**9  # the number of the last request before the scene allows a fault

needs_layer = pytest.mark.unsanitized("the layer must be the first library")


@pytest.mark.parametrize(
    "scene", ["remapped_by_extension", "rectangle", "display_list", "pixel_map"]
)
def test_calls_whose_accesses_the_model_does_not_know(scene):
    record(SCENES, scene, watch="shadow")


def test_a_store_through_a_texture_is_kept():
    assert_replays_equal(record(SCENES, "texture_buffer", watch="shadow").trace)


def test_a_command_from_before_the_mapping_keeps_its_result():
    record(SCENES, "mapped_while_written", watch="shadow", driver="zink")


@pytest.mark.parametrize("driver", ["llvmpipe", "zink"])
def test_an_added_wait_is_as_good_as_the_programs(driver):
    record(SCENES, "restored_without_wait", watch="shadow", sync="finish", driver=driver)


@needs_layer
def test_a_function_that_gpusync_does_not_know():
    layers = {"LD_PRELOAD": f"{SHIM} {program('layers/foreign_gl.so')}"}
    result = record(SCENES, "unknown_function", watch="shadow", env=layers)
    assert "glCopyWordFOREIGN is unknown" in result.stderr


@needs_layer
@pytest.mark.parametrize(
    "scene, request_number",
    [(scene, 1) for scene in ["restored_after_wait", "restored_after_polling", "remapped"]]
    + [("scattered", number) for number in (1, 3, 5, 7)],
)
def test_shadows_outlive_the_recording(scene, request_number):
    first = ALLOWED + request_number
    result, _ = record_with_fault((SCENES, scene), "memory", first, FOREVER, watch="shadow")
    assert "memory ran out" in result.stderr
