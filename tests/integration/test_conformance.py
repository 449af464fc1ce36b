"""A quick subset of what `make conformance` runs."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from conformance.catalogue import choose
from conformance.piglit_run import Category, classify
from support import PIGLIT

pytestmark = pytest.mark.needs(str(PIGLIT / "bin/shader_runner"))


@pytest.mark.parametrize(
    "api, groups, size",
    [
        ("gl", ["arb_compute_shader", "arb_shader_storage_buffer_object", "arb_buffer_storage"], 9),
        ("gl", [], 16),
        ("cl", ["api", "custom"], 4),
        ("cl", ["program"], 2),
    ],
    ids=["gl-compute", "gl-all", "cl-api", "cl-program"],
)
def test_subset(api, groups, size):
    tests = choose(api, groups, sample=size)
    with ThreadPoolExecutor(2) as pool:
        classifications = dict(zip((test.name for test in tests), pool.map(classify, tests)))
    faults = (Category.FAILED, Category.CHANGED)
    assert {name: each for name, each in classifications.items() if each.category in faults} == {}
    assert any(each.category == Category.EQUAL for each in classifications.values())
