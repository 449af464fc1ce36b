"""Runs each cmocka program of tests/unit."""

import pytest

from support import ROOT, program, run


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("tests/unit/*.c")))
def test_unit(name):
    run(program(f"unit/{name}"))
