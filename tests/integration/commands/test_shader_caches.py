"""Each driver's private cache of compiled shaders and kernels."""

import fcntl
import os
import time
from pathlib import Path

import pytest

from faulty_drivers import worker_variables
from support import GPUSYNC, gpusync, program, record

OWN_VARIABLES = ["MESA_SHADER_CACHE_DIR", "MESA_GLSL_CACHE_DIR", "POCL_CACHE_DIR", "NEO_CACHE_DIR"]
SET_VARIABLES = ["XDG_CACHE_HOME", "__GL_SHADER_DISK_CACHE_PATH", "CUDA_CACHE_PATH", "cl_cache_dir"]
SECTION = "api = OpenCL\nenv = OCL_ICD_VENDORS=libacme.so\n"
DAY = 24 * 3600


@pytest.fixture(name="root")
def own_cache_directory(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/gpusync"


def cache_of(section=SECTION, **env):
    return Path(worker_variables(section, env)["XDG_CACHE_HOME"])


def files_in(directory):
    """Without those that Mesa had only begun to write."""
    paths = [path for path in directory.rglob("*") if path.is_file() and path.suffix != ".tmp"]
    return {path: path.stat().st_ino for path in paths}


@pytest.mark.parametrize(
    "driver, case", [("llvmpipe", "gl/image_loop"), ("pocl", "cl/two_queues_no_event")]
)
def test_later_replay_uses_the_cache_and_not_the_programs(driver, case, tmp_path):
    trace = record(program(f"cases/{case}"), "fixed").trace
    shell = dict.fromkeys(OWN_VARIABLES + SET_VARIABLES, tmp_path / "cache")
    gpusync("replay", trace, env=shell)
    assert os.listdir("cache") == ["gpusync"]
    (cache,) = Path("cache/gpusync").glob(f"{driver}-*[0-9a-f]")
    # Mesa writes on a thread of its own, which a replay may outrun, so the cache fills by degrees.
    for _ in range(20):
        earlier = files_in(cache)
        gpusync("replay", trace, env=shell)
        later = files_in(cache)
        if len(earlier) > 1 and not any(path.stat().st_size for path in later - earlier.keys()):
            break
    else:
        pytest.fail("no replay found all that it needs in the cache")
    assert earlier.items() <= later.items()


@pytest.mark.parametrize("launcher", ["", f"launcher = /usr/bin/env\ngpusync = {GPUSYNC}\n"])
def test_every_vendors_variable_is_replaced(root, launcher):
    shell = dict.fromkeys(OWN_VARIABLES + SET_VARIABLES[1:], "/programs")
    seen = worker_variables(SECTION + launcher, shell)
    assert not seen.keys() & OWN_VARIABLES
    (cache,) = {Path(seen[name]) for name in SET_VARIABLES}
    assert cache.is_dir() and cache.parent == root and root.stat().st_mode & 0o777 == 0o700


@pytest.mark.usefixtures("root")
def test_each_version_has_its_own():
    for directory in "old", "new":
        Path(directory).mkdir()
        Path(directory, "libacme.so").touch()
    caches = [cache_of(LD_LIBRARY_PATH="old"), cache_of(LD_LIBRARY_PATH="new")]
    assert cache_of(LD_LIBRARY_PATH="old") == caches[0]
    caches.append(cache_of(SECTION + "env = A=1", LD_LIBRARY_PATH="old"))
    Path("old/libacme.so").write_text("upgraded")
    caches.append(cache_of(LD_LIBRARY_PATH="old"))
    assert len(set(caches)) == len(caches)


@pytest.mark.usefixtures("root")
@pytest.mark.parametrize("name", ["XDG_CACHE_HOME", "MESA_GLSL_CACHE_DIR", "CUDA_CACHE_PATH"])
def test_drivers_file_wins(name):
    seen = worker_variables(f"{SECTION}env = {name}=/mine", {"MESA_SHADER_CACHE_DIR": "/programs"})
    assert seen[name] == "/mine" and "MESA_SHADER_CACHE_DIR" not in seen


@pytest.mark.parametrize("home", [None, "/nonexistent/home", "/proc"])
def test_without_a_home_that_can_be_written(home, tmp_path):
    cache = cache_of(XDG_CACHE_HOME=None, HOME=home, TMPDIR=tmp_path)
    assert cache.is_dir() and cache.parent == tmp_path / f"gpusync-cache-{os.geteuid()}"


@pytest.mark.parametrize("is_link", [False, True])
def test_directory_that_others_control_is_not_used(is_link, tmp_path):
    Path("theirs").mkdir()
    usual = Path(f"gpusync-cache-{os.geteuid()}")
    if is_link:
        usual.symlink_to("theirs")
    else:
        Path("theirs").rename(usual).chmod(0o777)
    cache = cache_of(XDG_CACHE_HOME=None, HOME=None, TMPDIR=tmp_path)
    assert cache.parent == tmp_path and not cache.exists() and not os.listdir(usual)


def add_cache(root, name, days_idle, megabytes=0):
    (root / name).mkdir(parents=True)
    with open(root / name / "entry", "wb") as entry:
        os.posix_fallocate(entry.fileno(), 0, (megabytes << 20) + 1)
    (root / f"{name}.lock").touch()
    os.utime(root / f"{name}.lock", (time.time() - days_idle * DAY,) * 2)


def test_idle_caches_and_those_beyond_the_limit_are_removed(root):
    add_cache(root, "recent", 1, megabytes=1)
    add_cache(root, "earlier", 2, megabytes=1)
    # Links count each time, so these fill 300 MiB each without the disk.
    for name in "recent", "earlier":
        for number in range(300):
            os.link(root / name / "entry", root / name / str(number))
    for name, days in ("small", 3), ("idle", 31), ("in-use", 31):
        add_cache(root, name, days)
    root.chmod(0o700)
    with open(root / "in-use.lock", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH)
        kept = {"recent", "small", "in-use", cache_of().name}
    assert set(os.listdir(root)) == {"pruned"} | kept | {f"{name}.lock" for name in kept}
    cache_of()
    assert (root / "in-use").exists()
    os.utime(root / "pruned", (time.time() - DAY,) * 2)
    cache_of()
    assert not (root / "in-use").exists()
