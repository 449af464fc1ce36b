"""OpenCL programs that others wrote."""

import os
import sys
from pathlib import Path

import pytest

from support import ROOT, assert_replays_equal, gpusync, record, run

FFMPEG = """ffmpeg -loglevel error -init_hw_device opencl=d:0.0 -filter_hw_device d -f lavfi
    -i testsrc2=s=64x48:d=0.2 -vf format=yuv420p,hwupload,unsharp_opencl,hwdownload,format=yuv420p
    -f md5 -""".split()
PYOPENCL = [sys.executable, ROOT / "tests/programs/cl/pyopencl_sums.py"]


@pytest.mark.needs("ffmpeg")
def test_ffmpeg():
    recorded = record(*FFMPEG)
    assert recorded.stdout == run(*FFMPEG).stdout and "MD5=" in recorded.stdout
    assert_replays_equal(recorded.trace)


@pytest.mark.needs("clblast_test_xaxpy")
def test_clblast():
    recorded = record("clblast_test_xaxpy", "-q", timeout=120)
    assert "test(s) passed" in recorded.stdout
    assert_replays_equal(recorded.trace)


@pytest.mark.needs("clinfo")
def test_clinfo():
    """It releases contexts that PoCL gave along with an error."""
    recorded = record("clinfo")
    assert recorded.stdout.count("\n") == run("clinfo").stdout.count("\n") > 50
    gpusync("replay", recorded.trace, "--driver", "pocl")


def test_run_hides_only_hashcats_cache_and_leaves_it_alone():
    for name in ("cache/hashcat/old", "cache/driver/old"):
        Path(name).parent.mkdir(parents=True)
        Path(name).touch()
    os.mkdir("scratch")
    script = "cd $XDG_CACHE_HOME; echo */*; mkdir hashcat; touch hashcat/new driver/new"
    Path("hashcat").write_text(f"#!/bin/sh\n{script}\n", encoding="utf-8")
    os.chmod("hashcat", 0o700)
    env = {"XDG_CACHE_HOME": Path("cache").absolute(), "TMPDIR": Path("scratch").absolute()}
    assert gpusync("run", "--", "nice", "./hashcat", env=env).stdout == "driver/old\n"
    assert os.listdir("cache/hashcat") == ["old"] and not os.listdir("scratch")
    assert sorted(os.listdir("cache/driver")) == ["new", "old"]


@pytest.mark.unsanitized("`gpusync run` does not preload the sanitizer's runtime")
def test_pyopencl_replays_on_another_vendor():
    pytest.importorskip("pyopencl")
    result = gpusync("run", "-o", "sums.gpusync", "--", *PYOPENCL)
    assert "332833500" in result.stdout
    assert_replays_equal("sums.gpusync", "rusticl")
