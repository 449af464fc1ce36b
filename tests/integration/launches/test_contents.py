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


def test_driver_that_chose_otherwise_may_have_written_more():
    """It kept two elements where the interpreter kept one, and the host goes on with two."""
    source = b"""kernel void k(global uint *d) {
        if (get_global_size(0) == 1) {
            d[0] = native_sin((float)get_global_size(0)) > 0.85f ? 2 : 1;
            for (uint i = 0; i < d[0]; i++)
                d[1 + i] = 5;
        } else {
            d[1 + get_global_id(0)]++;
        }
    }"""
    forge = add_kernel(cl_forge(), source, launches=0)
    fresh = forge.call("clCreateBuffer", CONTEXT, 1, 12, 0, 0, result=0x1000)
    forge.call("clSetKernelArg", KERNEL, 0, 8, POINTER, given=[("argument", 3, words(fresh))])
    for items in 1, 2:
        size = [("argument", 4, words(items))]
        forge.call("clEnqueueNDRangeKernel", QUEUE, KERNEL, 1, 0, POINTER, 0, 0, 0, 0, given=size)
        count = [("readback", 5, words(2)[:4])]
        forge.call("clEnqueueReadBuffer", QUEUE, fresh, 1, 0, 4, POINTER, 0, 0, 0, got=count)
    assert sanitize(forge.write(), "--compare", status=0)["findings"] == []
