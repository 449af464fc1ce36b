"""Takes one piglit test through its native run, its recording and its replay."""

import functools
import hashlib
import json
import re
import shutil
import tempfile
import time
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from support import BUILD, DEFAULT_DRIVER, DRIVERS, HEADLESS, PIGLIT, TimedOut
from support import gpusync, gpusync_json, program, record, run

OUTPUT = BUILD / "conformance"
NATIVE_TIME_LIMIT = 120
RERUNS = 3  # to tell a test that varies by itself


class Category(Enum):
    EQUAL = "equal"
    NOTHING_COMPARED = "no data"
    VARIES = "varies"
    NOT_PASSING = "no pass"
    NAMED = "named"
    FAILED = "failed"
    CHANGED = "changed"


@dataclass
class Classification:
    category: Category
    reason: str = ""
    errors: list = field(default_factory=list)  # the checker's, if asked for


@functools.cache
def installed_versions():
    packages = ("piglit", "libgl1-mesa-dri", "pocl-opencl-icd")
    return run("dpkg-query", "--show", *packages, status=None).stdout


def file_name(test):
    digest = hashlib.sha256(test.name.encode()).hexdigest()[:8]
    return re.sub(r"[^\w.-]+", "_", test.name)[-150:] + "-" + digest


class PiglitRun:
    def __init__(self, test, directory, variables=None):
        """The `variables` select a driver other than the API's default."""
        self.test = test
        self.directory = directory
        self.driver = DEFAULT_DRIVER[test.api]
        self.variables = variables or DRIVERS[self.driver]
        self.trace = directory / "first.gpusync"
        self.time_limit = NATIVE_TIME_LIMIT

    def outcome(self, runner, **options):
        """How the test ended, and then each subtest."""
        env = HEADLESS | {"PIGLIT_SOURCE_DIR": PIGLIT} | self.variables
        options |= {"env": env, "cwd": self.directory}
        try:
            result = runner(*self.test.command, status=None, timeout=self.time_limit, **options)
        except TimedOut:
            return ["timeout"]
        lines = re.findall(r"^PIGLIT: (.*)", result.stdout, re.MULTILINE)
        ends = re.findall(r'"result": *"(\w+)"', "".join(lines[-1:]))
        ending = ends[0] if ends and result.status >= 0 else f"status {result.status}"
        return [ending] + [line for line in lines if line.startswith('{"subtest"')]

    def native_outcome(self):
        cache = OUTPUT / "native" / f"{file_name(self.test)}.json"
        saved = json.loads(cache.read_text()) if cache.exists() else {}
        if saved.get("versions") != installed_versions():
            start = time.monotonic()
            saved = {"outcome": self.outcome(run), "versions": installed_versions()}
            saved["seconds"] = time.monotonic() - start
            cache.parent.mkdir(parents=True, exist_ok=True)
            staged = cache.with_suffix(f".{self.directory.name}")
            staged.write_text(json.dumps(saved))
            staged.replace(cache)
        self.time_limit = NATIVE_TIME_LIMIT + 5 * saved["seconds"]
        return saved["outcome"]

    def data_varies(self, call):
        """Whether the program itself reads other data, from run to run, at this call."""
        again = self.directory / "again.gpusync"

        def digest(trace):
            return run(program("sweeps/conformance/digest"), trace, call).stdout

        first = digest(self.trace)
        for _ in range(RERUNS):
            self.outcome(record, trace=again)
            if digest(again) != first:
                return True
        return False

    def replay(self):
        arguments = ("replay", "--json", "--driver", self.driver, self.trace)
        result = gpusync(*arguments, status=None, timeout=self.time_limit, env=HEADLESS)
        report = result.json if result.stdout else {}
        if result.status == 0:
            return Classification(
                Category.EQUAL if report["compared"] else Category.NOTHING_COMPARED
            )
        if result.status == 1 and report.get("differences"):
            reason = "call {call} {function}: {object} at {offset} is {actual}, not {expected}"
            first = min(report["differences"], key=lambda difference: difference["call"])
            reason = reason.format(**first)
            if self.data_varies(first["call"]):
                return Classification(Category.VARIES, reason)
            for note in report["notes"]:
                if "may differ" in note["message"] and note["call"] <= first["call"]:
                    return Classification(Category.NAMED, f"{note['message']}; {reason}")
        elif report.get("failure"):
            reason = "call {call} {function}: {message}".format(**report["failure"])
        else:
            reason = f"status {result.status}: {result.stderr}"
        if gaps := gpusync_json("info", self.trace)["unsupported"]:
            subjects = ", ".join(gap["subject"] for gap in gaps)
            return Classification(Category.NAMED, f"{subjects} not supported; {reason}")
        return Classification(Category.FAILED, reason)

    def classify(self):
        native = self.native_outcome()
        if native == ["timeout"]:
            return Classification(Category.NOT_PASSING)
        recorded = self.outcome(record, trace=self.trace)
        if recorded != native:
            reason = f"{native[0]} natively, {recorded[0]} when recorded"
            if native[0] == recorded[0]:
                reason = "subtests differ: " + " ".join(sorted(set(native) ^ set(recorded)))
            varies = any(self.outcome(run) != native for _ in range(RERUNS))
            return Classification(Category.VARIES if varies else Category.CHANGED, reason)
        if native[0] != "pass":
            return Classification(Category.NOT_PASSING)
        if not self.trace.exists():
            return Classification(Category.FAILED, "it left no trace")
        return self.replay()

    def checker_errors(self):
        report = gpusync_json("check", self.trace, timeout=self.time_limit)
        return [finding for finding in report["findings"] if finding["severity"] == "error"]


def kept_trace(test):
    return OUTPUT / "traces" / f"{file_name(test)}.gpusync"


def classify(test, check=False):
    """Keeps the trace of a test that failed, varied or has checker errors."""
    kept = kept_trace(test)
    kept.unlink(missing_ok=True)
    with tempfile.TemporaryDirectory() as directory:
        piglit_run = PiglitRun(test, Path(directory))
        try:
            classification = piglit_run.classify()
            if check and piglit_run.trace.exists():
                classification.errors = piglit_run.checker_errors()
        except AssertionError as error:
            classification = Classification(Category.FAILED, str(error))
        if (classification.reason or classification.errors) and piglit_run.trace.exists():
            kept.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(piglit_run.trace, kept)
    return classification
