"""Many seeds of the programs that drive host memory at random: `make test-memory`."""

import pytest

from gpu import Driver, check_random_memory

DRIVERS = [Driver("cl", "pocl"), Driver("gl", "llvmpipe"), Driver("gl", "zink")]


@pytest.mark.parametrize("driver", DRIVERS, ids=str)
@pytest.mark.parametrize("seed", range(100, 150))
def test_random_memory(driver, seed):
    check_random_memory(driver, seed, steps=200)
