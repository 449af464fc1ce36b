"""The interpreter's memory stays within ten times the storage, and within its limit."""

import pytest

from forge import BUFFER, CONTEXT, KERNEL, POINTER, QUEUE, add_kernel, cl_forge, words
from sanitizing import faults, sanitize
from support import GPUSYNC, peak_kib, run

MIB = 1 << 20
NEIGHBOURS = "T v = d[i ^ 1] + d[i ^ 2] + d[i]; barrier(CLK_GLOBAL_MEM_FENCE); d[i] = v + (T)i / 3;"

pytestmark = pytest.mark.compiles_opencl


def trace_of(body, size, element="uchar"):
    """The body starts at line 2."""
    head = f"typedef {element} T; kernel void k(global T *d) {{ uint i = get_global_id(0);"
    count = size // {"uchar": 1, "ushort": 2, "float": 4}[element]
    source = f"{head}\n{body}\n}}".encode()
    return add_kernel(cl_forge(), source, read=bytes(size), grid=(count, 256)).write()


@pytest.mark.unsanitized("its allocator takes memory of its own")
@pytest.mark.needs("time")
@pytest.mark.parametrize("element, mib", [("uchar", 12), ("ushort", 12), ("float", 16)])
def test_peak_is_within_ten_times_the_buffer(element, mib):
    """The peak of a small launch is that of clang."""
    small, large = (
        peak_kib("sanitize", trace_of(NEIGHBOURS, size, element), "--all")
        for size in (1024, mib * MIB)
    )
    assert large < max(10 * mib * 1024, 1.1 * small)


@pytest.mark.parametrize("threads", [1, 4])
def test_compressed_history_keeps_its_races(threads):
    body = """if (i == 1000) d[i] = d[70000] + 1; else if (i != 70000) d[i] += 2;
        if (i == 2000000) d[70000] = 3;
        if (i == 2000001) d[i] = d[300];"""
    report = sanitize(trace_of(body, 2 * MIB), "--all", f"--threads={threads}", status=1)
    assert faults(report) == [("data-race", 3), ("data-race", 4)]
    assert "(1000, 0, 0) of another work-group at line 2" in report["findings"][0]["message"]
    assert "(300, 0, 0) of another work-group at line 2" in report["findings"][1]["message"]


@pytest.mark.parametrize(
    "sizes, is_refused",
    [([100], False), ([200], True), ([400], True), ([60] * 3, False), ([100] * 2, True)],
)
def test_total_past_the_limit_is_named(sizes, is_refused):
    """Under a limit of 1000 MiB, each launch writes another buffer, and all stay alive."""
    forge = add_kernel(cl_forge(), b"kernel void k(global uint *d) { *d = 1; }", launches=0)
    for index, size in enumerate(sizes, 1):
        buffer = forge.call("clCreateBuffer", CONTEXT, 1, size * MIB, 0, 0, result=BUFFER << index)
        forge.call("clSetKernelArg", KERNEL, 0, 8, POINTER, given=[("argument", 3, words(buffer))])
        grid = [("argument", 4, words(1))]
        forge.call("clEnqueueNDRangeKernel", QUEUE, KERNEL, 1, 0, POINTER, 0, 0, 0, 0, given=grid)
    script = 'ulimit -m 1024000 && exec "$@"'
    command = GPUSYNC, "sanitize", forge.write(), "--json", "--strict"
    result = run("sh", "-c", script, "sh", *command, status=3 if is_refused else 0)
    (kernel,) = result.json["coverage"]["kernels"]
    assert ("past the limit on memory" in (kernel["gap"] or "")) == is_refused
