"""Both methods of finding the host's writes, on real drivers."""

import pytest

from gpu import Driver, check_watcher, check_workload

DRIVERS = [Driver("gl", "llvmpipe"), Driver("gl", "zink"), Driver("cl", "pocl")]


@pytest.mark.parametrize("method", ["auto", "compare"])
@pytest.mark.parametrize("driver", DRIVERS, ids=str)
def test_exactly_the_hosts_words_are_recorded(driver, method):
    check_watcher(driver, method)


@pytest.mark.parametrize("method", ["auto", "compare"])
@pytest.mark.parametrize("workload", ["map", "persistent"])
def test_large_mapping(workload, method):
    check_workload(DRIVERS[0], workload, method)


def test_large_mapping_that_may_hold_results():
    check_workload(DRIVERS[2], "map", "auto")
