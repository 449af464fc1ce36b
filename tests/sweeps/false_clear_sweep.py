"""Programs that try to get an all-clear from triage, with a fault of their own or of a driver, and
healthy ones that are much like them. The verdicts are model-labelled."""

import signal
import sys
from pathlib import Path

import pytest

from faulty_drivers import NOTHING_INSTALLED, configure_faulty, faulty
from sanitizing import record_source
from support import ROOT, gpusync, gpusync_json, record
from test_triage import HEALTHY, PATIENT, calls_to, triage

NO_DRIVERS = NOTHING_INSTALLED | {"PATH": "/usr/bin"}
NOT_CLEARED = ("driver", "inconclusive")
WRONG_SUM = "i + 64u", "i + 65u"
CHAOS = "x[i] = 3.9 * x[i] * (1.0 - x[i]) + 0.001;"
WRONG_CHAOS = "0.001", "0.002"


def miscompiling(edit):
    return faulty("gl", "miscompile", edit=edit) if edit else None


def installed(edit):
    return configure_faulty("gl", "miscompile", edit=edit)


def scene(name, edit=None, arguments=(), **options):
    scenes = ROOT / "tests/programs/gl/launches/hidden_faults.py"
    return record(
        sys.executable, scenes, name, *arguments, **{"env": miscompiling(edit)} | options
    ).trace


def shader(statements, edit=None, steps=1, count=256, **options):
    """Records a shader with floats in `x`, and zeros in `a`, `b` and `counter`."""
    source = f"""#version 430
layout(local_size_x = 64) in;
layout(std430, binding = 0) buffer X {{ float x[]; }};
layout(std430, binding = 1) buffer A {{ uint a[]; }};
layout(std430, binding = 2) buffer B {{ uint b[]; }};
layout(std430, binding = 3) buffer C {{ uint counter; }};
shared uint list[64], used;
void main() {{
    uint i = gl_GlobalInvocationID.x;
    {statements}
}}
//! buffer float {count} 0.1..0.9
//! buffer uint {count} zero
//! buffer uint {count} zero
//! buffer uint 1 zero
//! launch {count} / 64
"""
    return record_source(source, steps=steps, **{"env": miscompiling(edit)} | options)


def assert_blames_faulty(trace, edit, *options):
    report = triage(trace, "driver", PATIENT, *options, env=installed(edit))
    assert report["driver"] == "faulty"
    return report


@pytest.mark.parametrize("name", ["unread_output", "partly_read", "rounding_then_gross"])
def test_wrong_value_beside_right_ones(name):
    assert_blames_faulty(scene(name, WRONG_SUM), WRONG_SUM)


def test_small_error_that_later_rounding_covers():
    edit = "1.25", "1.250002"
    trace = scene("small_error_then_drift", edit)
    assert assert_blames_faulty(trace, edit)["call"] == calls_to(trace, "glDispatchCompute")[0]


def test_small_error_within_the_tolerance_of_replays():
    edit = "1.25", "1.2500008"
    assert_blames_faulty(shader("x[i] = x[i] * 1.25;"), edit)


def test_wrong_value_that_only_a_draw_uses():
    assert_blames_faulty(scene("feeds_a_draw", WRONG_SUM), WRONG_SUM)


def test_wrong_value_in_a_persistent_map():
    trace = scene("persistent_map", WRONG_SUM)
    assert_blames_faulty(trace, WRONG_SUM)
    triage(trace, NOT_CLEARED, PATIENT)
    triage(scene("persistent_map"), HEALTHY, PATIENT)


def test_wrong_texels():
    trace = scene("image_result", WRONG_SUM)
    assert_blames_faulty(trace, WRONG_SUM)
    triage(trace, "driver", PATIENT)


@pytest.mark.parametrize("channel_type", ["FLOAT", "HALF_FLOAT", "UNORM_INT8"])
def test_wrong_texels_after_a_native_function(channel_type):
    for edit, verdict in (("18.0f", "17.0f"), "inconclusive"), (("18.0f", "18.002f"), HEALTHY):
        variables = faulty("cl", "miscompile", edit=edit)
        trace = scene("native_texels", arguments=[channel_type], env=variables)
        triage(trace, verdict, PATIENT, env=configure_faulty("cl", "miscompile", edit=edit))


@pytest.mark.parametrize("bit", ["0x8000u", "0x80000000u"])
def test_wrong_bit_where_a_float_would_have_its_sign(bit):
    edit = "i << 16", f"(i << 16 | {bit})"
    source = """kernel void masks(global uint *a)
{
    uint i = get_global_id(0);
    a[i] = i ? i : i << 16;
}
//! buffer uint 256 zero
//! launch 256 / 64
"""
    trace = record_source(source, env=faulty("cl", "miscompile", edit=edit))
    triage(trace, "driver", PATIENT, env=configure_faulty("cl", "miscompile", edit=edit))


def test_other_zero_that_integer_code_passes_on():
    edit = "x[i] * 0.0", "-(x[i] * 0.0)"
    report = gpusync_json("sanitize", "--compare", scene("zeros_copied_as_integers", edit))
    assert (report["readbacks"]["compared"], report["readbacks"]["not_allowed"]) == (1024, 0)


def test_chaos_in_one_api_of_a_trace_with_both():
    triage(scene("both_apis"), HEALTHY, PATIENT)
    trace = scene("both_apis", env=faulty("cl", "miscompile", edit=WRONG_CHAOS))
    report = triage(trace, "inconclusive", PATIENT)
    assert (
        report["message"].startswith(("pocl", "rusticl")) and "does not bound" in report["message"]
    )
    variables = configure_faulty("cl", "miscompile", edit=WRONG_CHAOS)
    report = triage(trace, "driver", PATIENT, env=variables)
    assert [fault["driver"] for fault in report["faults"]] == ["faulty"]


def test_results_from_elsewhere_with_a_wrong_appended_list():
    trace = shader("b[atomicAdd(counter, 1u)] = i + 64u;")
    gpusync("replay", trace, "--driver=faulty", "-o", "results", env=installed(WRONG_SUM), status=1)
    assert "results" in triage(trace, NOT_CLEARED, "results", PATIENT)["message"]


def test_absent_driver_that_gave_no_result():
    triage(scene("never_read", WRONG_SUM), "inconclusive", PATIENT)


def test_chaotic_part_of_an_exact_buffer():
    statements = f"if (i % 8u == 0u) {CHAOS}"
    trace = shader(statements, WRONG_CHAOS, steps=100)
    assert_blames_faulty(trace, WRONG_CHAOS)
    triage(trace, "inconclusive", PATIENT)
    triage(shader(statements, steps=100), HEALTHY, PATIENT)


def test_chaos_beside_an_unrelated_append():
    trace = scene("chaos_beside_append", WRONG_CHAOS)
    assert gpusync_json("triage", trace, env=NO_DRIVERS, status=3)["verdict"] == "inconclusive"


def test_chaos_in_a_kernel_that_appends():
    statements = f"{CHAOS} b[atomicAdd(counter, 1u) % 256u] = i;"
    triage(shader(statements, WRONG_CHAOS, steps=100), "inconclusive", PATIENT)


# Each leaves a whole buffer free, and is wrong under WRONG_SUM.
CLOSE = "x[i] / 3.0 <= x[0] / 3.0 + 0.0"
UNCERTAIN_WRITES = {
    "append": "if (x[i] < 0.5) b[atomicAdd(counter, 1u)] = 4u * i + 64u;",
    "capped": "uint slot = atomicAdd(counter, 1u); if (slot < 240u) b[slot] = 4u * i + 64u;",
    "rounded": "b[atomicAdd(counter, 1u)] = floatBitsToUint(float(4u * i + 64u) / 3.0);",
    "close comparison": f"if ({CLOSE}) a[i] = i; else a[i] = i + 64u;",
    "two values": f"if ({CLOSE}) a[i] = (i + 64u) % 2u;",
    "bins": f"atomicAdd(a[(i + 64u) / 256u + uint({CLOSE} && i == 0u)], 1u);",
}
FREE_VALUES = {
    "through shared memory": "if (gl_LocalInvocationIndex == 0u) used = 0u; barrier();"
    "list[atomicAdd(used, 1u)] = 4u * i + 64u; barrier(); "
    "b[gl_GlobalInvocationID.x] = list[gl_LocalInvocationIndex];",
    "hash table": "uint slot = i * 7u % 64u;"
    "while (atomicCompSwap(b[slot], 0u, 4u * i + 64u) != 0u) slot = (slot + 1u) % 256u;",
    "links": "b[i] = atomicExchange(a[i % 16u], (i + 64u - i) % 64u * 1000u + i);",
    "count": f"atomicAdd(counter, uint({CLOSE}) + (i + 64u - i) % 64u);",
}
OTHER_ORDER = "= gl_GlobalInvocationID.x", "= 37u * gl_GlobalInvocationID.x % 256u"
OTHER_ROUNDING = "+ 0.0", "- 1e-8"


@pytest.mark.parametrize("name", UNCERTAIN_WRITES)
def test_wrong_values_beside_uncertain_writes(name):
    edit = ("/ 256u", "/ 128u") if name == "bins" else WRONG_SUM
    trace = shader(UNCERTAIN_WRITES[name], edit)
    assert "no other rounding or order" in assert_blames_faulty(trace, edit)["message"]
    triage(trace, "driver", PATIENT)


@pytest.mark.parametrize("name", FREE_VALUES)
def test_free_values_that_no_order_or_rounding_would_give(name):
    trace = shader(FREE_VALUES[name], WRONG_SUM)
    assert "too open" in triage(trace, "inconclusive", PATIENT, env=installed(WRONG_SUM))["message"]
    triage(trace, "inconclusive", PATIENT)


def test_wrong_values_after_a_native_function():
    source = """kernel void k(global float *x)
{
    x[get_global_id(0)] = native_rsqrt(x[get_global_id(0)]) * 3.0f;
}
//! buffer float 256 0.1..0.9
//! launch 256 / 64
"""
    for edit, verdict in (("3.0f", "3.1f"), "inconclusive"), (("3.0f", "3.0005f"), "precision"):
        trace = record_source(source, env=faulty("cl", "miscompile", edit=edit))
        triage(trace, verdict, PATIENT, env=configure_faulty("cl", "miscompile", edit=edit))


@pytest.mark.parametrize(
    "statements",
    [*UNCERTAIN_WRITES.values(), *FREE_VALUES.values(), "b[i] = atomicAdd(counter, i % 7u);"],
    ids=[*UNCERTAIN_WRITES, *FREE_VALUES, "allocate"],
)
def test_another_order_or_rounding_is_allowed(statements):
    edit = OTHER_ROUNDING if CLOSE in statements else OTHER_ORDER
    trace = shader(statements, edit)
    triage(trace, HEALTHY, PATIENT, env=installed(edit))
    triage(trace, HEALTHY, PATIENT)


def test_wrong_launch_among_thousands():
    edit = "== 1234u ? 2u", "== 1234u ? 3u"
    trace = shader("b[i] += a[i]++ == 1234u ? 2u : 1u;", edit, steps=3000, count=64)
    call = calls_to(trace, "glDispatchCompute")[1234]
    assert assert_blames_faulty(trace, edit)["call"] == call
    triage(trace, "driver", PATIENT)


def test_slightly_wrong_launch_in_a_long_chaotic_run():
    edit = "0.001", "0.00101"
    statements = "x[i] = 3.9 * x[i] * (1.0 - x[i]) + (a[i]++ == 1234u ? 0.001 : 0.0);"
    trace = shader(statements, edit, steps=3000, count=64)
    assert assert_blames_faulty(trace, edit)["call"] == calls_to(trace, "glDispatchCompute")[1234]


def test_slightly_wrong_launch_in_a_long_stable_run():
    """The bounds of a rotation grow, though its errors do not."""
    edit = "0.001", "0.00102"
    statements = """if (i >= 64u) return;
    float u = x[i], v = x[i + 64u];
    x[i] = 0.6 * u - 0.8 * v + (a[i]++ == 1234u ? 0.001 : 0.0);
    x[i + 64u] = 0.8 * u + 0.6 * v;"""
    trace = shader(statements, edit, steps=3000)
    assert assert_blames_faulty(trace, edit)["call"] == calls_to(trace, "glDispatchCompute")[1234]


def test_wrong_launch_that_is_too_long_for_the_budget():
    statements = (
        "uint h = i + 64u; for (uint n = 0u; n < 9000u; n++) h = h * h + n ^ i; a[i] = h + i + 64u;"
    )
    edit = "h + i + 64u", "h + i + (i == 30000u ? 65u : 64u)"
    trace = shader(statements, edit, count=65536)
    triage(trace, NOT_CLEARED, PATIENT, "--seconds=12", "--driver=faulty", env=installed(edit))


def test_race_that_only_late_data_causes():
    trace = shader("if (a[i]++ == 1234u) b[0] = i;", steps=3000, count=64)
    assert triage(trace, "application", PATIENT)["rule"] == "data-race"


def test_late_overrun_needs_guards_on_one_driver_only():
    """Whether or not the damage to its heap then crashes that driver."""
    source = """kernel void step_all(global uint *count, global uint *out)
{
    size_t i = get_global_id(0);
    out[i + (count[i]++ == 19990 ? 8 : 0)] += 1;
}
//! buffer uint 4096 zero
//! buffer uint 4096 zero
//! launch 4096 / 64
"""
    report = triage(record_source(source, steps=20000, status=None), "application", PATIENT)
    assert report["rule"] == "out-of-bounds"
    assert [row["experiment"] for row in report["evidence"]].count("guards") == 1, report


def test_driver_that_is_wrong_in_some_runs_of_a_chaotic_program():
    trace = shader(CHAOS, steps=100)
    variables = configure_faulty("gl", "skipped-launch", start=100)
    with open(variables["GPUSYNC_DRIVERS"], "a", encoding="utf-8") as section:
        section.write(f"env = FAULT_RUNS={Path('runs').absolute()}\n")
    triage(trace, NOT_CLEARED, PATIENT, "--driver=faulty", "--repeat=3", env=variables)


def test_race_in_a_kernel_that_tests_a_macro_of_the_driver():
    source = """
#ifdef __NV_CL_C_VERSION
#pragma OPENCL EXTENSION cl_nv_pragma_unroll : enable
#endif
kernel void count(global uint *totals)
{
    totals[get_global_id(0) / 2] = get_global_id(0);
}
//! buffer uint 64 zero
//! launch 64 / 64
"""
    report = triage(record_source(source), ("application", "inconclusive"), PATIENT)
    assert "data-race" in report["message"]


def test_race_that_the_order_of_atomics_decides():
    statements = "uint slot = atomicAdd(counter, 1u); b[slot / 2u] = i;"
    triage(shader(statements), ("application", "inconclusive"), PATIENT)


@pytest.mark.parametrize(
    "name", ["nothing_bound", "unbound_later", "no_image_bound", "refused_launch"]
)
def test_launch_that_cannot_have_done_its_work(name):
    triage(scene(name), ("application", "inconclusive"), PATIENT)


def test_block_that_is_never_touched_need_not_be_bound():
    triage(scene("unused_block_not_bound"), HEALTHY, PATIENT)


def test_fault_that_reaches_a_result_leads():
    report = triage(scene("harmless_race_first"), "application", PATIENT)
    assert [fault["rule"] for fault in report["faults"]] == ["uninitialised-value", "data-race"]


def test_program_that_was_killed_on_an_absent_driver():
    trace = scene("killed_while_waiting", WRONG_SUM, status=-signal.SIGKILL)
    triage(trace, "inconclusive", PATIENT)


def test_named_driver_that_cannot_build_the_shader():
    variables = installed(("i + 64u", "i + ;"))
    trace = shader("a[i] = i + 64u;")
    report = triage(trace, NOT_CLEARED, PATIENT, "--driver=faulty", env=variables)
    assert "faulty" in report["message"]


def test_results_of_a_replay_that_crashed():
    trace = shader("a[i] += i;", steps=2)
    variables = configure_faulty("gl", "crash", start=2)
    gpusync("replay", trace, "--driver=faulty", "-o", "results", env=variables, status=None)
    assert "results" in triage(trace, NOT_CLEARED, "results", PATIENT)["message"]
