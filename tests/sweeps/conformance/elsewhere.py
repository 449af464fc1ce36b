"""Records launches on a machine that has only a driver and Python, to judge them here."""

import argparse
import json
import os
import re
import shutil
import sys
from pathlib import Path

from conformance import launches
from conformance.catalogue import PROFILES, RAW_PROGRAMS, Piglit, choose_launching
from conformance.piglit_run import file_name
from support import DEFAULT_DRIVER, run

# The other machine's own.
SYSTEM_LIBRARIES = r"lib(c|m|dl|rt|pthread|GL|GLX|EGL|OpenGL|GLdispatch|OpenCL)\.so"


def is_safe(test):
    """Whether the interpreter found nothing in it here. piglit's C programs break rules at will."""
    if test.group in RAW_PROGRAMS[test.api]:
        return True
    note = launches.TRACES / DEFAULT_DRIVER[test.api] / f"{file_name(test)}.json"
    clean = launches.Verdict.ALLOWED, launches.Verdict.NOTHING_COMPARED
    is_script = re.match("shader_runner|cl-program-tester", Path(test.command[0]).name)
    return is_script and note.exists() and launches.judge(note).verdict in clean


def pack(options):
    def carry(path, directory):
        copy = options.kit / directory / Path(path).name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not copy.exists():
            shutil.copy(path, copy)
        return str(copy.relative_to(options.kit))

    tests = [each for api in PROFILES for each in choose_launching(api, sample=options.of_family)]
    tests = list(filter(is_safe, tests))
    for executable in {test.command[0] for test in tests}:
        for name, path in re.findall(r"(\S+) => (/\S+)", run("ldd", executable).stdout):
            if not re.match(SYSTEM_LIBRARIES, name):
                carry(path, "lib")
    listing = []
    for test in tests:
        command = [
            carry(word, Path(word).parent.relative_to("/")) if word.startswith("/") else word
            for word in test.command
        ]
        listing.append((test.api, test.group, test.name, command))
    (options.kit / "tests.json").write_text(json.dumps(listing))
    print(f"{len(tests)} tests are in {options.kit}")


def record(options):
    kit = options.kit.absolute()
    libraries = filter(None, (os.environ.get("LD_LIBRARY_PATH"), str(kit / "lib")))
    variables = {
        "LD_LIBRARY_PATH": ":".join(libraries),
        "__EGL_VENDOR_LIBRARY_FILENAMES": os.environ.get("__EGL_VENDOR_LIBRARY_FILENAMES"),
    }
    for api, group, name, words in json.loads((kit / "tests.json").read_text()):
        command = [str(kit / word) if "/" in word else word for word in words]
        test = Piglit(api, group, name, tuple(command))
        note = launches.record_test(test, options.driver, variables, options.traces.absolute())
        print(json.loads(note.read_text())["outcome"], name, flush=True)


def judge(options):
    notes = sorted(options.traces.glob("*.json"))
    if not notes:
        sys.exit(f"{options.traces} has no recorded test")
    met = launches.report(options.traces.name, notes, len(os.sched_getaffinity(0)))
    print(launches.LEGEND, end="")
    sys.exit(not met)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    steps = parser.add_subparsers(required=True)
    for step, names in (pack, ["kit"]), (record, ["kit", "traces"]), (judge, ["traces"]):
        each = steps.add_parser(step.__name__)
        each.set_defaults(step=step)
        for name in names:
            each.add_argument(name, type=Path)
    steps.choices["pack"].add_argument("--of-family", type=int)
    steps.choices["record"].add_argument("--driver", default="gpu", help="as in expected.tsv")
    options = parser.parse_args()
    options.step(options)


main()
