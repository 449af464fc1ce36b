"""Code that is made to take much time, and values that a fault has spoiled."""

import time

from sanitizing import faults, record_source, sanitize


def test_byte_that_a_fault_spoiled_causes_no_second_finding():
    trace = record_source(
        """
kernel void divide(global uchar *bytes) {
    uchar divisors[2];
    divisors[bytes[0]] = bytes[4];
    bytes[1] = 100 / divisors[bytes[0]];
}
//! buffer uchar 4 zero
//! launch 1 / 1
""",
        status=None,
    )
    assert faults(sanitize(trace)) == [("out-of-bounds", 3)]


def test_loops_that_nest_very_deep():
    loops = "".join(f"for (int i{n} = 0; i{n} < bytes[0]; i{n}++)\n" for n in range(70))
    trace = record_source(
        "kernel void nest(global uchar *bytes) {\nuchar sum = 3;\n"
        f"{loops}sum *= 5;\nbytes[1] = sum;\n}}\n"
        "//! buffer uchar 2 1..2\n//! options -cl-opt-disable\n//! launch 1 / 1\n"
    )
    report = sanitize(trace, "--compare")
    assert report["findings"] == [] and report["coverage"]["complete"]
    assert (report["readbacks"]["compared"], report["readbacks"]["first"]) == (2, None)


def test_deadline_holds_within_one_large_copy():
    # PoCL defines the macro, so it has nothing to do.
    trace = record_source(
        """
typedef struct { char bytes[1 << 22]; } large;
kernel void copy(global large *pair) {
#ifndef POCL_DEVICE_ADDRESS_BITS
    pair[1] = pair[0];
#endif
}
//! buffer uchar 8388608 zero
//! launch 1024 / 1024
""",
        driver="pocl",
    )
    start = time.monotonic()
    (kernel,) = sanitize(trace, "--seconds=1")["coverage"]["kernels"]
    assert "the time ran out" in kernel["gap"] and time.monotonic() - start < 30
