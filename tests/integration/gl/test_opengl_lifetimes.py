"""Programs that are hard to follow: by their threads, their lists or the storage that they read."""

import pytest

from support import assert_replays_equal, gpusync, gpusync_json
from test_opengl import assert_complete_and_equal, record_scene, scenes

# Makes a freed name or address the next that any thread is given.
EAGER_REUSE = {
    "force_gl_names_reuse": "true",
    "GLIBC_TUNABLES": "glibc.malloc.arena_max=1:glibc.malloc.tcache_count=0",
}


@pytest.mark.parametrize("scene", scenes("threads") + scenes("legacy"))
def test_all_that_a_scene_reads_is_compared(scene):
    report = assert_complete_and_equal(record_scene(scene, env=EAGER_REUSE))
    assert report["undefined_bytes"] == 0
    assert not gpusync_json("check", "trace.gpusync")["findings"] or "callback" in scene


@pytest.mark.parametrize("scene", scenes("unwritten"))
def test_what_nothing_wrote_is_no_difference(scene):
    result = record_scene(scene, driver="softpipe")
    assert_complete_and_equal(result, "softpipe")
    assert_replays_equal(result.trace, "llvmpipe")


def test_pixel_store_state_that_the_driver_ignored_sizes_nothing():
    result = gpusync("replay", record_scene("ignored_store").trace, status=3)
    assert "pixel-store state" in result.stdout + result.stderr


def test_a_context_from_before_a_fork_is_named():
    result = record_scene("forked", driver="softpipe", env={"MESA_SHADER_CACHE_DISABLE": "true"})
    assert result.stderr.count("before a fork") == 1
    assert_replays_equal(result.trace)


@pytest.mark.parametrize("api", ["es", "desktop"])
def test_arrays_are_recorded_without_shaders(api):
    variables = {"MESA_GL_VERSION_OVERRIDE": "1.5", "MESA_DEBUG": "1"}
    result = record_scene(f"fixed_function/{api}", env=variables)
    assert "User error" not in result.stderr
    assert assert_complete_and_equal(result)["undefined_bytes"] == 0
