"""Scores triage on ordinary kernels and on public reports: `make test-verdicts`."""

import argparse
import json
import os
import re
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from unittest import SkipTest

import kernels
from faulty_drivers import configure, faulty, faulty_section
from newer_drivers import NEWER, newer_section, newer_variables
from support import DEFAULT_DRIVER, DRIVERS, HEADLESS, UNSUPPORTED, TimedOut
from support import cases, findings, gpusync, record

HEALTHY = ("consistent", "precision")
KERNEL_KINDS = ("correct", "fault", "miscompile", "trace-only")
LEAST_RIGHT = 0.95  # of the kernels' trials; a few cannot be decided from a trace alone
TIME_LIMIT = 300


@dataclass
class Trial:
    kind: str
    name: str
    api: str
    command: list
    verdicts: tuple
    driver: str  # the one that records: of DRIVERS or NEWER, or "faulty"
    edit: tuple = ()  # the faulty driver's miscompile
    rules: list = field(default_factory=list)  # the verdict must have one of them, if any
    must_name: str = ""  # a pattern


def kernel_trials(kernel):
    name, api = kernel.path.name, "cl" if kernel.path.suffix == ".cl" else "gl"
    command, driver = [sys.executable, kernels.__file__, kernel.path], DEFAULT_DRIVER[api]
    yield Trial("correct", name, api, command, HEALTHY, driver)
    for fault, edit in kernel.edits("fault").items():
        faulty_form, rules = command + [fault], edit.rule.split("|")
        yield Trial(
            "fault", f"{name} {fault}", api, faulty_form, ("application",), driver, (), rules
        )
    for fault, edit in kernel.edits("miscompile").items():
        for kind in "miscompile", "trace-only":
            texts = edit.old, edit.new
            yield Trial(kind, f"{name} {fault}", api, command, ("driver",), "faulty", texts)


def report_trials(api, row):
    name, program, driver = f"{api}/{row['name']}", row["program"], row["record_on"]
    verdicts = tuple(row["verdicts"].split("|"))
    yield Trial("fixed", name, api, [program, "fixed"], HEALTHY, driver)
    if verdicts != ("-",):
        yield Trial(
            "bug", name, api, [program, "bug"], verdicts, driver, must_name=row["must_name"]
        )


def all_trials():
    for kernel in kernels.all_kernels():
        yield from kernel_trials(kernel)
    for api in DEFAULT_DRIVER:
        for row in cases(f"{api}/reports"):
            yield from report_trials(api, row)


def known_as(driver):
    """Its name in a verdict. An installed driver may be called `intel`."""
    return f"newer-{driver}" if driver in NEWER else driver


def record_trial(trial):
    variables = HEADLESS | DRIVERS[DEFAULT_DRIVER[trial.api]]
    if trial.driver in NEWER:
        variables |= newer_variables(trial.driver)
    elif trial.edit:
        variables |= faulty(trial.api, "miscompile", edit=trial.edit)
    result = record(*trial.command, check=1, env=variables, status=None, timeout=TIME_LIMIT)
    if result.status == UNSUPPORTED:
        raise SkipTest(result.stderr.strip().rpartition("\n")[2])
    if result.status == 0 and trial.kind == "bug" and trial.verdicts == ("driver",):
        raise SkipTest(f"this version of {trial.driver} gives the right result")
    if result.status != 0 and trial.kind not in ("fault", "bug"):
        raise AssertionError(result)
    return result.trace


def offered_drivers(trial, with_newer):
    """The variables for triage, which has the system's drivers and the recording one."""
    names = [name for name in NEWER if with_newer or name == trial.driver]
    text = "".join(newer_section(name, known_as(name)) for name in names)
    if trial.kind == "miscompile":
        text += faulty_section(trial.api, "miscompile", edit=trial.edit)
    return HEADLESS | configure(text)


def blames_recording_driver(trial, answer):
    """A driver that triage lacks goes by the name of its device."""
    blamed = str(answer["driver"])
    if trial.kind == "trace-only":
        return blamed.startswith("Faulty")
    return blamed == known_as(trial.driver)


def names_cause(trial, answer):
    """The program's own name gives the cause away, and the evidence lists all that was tried."""
    text = json.dumps({key: value for key, value in answer.items() if key != "evidence"})
    text = text.replace(Path(trial.command[0]).name, "")
    has_rule = not trial.rules or answer.get("rule") in trial.rules
    return has_rule and re.search(trial.must_name, text, re.IGNORECASE)


def mark_of(trial, answer):
    verdict = answer["verdict"]
    if verdict not in trial.verdicts:
        return "undecided" if verdict == "inconclusive" else "wrong"
    if verdict == "driver" and not blames_recording_driver(trial, answer):
        return "wrong"
    return "right" if names_cause(trial, answer) else "unnamed"


def run_trial(trial, with_newer, seconds):
    """Returns its mark and what happened, and adds the time of its triage to `seconds`."""
    trace = record_trial(trial)
    if trial.kind == "fixed" and (alarms := findings(trace)):
        return "wrong", f"check reports {alarms[0]['rule']}"
    variables = offered_drivers(trial, with_newer)
    start = time.monotonic()
    result = gpusync("triage", trace.name, "--json", env=variables, status=None, timeout=TIME_LIMIT)
    seconds.append(time.monotonic() - start)
    if not result.stdout:
        raise AssertionError(result)
    answer = result.json
    words = [answer["verdict"], answer.get("rule"), answer.get("driver")]
    return mark_of(trial, answer), f"{' '.join(filter(None, words))} in {seconds[-1]:.1f} s"


def try_trial(trial, with_newer, seconds):
    with tempfile.TemporaryDirectory() as directory:
        os.chdir(directory)
        try:
            return run_trial(trial, with_newer, seconds)
        except SkipTest as reason:
            return "skipped", reason
        except TimedOut as reason:
            return "undecided", reason
        except AssertionError as reason:
            return "broken", reason
        finally:
            os.chdir("/")


def passes(marks):
    """`marks` counts them for each kind of trial."""
    of_kernels = sum((marks[kind] for kind in marks if kind in KERNEL_KINDS), Counter())
    of_reports = sum((marks[kind] for kind in marks if kind not in KERNEL_KINDS), Counter())
    return (
        of_kernels["right"] + of_reports["right"] > 0
        and not of_kernels.keys() & {"wrong", "broken"}
        and of_kernels["right"] >= LEAST_RIGHT * (of_kernels.total() - of_kernels["skipped"])
        and of_reports.keys() <= {"right", "skipped"}
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the trials that have one in their names")
    parser.add_argument("--newer", action="store_true", help="offer triage the newer drivers too")
    options = parser.parse_args()

    marks, seconds = defaultdict(Counter), defaultdict(list)
    for trial in all_trials():
        title = f"{trial.kind} {trial.name}"
        if not options.words or any(word in title for word in options.words):
            mark, outcome = try_trial(trial, options.newer, seconds[trial.kind])
            marks[trial.kind][mark] += 1
            print(f"{mark:9} {title}: {outcome}", flush=True)
    for kind, counts in marks.items():
        print(f"{kind}: {', '.join(f'{count} {mark}' for mark, count in counts.most_common())}")
    if of_kernels := [each for kind in KERNEL_KINDS for each in seconds[kind]]:
        print(f"the median triage of a kernel took {statistics.median(of_kernels):.1f} s")
    total = sum(marks.values(), Counter())
    failed = 0 if passes(marks) else max(total.total() - total["right"] - total["skipped"], 1)
    print(f"{total['right']} passed, {failed} failed, {total['skipped']} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
