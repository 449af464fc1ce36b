"""`diff`, and what `replay` measures: prefixes, captures, tolerances, guards and poison."""

from pathlib import Path

import pytest

from faulty_drivers import configure_faulty
from support import gpusync, gpusync_json, program, record

ONE_KERNEL = program("programs/cl/one_kernel")
NEVER_WRITTEN = program("programs/cl/mostly_unwritten")
ONE_SHADER = program("programs/gl/one_shader")
# PoCL defines this macro, and other drivers do not.
ON_POCL = "\n#ifdef POCL_DEVICE_ADDRESS_BITS\n{}\n#else\n{}\n#endif\n"
GARBAGE = {"MALLOC_PERTURB_": 0x33}
PAINT = "imageStore(picture, ivec2(gl_LocalInvocationID.xy), vec4({}));"


def shader_trace(statements, api="gl", members="float v[];", trace="trace", **options):
    source = f"""layout(local_size_x = 8, local_size_y = 8) in;
        struct Particle {{ vec3 position; uint age; vec3 speed; }};
        layout(std430, binding = 0) buffer Data {{ {members} }};
        layout(r32f, binding = 0) uniform highp image2D picture;
        void main() {{ uint i = gl_LocalInvocationIndex; {statements} }}"""
    return record(ONE_SHADER, api, source, trace=trace, **options).trace


def calls_of(trace, function):
    lines = gpusync("dump", trace).stdout.splitlines()
    return [int(line.split()[0]) for line in lines if f" {function}(" in line]


def differences(*arguments, status=1):
    return gpusync_json("diff", *arguments, status=status)["differences"]


def has(found, **wanted):
    return wanted.items() <= found.items()


def faults(trace, *options):
    return gpusync_json("replay", trace, *options)["faults"]


def test_an_element_is_named_and_typed_through_a_staging_buffer():
    fill = "if (i < 32u) particles[i] = Particle(vec3(1, i == 12u ? {} : 2.0, 3), i, vec3(0));"
    members = "Particle particles[];"
    first = shader_trace(fill.format(2.0), members=members, trace="first")
    second = shader_trace(fill.format(2.5), members=members, trace="second")
    for trace in first, second:
        gpusync("replay", trace, "-o", f"{trace}.out")
    (found,) = differences("first.out", "second.out")
    assert has(found, element="particles[12].position.y", offset=388, type="float", differing=1)
    assert has(found, expected=2, actual=2.5, largest_error=0.5, object="buffer 2", inexact=False)
    assert not differences("first.out", "second.out", "--abs=0.5", status=0)
    text = gpusync("diff", "first.out", "second.out", status=1).stdout
    assert "was given other data or source" in text and "first 2, second 2.5 (float)" in text


@pytest.mark.parametrize("api", ["gl", "es"])
def test_captures_trace_a_difference_to_its_dispatch(api):
    for name, value in ("a", 1), ("b", 2):
        trace = shader_trace(
            f"v[i] = i == 9u ? {value}.0 : 0.0;" + PAINT.format(f"i == 11u ? {value}.0 : 0.0"), api
        )
        (call,) = calls_of(trace, "glDispatchCompute")
        gpusync("replay", trace, "--stop", call, "--capture", call, "-o", f"{name}.prefix")
        gpusync("replay", trace, "-o", name)
    assert gpusync_json("info", "a.prefix")["calls"] == call
    assert "a replay captured 256 bytes" in gpusync("dump", "a.prefix").stdout
    found = {item["element"]: item for item in differences("a.prefix", "b.prefix")}
    assert found.keys() == {"v[9]", "pixel(3, 1).r"}
    assert all(has(item, call=call, captured=True, expected=1, actual=2) for item in found.values())
    assert found["pixel(3, 1).r"]["object"] == "level 1 of texture 1"
    assert [item["element"] for item in differences("a", "b")] == ["v[9]", "pixel(3, 1).r"]
    assert not gpusync_json("diff", trace, "b.prefix", status=0)["compared"]


def test_a_named_object_is_captured_after_any_call():
    trace = record(program("cases/cl/out_of_bounds_neighbour"), "fixed").trace
    (call,) = calls_of(trace, "clEnqueueNDRangeKernel")
    options = "--capture", f"{call - 1}-{call}", "--object", "buffer 1"
    gpusync("replay", trace, *options, "-o", "out")
    assert gpusync("dump", "out").stdout.count("a replay captured 8192 bytes") == 2
    report = gpusync_json("replay", "out", *options, "--driver=rusticl", status=0)
    assert report["compared"] == 4


@pytest.mark.parametrize(
    "name, scene",
    [("programs/cl/images", "volume"), ("cases/gl/clean_render_then_fetch", "fixed")],
)
def test_capturing_everything_disturbs_nothing(name, scene):
    trace = record(program(name), scene).trace
    report = gpusync_json("replay", trace, "--capture=1-99999", "-o", "out", status=0)
    assert not report["notes"]
    assert gpusync_json("diff", "out", "out")["compared"] > report["compared"] > 0


def test_floats_within_the_tolerance_are_told_apart():
    source = """kernel void bump(global float *data, uint amount) {
        size_t i = get_global_id(0);
        data[i] = as_float(as_uint(%s) + (i == 3) * STEPS);
    }"""
    for value, inexact in ("1.0f", False), ("native_recip(amount * 1.0f / amount)", True):
        text = ON_POCL.format("#define STEPS 0", "#define STEPS 5") + source % value
        trace = record(program("programs/cl/builds"), "given", text, "", status=None).trace
        report = gpusync_json("replay", trace, "--driver=rusticl", "-o", "out", status=0)
        (found,) = report["tolerated"]
        assert has(found, element="data[3]", largest_ulps=5, tolerated=1, inexact=inexact)
    assert "only within the tolerance" in gpusync("diff", trace, "out").stdout
    assert differences(trace, "out", "--ulp=4") and differences(trace, "out", "--exact")


def test_diff_knows_what_the_replay_never_wrote():
    body = "if (i >= 512) data[i] = 7;" + ON_POCL.format("", "if (i == 600) data[i] = 0;")
    trace = record(ONE_KERNEL, body, env=GARBAGE).trace
    replayed = gpusync_json("replay", trace, "--driver=rusticl", "-o", "out", status=1)
    assert differences(trace, "out") == replayed["differences"]
    (found,) = differences("out", trace)
    assert has(found, element="data[600]", expected=0, actual=7, differing=1)


EVEN_ONLY = {
    "buffer": "if (i % 2u == 0u) v[i] = sqrt(float(i + 1u));",
    "image": "if (i % 2u == 0u)" + PAINT.format("i + 1u"),
}


def replay_without_launches(trace, api, status):
    """Also expects the same of `diff`, either way round."""
    env = configure_faulty(api, "skipped-launch")
    report = gpusync_json("replay", trace, "-d", "faulty", "-o", "out", env=env, status=status)
    for files in (trace, "out"), ("out", trace):
        other = gpusync_json("diff", *files, status=status)
        assert all(other[key] == report[key] for key in ("different", "doubtful_bytes"))
    return report


@pytest.mark.parametrize(
    "target, element, count", [("buffer", "v[0]", 32), ("image", "pixel(2, 1).r", 21)]
)
@pytest.mark.unsanitized("the sanitizer's allocator ignores MALLOC_PERTURB_")
def test_a_dropped_dispatch_into_fresh_storage_differs(target, element, count):
    trace = shader_trace(EVEN_ONLY[target], env=GARBAGE, driver="softpipe")
    report = gpusync_json("replay", trace, "-d", "llvmpipe", status=0)
    assert report["undefined_bytes"] > 1000 and not report["doubtful_bytes"]
    (found,) = replay_without_launches(trace, "gl", status=1)["differences"]
    assert has(found, element=element, actual=0, differing=count)


@pytest.mark.compiles_opencl
@pytest.mark.unsanitized("the sanitizer's allocator ignores MALLOC_PERTURB_")
def test_a_dropped_kernel_differs_only_where_it_writes():
    trace = record(ONE_KERNEL, "if (i % 4 == 1) ((global uchar *)data)[i] = 7;", env=GARBAGE).trace
    report = gpusync_json("replay", trace, status=0)
    assert report["undefined_bytes"] > 3000 and not report["doubtful_bytes"]
    (found,) = replay_without_launches(trace, "cl", status=1)["differences"]
    assert has(found, element="data[0]", differing=256)


def test_bytes_that_nothing_can_tell_about_are_no_pass():
    source = """layout(local_size_x = 64) in; shared uint last;
        layout(std430, binding = 0) buffer Data { uint v[]; };
        void main() {
            uint i = gl_LocalInvocationIndex;
            if (i == 0u) last = 0u;
            barrier(); atomicExchange(last, i); barrier();
            v[i] = last + 1u;
        }"""
    trace = record(ONE_SHADER, "gl", source).trace
    assert replay_without_launches(trace, "gl", status=3)["doubtful_bytes"] == 256
    text = gpusync("diff", trace, "out", status=3).stdout
    assert "256 bytes not compared" in text and "all equal" not in text


@pytest.mark.unsanitized("the sanitizer's allocator ignores MALLOC_PERTURB_")
def test_two_recordings_differ_only_where_something_wrote():
    for name, garbage in ("a", 0x33), ("b", 0x44):
        record(NEVER_WRITTEN, name, trace=name, env={"MALLOC_PERTURB_": garbage})
    report = gpusync_json("diff", "a", "b", status=1)
    assert report["undefined_bytes"] > 2000
    assert [(item["offset"], item["differing"]) for item in report["differences"]] == [(8, 1)]


def test_runs_with_other_calls_are_aligned():
    def compared(first, second, status):
        for words in {first, second} - {path.name for path in Path().iterdir()}:
            record(program("programs/cl/experiment"), *words.split(), trace=words)
        return gpusync_json("diff", first, second, status=status)

    report = compared("plain", "wait", status=0)
    assert (report["aligned"], report["compared"], report["unpaired"]) == (True, 4, [0, 0])
    gpusync("replay", "wait", "-o", "replayed")
    assert compared("plain", "replayed", status=0)["compared"] == 4
    assert not compared("wait", "replayed", status=0)["aligned"]

    for runs in ("plain", "wait wrong"), ("wait wrong", "peek"):
        elements = [item["element"] for item in compared(*runs, status=1)["differences"]]
        assert elements == ["data[700]"] * 3 + ["pixel(200, 120).b"]

    for runs in ("early", "late wrong"), ("late wrong", "early"):
        assert has(compared(*runs, status=1), compared=5, different=5, unpaired=[0, 0])

    report = compared("wait", "peek", status=3)
    assert (report["compared"], report["different"], report["unpaired"]) == (4, 0, [0, 1])
    assert (
        "1 result of the first run not compared" in gpusync("diff", "peek", "wait", status=3).stdout
    )


def test_the_rest_of_a_longer_read_is_not_compared():
    for size in "8", "16":
        record(program("programs/gl/read_part"), size, trace=size)
    assert has(gpusync_json("diff", "8", "16", status=3), compared_bytes=8, unpaired=[0, 1])
    assert has(gpusync_json("diff", "16", "8", status=3), compared_bytes=8, unpaired=[1, 0])


def test_bad_requests_get_one_line():
    gl = shader_trace("")
    cl = record(ONE_KERNEL, "", trace="cl").trace
    Path("text").write_text("no trace")
    for hint, *arguments in [
        ("not runs of the same calls", "diff", gl, cl),
        ("name two traces", "diff", gl),
        ("text:", "diff", gl, "text"),
        ("--rel takes", "diff", gl, gl, "--rel=nan"),
        ("has only", "replay", cl, "--stop=999"),
        ("add -o", "replay", cl, "--capture=1"),
        ("nothing called", "replay", cl, "--capture=1", "--object=buffer 9", "-o", "out"),
    ]:
        result = gpusync(*arguments, status=2)
        assert hint in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


@pytest.mark.parametrize(
    "name, kind, function, words",
    [
        ("uninitialised_accumulator", "uninitialised", "clEnqueueReadBuffer", "totals[0]"),
        ("out_of_bounds_tail", "out-of-bounds", "clEnqueueNDRangeKernel", "8 bytes past"),
        ("out_of_bounds_neighbour", "out-of-bounds", "clEnqueueNDRangeKernel", "1024 bytes past"),
    ],
)
def test_opencl_faults_are_caught(name, kind, function, words):
    trace = record(program(f"cases/cl/{name}"), "bug", status=None).trace
    option = "--poison" if kind == "uninitialised" else "--guard"
    for driver in "pocl", "rusticl":
        (fault,) = gpusync_json("replay", trace, option, "-d", driver, status=1)["faults"]
        assert (
            has(fault, kind=kind, call=calls_of(trace, function)[0]) and words in fault["message"]
        )
    trace = record(program(f"cases/cl/{name}"), "fixed").trace
    assert "found no fault" in gpusync("replay", trace, "--guard", "--poison").stdout


def test_guards_do_not_wait_for_a_user_event():
    trace = record(program("cases/cl/user_event_never_set"), "fixed").trace
    assert "waits for a user event" in gpusync("replay", trace, "--guard", "--timeout=20").stdout


def test_a_write_before_the_start_is_caught():
    trace = record(ONE_KERNEL, "data[i] = 1;" + ON_POCL.format("", "if (!i) data[-3] = 1;")).trace
    (fault,) = faults(trace, "--guard", "--driver=rusticl")
    assert "12 bytes before the start" in fault["message"]


@pytest.mark.parametrize(
    "statements, words",
    [
        ("v[i + 200u] = 1.0;", "block Data writes up to 32 bytes past the end"),
        ("v[i] += 1.0;", "from v[0] on"),
        ("v[i] = v[i + 64u] != v[i + 64u] ? 2.0 : 1.0;", "0xff"),
        (PAINT.format("imageLoad(picture, ivec2(gl_LocalInvocationID.xy)).x + 1.0"), "pixel(2, 1)"),
    ],
    ids=["out-of-bounds", "accumulator", "nan", "image"],
)
def test_opengl_faults_are_caught(statements, words):
    (fault,) = faults(shader_trace(statements, "es"), "--guard", "--poison")
    assert words in fault["message"]


@pytest.mark.parametrize(
    "statements",
    [
        "if (i % 2u == 0u) { v[i] = 1.0;" + PAINT.format("1.0") + "}",
        "if (int(i) + 200 < v.length()) v[i + 200u] = 1.0;",
    ],
    ids=["half-written", "length"],
)
def test_storage_that_is_merely_unwritten_is_no_fault(statements):
    assert not faults(shader_trace(statements), "--guard", "--poison")
