"""Exports a trace, and builds and runs the program as its first line says."""

import re
import shlex
from pathlib import Path

from support import gpusync, run

WARNINGS = ("-Wall", "-Wextra", "-Werror")


def export(trace, *options, folder=".", **settings):
    """The result of `gpusync export`, which writes repro.c in the folder."""
    return gpusync("export", trace, "-o", Path(folder) / "repro.c", *options, **settings)


def build(folder=".", also_clang=False):
    """Returns the source. Fails on any warning."""
    source = (Path(folder) / "repro.c").read_text(encoding="ascii")
    command = shlex.split(re.match(r"/\* (cc .*) && \./repro\n", source)[1])
    run("gcc", *command[1:], *WARNINGS, "-std=c11", cwd=folder)
    if also_clang:
        run("clang", "-fsyntax-only", *WARNINGS, "repro.c", cwd=folder)
    return source


def run_exported(folder=".", **settings):
    return run(Path(folder).absolute() / "repro", cwd=folder, **settings)
