"""Suppression and driver files, as editors and people write them."""

from pathlib import Path

import pytest

from support import gpusync, gpusync_json, program, record

WAYS_TO_SAVE = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text.partition("\n")[2],
    "joined with cat": lambda text: text.replace("\n", "\n\ufeff"),
    "no last newline": str.rstrip,
    "blank lines": lambda text: "\n \t\n" + text.replace("\n", "\n\n"),
    "indented": lambda text: text.replace("\n", "  \n\t "),
    "comments": lambda text: text.replace("\n", "  # it's café\n"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "long comment": lambda text: f"#{'x' * 200_000}\n{text}",
    "long line": lambda text: text.replace("\n", " " * 70_000 + "\n" + " " * 70_000),
}
each_way = pytest.mark.parametrize("save", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)


@pytest.fixture(scope="module", name="trace")
def trace_with_three_faults(tmp_path_factory):
    faults = ["fault=left side", "fault=right", "fault=other"]
    return record(
        program("programs/gl/checked"), *faults, trace=tmp_path_factory.mktemp("t") / "t"
    ).trace


@each_way
def test_suppressions(trace, save):
    text = '# Known.\nrule gl-missing-barrier object "left side"\nobject right\n'
    Path("known").write_bytes(save(text).encode())
    report = gpusync_json("check", trace, "--suppress", "known", status=1)
    assert [finding["label"] for finding in report["findings"]] == ["other"]


def settings_of(text):
    """The words that the launcher of the driver "lab" is started with."""
    Path("note").write_text('#!/bin/sh\nprintf "%s\\n" "$@" > words\n')
    Path("note").chmod(0o700)
    Path("drivers.ini").write_bytes(text.encode())
    nowhere = dict.fromkeys(["OCL_ICD_VENDORS", "__EGL_VENDOR_LIBRARY_DIRS", "PATH"], Path.cwd())
    variables = nowhere | {"GPUSYNC_DRIVERS": "drivers.ini", "__EGL_VENDOR_LIBRARY_FILENAMES": None}
    assert "lab does not start" in gpusync("drivers", env=variables).stderr
    return Path("words").read_text().splitlines()[:-1]


@each_way
def test_drivers(save):
    text = "; Mine.\n[lab]\napi = OpenCL\nlauncher = ./note 'a b' c\ngpusync = /opt/gpusync\n"
    assert settings_of(save(text)) == ["a b", "c", "/opt/gpusync"]


def test_drivers_with_capitals_quotes_and_spaces():
    text = "[ lab ]\nAPI='opencl'\nLauncher: ./note a#b\nGPUsync = \"/opt/gpusync\" ; there\n"
    assert settings_of(text) == ["a#b", "/opt/gpusync"]
