"""The cases themselves, without gpusync: a failure here is the driver's or the case's."""

import pytest

from support import cases, run


@pytest.mark.parametrize("case", cases("gl") + cases("cl"), ids=lambda case: case["name"])
def test_fixed_form_is_right_natively(case):
    run(case["program"], "fixed")
