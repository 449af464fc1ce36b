"""Hostile traces write nothing outside their directory, load no plug-in, and mislead no driver."""

import zipfile
from pathlib import Path

import pytest

import forge
from forge import BUFFER, HEADER, KERNEL, POINTER, PROGRAM, cl_forge, gl_forge, words
from support import gpusync, gpusync_json, run

SOURCE = b'#include "a.h"\nkernel void k(global int *a) { a[0] += VALUE; }'
UP = "../" * 24


@pytest.fixture(name="outside")
def directory_with_a_plug_in(tmp_path, monkeypatch):
    """Nothing may appear in it. The plug-in leaves a file there when it is loaded."""
    outside, temporary = tmp_path / "outside", tmp_path / "temporary"
    outside.mkdir()
    temporary.mkdir()
    mark = f'__attribute__((constructor)) void mark() {{ creat("{outside}/loaded", 0600); }}'
    run("cc", "-shared", "-include", "fcntl.h", "-xc", "-", "-o", "plug.so", stdin=mark)
    monkeypatch.setenv("TMPDIR", str(temporary))
    yield outside
    assert list(outside.iterdir()) == list(temporary.iterdir()) == []


def harmful_options(outside):
    plug_in = Path("plug.so").absolute()
    Path("more").write_text(f"-fplugin={plug_in}")
    return [
        f"-fplugin={plug_in}",
        f"-Xclang -load -Xclang {plug_in}",
        f"-load {plug_in}",
        f"-fpass-plugin={plug_in}",
        f"@{Path('more').absolute()}",
        f"-dependency-file {outside}/dependencies -MT x",
        f"-MD -MF {outside}/dependencies",
        f"-o {outside}/output",
    ]


def hostile_trace(outside, options=None, **how):
    includes = {
        "/a.h": b"#define VALUE 1",
        f"{outside}/absolute.h": b"",
        f"/{UP}{outside}/climbing.h": b"",
        f"{UP}{outside}/relative.h": b"",
    }
    options = options or " ".join([*harmful_options(outside), f"-I {UP}{outside}"])
    how.setdefault("read", b"\1\0\0\0")
    trace = cl_forge(out_of_order="launches" in how)
    return forge.add_kernel(trace, SOURCE, options.encode(), includes, **how).write()


@pytest.mark.needs("clang")
def test_the_options_would_do_harm_if_they_got_through(outside):
    for option in harmful_options(outside)[:2]:
        run("clang", "-xcl", "-fsyntax-only", *option.split(), "-")
        (outside / "loaded").unlink()


@pytest.mark.compiles_opencl
def test_check_compiles_without_them(outside):
    report = gpusync_json("check", hostile_trace(outside, launches=2), status=1)
    assert report["uncompiled_sources"] == 0 and " may " not in report["findings"][0]["message"]


@pytest.mark.compiles_opencl
def test_clang_takes_no_precompiled_header_from_a_trace(outside):
    includes = {"/a.h": b"#define VALUE 1", "/a.h.pch": b"no header", "/a.h.gch": b"no header"}
    trace = forge.add_kernel(cl_forge(True), SOURCE, b"-include a.h", includes, launches=2).write()
    assert gpusync_json("check", trace, status=1)["uncompiled_sources"] == 0


@pytest.mark.parametrize(
    "driver", ["pocl", pytest.param("oclgrind", marks=pytest.mark.needs("oclgrind"))]
)
def test_replay_builds_without_them(outside, driver):
    result = gpusync("replay", "--json", "--driver", driver, hostile_trace(outside))
    assert result.json["compared"] == 1 and "left out the build options" in str(result)


@pytest.mark.needs("oclgrind")
@pytest.mark.parametrize("quoting", ['-DA="1 {}"', "-DA='1 {}'", "-DA=\\ {}", '-I "x {}"', "-D {}"])
def test_no_quoting_hides_an_option(outside, quoting):
    trace = hostile_trace(outside, quoting.format(harmful_options(outside)[2]))
    gpusync("replay", "--driver", "oclgrind", trace, status=(0, 3))


def test_a_header_cannot_be_named_outside(outside):
    trace = cl_forge()
    forge.add_source(trace, b"", HEADER)
    forge.add_source(trace, b"kernel void k() {}")
    headers = ("argument", 5, words(HEADER)), ("argument", 6, f"{UP}{outside}/named.h".encode())
    trace.call("clCompileProgram", PROGRAM, 0, 0, 0, 1, POINTER, POINTER, 0, 0, given=headers)
    assert "leads out" in str(gpusync("replay", trace.write(), status=3))
    assert "leads out" in gpusync("export", "forged", "-o", "repro.c", status=2).stderr


def test_an_export_builds_without_them(outside):
    gpusync("export", hostile_trace(outside), "-o", "repro.c")
    assert "plug.so" not in Path("repro.c").read_text()
    run("cc", "repro.c", "-o", "repro", "-lOpenCL")
    assert "PASS" in run("./repro").stdout


@pytest.mark.needs("oclgrind")
def test_triage_and_report_go_without_them(outside):
    trace = hostile_trace(outside, read=b"\2\0\0\0")
    gpusync("report", trace, "-o", "ticket.zip", "--driver", "oclgrind")
    with zipfile.ZipFile("ticket.zip") as ticket:
        assert all("/" not in name for name in ticket.namelist())
    evidence = gpusync_json("triage", trace, "--driver", "oclgrind")["evidence"]
    assert ("oclgrind", "replay") in [(row["driver"], row["experiment"]) for row in evidence]


def test_a_count_is_what_the_driver_would_see():
    trace = gl_forge()
    trace.call("glDeleteBuffers", 0xFFFFFFFF_00100000, POINTER)
    assert '"n":1048576' in gpusync("dump", "--json", trace.write()).stdout
    assert "the trace does not hold" in str(gpusync("replay", "forged", status=3))


@pytest.mark.needs("oclgrind")
def test_a_null_pointer_has_no_contents():
    trace = forge.add_kernel(cl_forge(), b"kernel void k(global int *a) {}", launches=0)
    trace.call("clSetKernelArg", KERNEL, 0, 8, 0, given=[("argument", 3, words(BUFFER))])
    result = gpusync("replay", "--driver", "oclgrind", trace.write(), status=3)
    assert "the trace does not hold" in str(result)


def test_two_calls_cannot_share_a_number():
    trace = gl_forge()
    trace.call("glFlush")
    trace.numbers[-1] -= 1
    assert "out of order" in str(gpusync("replay", trace.write(), status=3))
