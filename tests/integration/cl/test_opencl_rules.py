"""The OpenCL rules, on real programs and drivers: each fault is found, and nothing else is."""

import re
import signal
import subprocess
import time

import pytest

from support import ROOT, cases, deep_or_skip, environment, findings, preload, program, record

pytestmark = pytest.mark.compiles_opencl

EVERYTHING = ("error", "warning", "note")
QUICK = {"CASE_SPIN": 1}
KERNEL = "clEnqueueNDRangeKernel"

CASES = {
    "ooo_kernels_no_event": ("missing-event", "error"),
    "two_queues_no_event": ("missing-event", "error"),
    "cross_queue_no_flush": ("missing-flush", "warning"),
    "polled_event_no_wait": ("polled-event", "warning"),
    "write_source_reused": ("source-changed", "warning"),
    "read_target_used_early": ("target-used-early", "error"),
    "kernel_writes_mapped": ("use-while-mapped", "error"),
    "host_ptr_write_no_map": ("access-without-map", "error"),
    "host_ptr_read_no_map": ("access-without-map", "error"),
    "float3_stride": ("vector3-stride", "warning"),
    "uninitialised_accumulator": ("unwritten-read", "note"),
    "kernel_writes_read_only": ("memory-flags", "error"),
    "image_read_and_write_args": ("image-qualifiers", "error"),
}
BARE_HOST_READS = ("read_target_used_early", "host_ptr_read_no_map")

SCENARIOS = {
    "order_faults": {
        "marker_for_barrier": ("missing-event", "error", KERNEL),
        "barrier_lists_another_event": ("missing-event", "error", KERNEL),
        "blocking_read_out_of_order": ("missing-event", "error", "clEnqueueReadBuffer"),
        "user_event_set_too_early": ("missing-event", "error", "clEnqueueFillBuffer"),
        "callback_on_submission": ("missing-event", "error", KERNEL),
        "wait_in_callback": ("blocking-in-callback", "error", "clWaitForEvents"),
        "release_before_user_event": ("early-release", "warning", "clReleaseMemObject"),
        "user_event_dropped": ("endless-wait", "error", "clReleaseEvent"),
        "overlapping_sub_buffers": ("missing-event", "error", KERNEL),
        "parent_beside_sub_buffer": ("concurrent-use", "warning", "clEnqueueFillBuffer"),
        "interleaved_rectangles": ("missing-event", "error", "clEnqueueWriteBufferRect"),
        "host_memory_between_queues": ("missing-event", "error", "clEnqueueWriteBuffer"),
        "copied_before_read_ends": ("missing-event", "error", "clCreateBuffer"),
        "atomics_from_two_queues": ("concurrent-use", "warning", KERNEL),
        "migration_beside_kernel": ("concurrent-use", "warning", KERNEL),
        "unmap_on_another_queue": ("use-while-mapped", "error", KERNEL),
        "unmapped_while_kernel_is_held": ("use-while-mapped", "error", KERNEL),
    },
    "memory_faults": {
        "fill_beside_mapped_region": ("use-while-mapped", "warning", "clEnqueueFillBuffer"),
        "kernel_reads_write_mapping": ("use-while-mapped", "error", KERNEL),
        "source_filled_after_user_event": ("source-changed", "warning", "clEnqueueWriteBuffer"),
        "host_pointer_updated_by_write": ("access-without-map", "error", KERNEL),
        "host_pointers_overlap": ("shared-host-pointer", "error", KERNEL),
        "svm_written_without_map": ("access-without-map", "error", KERNEL),
        "svm_used_while_mapped": ("use-while-mapped", "error", KERNEL),
        "svm_freed_early": ("svm-freed-in-use", "error", "clSVMFree"),
        "svm_freed_after_its_buffer": ("svm-freed-in-use", "error", "clSVMFree"),
        "source_reused_after_release": ("source-changed", "warning", "clEnqueueWriteBuffer"),
        "kernel_reads_write_only": ("memory-flags", "warning", KERNEL),
        "write_under_flag": ("memory-flags", "error", KERNEL),
        "write_in_case": ("memory-flags", "error", KERNEL),
        "write_in_one_direction": ("memory-flags", "error", KERNEL),
        "sub_buffer_inherits_read_only": ("memory-flags", "error", KERNEL),
        "read_only_input_cleared": ("memory-flags", "error", KERNEL),
        "input_never_written": ("unwritten-read", "warning", KERNEL),
        "int3_for_each_work_item": ("vector3-stride", "warning", KERNEL),
        "image_and_its_buffer_in_one_kernel": ("image-alias", "warning", KERNEL),
        "image_and_its_buffer_on_two_queues": ("missing-event", "error", KERNEL),
    },
    "launch_faults": {
        "halves_on_two_queues": ("missing-event", "error", KERNEL),
        "read_after_an_older_launch": ("missing-event", "error", "clEnqueueReadBuffer"),
        "store_behind_a_branch": ("memory-flags", "error", KERNEL),
        "packed_structures": ("structure-stride", "warning", KERNEL),
        "launch_fails_without_a_retry": ("failed-call", "error", KERNEL),
        "launch_fails_while_tuning": ("failed-call", "error", KERNEL),
        "launch_fails_before_another_kernel": ("failed-call", "warning", KERNEL),
        "launch_fails_for_a_limit": ("failed-call", "warning", KERNEL),
        "argument_of_the_wrong_size": ("failed-call", "error", "clSetKernelArg"),
        "write_past_the_end": ("failed-call", "error", "clEnqueueWriteBuffer"),
        "build_fails": ("failed-call", "error", "clBuildProgram"),
    },
}
each_scenario = pytest.mark.parametrize(
    "file, name", [(file, name) for file, names in SCENARIOS.items() for name in names]
)


def case_named(name):
    return next(case for case in cases("cl") if case["name"] == name)


def checked(*command, check=1, **options):
    """The findings of a run, which must be the same live and offline."""
    result = record(*command, check=check, env=QUICK, status=(0, 1), **options)
    found = findings(result.trace, EVERYTHING)
    live = re.findall(r"^(.*): (error|warning|note): .* \[(cl-[\w-]+)\]$", result.stderr, re.M)
    assert live == [(item["location"], item["severity"], item["rule"]) for item in found]
    return found


def faults(found):
    return [item for item in found if item["severity"] != "note"]


@pytest.mark.parametrize("name", CASES)
def test_bug_form_is_reported(name):
    case = case_named(name)
    check = deep_or_skip() if name in BARE_HOST_READS else 1
    (found,) = checked(case["program"], "bug", check=check)
    rule, severity = CASES[name]
    assert (found["rule"], found["severity"]) == (f"cl-{rule}", severity)
    assert case["consumer"] in (found["function"], "-")
    assert case["must_name"] == "-" or case["must_name"] in found["message"]


def test_every_case_outside_a_kernel_is_covered():
    kinds = ("in-kernel", "hang", "clean")
    assert {case["name"] for case in cases("cl") if case["kind"] not in kinds} <= CASES.keys()


@pytest.mark.parametrize("case", cases("cl"), ids=lambda case: case["name"])
def test_fixed_form_is_not_reported(case):
    check = "deep" if case["kind"] in ("host-sync", "mapping") else 1
    assert not faults(checked(case["program"], "fixed", check=check))


def test_endless_wait_is_a_warning_live_and_an_error_after_the_kill(tmp_path):
    trace, log = tmp_path / "hung.gpusync", tmp_path / "log"
    command = [case_named("user_event_never_set")["program"], "bug"]
    variables = environment(env=preload(trace=trace, check=1))
    with open(log, "wb") as errors, subprocess.Popen(command, env=variables, stderr=errors) as hung:
        deadline = time.monotonic() + 60
        while "[cl-endless-wait]" not in log.read_text() and time.monotonic() < deadline:
            time.sleep(0.1)
        hung.kill()
    assert re.search(r"warning: clFinish .* user event .*\[cl-endless-wait\]", log.read_text())
    (found,) = findings(trace)
    assert (found["severity"], found["function"]) == ("error", "clFinish")
    assert "user event" in found["message"]


def test_abort_stops_for_an_error_that_shows_only_at_exit():
    command = program("programs/cl/order_faults"), "exit_during_endless_wait"
    result = record(*command, "bug", check="abort", status=-signal.SIGABRT)
    assert [found["rule"] for found in findings(result.trace)] == ["cl-endless-wait"]
    record(*command, "fixed", check="abort")


@each_scenario
def test_fault_is_reported(file, name):
    rule, severity, function = SCENARIOS[file][name]
    found = faults(checked(program(f"programs/cl/{file}"), name, "bug"))
    assert [(item["rule"], item["severity"], item["function"]) for item in found] == [
        (f"cl-{rule}", severity, function)
    ]


@each_scenario
def test_its_fix_is_not_reported(file, name):
    assert not findings(record(program(f"programs/cl/{file}"), name, "fixed").trace)


def test_each_rule_has_a_section_with_two_examples():
    names = re.findall(r'"(cl-[\w-]+)"', (ROOT / "check/cl/rules.c").read_text())
    sections = re.split(r"^## ", (ROOT / "docs/rules-cl.md").read_text(), flags=re.M)
    bodies = dict(section.split("\n", 1) for section in sections)
    assert names
    for name in names:
        assert "// Wrong" in bodies[name] and "// Right" in bodies[name], name
