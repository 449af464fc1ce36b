"""The ways in which real code orders its invocations give no finding, and their faults do."""

import pytest

from forge import add_kernel, cl_forge
from sanitizing import faults, record_kernel, record_source, sanitize
from support import ROOT

SYNCHRONISED = ROOT / "tests/programs/cl/synchronised.cl"


def trace_of(body, results, groups=1):
    """Work-groups of 8 run the body, from line 2 on. It needs no driver."""
    head = "kernel void k(global uint *data) { local uint tile[8]; uint me = get_local_id(0);"
    source = f"{head}\n{body}\n}}".encode()
    read = b"".join(each.to_bytes(4, "little") for each in results)
    return add_kernel(cl_forge(), source, b"-cl-std=CL2.0", read=read, grid=(8 * groups, 8)).write()


def assert_correct(trace):
    report = sanitize(trace, "--all", "--compare")
    assert report["findings"] == [] and report["coverage"]["complete"]
    assert report["readbacks"]["compared"] > 0 and report["readbacks"]["first"] is None


def test_locks_scans_copies_and_loops_in_opencl():
    assert_correct(record_kernel(SYNCHRONISED, steps=1))


def test_lock_and_last_group_in_glsl():
    source = """
#version 430
layout(local_size_x = 16) in;
layout(std430, binding = 0) coherent buffer State { uint lock, done, locked, total, parts[]; };
shared bool is_last;
void main() {
    for (bool is_done = gl_LocalInvocationIndex > 0u; !is_done;) {
        if (atomicCompSwap(lock, 0u, 1u) == 0u) {
            locked += 1u;
            memoryBarrierBuffer();
            atomicExchange(lock, 0u);
            is_done = true;
        }
    }
    parts[gl_GlobalInvocationID.x] = gl_LocalInvocationIndex;
    memoryBarrierBuffer();
    barrier();
    if (gl_LocalInvocationIndex == 0u)
        is_last = atomicAdd(done, 1u) == gl_NumWorkGroups.x - 1u;
    barrier();
    for (uint i = gl_LocalInvocationIndex; is_last && i < 64u; i += 16u)
        atomicAdd(total, parts[i]);
}
//! buffer uint 68 zero
//! buffer uint 1 zero
//! launch 64 / 16
"""
    assert_correct(record_source(source))


def test_work_group_functions():
    """PoCL 3 does not have them."""
    body = """
        uint sum = work_group_reduce_add(me) + work_group_broadcast(me, 5);
        uint own = work_group_scan_inclusive_add(me) - work_group_scan_exclusive_add(me);
        data[me] = sum + own + work_group_any(me == 3) + work_group_all(me < 3);"""
    assert_correct(trace_of(body, [28 + 5 + me + 1 for me in range(8)]))


@pytest.mark.parametrize("loop", ["for (uint i = 1; i < 7; i++)", "for (uint i = 0; i++ < 6;)"])
def test_barriers_in_a_loop_with_continue(loop):
    """PoCL 3 miscompiles this."""
    body = f"""
        {loop} {{
            if (i == 2)
                continue;
            barrier(CLK_LOCAL_MEM_FENCE);
            tile[me] = me + i;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (me % 3 == i % 3)
                continue;
            data[me] += tile[(me + i) % 8];
        }}"""
    sums = [sum((me + i) % 8 + i for i in (1, 3, 4, 5, 6) if (me - i) % 3) for me in range(8)]
    assert_correct(trace_of(body, sums))


def test_one_wait_ends_joined_copies_and_an_empty_copy_needs_none():
    body = """
        tile[me] = me; barrier(CLK_LOCAL_MEM_FENCE);
        event_t all = 0;
        for (uint i = 0; i < 8; i += 2)
            all = async_work_group_copy(data + i, tile + 6 - i, 2, all);
        wait_group_events(1, &all);
        async_work_group_copy(tile, data, 0, 0);"""
    assert_correct(trace_of(body, [6, 7, 4, 5, 2, 3, 0, 1]))


@pytest.mark.parametrize(
    "barrier",
    [
        "barrier(flags)",
        "work_group_barrier(flags, memory_scope_work_group)",
        "mem_fence(flags); barrier(0)",
    ],
)
def test_fence_with_variable_flags(barrier):
    body = f"uint flags = CLK_%s_MEM_FENCE; tile[me] = me; {barrier};\n data[me] = tile[7 - me];"
    assert_correct(trace_of(body % "LOCAL", range(7, -1, -1)))
    assert faults(sanitize(trace_of(body % "GLOBAL", [0] * 8), status=1)) == [("data-race", 3)]


@pytest.mark.parametrize(
    "body",
    [
        "data[1 + me] = me ? 0 : *data; %s atomic_inc(data);",
        "if (!me) atomic_inc(data); %s data[1 + me] = *data & 2;",
    ],
)
def test_read_and_atomic_of_one_work_item_do_not_hide_each_other(body):
    assert faults(sanitize(trace_of(body % "", [0] * 9))) == [("data-race", 2)]
    assert not sanitize(trace_of(body % "barrier(CLK_GLOBAL_MEM_FENCE);", [0] * 9))["findings"]


def test_atomics_that_only_read_do_not_race_with_plain_reads():
    body = """
        data[1 + me] = data[0];
        atomic_load((global atomic_uint *)data);
        atomic_cmpxchg(data, 1, 2);"""
    assert_correct(trace_of(body, [0] * 9))


@pytest.mark.parametrize(
    "body",
    [
        "data[at + me] = 1;",
        "for (int i = 0; i < 2; i++) data[at + me] = 1; if (data[at + me] != 1) *data = 2;",
        "if (!me) data[at] = 1; barrier(CLK_GLOBAL_MEM_FENCE); if (data[at] != 1) *data = 2;",
    ],
)
def test_groups_on_threads_that_store_one_value_are_only_a_note(body):
    trace = trace_of(f"uint at = get_group_id(0) / 4 * 8; {body}", [0] * (1 << 17), groups=1 << 16)
    for threads in 1, 4:
        report = sanitize(trace, "--all", f"--threads={threads}")
        assert {each["severity"] for each in report["findings"]} == {"note"}


# Each has its fault in its first line.
FAULTS = {
    "counter cleared by one group": (
        "data-race",
        "if (!get_global_id(0)) *data = 0; barrier(CLK_GLOBAL_MEM_FENCE); atomic_inc(data);",
    ),
    "lock released without a fence": (
        "data-race",
        "while (atomic_xchg(data, 1)); data[1]++; atomic_xchg(data, 0);",
    ),
    "plain write beside an atomic load": (
        "data-race",
        "atomic_load((global atomic_uint *)data); if (get_global_id(0) == 15) *data = 1;",
    ),
    "continue past a barrier": (
        "divergent-barrier",
        "for (uint i = 0; i < 8; i++) { if (i == me) continue; barrier(CLK_LOCAL_MEM_FENCE); }",
    ),
    "wait in some work-items": (
        "divergent-barrier",
        "event_t e = async_work_group_copy(tile, data, 2, 0); if (me) wait_group_events(1, &e);",
    ),
    "wait for different events": (
        "divergent-barrier",
        "event_t e[] = {async_work_group_copy(tile, data, 1, 0),"
        "async_work_group_copy(tile + 1, data, 1, 0)}; wait_group_events(1, e + me % 2);",
    ),
    "copy that joins different events": (
        "divergent-barrier",
        "event_t e[] = {async_work_group_copy(tile, data, 1, 0),"
        "async_work_group_copy(tile + 1, data, 1, 0)};"
        "async_work_group_copy(tile + 2, data, 1, e[me % 2]); wait_group_events(2, e);",
    ),
    "barrier whose flags differ": (
        "divergent-barrier",
        "barrier(me ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);",
    ),
    "copy without a wait": (
        "undefined-operation",
        "tile[me] = me; barrier(CLK_LOCAL_MEM_FENCE);"
        "async_work_group_copy(data + get_group_id(0), tile, 1, 0);",
    ),
}


@pytest.mark.parametrize("name", FAULTS)
def test_fault(name):
    rule, body = FAULTS[name]
    assert set(faults(sanitize(trace_of(body, [0, 0], groups=2), status=1))) == {(rule, 2)}


def test_branch_on_an_uninitialised_value_does_not_hide_what_follows():
    """OpenMM does this in its first step, where either path gives the same."""
    body = """uint index = 9; if (tile[me] > 0) index = 9;
        data[index] = 1;"""
    report = sanitize(trace_of(body, [0]), status=1)
    assert faults(report) == [("uninitialised-value", 2), ("out-of-bounds", 3)]
