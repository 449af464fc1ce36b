"""A ticket and an anonymous page hold nothing private, and still compute the same."""

import os
import shutil
import socket
from pathlib import Path

import pytest

from faulty_drivers import configure_faulty, faulty
from support import ROOT, gpusync, program, record
from tickets import BUNDLE, build_repro, found_in, report, repro_status
from tickets import texts_of_bundle, texts_of_page

BUILDS = program("programs/cl/builds")
SECRETS = program("programs/cl/memory/secrets")
USER = "quillon"
KERNEL = "kernel void bump(global uint *data, uint amount)\n{\n%s\n}\n"


def disclosed(texts):
    places = [f"@{socket.gethostname()}", os.getcwd(), str(ROOT), "/private"]
    return found_in(texts, ["SECRET,", "SECRET_", USER, *places])


def assert_public_and_right(trace, **settings):
    gpusync("view", trace, "--anonymous", "-o", "page.html")
    assert not disclosed(texts_of_page(Path("page.html")))
    text = report(trace, **settings)
    assert "There is no" not in text and "By itself" not in text and "other results" not in text
    assert not disclosed(texts_of_bundle())
    build_repro(text)
    assert repro_status() == 0
    return text


@pytest.mark.parametrize("scenario", ["stale_heap", "unread_end", "before_and_after", "structure"])
@pytest.mark.parametrize("is_wrong", [False, True], ids=["whole", "absent-driver"])
def test_bytes_that_no_kernel_reads_are_left_out(scenario, is_wrong):
    env = faulty("cl", "miscompile", edit=("+=", "-=")) if is_wrong else {}
    trace = record(SECRETS, scenario, env=env, status=int(is_wrong)).trace
    assert ("Verdict: driver" in assert_public_and_right(trace)) == is_wrong


@pytest.mark.parametrize("api", ["gl", "cl"])
def test_programs_that_nothing_launches_are_left_out(api):
    trace = record(program(f"programs/{api}/unused_programs"), *["fixed"] * (api == "cl")).trace
    assert "was not reduced" in assert_public_and_right(trace)
    gpusync("replay", BUNDLE / "trace.gpusync")
    assert "3133731" in gpusync("dump", trace).stdout
    assert not found_in(texts_of_bundle(), ["3133731"])
    assert not found_in(texts_of_page(Path("page.html")), ["3133731"])


def test_a_program_that_failed_to_link_stays():
    source = "layout(local_size_x = 1) in;\nvoid lacking();\nvoid main() { lacking(); }"
    trace = record(program("programs/gl/one_shader"), "gl", source, status=None).trace
    gpusync("view", trace, "--anonymous", "-o", "page.html")
    assert found_in(texts_of_page(Path("page.html")), ["lacking();"])


def test_a_structure_that_is_copied_keeps_its_members():
    text = report(record(SECRETS, "copied_structure").trace, "--driver=pocl")
    assert "some of which the device may never read" not in text
    build_repro(text)
    assert repro_status() == 0


@pytest.mark.parametrize(
    "before, statements",
    [
        ("typedef struct { int SECRET_a; } T;\nint SECRET_f(T *p);", "data[I] += 7;"),
        ("#define N 7", "#pragma unroll N\nfor (int n = 0; n < N; n++) data[I]++;"),
        (
            "#pragma pack(push, 1)\ntypedef struct { uchar a; uint b; ushort c; } T;\n"
            "#pragma pack(pop)",
            "data[I] += sizeof(T);",
        ),
        ("#ifndef M_PI_F\n#define M_PI_F 1.0f\n#endif", "data[I] += 4 + (uint)M_PI_F;"),
        ("#if INT_MAX > 32767\n#define N 7\n#else\n#define N 0\n#endif", "data[I] += N;"),
    ],
    ids=["prototype", "unroll", "pack", "constant", "limit"],
)
def test_a_preprocessed_kernel_computes_the_same(before, statements):
    source = f"{before}\n{KERNEL % statements}"
    trace = record(BUILDS, "given", source, "-DI=get_global_id(0) -DSECRET_TOKEN=1").trace
    assert "some of which" not in assert_public_and_right(trace)


def test_a_preprocessed_shader_computes_the_same():
    source = (
        "layout(local_size_x = 1) in; // SECRET_COMMENT\n\n\n\n"
        "layout(std430, binding = 0) buffer B { int line; };\nvoid main() { line = __LINE__; }"
    )
    assert_public_and_right(record(program("programs/gl/one_shader"), "gl", source).trace)


def test_names_and_paths_are_left_out(tmp_path):
    home = tmp_path / "home" / USER
    (home / "headers").mkdir(parents=True)
    (home / "build").mkdir()
    (home / "headers/step.h").write_text(f"// by {USER}@{socket.gethostname()}\n#define STEP 7\n")
    (home / "headers/also.h").write_text(f'#warning "see {home}/notes.txt"\n')
    source = (
        f'/* /srv/private/kernel.cl */\n#line 1 "/srv/private/made.cl"\n#include "step.h"\n'
        f'#include "{home}/headers/../build/../headers/also.h"\n'
    ) + KERNEL % "data[get_global_id(0)] += STEP;"
    options = f"-I ../headers -I{home}/headers -DMADE_IN=/opt/private/x"
    copy = shutil.copy(BUILDS, home / "build")
    settings = {"POCL_CACHE_DIR": home / "cache"}
    trace = record(copy, "given", source, options, cwd=home / "build", env=settings).trace
    shutil.rmtree(home / "headers")
    env = configure_faulty("cl", "skipped-launch")

    text = report(trace, "--driver=faulty", env=env)
    assert "There is no" not in text and not disclosed(texts_of_bundle())
    gpusync("replay", BUNDLE / "trace.gpusync", "--driver=pocl")
    gpusync("replay", BUNDLE / "trace.gpusync", "--driver=faulty", env=env, status=1)

    assert "was not reduced" in assert_public_and_right(trace)
    assert "the command line" in report(trace, "--driver=pocl", "--keep-paths")
    assert {USER, str(tmp_path), "/private"} <= disclosed(texts_of_bundle())


def test_labels_and_comments_are_left_out():
    text = f"in /home/{USER} by {USER}@{socket.gethostname()} from /srv/private/add.comp"
    trace = record(program("programs/gl/exported"), "annotated", env={"TEXT": text}).trace
    assert_public_and_right(trace)
    gpusync("replay", BUNDLE / "trace.gpusync", "--driver=llvmpipe")
    report(trace, "--driver=llvmpipe", "--keep-paths")
    assert {USER, str(ROOT), "/private"} <= disclosed(texts_of_bundle())


def test_a_file_of_this_machine_never_gets_in(tmp_path):
    """The recorder does not follow a macro to a header, so the trace lacks the file."""
    (tmp_path / "own.h").write_text("#define SECRET_STEP 7\n")
    source = f'#define UP "{"../" * 20}{tmp_path}/own.h"\n#include UP\n'
    trace = record(BUILDS, "given", source + KERNEL % "data[get_global_id(0)] += 7;", "").trace
    result = gpusync("report", trace, "-o", "ticket.zip", status=2)
    assert "a file of this machine's" in result.stderr and not Path("ticket.zip").exists()


@pytest.mark.parametrize("mode", [0o600, 0o640])
def test_each_file_is_as_private_as_the_trace(mode):
    trace = record(SECRETS, "unread_end").trace
    trace.chmod(mode)
    commands = {
        "ticket.zip": ["report", "--driver=pocl"],
        "page.html": ["view"],
        "repro.c": ["export"],
        "part.gpusync": ["cut", "--calls=2-"],
        "again.gpusync": ["replay"],
    }
    for name, (command, *options) in commands.items():
        gpusync(command, trace, *options, "-o", name, timeout=200)
        assert not Path(name).stat().st_mode & 0o777 & ~mode
