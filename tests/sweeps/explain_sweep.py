"""Explains each fault and miscompile of tests/programs/kernels: `make test-explanations`."""

import re
import time

import pytest

import kernels
from browser import Chromium
from explaining import current_lines, current_values, open_explanation, view_with_verdict
from support import gpusync, gpusync_json
from verdict_sweep import TIME_LIMIT, kernel_trials, offered_drivers, record_trial

pytestmark = pytest.mark.needs("chromium")

TRIALS = [
    pytest.param(kernel, trial, id=f"{trial.kind} {trial.name}".replace(" ", "-"))
    for kernel in kernels.all_kernels()
    for trial in kernel_trials(kernel)
    if trial.kind != "correct"
]


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    browser = Chromium(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


def time_command(trace, element, *options):
    start = time.monotonic()
    answer = gpusync_json("explain", trace, element, *options, status=(0, 3))
    print(f"explain {element} {' '.join(map(str, options))}: {time.monotonic() - start:.2f} s")
    return answer


def first_output(page):
    cells = page.texts(".inputs-outputs table:first-child td")
    stored = next(cells[i + 2] for i in range(0, len(cells), 4) if "output" in cells[i + 1])
    name = ":".join(re.match(r"(\w+) (\d+)", stored).groups())
    return name + ("[0,0]" if "pixels" in stored else "" if " 4 bytes" in stored else "[0]")


def check_fault(page, kernel, trial, trace):
    edit = kernel.edits("fault")[trial.name.split()[1]]
    open_explanation(page, view_with_verdict(trace, None))
    lines = current_lines(page)
    assert edit.line in lines
    title = page.texts(".notice:has(.explain) p")[0]
    assert len(lines) == (2 if "data-race" in title or "divergent-barrier" in title else 1)
    assert page.texts(".steps-line.ran .value") if "barrier" in title else current_values(page)
    return int(page.texts(".explanation > p a")[0].split()[1])


def check_miscompile(page, trial, trace):
    variables = offered_drivers(trial, with_newer=False)
    verdict = gpusync(
        "triage", trace, "--json", env=variables, status=None, timeout=TIME_LIMIT
    ).json
    if verdict["verdict"] != "driver" and trial.kind == "trace-only":
        pytest.skip("the trace alone cannot decide it")
    open_explanation(page, view_with_verdict(trace, verdict))
    value = verdict["wrong_value"]
    assert page.texts(".wrong-value .allowed")[0].startswith(value["allowed"])
    assert page.texts(".wrong-value .bad") == [value["actual"]] != [value["allowed"]]
    assert len(current_lines(page)) == 1 and current_values(page)
    return value["call"]


@pytest.mark.parametrize("kernel, trial", TRIALS)
def test_the_page_and_the_command(page, kernel, trial):
    page.problems.clear()
    trace = record_trial(trial)
    is_fault = trial.kind == "fault"
    call = (
        check_fault(page, kernel, trial, trace)
        if is_fault
        else check_miscompile(page, trial, trace)
    )
    assert not page.problems
    element = first_output(page)
    answer = time_command(trace, element, "--call", call)
    assert is_fault or answer["steps"]
    time_command(trace, element)
