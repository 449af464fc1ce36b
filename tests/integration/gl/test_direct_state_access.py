"""EXT_direct_state_access, through each command that reads a trace."""

import pytest

from exported import build, export, run_exported
from forge import POINTER, gl_forge
from stock_reader import Trace
from support import assert_replays_equal, findings, gpusync, gpusync_json, program, record

DISPATCHING = ["buffers", "textures"]
OTHERS = ["cube_faces", "client_defaults", "vertex_buffer", "fixed_function"]


def record_scene(scene):
    return record(program("programs/gl/direct_state"), scene)


@pytest.mark.parametrize("scene", DISPATCHING + OTHERS)
def test_scene_is_clean_and_runs_again_elsewhere(scene):
    result = record_scene(scene)
    assert "gpusync" not in result.stderr and not findings(result.trace)
    assert not assert_replays_equal(result.trace, "zink")["undefined_bytes"]
    export(result.trace)
    build()
    run_exported()


@pytest.mark.parametrize("scene", DISPATCHING)
def test_launches_are_interpreted_and_can_be_cut_out(scene):
    trace = record_scene(scene).trace
    assert gpusync_json("triage", trace, "--driver=llvmpipe", status=0)["verdict"] == "consistent"
    *_, last = (call for call in Trace(trace).calls if call.function.name == "glDispatchCompute")
    result = gpusync("cut", trace, f"--calls={last.number}-", "-o", "cut.gpusync")
    assert "without its contents" not in result.stderr
    assert_replays_equal("cut.gpusync")


@pytest.mark.parametrize(
    "scene, bit",
    [("missing_barrier", "SHADER_STORAGE"), ("missing_vertex_barrier", "VERTEX_ATTRIB_ARRAY")],
)
def test_a_missing_barrier_is_found(scene, bit):
    (finding,) = findings(record_scene(scene).trace)
    assert (finding["rule"], finding["severity"]) == ("gl-missing-barrier", "error")
    assert f"GL_{bit}_BARRIER_BIT" in finding["message"]


def test_a_call_from_before_it_was_supported_is_still_left_out():
    forge = gl_forge()
    forge.call("glNamedBufferDataEXT", 1, 64, POINTER, 0x88E4)
    reason = "is not supported, so a replay cannot repeat it"
    forge.facts.gaps.add(subject="glNamedBufferDataEXT", reason=reason, call=4)
    forge.write("old.gpusync")
    assert "[unsupported]" in gpusync("dump", "old.gpusync").stdout
    assert gpusync_json("replay", "old.gpusync")["outcome"] == "finished"
