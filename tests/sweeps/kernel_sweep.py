"""The interpreter against real drivers, on many generated kernels: `make test-kernels`."""

import pytest

from test_random_kernels import assert_driver_agrees

BATCH = 10


@pytest.mark.parametrize("first", range(0, 500, BATCH), ids="from{}".format)
@pytest.mark.parametrize("api", ["gl", "cl"])
def test_driver_gives_what_is_allowed(api, first):
    assert_driver_agrees(api, range(first, first + BATCH))
