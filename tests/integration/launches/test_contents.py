"""The inputs of launches, where data passes between the host and the device in unusual ways."""

import sys

import pytest

from forge import BUFFER, CONTEXT, KERNEL, POINTER, PROGRAM, QUEUE
from forge import add_kernel, add_launches, add_source, cl_forge, words
from sanitizing import faults, sanitize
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


def test_program_that_passes_a_sampler_argument_to_a_function_is_examined():
    source = b"""
        uint red(image2d_t image, sampler_t how) { return read_imageui(image, how, (int2)0).x; }
        kernel void other(global uint *out, image2d_t in, sampler_t how) { *out = red(in, how); }
        kernel void k(global uint *out) { out[1] = 0; }"""
    trace = add_kernel(cl_forge(), source).write()
    assert faults(sanitize(trace, status=1)) == [("out-of-bounds", 4)]


def test_multiple_binding_that_fails_in_part_leaves_a_doubt():
    trace = record(program("programs/gl/errors"), "partial_failure").trace
    assert "glBindBuffersBase" in sanitize(trace, "--compare", status=3)["readbacks"]["doubt"]


UNRECORDED_STORAGE = """
import ctypes, moderngl
gl = moderngl.create_standalone_context(require=430, backend="egl")
look_up = ctypes.CDLL("libEGL.so.1").eglGetProcAddress
look_up.restype = ctypes.CFUNCTYPE(None, *[ctypes.c_size_t] * 4)
name = ctypes.c_uint()
look_up(b"glCreateBuffers")(1, ctypes.addressof(name), 0, 0)
look_up(b"glNamedBufferDataEXT")(name.value, 64, 0, 0x88E8)
look_up(b"glBindBufferBase")(0x90D2, 0, name.value, 0)
gl.compute_shader('''#version 430
layout(local_size_x = 16) in;
layout(std430, binding = 0) buffer A { uint a[]; };
void main() { a[gl_LocalInvocationIndex] = 1u; }''').run()
gl.finish()
"""


def test_buffer_whose_storage_was_not_recorded_is_not_taken_to_be_empty():
    pytest.importorskip("moderngl")
    report = sanitize(record(sys.executable, "-c", UNRECORDED_STORAGE).trace)
    assert faults(report) == [] and report["coverage"]["launches"] == 1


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


@pytest.mark.parametrize(
    "scene",
    "generated_mipmaps listed_draw drawn_pixels rectangle swapped_bytes "
    "invalidated_while_mapped".split(),
)
def test_input_that_is_not_followed_causes_no_finding(scene):
    report = sanitize(record(program("programs/gl/launches/unusual_inputs"), scene).trace)
    assert report["findings"] == [] and report["coverage"]["launches"] > 0


@pytest.mark.parametrize(
    "scene, reason", [("conditional_dispatch", "a query"), ("listed_dispatch", "display list")]
)
def test_dispatch_that_the_trace_does_not_show_is_named(scene, reason):
    trace = record(program("programs/gl/launches/unusual_inputs"), scene).trace
    report = sanitize(trace, status=3)
    (kernel,) = report["coverage"]["kernels"]
    assert report["findings"] == [] and reason in kernel["gap"]


def test_command_buffer_that_was_not_followed_is_named():
    forge = cl_forge()
    forge.call("clEnqueueUnknownInCommandBuffer", 0x1000, 0)
    (kernel,) = sanitize(forge.write(), status=3)["coverage"]["kernels"]
    assert "command buffer" in kernel["gap"]


@pytest.mark.parametrize("scene", ["kernel_from_build_callback", "kernel_from_link_callback"])
def test_kernel_that_a_callback_creates_has_its_source(scene):
    report = sanitize(record(program("programs/cl/builds"), scene).trace, "--compare", status=0)
    assert report["coverage"]["complete"] and report["readbacks"]["compared"] > 0


@pytest.mark.parametrize("setter", ["clSetKernelArgMemPointerINTEL", "clSetKernelArgSVMPointer"])
def test_unified_shared_memory_has_bounds(setter):
    forge = add_kernel(cl_forge(), b"kernel void k(global uint *d) { d[1] = 0; }", launches=0)
    address = forge.call("clSharedMemAllocINTEL", CONTEXT, 1, 0, 4, 0, 0, result=0x7000)
    forge.call(setter, KERNEL, 0, address)
    size = [("argument", 4, words(1))]
    forge.call("clEnqueueNDRangeKernel", QUEUE, KERNEL, 1, 0, POINTER, 0, 0, 0, 0, given=size)
    (found,) = sanitize(forge.write(), status=1)["findings"]
    assert found["rule"] == "out-of-bounds" and "4 bytes of shared allocation" in found["message"]


def test_other_options_for_another_device_leave_a_doubt():
    forge = cl_forge()
    add_source(forge, b"kernel void k(global uint *d) { d[N] = 0; }")
    for device, options in (1, b"-DN=0"), (2, b"-DN=99"):
        given = [("argument", 2, words(device)), ("argument", 3, options)]
        forge.call("clBuildProgram", PROGRAM, 1, POINTER, POINTER, 0, 0, given=given)
    add_launches(forge)
    report = sanitize(forge.write(), status=0)
    assert faults(report, ["warning"]) == [("out-of-bounds", 1)]
    assert "each device" in report["coverage"]["kernels"][0]["doubt"]


@pytest.mark.parametrize("call, severity", [(1, "warning"), (1000, "error")])
def test_unknown_function_leaves_a_doubt_from_its_first_call(call, severity):
    forge = add_kernel(cl_forge(), b"kernel void k(global uint *d) { d[1] = 0; }")
    forge.facts.gaps.add(subject="clEnqueueWhateverXYZ", call=call)
    assert faults(sanitize(forge.write()), [severity]) == [("out-of-bounds", 1)]
