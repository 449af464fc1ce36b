"""Gives each test a scratch directory and software drivers, and prints the last line."""

import faulthandler
import os
import shutil

import pytest

from compilers import opencl_compilers
from support import DEFAULT_DRIVER, DRIVERS, HEADLESS

TEST_TIME_LIMIT = 240


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(*programs): skip unless these are installed")
    config.addinivalue_line("markers", "unsanitized(reason): skip when built with sanitizers")
    config.addinivalue_line("markers", "time_limit(seconds): for a test that takes long")
    config.addinivalue_line("markers", "compiles_opencl: skip without clang and llvm-spirv")
    for driver in DEFAULT_DRIVER.values():
        os.environ.update(DRIVERS[driver])
    for name, value in HEADLESS.items():
        if value:
            os.environ[name] = value
        else:
            os.environ.pop(name, None)


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for name in marker.args:
            if not shutil.which(name):
                pytest.skip(f"{name} is not installed; `make setup` installs it if it can")
    if item.get_closest_marker("compiles_opencl") and not opencl_compilers():
        pytest.skip("llvm-spirv or its clang is not installed; `make setup` installs them")
    if (marker := item.get_closest_marker("unsanitized")) and "SANITIZER_RUNTIME" in os.environ:
        pytest.skip(f"not under sanitizers: {marker.args[0]}")


@pytest.fixture(autouse=True)
def scratch_directory(tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    marker = request.node.get_closest_marker("time_limit")
    faulthandler.dump_traceback_later(
        marker.args[0] if marker else TEST_TIME_LIMIT, exit=True, file=2
    )
    yield
    faulthandler.cancel_dump_traceback_later()


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if not reporter or hasattr(config, "workerinput"):
        return
    passed, failed, errors, skipped, expected_failures = (
        len(reporter.stats.get(outcome, ()))
        for outcome in ("passed", "failed", "error", "skipped", "xfailed")
    )
    skipped += expected_failures
    line = f"{passed} passed, {failed + errors} failed"
    reporter.write_line(f"{line}, {skipped} skipped" if skipped else line)
