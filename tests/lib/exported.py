"""Exports a trace, and builds and runs the program as its first line says."""

import re
import shlex
from pathlib import Path

from support import gpusync, run

WARNINGS = ("-Wall", "-Wextra", "-Werror")


def export(trace, *options, directory=".", **settings):
    """The result of `gpusync export`, which writes repro.c in the directory."""
    return gpusync("export", trace, "-o", Path(directory) / "repro.c", *options, **settings)


def build(directory=".", also_clang=False):
    """Returns the source. Fails on any warning."""
    source = (Path(directory) / "repro.c").read_text(encoding="ascii")
    command = shlex.split(re.match(r"/\* (cc .*) && \./repro\n", source)[1])
    run("gcc", *command[1:], *WARNINGS, "-std=c11", cwd=directory)
    if also_clang:
        run("clang", "-fsyntax-only", *WARNINGS, "repro.c", cwd=directory)
    return source


def run_exported(directory=".", **settings):
    return run(Path(directory).absolute() / "repro", cwd=directory, **settings)
