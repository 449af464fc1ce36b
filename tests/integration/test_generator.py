"""The build-time generator, on small descriptions of its own."""

import re
import sys
from pathlib import Path

import pytest

from support import ROOT, run


def generate(description, status=0):
    Path("test.api").write_text(description)
    folders = ["--registry", "/usr/share/khronos-api", "--include", "/usr/include", "--output", "."]
    script = ROOT / "proto/api/generator/generate.py"
    return run(sys.executable, "-B", script, *folders, "test.api", status=status)


def test_descriptions_reach_aliases_and_undescribed_pointers_are_unsupported():
    generate("# A comment.\nglTexSubImage3D:\n    pixels=custom +work\n")
    rows = dict(re.findall(r'\.name = "(\w+)", (.*)', Path("tables.c").read_text()))
    assert ".canonical = FN_glTexSubImage3D, .flags = FUNCTION_WORK," in rows["glTexSubImage3DEXT"]
    assert "FUNCTION_UNSUPPORTED" in rows["glTexSubImage2D"]
    assert "FUNCTION_UNSUPPORTED" not in rows["glUniform4fv"]
    assert "void glClearColor(float a0, float a1," in Path("wrappers.c").read_text()


@pytest.mark.parametrize(
    "statement, complaint",
    [
        ("glNothing*: +work", "nothing is called glNothing*"),
        ("glFinish: data=string", "none of these functions has data"),
        ("glBufferData: size=in(4)", "size is not a pointer"),
    ],
)
def test_a_mistake_is_named_with_its_line(statement, complaint):
    assert generate(f"\n{statement}\n", status=1).stderr == f"test.api:2: {complaint}\n"
