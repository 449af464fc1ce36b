"""`gpusync run`."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from support import GPUSYNC, ROOT, SHIM, environment, gpusync, gpusync_json, program, record, run

IMAGE_LOOP = program("cases/gl/image_loop")

pytestmark = pytest.mark.unsanitized("a sanitized shim must come after its runtime")


def test_clean_run_leaves_a_trace_and_says_what_next():
    result = gpusync("run", "--", IMAGE_LOOP, "fixed")
    assert result.stdout == run(IMAGE_LOOP, "fixed").stdout
    (trace,) = Path().glob("image_loop.*.gpusync")
    assert "0 errors" in result.stderr and f"gpusync triage {trace}" in result.stderr


def test_error_is_shown_once_and_sets_the_status():
    result = gpusync("run", "-o", "bug", IMAGE_LOOP, "bug", status=1)
    assert result.stderr.count(": error: ") == 1 and "1 error," in result.stderr


def test_source_lines_outlive_the_program():
    shutil.copy(IMAGE_LOOP, "app")
    gpusync("run", "-o", "t", "--sync", "flush", "./app", "fixed")
    os.remove("app")
    text = gpusync("dump", "t").stdout
    assert "image_loop.c:" in text and text.count("+ inserted glFlush") == 99


@pytest.mark.parametrize("options", [[], ["-o", "out.gpusync"]])
def test_every_process_of_the_run_is_found_and_no_other(options):
    gpusync("run", *options, IMAGE_LOOP, "fixed")
    shutil.copy(next(Path().iterdir()), "out.1.gpusync")
    script = f"mkdir moved; cd moved; {IMAGE_LOOP} fixed; {IMAGE_LOOP} bug"
    report = gpusync_json("run", *options, "sh", "-c", script, status=1)
    assert sorted(trace["errors"] for trace in report["traces"]) == [0, 1]
    assert report["status"] == 0 and not list(Path("moved").iterdir())


@pytest.mark.parametrize("ending, status", [("exit 7", 7), ("kill -ABRT $$", 134)])
def test_programs_own_failure_comes_first(ending, status):
    gpusync("run", "sh", "-c", f"{IMAGE_LOOP} bug; {ending}", status=status)


def test_killed_run_is_sealed_and_stays_incomplete():
    gpusync("run", "-o", "t", program("programs/gl/assorted_calls"), "bug", status=137)
    info = gpusync_json("info", "t")
    assert info["ending"] == "killed" and info["size"] < 100000


def test_program_without_calls():
    result = gpusync("run", "cat", stdin="through")
    assert result.stdout == "through" and "no OpenGL or OpenCL call" in result.stderr
    assert not list(Path().iterdir())


@pytest.mark.parametrize(
    "words", [["./absent"], ["-o", "absent/t", "touch", "ran"], ["-o", ".", "touch", "ran"]]
)
def test_run_that_cannot_start_gets_one_line(words):
    assert gpusync("run", *words, status=2).stderr.count("\n") == 1
    assert not Path("ran").exists()


def test_environment_keeps_the_users_own():
    own = {"LD_PRELOAD": f"libm.so.6:{SHIM}", "ASAN_OPTIONS": "verbosity=0"}
    lines = gpusync("run", "env", env=own).stdout.splitlines()
    assert f"LD_PRELOAD={SHIM.resolve()} libm.so.6" in lines and "PYOPENCL_NO_CACHE=1" in lines
    assert "ASAN_OPTIONS=verify_asan_link_order=0:verbosity=0" in lines


def test_sanitized_program_starts():
    source = ROOT / "tests/cases/gl/image_loop.c"
    run("cc", "-fsanitize=address", source, "-lepoxy", "-o", "app")
    report = gpusync_json("run", "./app", "fixed", env={"ASAN_OPTIONS": "detect_leaks=0"}, status=0)
    assert report["traces"][0]["calls"] > 200


def test_installed_in_a_directory_with_a_space():
    for source, directory in ((GPUSYNC, "my tools/bin"), (SHIM, "my tools/lib")):
        os.makedirs(directory)
        shutil.copy(source, directory)
    assert run("my tools/bin/gpusync", "run", "--json", IMAGE_LOOP, "fixed").json["traces"]
    os.remove("my tools/lib/libgpusync.so")
    assert "libgpusync.so" in run("my tools/bin/gpusync", "run", "true", status=2).stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_reaches_the_program_and_the_summary_follows(number):
    script = f"{IMAGE_LOOP} fixed >/dev/null; echo ready; exec sleep 30"
    with subprocess.Popen(
        [GPUSYNC, "run", "sh", "-c", script],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(number)
        _, stderr = process.communicate(timeout=20)
    assert process.returncode == 128 + number and "0 errors" in stderr


def test_a_run_that_was_checked_live_is_not_checked_again():
    """Only the live check knows the suppression, so a second one would count the error."""
    Path("known").write_text("rule gl-missing-barrier\n")
    command = ["env", "GPUSYNC_SUPPRESS=known", IMAGE_LOOP, "bug"]
    (trace,) = gpusync_json("run", "-o", "t", "--", *command, status=0)["traces"]
    assert trace["errors"] == 0
    gpusync("check", "t", status=1)


def test_errors_after_the_size_cap_still_count():
    command = ["run", "-o", "t", program("programs/gl/late_fault"), "read"]
    result = gpusync(*command, env={"GPUSYNC_MAX_SIZE": "1M"}, status=1)
    assert "): 1 error, 1 warning" in result.stderr and "ends too early" in result.stderr
    gpusync("check", "t", status=0)


def test_program_here_but_not_on_path():
    shutil.copy(IMAGE_LOOP, "app")
    assert "write ./app" in gpusync("run", "app", status=2).stderr


def test_a_slip_with_the_outputs_name_destroys_nothing():
    shutil.copy(IMAGE_LOOP, "app")
    for name in "app.c", "app.html":
        Path(name).write_text("my work")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    gpusync("run", "-o", "app.gpusync", "./app", "bug", status=1)
    for words in [
        "run -o app ./app bug",
        "replay app.gpusync -o app",
        "reduce app.gpusync -o app",
        "export app.gpusync -o app.c",
        "view app.gpusync",
    ]:
        assert "exists and is not" in gpusync(*words.split(), status=2).stderr
    assert "cannot be replaced" in record("./app", "fixed", trace="app").stderr
    assert {path: path.read_bytes() for path in before} == before
    for words in ["run -o t ./app fixed", "export t -o t.c", "view t", "view t --perfetto"] * 2:
        gpusync(*words.split())
