"""The scripts behind make: the lint of the layout, the probes and the installer of packages."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from support import ROOT, run


def write(name, text=""):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def mock_programs(**scripts):
    """The variables that put these shell scripts first in PATH."""
    for name, script in scripts.items():
        write(f"bin/{name.replace('_', '-')}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    return {"PATH": f"{Path.cwd()}/bin:{os.environ['PATH']}"}


def check_layout(status):
    script = ROOT / "tests/check_layout.py"
    return run(sys.executable, script, ".", "build/generated", status=status).stderr


@pytest.mark.parametrize(
    "file, header, status",
    [
        ("check/gl/a.c", '"model/b.h"', 0),
        ("shim/a.c", '"shim/gl/b.h"', 0),
        ("shader/a.c", '"generated/b.h"', 0),
        ("base/a.c", "<sys/b.h>", 0),
        ("build/generated/wrappers.c", '"shim/b.h"', 0),
        ("model/gl/a.h", '"check/b.h"', 1),
        ("model/a.c", "<check/b.h>", 1),
        ("model/a.c", '"../check/b.h"', 1),
        ("viewer/a.c", '"replay/b.h"', 1),
        ("replay/a.c", '"viewer/b.h"', 1),
        ("cli/a.c", '"shim/b.h"', 1),
        ("base/a.c", '"generated/b.h"', 1),
        ("build/generated/tables.c", '"model/b.h"', 1),
    ],
)
def test_includes_point_one_way(file, header, status):
    write("check/b.h")
    write(file, f"\n#include {header}\n")
    assert check_layout(status).startswith(f"{file}:2: ") == bool(status)


@pytest.mark.parametrize("directory", ["model", "tests/programs/gl"])
def test_a_directory_holds_25_files(directory):
    for name in [*range(25), "below/uncounted"]:
        write(f"{directory}/{name}")
    check_layout(0)
    write(f"{directory}/25")
    assert f"{directory}/: 26 files" in check_layout(1)


def find_libraries(refused, status=0):
    """With a compiler that fails when its arguments match the shell pattern."""
    mocks = mock_programs(
        cc=f'case "$*" in {refused}) exit 1;; esac',
        pkg_config='[ "$1" = --cflags ] || echo "-l${2#lib}"',
    )
    variables = mocks | dict.fromkeys(["CC", "PKG_CONFIG", "CPPFLAGS", "CFLAGS", "LDFLAGS"])
    return run(ROOT / "packaging/find-libraries", "found", env=variables, status=status).stderr


def test_each_missing_library_is_named():
    message = find_libraries("*-ljansson*|*-lpng*", status=1)
    assert "needs jansson (jansson.h), libpng (png.h). " in message
    assert not Path("found/compile").exists()


def test_the_shim_takes_a_shared_library_only_without_an_archive():
    assert "libprotobuf-c has no static library" in find_libraries("*libprotobuf-c.a*")
    assert Path("found/link-shim").read_text() == "-l:liblz4.a -lprotobuf-c\n"


def install_packages(entries, *sections, status=0):
    """What a mock apt is asked. It has `new`, `needed` and `broken`, and `present` is installed."""
    shutil.copytree(ROOT / "packaging", "packaging")
    write("packages.txt", f"[first]\ndebian {entries}\nfedora other\n[second]\ndebian needed\n")
    log = write("log")
    mocks = mock_programs(
        sudo='exec "$@"',
        dpkg_query="echo installed present",
        apt_cache="printf '%s\\n' present new needed broken",
        apt_get='[ "$1" != indextargets ] || exec echo Packages\nshift 2; echo "$*" >>log\n'
        'case "$*" in *broken*|*old*) exit 100;; esac',
    )
    run("packaging/install-packages", *sections, env=mocks, status=status)
    return log.read_text().splitlines()


@pytest.mark.parametrize(
    "entries, status, requests",
    [
        ("present new|present ?old", 0, []),
        ("old|new ?old", 0, ["update", "install new"]),
        ("?broken ?old|new", 0, ["update", "install broken", "install new"]),
        ("old", 100, ["update", "install old"]),
    ],
)
def test_only_a_required_package_stops_setup(entries, status, requests):
    assert install_packages(entries, "first", status=status) == requests


def test_setup_takes_every_section_by_default():
    assert install_packages("new") == ["update", "install new needed"]
