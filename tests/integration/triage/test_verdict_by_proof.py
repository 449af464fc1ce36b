"""`triage`: what it takes to blame a driver, and to clear one."""

import json
import signal
import subprocess
import sys

import pytest

from faulty_drivers import NOTHING_INSTALLED, configure, configure_faulty, faulty, faulty_section
from sanitizing import record_source
from support import BUILD, environment, gpusync, program, record
from support import heed_interrupts
from test_triage import CL_TRIAGED, COUNT_UP, HEALTHY, PATIENT, TRIAGED, calls_to, triage

NO_DRIVERS = NOTHING_INSTALLED | {"PATH": "/usr/bin"}
SHIFT = "data[i] = (i + 64u) >> 2;"
WRONG_SHIFT = "(i + 64u) >> 2", "(i + 64u) >> 3"
CHAOS = """
kernel void chaos(global float *x, global uint *steps)
{
    size_t i = get_global_id(0);
    x[i] = 3.9f * x[i] * (1.0f - x[i]) + (steps[i]++ == 61 ? 0.001f : 0.0f);
}
//! buffer float 256 0.1..0.9
//! buffer uint 256 zero
//! launch 256 / 64
"""


def program_of(api, statements, count=1):
    return (
        (TRIAGED, "plain", statements, count)
        if api == "gl"
        else (CL_TRIAGED, "uint", statements, count)
    )


def blames(report):
    return [(fault["blame"], fault["driver"] or fault["rule"]) for fault in report["faults"]]


@pytest.mark.parametrize("api", ["gl", "cl"])
def test_workaround_is_one_that_was_seen_to_work(api):
    trace = record(*program_of(api, SHIFT)).trace
    words = "-cl-opt-disable" if api == "cl" else "optimize(off)"
    for fault in "misoptimise", "miscompile":
        variables = configure_faulty(api, fault, edit=WRONG_SHIFT)
        report = triage(trace, "driver", PATIENT, env=variables)
        assert report["driver"] == "faulty" and "data[0]" in report["message"]
        assert "is 8, not 16" in report["message"]
        assert (words in report["workaround"]) == (fault == "misoptimise")


def test_two_makes_that_agree_against_the_interpreter_are_not_blamed():
    trace = record(*program_of("cl", SHIFT)).trace
    sections = [
        faulty_section("cl", "miscompile", base=base, edit=WRONG_SHIFT).replace(
            "faulty]", f"wrong-{base}]"
        )
        for base in ("pocl", "rusticl")
    ]
    report = triage(trace, "inconclusive", PATIENT, env=configure("".join(sections)))
    assert "another make" in report["message"] and report["faults"] == []


def test_chaotic_run_is_judged_launch_by_launch():
    edit = "0.001f", "0.002f"
    trace = record_source(CHAOS, steps=100, env=faulty("cl", "miscompile", edit=edit))
    report = triage(trace, "driver", PATIENT, env=configure_faulty("cl", "miscompile", edit=edit))
    launches = calls_to(trace, "clEnqueueNDRangeKernel")
    assert (report["driver"], report["call"]) == ("faulty", launches[61])
    elsewhere = triage(trace, "inconclusive", PATIENT)
    assert "on the machine that has that driver" in elsewhere["next_step"]


def test_fault_of_a_driver_is_found_beside_a_harmless_one_of_the_program():
    variables = faulty("gl", "miscompile", edit=WRONG_SHIFT)
    trace = record(TRIAGED, "racy", SHIFT, 1, env=variables).trace
    variables = configure_faulty("gl", "miscompile", edit=WRONG_SHIFT)
    report = triage(trace, "driver", PATIENT, "--driver=faulty", env=variables)
    assert blames(report) == [("driver", "faulty"), ("application", "data-race")]
    text = gpusync("triage", trace, "--driver=faulty", env=variables, status=1).stdout
    assert "also at fault: application" in text and "[data-race]" in text


def test_interpreter_alone_clears_a_trace_and_states_its_coverage():
    report = triage(record(*program_of("gl", COUNT_UP, 3)).trace, "consistent", env=NO_DRIVERS)
    coverage = report["coverage"]
    assert (coverage["launches"], coverage["launches_examined"], report["replays"]) == (3, 3, 0)
    assert [(each["name"], each["bytes_compared"]) for each in coverage["drivers"]] == [
        ("the recording", 256)
    ]


def test_launch_whose_results_are_never_read_is_judged():
    trace = record(TRIAGED, "unread", SHIFT, 1).trace
    coverage = triage(trace, "consistent", PATIENT)["coverage"]
    assert {each["name"]: each["launches_judged"] for each in coverage["drivers"]}["llvmpipe"] == 1
    report = triage(
        trace, "driver", PATIENT, env=configure_faulty("gl", "miscompile", edit=WRONG_SHIFT)
    )
    assert report["driver"] == "faulty"


def test_kernel_that_cannot_be_examined_is_no_pass():
    trace = record(*program_of("cl", COUNT_UP)).trace
    report = triage(trace, "inconclusive", PATIENT, env={"GPUSYNC_CLANG": "/none"})
    assert "kernel given was not examined" in report["message"]


def test_trace_that_ends_at_its_size_cap_is_no_pass():
    workload = program("workloads/gl_workloads"), "upload-random", 4
    trace = record(*workload, env={"GPUSYNC_MAX_SIZE": "8M"}).trace
    report = triage(trace, "inconclusive", PATIENT, "--driver=llvmpipe")
    assert "ends before the program" in report["message"]


def test_interrupt_prints_what_is_known():
    trace = record(*program_of("gl", COUNT_UP)).trace
    command = [BUILD / "gpusync", "triage", "--json", PATIENT, trace]
    variables = environment(env=configure_faulty("gl", "hang"))
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    with subprocess.Popen(command, env=variables, preexec_fn=heed_interrupts, **pipes) as process:
        assert any("faulty: replay" in line for line in process.stderr)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=30)[0])
    assert (report["verdict"], process.returncode) == ("inconclusive", 1)
    assert "had to stop" in report["message"] and report["coverage"]["launches_examined"] == 1


def test_likely_cause_is_listed_and_fails_nothing():
    trace = record(*program_of("cl", "((global float *)data)[i] = sqrt(-1.0f - i);")).trace
    report = triage(trace, HEALTHY, PATIENT)
    assert [cause["rule"] for cause in report["likely_causes"]] == ["first-nan"]


def test_pass_says_that_the_order_of_atomics_may_change_the_results():
    trace = record(*program_of("gl", "data[i] = atomicAdd(other[0], 1u);")).trace
    report = triage(trace, HEALTHY, PATIENT)
    words = " ".join([report["message"], *report["notes"]])
    assert "atomic operations" in words and "line 7" in words


def append_source(statements, uniforms=0):
    declarations = "".join(f"uniform uint unset{i};" for i in range(uniforms))
    terms = "".join(f" + unset{i}" for i in range(uniforms))
    return f"""#version 430
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer Queue {{ uint queue[]; }};
layout(std430, binding = 1) buffer Count {{ uint count; }};
{declarations}
void main() {{
    uint i = gl_GlobalInvocationID.x, item = 4u * i + 64u{terms};
    uint slot = atomicAdd(count, 1u);
    {statements}
}}
//! buffer uint 1024 zero
//! buffer uint 1 zero
//! launch 1024 / 64
"""


def triage_edited(source, edit, verdicts, from_trace=None):
    """With the driver that makes the edit, and then from its trace alone."""
    api = "gl" if source.startswith("#version") else "cl"
    trace = record_source(source, env=faulty(api, "miscompile", edit=edit))
    triage(trace, verdicts, PATIENT, env=configure_faulty(api, "miscompile", edit=edit))
    triage(trace, from_trace or verdicts, PATIENT)


OTHER_ORDER = "= gl_GlobalInvocationID.x", "= 37u * gl_GlobalInvocationID.x % 1024u"
MARK_EARLY = "if (slot < 256u) item |= 0x40000000u;"


@pytest.mark.parametrize("uniforms", [0, 70])
def test_wrong_values_in_an_append_are_blamed(uniforms):
    triage_edited(append_source("queue[slot] = item;", uniforms), ("+ 64u", "+ 65u"), "driver")


@pytest.mark.parametrize("depth", [1, 12])
def test_choice_within_a_choice_that_the_order_of_atomics_decides(depth):
    guards = "".join(f"if (slot < {1024 + i}u) {{" for i in range(depth))
    closers = "item += 1u; }" * depth
    source = append_source(f"{guards} {MARK_EARLY} queue[slot] = item; {closers}")
    triage_edited(source, OTHER_ORDER, HEALTHY)


def test_byte_stored_over_a_word_that_rounding_decides():
    source = """kernel void k(global float *x, global uint *out)
{
    size_t i = get_global_id(0);
    if (x[i] / 3.0f >= 1.0f) out[i] = 0x112233;
    ((global uchar *)out)[4 * i + 3] = 255;
}
//! buffer float 1024 3..3
//! buffer uint 1024 zero
//! launch 1024 / 64
"""
    edit = "x[i] / 3.0f", "nextafter(x[i] / 3.0f, 0.0f)"
    triage_edited(source, edit, HEALTHY, from_trace=(*HEALTHY, "inconclusive"))


@pytest.mark.parametrize("divisor", [3, 5, 7])
def test_tie_in_constant_data_may_fall_either_way(divisor):
    source = f"""kernel void k(global float *x, global int *out)
{{
    out[get_global_id(0)] = (int)(x[get_global_id(0)] / {divisor}.0f);
}}
//! buffer float 1024 {3 * divisor}..{3 * divisor}
//! buffer int 1024 zero
//! launch 1024 / 64
"""
    quotient = f"x[get_global_id(0)] / {divisor}.0f"
    triage_edited(source, (quotient, f"nextafter({quotient}, 0.0f)"), "precision")


HOST_WRITES_A_BYTE = """
import numpy, pyopencl as cl
context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context)
source = "kernel void k(global uint *list, global uint *count) {uint i = get_global_id(0);" \
    "list[atomic_inc(count)] = 4 * i + 64;}"
data = numpy.zeros(1024, "u4")
made = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for _ in range(2)]
cl.Program(context, source).build(cache_dir=False).k(queue, (1024,), (64,), *made)
for word in range(1, 9):
    cl.enqueue_copy(queue, made[0], numpy.full(1, 255, "u1"), device_offset=4 * word + 3)
cl.enqueue_copy(queue, data, made[0])
"""


def test_host_write_that_ends_inside_an_appended_word():
    edit = "i = get_global_id(0)", "i = 37 * get_global_id(0) % 1024"
    variables = faulty("cl", "miscompile", edit=edit)
    trace = record(sys.executable, "-c", HOST_WRITES_A_BYTE, env=variables).trace
    triage(trace, HEALTHY, PATIENT)
