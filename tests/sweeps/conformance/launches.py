"""Records piglit's compute shaders and kernels, and compares each driver with the interpreter."""

import csv
import json
import os
import random
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from enum import Enum
from fnmatch import fnmatchcase
from pathlib import Path

from conformance.catalogue import RAW_PROGRAMS, choose_launching, matches
from conformance.piglit_run import OUTPUT, PiglitRun, file_name
from conformance.tables import print_table
from support import DRIVERS, NEWER_DRIVERS, UNSUPPORTED, gpusync_json, record

TRACES = OUTPUT / "launches"
EXPECTED = Path(__file__).with_name("expected.tsv")
TIME_LIMIT = 300
REQUIRED_SHARE = 0.98
LEGEND = """
allowed    no finding, and what the test read back lies within what is allowed
no data    no finding, but no byte could be compared: none was read back, or all are free
listed     expected.tsv says why each finding is true, or why the driver's output is wrong
no launch  the test launches nothing on this driver
no pass    piglit skips or fails it
not run    the interpreter names something that it cannot run
failed     a finding or a wrong output that is not listed
"""


class Verdict(Enum):
    ALLOWED = "allowed"
    NOTHING_COMPARED = "no data"
    LISTED = "listed"
    NO_LAUNCH = "no launch"
    NOT_PASSING = "no pass"
    NOT_RUN = "not run"
    FAILED = "failed"


@dataclass
class Judgement:
    verdict: Verdict
    reasons: list = field(default_factory=list)


def installed_drivers():
    """For each, its API and the variables that select it."""
    drivers = {"llvmpipe": ("gl", DRIVERS["llvmpipe"]), "pocl": ("cl", DRIVERS["pocl"])}
    if (NEWER_DRIVERS / "intel.icd").exists():
        drivers["intel"] = "cl", {"OCL_ICD_VENDORS": NEWER_DRIVERS / "intel.icd"}
    return drivers


def listed_rules(test, driver):
    with open(EXPECTED, encoding="utf-8") as table:
        return {
            row["rule"]
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
            if matches(test, row["tests"].split()) and fnmatchcase(driver, row["drivers"])
        }


def record_test(test, driver, variables, directory):
    """Leaves NAME.json, which it returns, and NAME.gpusync. Reuses those of an earlier run."""
    note = directory / f"{file_name(test)}.json"
    if note.exists() and note.stat().st_mtime > os.path.getmtime(test.command[0]):
        return note
    directory.mkdir(parents=True, exist_ok=True)
    trace = note.with_suffix(".gpusync")
    trace.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        outcome = PiglitRun(test, Path(scratch), variables).outcome(record, trace=trace)[0]
    saved = {"test": test.name, "group": test.group, "driver": driver, "outcome": outcome}
    note.write_text(json.dumps(saved))
    return note


def judge(note):
    saved = json.loads(note.read_text())
    if saved["outcome"] not in ("pass", "status 0"):
        is_ours = any(saved["group"] in names for names in RAW_PROGRAMS.values())
        if is_ours and saved["outcome"] != f"status {UNSUPPORTED}":
            return Judgement(Verdict.FAILED, [f"it ended with {saved['outcome']}"])
        return Judgement(Verdict.NOT_PASSING)
    arguments = "--all", "--compare", "--threads", 1, note.with_suffix(".gpusync")
    try:
        report = gpusync_json("sanitize", *arguments, status=(0, 1, 3), timeout=TIME_LIMIT)
    except AssertionError as error:
        return Judgement(Verdict.FAILED, [str(error)])
    found = [each for each in report["findings"] if each["severity"] != "note"]
    complaints = [(each["rule"], each["message"]) for each in found]
    if report["readbacks"]["not_allowed"]:
        complaints.append(("wrong-output", report["readbacks"]["first"]))
    kernels = report["coverage"]["kernels"]
    if not kernels:
        return Judgement(Verdict.NO_LAUNCH)
    listed = listed_rules(saved["test"], saved["driver"])
    if unlisted := [f"{text} [{rule}]" for rule, text in complaints if rule not in listed]:
        return Judgement(Verdict.FAILED, unlisted)
    if gaps := [each["gap"] for each in kernels if each["gap"] and not each["groups"]]:
        return Judgement(Verdict.NOT_RUN, gaps)
    if complaints:
        return Judgement(Verdict.LISTED)
    is_compared = report["readbacks"]["compared"]
    return Judgement(Verdict.ALLOWED if is_compared else Verdict.NOTHING_COMPARED)


def report(driver, notes, jobs):
    """Judges the notes, prints a table, and returns whether all is as required."""
    groups = defaultdict(Counter)
    with ThreadPoolExecutor(jobs) as pool:
        for note, judgement in pool.map(lambda each: (each, judge(each)), notes):
            saved = json.loads(note.read_text())
            groups[saved["group"]][judgement.verdict] += 1
            for reason in judgement.reasons[:3]:
                print(f"{judgement.verdict.value}: {saved['test']}: {reason[:400]}")
            if judgement.reasons:
                print(f"    {note.with_suffix('.gpusync')}", flush=True)
    total = print_table(driver, groups, Verdict)
    launching = total.total() - total[Verdict.NOT_PASSING] - total[Verdict.NO_LAUNCH]
    ran = launching - total[Verdict.NOT_RUN]
    share = ran / launching if launching else 1
    print(f"{ran} of {launching} run ({share:.1%}); {total[Verdict.FAILED]} failed", flush=True)
    return share >= REQUIRED_SHARE and not total[Verdict.FAILED]


def check(options):
    met = True
    for driver, (api, variables) in installed_drivers().items():
        if options.api not in (api, None):
            continue
        tests = choose_launching(api, options.group, options.test, options.of_family, options.seed)
        if options.sample is not None:
            tests = random.Random(options.seed).sample(tests, min(options.sample, len(tests)))
        print(f"\nInterpreting {len(tests)} tests of {driver}", flush=True)
        with ThreadPoolExecutor(options.jobs) as pool:
            notes = list(
                pool.map(lambda test: record_test(test, driver, variables, TRACES / driver), tests)
            )
        met &= report(driver, notes, options.jobs)
    print(LEGEND, end="")
    return met
