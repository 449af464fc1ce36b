"""Exports traces as C, then builds and runs the programs. `make export-sweep` does many more."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from exported import build, export, run_exported
from faulty_drivers import faulty
from forge import BUFFER, CONTEXT, POINTER, QUEUE, cl_forge, gl_forge, words
from support import PIGLIT, gpusync, program, record

BUILDS = program("programs/cl/builds")
BUMP = "kernel void bump(global uint *data, uint amount) { data[get_global_id(0)] += 7; }\n"


def exported(name, *arguments, **options):
    """The source, once the program has passed on the driver that recorded it."""
    export(record(program(name), *arguments, **options).trace)
    source = build()
    assert "PASS" in run_exported().stdout
    return source


def export_with_right_results(trace, reference):
    gpusync("replay", trace, "--driver", reference, "-o", "right.gpusync", status=1)
    export(trace, "--expect", "right.gpusync")
    return build(also_clang=True)


def refusal(trace, *options):
    message = export(trace, *options, status=2).stderr
    assert message.count("\n") == 1 and not list(Path().glob("repro*"))
    return message


def test_image_loop_is_short_and_shows_the_fault():
    fault = faulty("gl", "lost-update")
    trace = record(program("cases/gl/image_loop"), "fixed", env=fault, status=1).trace
    source = export_with_right_results(trace, "llvmpipe")
    assert source.count("\n") < 120
    assert "i < 99" in source and "tally_texture" in source and "GL_ALL_BARRIER_BITS" in source
    assert "expected 99, actual 50" in run_exported(env=fault, status=1).stdout
    run_exported()
    run_exported(env={"MESA_GL_VERSION_OVERRIDE": "3.3"}, status=2)


def test_calls_struct_fails_on_rusticl_alone():
    tester = PIGLIT / "bin/cl-program-tester"
    if not tester.exists():
        pytest.skip("piglit is not installed; run `make setup`")
    test = PIGLIT / "tests/cl/program/execute/calls-struct.cl"
    recorded = record(tester, test, driver="rusticl", status=(0, 1))
    if recorded.status == 0:
        pytest.skip("this rusticl has been mended")
    export_with_right_results(recorded.trace, "pocl")
    run_exported(driver="rusticl", status=1)
    run_exported(driver="pocl")


@pytest.mark.parametrize(
    "name, scene",
    [
        ("gl/mappings", "persistent_both_ways"),
        ("cl/transfers", "rectangles"),
        ("cl/transfers", "read_twice_to_one_place"),
        ("cl/transfers", "called_back"),
        ("cl/transfers", "host_pointer"),
        ("cl/transfers", "forwarded"),
        ("cl/transfers", "filled_behind_gate"),
        ("cl/entangled", "overlap_from_below"),
        ("cl/entangled", "kernel_behind_blocked_read"),
        ("cl/entangled", "svm_freed_by_callback"),
        ("cl/entangled", "deletion_after_queue"),
        ("cl/entangled", "failed_link_in_callback"),
        ("gl/arrays", "indices_in_a_buffer_es"),
        ("gl/arrays", "many_draws"),
        ("gl/arrays", "indirect_commands"),
        ("gl/arrays", "fixed_function"),
        ("gl/pixels", "queries"),
        ("cl/images", "volume"),
        ("cl/builds", "kernel_from_link_callback"),
    ],
)
def test_scene_passes(name, scene):
    exported(f"programs/{name}", scene)


@pytest.mark.parametrize("scene", ["waited", "mapped", "pinned"])
def test_a_late_result_is_really_compared(scene):
    exported("programs/cl/transfers", scene)
    run_exported(env=faulty("cl", "skipped-launch"), status=1)


@pytest.mark.parametrize(
    "scene", ["uniform_locations", "block_indices", "attribute_locations", "subroutines"]
)
def test_a_linkers_numbers_are_asked_for(scene):
    exported("programs/gl/portable", scene)
    run_exported(env={"LD_PRELOAD": program("layers/foreign_gl.so")})


READ_UNWRITTEN = """
import numpy, pyopencl as cl
queue = cl.CommandQueue(cl.create_some_context(False))
pixel = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT)
image = cl.Image(queue.context, cl.mem_flags.READ_WRITE, pixel, (8, 8))
cl.enqueue_copy(queue, numpy.empty(256, "f"), image, origin=(0, 0), region=(8, 8))
with cl.SVM(cl.csvm_empty(queue.context, 10, "f")).map_ro(queue):
    pass
"""


def test_unwritten_images_and_svm_are_not_compared():
    pytest.importorskip("pyopencl")
    export(record(sys.executable, "-c", READ_UNWRITTEN).trace)
    source = build()
    assert "clEnqueueReadImage" in source and "clEnqueueSVMMap" in source
    assert "expect_" not in source


def test_a_wait_that_the_program_left_behind_is_left_out():
    exported("programs/cl/entangled", "thread_waits_at_exit")


def test_a_released_event_is_not_waited_for():
    source = exported("programs/cl/entangled", "poll_of_released_event")
    assert "a callback told" in source and "a poll told" not in source


def test_a_finish_does_not_wait_for_a_later_command():
    forge = cl_forge()
    gate = forge.call("clCreateUserEvent", CONTEXT, 0, result=0x1000)
    behind_gate = [("argument", 2, words(gate))]

    def enqueue():
        forge.call("clEnqueueBarrierWithWaitList", QUEUE, 1, POINTER, 0, given=behind_gate)

    forge.call("clFinish", QUEUE, meanwhile=enqueue)
    forge.call("clSetUserEventStatus", gate, 0)
    export(forge.write())
    build()
    run_exported(timeout=20)


def test_a_finish_flushes_for_the_queue_of_another_thread():
    forge = cl_forge()
    other = forge.call("clCreateCommandQueue", CONTEXT, 1, 0, 0, result=0x1000)
    event = words(0x2000)
    forge.call("clEnqueueMarkerWithWaitList", QUEUE, 0, 0, POINTER, got=[("argument", 3, event)])

    def follow():
        given = [("argument", 2, event)]
        forge.call("clEnqueueBarrierWithWaitList", other, 1, POINTER, 0, given=given)
        forge.call("clFinish", other)

    forge.call("clFinish", QUEUE, meanwhile=follow)
    export(forge.write())
    assert re.search(r"clFlush\(queue\).*clFinish\(queue2\)", build(), re.S)
    run_exported()


def test_a_function_that_the_header_hides_is_declared():
    forge = cl_forge()
    forge.call("clSetCommandQueueProperty", QUEUE, 2, 1, 0)
    export(forge.write())
    build()


def test_another_thread_sees_the_host_writes_of_a_call_in_flight():
    forge = gl_forge()
    size, persistent = 4, 0xC2
    forge.call("glBindBuffer", 0x8892, BUFFER)
    forge.call("glBufferStorage", 0x8892, size, 0, persistent)
    forge.call("glMapBufferRange", 0x8892, 0, size, persistent, result=POINTER)
    written = [("host_write", 0, b"mine", forge.numbers[-1])]

    def read():
        forge.call("eglBindAPI", 0x30A2, result=1)
        context = forge.call("eglCreateContext", 1, 0, 0x100, 0, result=0x200)
        forge.call("eglMakeCurrent", 1, 0, 0, context, result=1)
        forge.call("glBindBuffer", 0x8892, BUFFER)
        forge.call("glGetBufferSubData", 0x8892, 0, size, POINTER, got=[("readback", 3, b"mine")])

    forge.call("glFlush", given=written, meanwhile=read)
    export(forge.write())
    build()
    assert "PASS" in run_exported().stdout


def test_a_queue_is_finished_once_however_many_had_its_name():
    forge = cl_forge()
    for _ in range(3):
        forge.call("clReleaseCommandQueue", QUEUE)
        forge.call("clCreateCommandQueue", CONTEXT, 1, 0, 0, result=QUEUE)
    export(forge.write())
    source = build()
    assert source.count("clFinish") == 1 and not re.search(r"for .*\s*CHECK.clFinish", source)


def test_threads_are_merged_and_the_program_says_so():
    assert "several threads" in exported("cases/gl/context_no_fence", "fixed")


@pytest.mark.parametrize(
    "name, scene",
    [
        ("gl/mappings", "persistent_before_wait"),
        ("gl/mappings", "write_only_before_wait"),
        ("cl/transfers", "fine_svm"),
    ],
)
def test_the_host_writes_beside_a_running_command(name, scene):
    assert "the host may have written" in exported(f"programs/{name}", scene)


@pytest.mark.parametrize(
    "scene", ["cube_faces", "one_corner", "one_stored_texel", "beyond_the_framebuffer"]
)
def test_unwritten_texels_are_not_compared(scene):
    source = exported("programs/gl/unwritten", scene)
    assert ("glClearTexImage" in source) == (scene == "one_stored_texel")
    run_exported(env={"MALLOC_PERTURB_": 0x71})


def test_a_pbuffer_is_compared_once_it_is_drawn_to():
    source = exported("programs/gl/unwritten", "second_pbuffer")
    assert source.count("glReadPixels(") == 2 * source.count("(__LINE__, ")
    run_exported(env={"MALLOC_PERTURB_": 0x71})


@pytest.mark.parametrize(
    "scene, helper",
    [
        ("second_pbuffer", "zero_surface"),
        ("one_cleared_pixel", "zero_renderbuffer"),
        ("unsized_renderbuffer", "zero_renderbuffer"),
    ],
)
def test_what_is_drawn_to_starts_as_in_the_expected_replay(scene, helper):
    trace = record(program("programs/gl/unwritten"), scene).trace
    gpusync("replay", trace, "-o", "right.gpusync")
    export(trace, "--expect", "right.gpusync")
    assert build(also_clang=True).count(f" {helper}(") > 1
    for driver in "llvmpipe", "softpipe":
        assert "PASS" in run_exported(driver=driver, env={"MALLOC_PERTURB_": 0x71}).stdout


def test_what_a_shader_left_alone_is_not_compared():
    source = exported("programs/gl/unwritten", "every_other_element")
    assert "except_zeros" not in source
    run_exported(env={"MALLOC_PERTURB_": 0x71})
    run_exported(env=faulty("gl", "skipped-launch") | {"MALLOC_PERTURB_": 0x71}, status=1)


def test_what_a_draw_left_alone_is_accepted():
    source = exported("programs/gl/unwritten", "corner_of_pbuffer")
    assert "zeros are accepted" in source
    run_exported(env={"MALLOC_PERTURB_": 0x71})
    Path("repro.c").write_text(source.replace("glClearColor(1, 0,", "glClearColor(1, 1,"))
    build()
    run_exported(status=1)


def test_a_lost_texel_is_not_taken_for_unwritten():
    exported("programs/gl/unwritten", "one_stored_texel")
    run_exported(env=faulty("gl", "skipped-launch"), status=1)


# For each scene: a change to what it stores that a replay allows, and one that it does not.
ROUNDINGS = {
    "half": ("1.0 + 2.0 / 1024", "1.0 + 3.0 / 1024"),
    "unorm8": ("1.0 - 1.0 / 255", "1.0 - 2.0 / 255"),
    "packed": ("1.0 - 1.0 / 1023", "1.0 - 2.0 / 1023"),
    "shared_exponent": ("1.0 + 2.0 / 256", "1.0 + 3.0 / 256"),
    "staged_structure": ("1.0 + 32.0 / 8388608", "1.0 + 33.0 / 8388608"),
    "floats": ("1.0 + 32.0 / 8388608", "1.0 + 33.0 / 8388608"),
}


@pytest.mark.parametrize("scene", ROUNDINGS)
def test_rounding_is_tolerated_as_in_a_replay(scene):
    source = exported("programs/gl/rounded", scene)
    for value, status in zip(ROUNDINGS[scene], (0, 1)):
        Path("repro.c").write_text(source.replace("VALUE 1.0", f"VALUE ({value})"))
        build(also_clang=not status)
        run_exported(status=status)


def test_loops_nest_and_step():
    source = exported("programs/gl/exported", "loops")
    assert "glUniform1ui(amount_location, 100 + 7 * j - 2 * i);" in source
    assert source.count("glDispatchCompute") == source.count("glFenceSync") == 1


def test_text_stays_text():
    trace = record(program("programs/gl/exported"), "odd_text").trace
    export(trace)
    build(also_clang=True)
    again = record("./repro", trace="again.gpusync").trace
    sources = [
        re.findall(r"^ +\|.*", gpusync("dump", each, "-f", "glShaderSource").stdout, re.MULTILINE)
        for each in (trace, again)
    ]
    assert sources[0] == sources[1] and len(sources[0]) == 6


def test_large_data_is_in_one_file():
    assert len(exported("programs/gl/exported", "large_data")) < 5000
    assert Path("repro.bin").stat().st_size == pytest.approx(4 << 16, abs=64)
    Path("repro.bin").unlink()
    run_exported(status=2)


def test_zeros_take_no_room():
    exported("programs/cl/memory/secrets", "mostly_zeros")
    assert sum(path.stat().st_size for path in Path().glob("repro.[cb]*")) < 1 << 16


def test_included_files_are_put_in_place(tmp_path):
    Path("kernels").mkdir()
    Path("kernels/outer.h").write_text('#include "../inner.h"\n/*\n#include "../inner.h"\n*/\n')
    Path("inner.h").write_text('#pragma once\n#include "kernels/outer.h"\n/* once */' + BUMP)
    source = f'#include <outer.h>\n#include "{tmp_path}/inner.h"\n'
    export(record(BUILDS, "given", source, f"-I {tmp_path}/kernels").trace)
    Path("inner.h").unlink()
    assert str(tmp_path) not in build()
    assert "PASS" in run_exported().stdout


def test_files_that_a_macro_names_are_written_out():
    Path("alice/kernels").mkdir(parents=True)
    Path("alice/kernels/bump.h").write_text(BUMP)
    Path("scratch").mkdir()
    source = "#define S(x) #x\n#define X(x) S(x)\n#include X(HERE/bump.h)\n// malice\n"
    trace = Path("trace.gpusync").absolute()
    export(record(BUILDS, "given", source, "-DHERE=kernels", cwd="alice", trace=trace).trace)
    shutil.rmtree("alice")
    text = build(also_clang=True)
    assert "/alice" not in text and Path.cwd().name not in text
    assert "PASS" in run_exported(env={"TMPDIR": "scratch"}).stdout
    assert not list(Path("scratch").glob("repro-*"))


def test_a_programs_own_binary_is_made_anew():
    assert "get_binary(" in exported("programs/cl/builds", "own_binary")
    assert "PASS" in run_exported(driver="rusticl").stdout


def test_a_call_that_cannot_be_recorded_is_refused():
    trace = record(program("programs/cl/transfers"), "native_kernel").trace
    assert "clEnqueueNativeKernel" in refusal(trace)


def test_a_program_that_crashed_waits_for_its_work():
    fault = faulty("cl", "crash")
    export(record(BUILDS, "given", BUMP, "", env=fault, status=None).trace)
    assert re.search(r"clFinish\(queue\)\);\s*puts", build())
    assert run_exported(env=fault, status=None).status < 0
    run_exported()


def test_the_call_that_crashed_is_exported():
    fault = faulty("gl", "crash")
    export(record(program("cases/gl/image_loop"), "fixed", env=fault, status=None).trace)
    build()
    assert run_exported(env=fault, status=None).status < 0
    run_exported()


def test_the_results_of_another_program_are_refused():
    trace = record(program("cases/gl/image_loop"), "fixed").trace
    other = record(program("programs/gl/exported"), "loops", trace="other.gpusync").trace
    assert "gpusync replay" in refusal(trace, "--expect", other)


@pytest.mark.parametrize("name, output", [("a.c", "a.c"), ("a.bin", "a.c")])
def test_a_trace_is_not_overwritten(name, output):
    trace = record(program("programs/gl/exported"), "large_data", trace=name).trace
    before = trace.read_bytes()
    for source in trace, shutil.copy(trace, "copy.gpusync"):
        gpusync("export", source, "-o", output, status=2)
    assert trace.read_bytes() == before


def test_only_an_exports_own_data_is_replaced():
    trace = record(program("programs/gl/exported"), "large_data").trace
    Path("app.bin").write_text("firmware")
    assert "app.bin is in the way" in gpusync("export", trace, "-o", "app.c", status=2).stderr
    assert [path.read_text() for path in Path().glob("app*")] == ["firmware"]
    export(trace)
    export(trace)
