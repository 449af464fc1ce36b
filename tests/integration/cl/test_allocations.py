"""SVM and Intel's unified shared memory, with pointers in arguments and in data."""

import pytest

from exported import build, export, run_exported
from faulty_drivers import configure, faulty_section
from forge import CONTEXT, KERNEL, POINTER, QUEUE, add_kernel, cl_forge, words
from newer_drivers import newer_section, newer_variables
from sanitizing import sanitize
from support import ROOT, findings, gpusync, gpusync_json, program, record, run

pytestmark = pytest.mark.compiles_opencl

INDIRECT_SHARED_ACCESS = 0x4202
LAUNCH = "clEnqueueNDRangeKernel"
FAULTS = [
    ("two_kernels", "shared", "missing-event", LAUNCH),
    ("copy_after_kernel", "host", "missing-event", "clEnqueueMemcpyINTEL"),
    ("pointer_in_argument", "device", "missing-event", LAUNCH),
    ("pointer_in_data", "shared", "missing-event", LAUNCH),
    ("freed_in_use", "device", "svm-freed-in-use", "clMemFreeINTEL"),
    ("written_by_host", "device", "access-without-map", LAUNCH),
]


def recorded(scene, allocation, form="fixed", driver="intel", **variables):
    """SVM needs no newer driver."""
    if allocation not in ("coarse", "fine"):
        variables.update(newer_variables(driver))
    return record(
        program("programs/cl/memory/allocations"),
        scene,
        form,
        trace=f"{scene}.{form}",
        env={**variables, "ALLOCATION": allocation},
        status=0 if form == "fixed" else (0, 1),
    ).trace


@pytest.mark.parametrize("scene, allocation, rule, function", FAULTS)
def test_fault_is_found_and_its_fix_is_not(scene, allocation, rule, function):
    (found,) = findings(recorded(scene, allocation, "bug"))
    assert (found["rule"], found["severity"]) == (f"cl-{rule}", "error")
    assert found["function"] == function and f"{allocation} allocation" in found["message"]
    assert findings(recorded(scene, allocation)) == []


@pytest.mark.parametrize(
    "scene, allocation, driver",
    [
        ("transfers", "fine", None),
        ("linked_list", "device", "pocl7"),
        ("rare_calls", "device", "intel"),
    ],
)
def test_the_interpreter_gives_what_the_driver_gave(scene, allocation, driver):
    report = sanitize(recorded(scene, allocation, driver=driver), "--compare", status=0)
    assert report["coverage"]["complete"] and report["readbacks"]["compared"] > 0


@pytest.mark.needs("spirv-as")
@pytest.mark.parametrize(
    "kernel, allocation, written",
    [
        ("direct", "shared", 1),
        ("embedded", "shared", 1),
        ("embedded_anew", "shared", 3),
        ("stored", "shared", 3),
        ("stored", "fine", 2),
    ],
)
def test_only_what_a_kernel_can_write_is_recorded_after_it(kernel, allocation, written):
    module = ROOT / "tests/programs/cl/memory/reaches.spvasm"
    run("spirv-as", "--target-env", "spv1.0", module, "-o", "reaches.spv")
    trace = recorded("intermediate", allocation, KERNEL=kernel, **newer_variables("intel"))
    assert gpusync("dump", trace).stdout.count("read back") == written


def replay(trace, driver, *options, status=0):
    """`faulty` is PoCL with only coarse-grained SVM."""
    section = newer_section(driver, driver) if driver in ("intel", "pocl7") else ""
    drivers = configure(section + faulty_section("cl", "coarse-svm"))
    return gpusync_json("replay", trace, "--driver", driver, *options, env=drivers, status=status)


@pytest.mark.parametrize(
    "scene, allocation, drivers",
    [
        ("transfers", "shared", "intel pocl faulty rusticl"),
        ("rare_calls", "device", "intel pocl"),
        ("pointer_in_argument", "device", "intel pocl"),
        ("refused_free", "shared", "pocl"),
        ("linked_list", "host", "intel pocl faulty"),
        ("linked_list", "coarse", "pocl"),
    ],
)
def test_replays_equal_with_whatever_the_driver_has(scene, allocation, drivers):
    trace = recorded(scene, allocation)
    for driver in drivers.split():
        report = replay(trace, driver)
        assert report["compared"] > 0 and not report["differences"], driver


@pytest.mark.parametrize("scene", ["linked_list", "pointer_to_itself"])
def test_buffers_cannot_stand_in_for_pointers_in_data(scene):
    report = replay(recorded(scene, "device"), "rusticl", status=3)
    assert "needs a driver with USM or SVM" in str(report)


@pytest.mark.parametrize(
    "scene, allocation",
    [("linked_list", "shared"), ("linked_list", "coarse"), ("pointer_in_argument", "device")],
)
def test_export_runs_with_and_without_usm(scene, allocation):
    export(recorded(scene, allocation))
    build()
    assert "PASS" in run_exported().stdout
    if allocation != "coarse":
        assert "PASS" in run_exported(env=newer_variables("intel")).stdout


def test_a_cut_keeps_pointers_to_later_allocations():
    trace = recorded("pointer_in_data", "coarse")
    first = gpusync("dump", "-f", LAUNCH, trace).stdout.split()[0]
    gpusync("cut", trace, "--calls", f"{first}-", "-o", "cut")
    report = replay("cut", "pocl")
    assert report["compared"] > 0 and not report["differences"]


def test_a_value_that_the_recorder_saw_halfway_is_not_written_again():
    source = b"kernel void k(volatile global uint *d) { d[0] += 7; d[1] += d[0]; d[0] -= 7; }"
    forge = add_kernel(cl_forge(), source, launches=0, read=bytes(8))
    address = forge.call("clSharedMemAllocINTEL", CONTEXT, 1, 0, 8, 0, 0, result=0x7000)
    origin = forge.numbers[-1]
    forge.call("clSetKernelArgMemPointerINTEL", KERNEL, 0, address)
    for role, value in ("host_write", 0), ("ambiguous_write", 7):
        given = [("argument", 4, words(1)), (role, 0, words(value), origin)]
        forge.call("clEnqueueNDRangeKernel", QUEUE, KERNEL, 1, 0, POINTER, 0, 0, 0, 0, given=given)
    forge.call("clFinish", QUEUE, got=[("readback", 0, words(14 << 32), origin)])
    assert not replay(forge.write(), "pocl")["differences"]


@pytest.mark.parametrize("place", ["data", "argument", None])
def test_no_driver_is_blamed_where_a_number_could_be_a_pointer(place):
    """The number equals an address in the allocation. Without one, the driver is really wrong."""
    source = b"kernel void k(global ulong *d, ulong n) { d[1] = d[0] * n; }"
    forge = add_kernel(cl_forge(), source, launches=0, read=bytes(8))
    address = forge.call("clSharedMemAllocINTEL", CONTEXT, 1, 0, 16, 0, 0, result=0x7000)
    origin = forge.numbers[-1]
    data, number = (address + 4 if place == each else 4 for each in ("data", "argument"))
    forge.call("clSetKernelArgMemPointerINTEL", KERNEL, 0, address)
    forge.call("clSetKernelArg", KERNEL, 1, 8, POINTER, given=[("argument", 3, words(number))])
    if place != "argument":
        allowed = [("argument", 3, b"\1\0\0\0")]
        forge.call("clSetKernelExecInfo", KERNEL, INDIRECT_SHARED_ACCESS, 4, POINTER, given=allowed)
    given = [("argument", 4, words(1)), ("host_write", 0, words(data, 0), origin)]
    forge.call("clEnqueueNDRangeKernel", QUEUE, KERNEL, 1, 0, POINTER, 0, 0, 0, 0, given=given)
    forge.call("clFinish", QUEUE, got=[("readback", 0, words(data, data * number), origin)])
    drivers = configure("" if place else faulty_section("cl", "miscompile", edit=("* n", "+ n")))
    options = "--driver", "pocl" if place else "faulty"
    report = gpusync_json("triage", forge.write(), *options, env=drivers, status=None, timeout=200)
    assert (report["verdict"] == "driver") == (not place), report
    assert ("-pie" in str(report)) == bool(place)
