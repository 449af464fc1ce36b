"""Exports the fixed cases, our scenes and some of piglit, and runs each on its own driver."""

import argparse
import re
import resource
import shutil
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from conformance.catalogue import Piglit, choose
from conformance.piglit_run import file_name
from exported import build, export, run_exported
from support import BUILD, DEFAULT_DRIVER, HEADLESS, PIGLIT, cases, gpusync, program, record, run

OUTPUT = BUILD / "export-sweep"
GL_SCENES = "pixels arrays mappings errors portable threads unwritten direct_state shadowed"
LEGEND = """
passes    it compiled without a warning under gcc and clang, compared results, and exited with 0
no data   the same, but the test read nothing back
refused   gpusync said in one line what it cannot export
no trace  the test does not pass here, or its replay is not equal
failed    anything else
"""


def fixed_cases(api):
    return [
        Piglit(api, "cases", f"{api}/{row['name']}", (row["program"], "fixed"))
        for row in cases(api)
    ]


def scenes(api, *names):
    """Each of these programs lists its scenes when it has no argument."""
    return [
        Piglit(api, "scenes", f"{api}/{name}/{scene}", (program(f"programs/{api}/{name}"), scene))
        for name in names
        for scene in run(program(f"programs/{api}/{name}"), status=None).stdout.split()
    ]


def record_once(test, directory, settings):
    """The trace of a run that passed and that replays equal, or None. Later sweeps reuse it."""
    trace, usable = directory / "trace.gpusync", directory / "usable"
    if not usable.exists():
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir(parents=True)
        result = record(*test.command, trace=trace, cwd=directory, status=None, **settings)
        passes = result.status == 0 and '"result": "skip"' not in result.stdout[-100:]
        replay = ("replay", "--driver", settings["driver"], trace)
        passes = passes and gpusync(*replay, status=None, env=HEADLESS).status == 0
        usable.write_text("yes" * passes)
    return trace if usable.read_text() else None


def classify(test):
    directory = OUTPUT / file_name(test)
    settings = {"driver": DEFAULT_DRIVER[test.api], "env": HEADLESS | {"PIGLIT_SOURCE_DIR": PIGLIT}}
    try:
        trace = record_once(test, directory, settings)
    except AssertionError:
        trace = None
    if not trace:
        return "no trace", ""
    try:
        result = export(trace, directory=directory, status=(0, 2))
        if result.status == 2:
            return "refused", result.stderr.partition(".gpusync: ")[2]
        build(directory, also_clang=True)
        ran = run_exported(directory, **settings)
        return "passes" if "PASS" in ran.stdout else "no data", ""
    except AssertionError as error:
        return "failed", f"{directory}: {str(error).partition(' gave ')[2] or error}"


def main():
    parser = argparse.ArgumentParser(prog="make export-sweep OPTIONS=", description=__doc__)
    parser.add_argument("--sample", type=int, default=40, help="piglit tests of each API")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", default="", help="a regular expression for the tests' names")
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    groups = {f"{api} cases": fixed_cases(api) for api in DEFAULT_DRIVER}
    groups["gl scenes"] = scenes("gl", *GL_SCENES.split())
    groups["cl scenes"] = scenes("cl", "transfers", "images", "builds", "entangled")
    for api in DEFAULT_DRIVER if options.sample else ():
        groups[f"{api} piglit"] = choose(api, sample=options.sample, seed=options.seed)
    is_good = True
    for group, tests in groups.items():
        tests = [test for test in tests if re.search(options.only, test.name)]
        counts = Counter()
        with ThreadPoolExecutor(2) as pool:
            for test, (category, reason) in zip(tests, pool.map(classify, tests)):
                counts[category] += 1
                if reason:
                    print(
                        f"  {category}: {test.name}: {' '.join(reason.split())[:500]}", flush=True
                    )
        print(f"{group}: " + ", ".join(f"{n} {category}" for category, n in counts.most_common()))
        is_good &= not counts["failed"] and ("cases" not in group or counts["passes"] == len(tests))
    print(LEGEND, end="")
    sys.exit(not is_good)


if __name__ == "__main__":
    main()
