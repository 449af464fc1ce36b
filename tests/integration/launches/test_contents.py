"""The inputs of launches, where data passes between the host and the device in unusual ways."""

import pytest

from forge import BUFFER, CONTEXT, KERNEL, POINTER, QUEUE, add_kernel, cl_forge, words
from sanitizing import sanitize
from support import program, record


@pytest.mark.parametrize(
    "name, scene",
    [
        ("cl/transfers", "coarse_svm"),
        ("cl/transfers", "forwarded"),
        ("cl/transfers", "read_twice_to_one_place"),
        ("cl/transfers", "pinned"),
        ("cl/habits", "read_into_mapping_then_changed"),
        ("gl/mappings", "persistent_before_wait"),
    ],
)
def test_scene_has_no_finding_and_gives_what_is_allowed(name, scene):
    report = sanitize(record(program(f"programs/{name}"), scene).trace, "--compare")
    assert report["findings"] == [] and report["readbacks"]["first"] is None


def test_multiple_binding_that_fails_in_part_leaves_a_doubt():
    trace = record(program("programs/gl/errors"), "partial_failure").trace
    assert "glBindBuffersBase" in sanitize(trace, "--compare", status=3)["readbacks"]["doubt"]


def test_first_launch_behind_a_user_event_may_get_later_inputs():
    gate, other_queue = 0x1000, 0x2000
    forge = add_kernel(cl_forge(), b"kernel void k(global uint *d) { d[1 - *d] = 0; }", launches=0)
    forge.call("clCreateCommandQueue", CONTEXT, 1, 0, 0, result=other_queue)
    forge.call("clCreateUserEvent", CONTEXT, 0, result=gate)
    given = [("argument", 4, words(1)), ("argument", 7, words(gate))]
    forge.call(
        "clEnqueueNDRangeKernel", QUEUE, KERNEL, 1, 0, POINTER, 0, 1, POINTER, 0, given=given
    )
    given = [("upload", 5, words(1)[:4])]
    forge.call("clEnqueueWriteBuffer", other_queue, BUFFER, 1, 0, 4, POINTER, 0, 0, 0, given=given)
    forge.call("clSetUserEventStatus", gate, 0)
    assert sanitize(forge.write(), status=3)["findings"] == []
