"""The inputs that once showed a fault. Most need `make sanitize` to show it again."""

import pytest

from fuzz.seeds import SEEDED, TARGETS, kept_inputs
from support import run


@pytest.mark.parametrize("target", [target for target in TARGETS if kept_inputs(target)])
def test_kept_inputs(target, tmp_path):
    run(SEEDED, "run", target, 0, *kept_inputs(target), env={"TMPDIR": tmp_path}, timeout=30)
