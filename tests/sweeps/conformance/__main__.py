"""Runs piglit recorded and replayed, and its launches in the interpreter."""

import argparse
import os
import resource
import shlex
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

from conformance import launches
from conformance.catalogue import PROFILES, choose
from conformance.tables import print_table
from conformance.piglit_run import Category, classify, kept_trace
from support import PIGLIT

REQUIRED_SHARE = 0.99
LEGEND = """
equal    what the test read back was compared, and the replay read the same
no data  the replay finished, but the test read nothing back
varies   the outcome or the data differs from run to run without a replay
no pass  piglit skips or fails it, both natively and recorded
named    the replay is not equal, and gpusync names what it does not support
failed   the replay is not equal, and gpusync does not say why
changed  recording changed the outcome
"""


def parse_arguments():
    parser = argparse.ArgumentParser(prog="make conformance OPTIONS=", description=__doc__)
    add = parser.add_argument
    add("--part", choices=("replay", "launches"), help="only this one")
    add("--api", choices=PROFILES, help="only this one")
    add("--group", action="append", default=[], help="all tests of the groups that match")
    add("--test", action="append", default=[], help="all tests whose names match, as in '*ssbo*'")
    add("--sample", type=int, help="only this many tests of each API")
    add("--of-family", type=int, help="of launches that differ only in type, only this many")
    add("--seed", type=int, default=1)
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    add("--check", action="store_true", help="also list the checker's errors, and keep the traces")
    return parser.parse_args()


def print_details(test, classification):
    if classification.reason:
        reason = " ".join(classification.reason.split())[:400]
        print(f"{classification.category.value}: {test.name}: {reason}")
    for error in classification.errors:
        print(f"checker: {test.name}: call {error['call']}: {error['message']} [{error['rule']}]")
    if classification.reason or classification.errors:
        print(f"    {shlex.join(test.command)}")
        if kept_trace(test).exists():
            print(f"    {kept_trace(test)}")
    sys.stdout.flush()


def report(api, groups):
    """Prints the API's table, and returns whether it meets the requirement."""
    total = print_table(api, groups, Category)
    equal = total[Category.EQUAL]
    compared = equal + total[Category.NAMED] + total[Category.FAILED]
    share = equal / compared if compared else 1
    print(f"{equal} of {compared} replay equal ({share:.1%}); {total[Category.CHANGED]} changed")
    return share >= REQUIRED_SHARE and not total[Category.FAILED] and not total[Category.CHANGED]


def check_replays(options):
    tests = [
        test
        for api in ([options.api] if options.api else PROFILES)
        for test in choose(api, options.group, options.test, options.sample, options.seed)
    ]
    if not tests:
        sys.exit("no test matches; a pattern must match the whole name, as '*ssbo*' does")
    print(f"Running {len(tests)} tests", flush=True)
    counts = defaultdict(lambda: defaultdict(Counter))
    with ThreadPoolExecutor(options.jobs) as pool:
        for test, classification in zip(
            tests, pool.map(lambda each: classify(each, options.check), tests)
        ):
            counts[test.api][test.group][classification.category] += 1
            print_details(test, classification)
    met = [report(api, groups) for api, groups in counts.items()]
    print(LEGEND, end="")
    return all(met)


def main():
    options = parse_arguments()
    if not PIGLIT.is_dir():
        sys.exit("piglit is not installed; run `make setup`")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    parts = {"replay": check_replays, "launches": launches.check}
    met = [check(options) for part, check in parts.items() if options.part in (part, None)]
    sys.exit(not all(met))


main()
