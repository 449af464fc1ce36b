"""`make install`, the man pages and completion. install_sweep.py tries them on a bare system."""

import os
import re
import shlex
from pathlib import Path

import pytest

from faulty_drivers import configure
from support import BUILD, GPUSYNC, ROOT, gpusync, preload, program, record, run

BASH_COMPLETION = "/usr/share/bash-completion/bash_completion"
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]*")
PREFIX = "/opt/gpu tools"


def make(goal, *settings, **options):
    command = ["make", "-C", ROOT, "--old-file=all", f"BUILD={BUILD}", "LDCONFIG=:"]
    return run(*command, goal, *settings, env={"MAKEFLAGS": None}, **options)


def files_in(directory):
    return [path for path in Path(directory).rglob("*") if path.is_symlink() or not path.is_dir()]


@pytest.fixture(scope="module", name="installed")
def installed_and_moved(tmp_path_factory):
    """The prefix of a staged installation, which is thus not where it was told it would be."""
    stage = tmp_path_factory.mktemp("stage")
    mask = os.umask(0o077)
    try:
        make("install", f"DESTDIR={stage}", f"PREFIX={PREFIX}", f"LIBDIR={PREFIX}/lib/amd64")
    finally:
        os.umask(mask)
    return Path(f"{stage}{PREFIX}")


@pytest.fixture(scope="module", name="options")
def options_of_each_command():
    commands = re.findall(r"^  (\w+) ", gpusync("--help").stdout, re.M)
    assert {"run", "report"} <= set(commands)
    listed = re.compile(r"^  (?:-\w,|   ) (--[a-z-]+)", re.M)
    return {name: set(listed.findall(gpusync(name, "--help").stdout)) for name in commands}


@pytest.fixture(scope="module", name="manual")
def text_of_docs():
    return "\n".join(path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])


@pytest.mark.unsanitized("a sanitized shim must come after its runtime")
def test_installed_parts_find_each_other(installed):
    faulty = [program("cases/gl/image_loop"), "bug"]
    bare = preload(check=1, trace="off") | {"LD_PRELOAD": "libgpusync.so"}
    bare["LD_LIBRARY_PATH"] = installed / "lib/amd64"
    for result in (
        run(installed / "bin/gpusync", "run", "--", *faulty, status=1),
        run(*faulty, env=bare, status=(0, 1)),
    ):
        assert re.search(r"image_loop.c:\d+: error: .*gl-missing-barrier", result.stderr), result


def test_everyone_can_read_what_is_installed(installed):
    modes = {path: path.stat().st_mode & 0o777 for path in [installed, *installed.rglob("*")]}
    assert {path: mode for path, mode in modes.items() if mode not in (0o644, 0o755)} == {}


def test_uninstall_removes_ours_and_nothing_else():
    others = [Path("home/.local", name) for name in ("bin/other", "share/man/man1/other.1")]
    for path in others:
        path.parent.mkdir(parents=True, mode=0o700)
        path.touch()
    settings = [f"HOME={Path.cwd()}/home", "PREFIX=~/.local"]
    assert f"add {Path.cwd()}/home/.local/lib to" in make("install", *settings).stdout
    assert run("home/.local/bin/gpusync", "--version").stdout == gpusync("--version").stdout
    assert others[0].parent.stat().st_mode & 0o777 == 0o700
    for _ in range(2):
        make("uninstall", *settings)
    assert sorted(files_in(".")) == others and not list(Path().rglob("*gpusync*"))


def test_a_missing_api_is_named_with_the_packages_that_bring_it():
    """Its results depend on draws, so the interpreter alone cannot clear it."""
    trace = record(program("cases/gl/image_between_draws"), "fixed").trace
    no_gl = {"__EGL_VENDOR_LIBRARY_DIRS": Path.cwd(), "__EGL_VENDOR_LIBRARY_FILENAMES": None}
    for command in ("replay", "triage"):
        result = gpusync(command, trace, env=no_gl, status=3)
        advice = "OpenGL driver works here.*libegl1 and libgl1-mesa-dri"
        assert re.search(advice, result.stdout + result.stderr, re.S), result


def test_changelog_starts_with_this_version():
    newest = re.search(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(), re.M)[1]
    assert gpusync("--version").stdout == f"gpusync {newest}\n"


@pytest.mark.needs("man")
def test_man_pages_have_every_option_and_no_loose_reference(installed, options):
    pages = {path.name: path for path in files_in(installed / "share/man")}
    shown = run(
        "man", "--warnings", "-l", *pages.values(), env={"MANWIDTH": 80, "LC_ALL": "C.UTF-8"}
    )
    assert not shown.stderr and "GPUSYNC_TRACE" in shown.stdout
    references = re.findall(r"(gpusync[a-z-]*)\((\d)\)", shown.stdout)
    assert {".".join(reference) for reference in references} == set(pages)
    for command, names in options.items():
        roff = pages[f"gpusync-{command}.1"].read_text().replace("\\-", "-")
        terms = re.findall(r"^\.TP\n(.*)", roff.partition(".SH DETAILS")[0], re.M)
        assert set(OPTION.findall(" ".join(terms).replace("\\fB", " "))) == names


def test_docs_and_help_name_the_same_options(options, manual):
    known = set().union(*options.values())
    assert known - set(OPTION.findall(manual)) == set()
    first_cells = re.findall(r"^\| `(--[^|]*)", manual, re.M)
    assert set(OPTION.findall(" ".join(first_cells))) - known == set()
    for command, words in re.findall(r"gpusync (\w+)((?: [^`\n#|]*)?)", manual):
        used = set(OPTION.findall(words.partition(" -- ")[0]))
        assert used <= options.get(command, used), f"gpusync {command}{words}"


def test_docs_name_the_variables_that_are_read(manual):
    sources = [
        path
        for part in "base proto shader model check driver shim replay viewer triage cli".split()
        for path in (ROOT / part).rglob("*.c")
    ]
    read = set(re.findall(r'"(GPUSYNC_[A-Z_]*[A-Z])"', "".join(map(Path.read_text, sources))))
    assert "GPUSYNC_CHECK" in read and [name for name in read if name not in manual] == []


def complete(line, env=None):
    """What Tab offers at the end of the line."""
    words = [word for word in re.split(r" |([=:])", line) if word] + [""] * line.endswith(" ")
    script = f"""
        . {BASH_COMPLETION}; . {ROOT}/packaging/completion/gpusync
        compopt() {{ :; }}
        COMP_LINE={shlex.quote(line)} COMP_POINT={len(line)}
        COMP_WORDS=({shlex.join(words)}) COMP_CWORD={len(words) - 1}
        _gpusync; printf '%s\\n' "${{COMPREPLY[@]}}"
    """
    path = {"PATH": f"{GPUSYNC.parent}:{os.environ['PATH']}"}
    result = run("bash", "--norc", "-c", script, env=path | (env or {}))
    assert not result.stderr
    return set(result.stdout.split())


needs_completion = pytest.mark.skipif(
    not Path(BASH_COMPLETION).exists(), reason="bash-completion is not installed; run `make setup`"
)


@needs_completion
def test_completion_offers_every_command_and_option(options):
    assert complete("gpusync ") == set(options)
    for command, names in options.items():
        assert {word.rstrip("=") for word in complete(f"gpusync {command} --")} == names


@needs_completion
@pytest.mark.parametrize(
    "line, offered",
    [
        ("gpusync --v", "--version"),
        ("gpusync help tr", "triage"),
        ("gpusync check a", "app.gpusync"),
        ("gpusync run -o a", "app.gpusync"),
        ("gpusync run --sync=f", "finish fix flush"),
        ("gpusync replay --sync ", "barrier finish flush"),
        ("gpusync run --check ", "abort deep"),
        ("gpusync show app.gpusync --format=", "csv npy png raw"),
        ("gpusync replay app.gpusync -n ", ""),
        ("gpusync replay app.gpusync -d l", "lab llvmpipe"),
        ("gpusync run -s finish:1-9 --check=deep --sources basen", "basename basenc"),
        ("gpusync run -- gpusync che", "check"),
    ],
)
def test_completion_of_values(line, offered):
    Path("app.gpusync").touch()
    drivers = configure("[lab]\ndriver = nvidia\nlauncher = touch launched\n")
    assert complete(line, drivers) == set(offered.split()) and not Path("launched").exists()
