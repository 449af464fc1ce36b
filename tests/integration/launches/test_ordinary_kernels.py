"""`sanitize` on ordinary kernels at ordinary sizes, and on the cases from public reports."""

import pytest

from kernels import all_kernels
from sanitizing import faults, record_kernel, sanitize
from support import program, record

KERNELS = {kernel.path.stem: kernel for kernel in all_kernels()}
FAULTS = [(name, fault) for name, kernel in KERNELS.items() for fault in kernel.edits("fault")]


@pytest.mark.parametrize("name", KERNELS)
def test_correct_kernel_has_no_finding_and_gives_what_is_allowed(name):
    steps = 2 if "steps" in KERNELS[name].settings else 1
    report = sanitize(record_kernel(KERNELS[name].path, steps=steps), "--all", "--compare")
    assert report["findings"] == [] and report["coverage"]["complete"]
    assert report["readbacks"]["compared"] > 0 and report["readbacks"]["first"] is None


@pytest.mark.parametrize("name, fault", FAULTS)
def test_fault_has_its_rule_and_line(name, fault):
    edit = KERNELS[name].edits("fault")[fault]
    report = sanitize(record_kernel(KERNELS[name].path, fault, 1), "--all", "--threads=1")
    assert (edit.rule, edit.line) in faults(report, ["error"])
    assert {rule for rule, _ in faults(report)} == {edit.rule}


@pytest.mark.parametrize(
    "case, rule, text",
    [
        ("gl/divergent_barrier", "divergent-barrier", "barrier()"),
        ("gl/shared_race", "data-race", "["),
        ("cl/out_of_bounds_tail", "out-of-bounds", "["),
        ("cl/out_of_bounds_neighbour", "out-of-bounds", "["),
        ("cl/local_race_no_barrier", "data-race", "["),
        ("cl/async_copy_no_barrier", "data-race", "async_work_group_copy"),
        ("cl/image_pixel_race", "data-race", "write_image"),
        ("cl/uninitialised_accumulator", "uninitialised-value", "+="),
    ],
)
def test_case(case, rule, text):
    fixed = sanitize(record(program(f"cases/{case}"), "fixed").trace, "--compare")
    assert fixed["findings"] == [] and fixed["coverage"]["complete"]
    assert fixed["readbacks"]["first"] is None
    found = sanitize(record(program(f"cases/{case}"), "bug", status=None).trace)["findings"]
    assert {each["rule"] for each in found if each["severity"] == "error"} == {rule}
    assert text in found[0]["message"]
