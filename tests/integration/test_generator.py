"""The build-time generator, on small descriptions of its own and on edited Khronos files."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from support import ROOT, run

API = ROOT / "proto/api"
GENERATOR = API / "generator/generate.py"
REGISTRY = "/usr/share/khronos-api"
GL_XML = "khronos-api/gl.xml"


def generate(description, status=0):
    Path("test.api").write_text(description)
    directories = ["--registry", REGISTRY, "--include", "/usr/include", "--output", "."]
    return run(sys.executable, "-B", GENERATOR, *directories, "test.api", status=status)


def table_rows():
    return dict(re.findall(r'\.name = "(\w+)", (.*)', Path("tables.c").read_text()))


def first_param_row(function):
    start = int(re.search(r"params \+ (\d+)", table_rows()[function])[1])
    return re.findall(r"\{\.name = ARG_.*", Path("tables.c").read_text())[start]


def test_descriptions_reach_aliases_and_undescribed_pointers_are_unsupported():
    generate("# A comment.\nglTexSubImage3D:\n    pixels=custom +work\n")
    rows = table_rows()
    assert ".canonical = FN_glTexSubImage3D, .flags = FUNCTION_WORK," in rows["glTexSubImage3DEXT"]
    assert "FUNCTION_UNSUPPORTED" in rows["glTexSubImage2D"]
    assert "FUNCTION_UNSUPPORTED" not in rows["glUniform4fv"]
    assert "void glClearColor(float a0, float a1," in Path("wrappers.c").read_text()


def test_a_variant_keeps_its_parameters_and_takes_the_rest():
    generate("glTextureImage2DEXT: like=Texture/Tex\nglTexImage2D: pixels=custom +work\n")
    row = table_rows()["glTextureImage2DEXT"]
    assert ".canonical = FN_glTexImage2D, .flags = FUNCTION_WORK," in row
    assert "ARG_texture" in first_param_row("glTextureImage2DEXT")


@pytest.mark.parametrize(
    "statement, message",
    [
        ("glNothing*: +work", "nothing is called glNothing*"),
        ("glFinish: data=string", "none of these functions has data"),
        ("glFinish: +colour(red)", "unknown tag +colour(red)"),
        ("glBufferData: size=in(4)", "size is not a pointer"),
    ],
)
def test_a_mistake_is_named_with_its_line(statement, message):
    assert generate(f"\n{statement}\n", status=1).stderr == f"test.api:2: {message}\n"


def test_tags_with_a_value_reach_aliases_and_the_last_statement_counts():
    generate("glBindBuffer*: +effect(binds)\nglBindBuffersBase: +effect(sets) +bound(buffer)\n")
    rows = table_rows()
    assert ".effect = EFFECT_BINDS," in rows["glBindBufferARB"]
    assert ".bound = BOUND_BUFFER, .effect = EFFECT_SETS," in rows["glBindBuffersBase"]


def generate_with_edit(name, old, new, status=0):
    """Generates the project's tables from a copy of Khronos's files, of which one is edited."""
    for directory in (REGISTRY, "/usr/include/CL", "/usr/include/EGL"):
        shutil.copytree(directory, Path(directory).name)
    text, count = re.subn(old, new, Path(name).read_text(encoding="utf-8"), count=1, flags=re.S)
    assert count == 1
    Path(name).write_text(text, encoding="utf-8")
    options = ["--registry", Path(REGISTRY).name, "--include", ".", "--output", "."]
    options += ["--digests", API / "digests.txt", *sorted(API.glob("*.api"))]
    return run(sys.executable, "-B", GENERATOR, *options, status=status)


def parameter_of(function):
    return rf"(<name>{function}</name></proto>\s*<param)[^>]*>"


def test_a_class_on_display_lists_changes_nothing():
    generate_with_edit(GL_XML, parameter_of("glCallList"), r'\1 class="display list">')
    assert ".object = OBJECT_none," in first_param_row("glCallList")


def test_a_registry_that_would_change_a_supported_function_fails_the_build():
    result = generate_with_edit(GL_XML, parameter_of("glLoadName"), r'\1 class="buffer">', status=1)
    assert "these functions would change: glLoadName\n" in result.stderr
    assert not Path("tables.c").exists()


def test_a_registry_that_lacks_a_supported_function_fails_the_build():
    result = generate_with_edit(GL_XML, "<name>glLoadName<", "<name>glLoadNameNEW<", status=1)
    assert "these functions would change: glLoadName\n" in result.stderr


def test_make_verifies_the_digests():
    shutil.copytree(REGISTRY, "khronos-api")
    Path(GL_XML).write_bytes(Path(GL_XML).read_bytes().replace(b">glLoadName<", b">glLoadNameNEW<"))
    here = Path.cwd()
    variables = [f"BUILD={here}/build", f"KHRONOS_REGISTRY={here}/khronos-api"]
    result = run("make", "-C", ROOT, *variables, f"{here}/build/generated/stamp", status=2)
    assert "these functions would change: glLoadName\n" in result.stderr


def test_a_new_alias_stays_unsupported():
    alias = '<proto>void <name>glFinishNEW</name></proto><alias name="glFinish"/>'
    generate_with_edit(GL_XML, "</commands>", f"<command>{alias}</command></commands>")
    row = table_rows()["glFinishNEW"]
    assert ".canonical = FN_glFinishNEW," in row and "FUNCTION_UNSUPPORTED" in row


def test_constants_of_a_plain_type_do_not_name_counts():
    added = "\n/* cl_uint mode */\n#define CL_NEW_MODE 0x1\n"
    added += "/* Error codes */\n#define CL_NEW_ERROR -9999\n"
    generate_with_edit("CL/cl_ext.h", r"\Z", added)
    constants = Path("constants.c").read_text()
    assert "CL_NEW_MODE" not in constants and "CL_NEW_ERROR" in constants
