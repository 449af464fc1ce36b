"""screenshots.py DIRECTORY [PAGE.html[#FRAGMENT]]...

Takes each page, or else some typical ones, at 800 and 1400 pixels, light and dark, with its first
explanation open.
"""

import itertools
import sys
import tempfile
from pathlib import Path

from browser import Chromium
from sanitizing import record_kernel
from support import DEFAULT_DRIVER, HEADLESS, ROOT, gpusync, program, record


def typical_pages(directory):
    def recorded(name, *arguments):
        trace = directory / "-".join([Path(name).name, *arguments])
        driver = DEFAULT_DRIVER[name.split("/")[1]]
        options = {"trace": f"{trace}.gpusync", "driver": driver, "env": HEADLESS, "status": (0, 1)}
        return record(program(name), *arguments, **options).trace.name

    runs = [recorded("programs/cl/experiment", *words) for words in ([], ["wait", "wrong"])]
    reduction = ROOT / "tests/programs/kernels/reduce.comp"
    race = record_kernel(reduction, "lockstep", trace=directory / "reduce.gpusync", env=HEADLESS)
    for name, traces, fragment in (
        ("race", [race.name], ""),
        ("finding", [recorded("cases/gl/image_loop", "bug")], ""),
        ("queues", [recorded("cases/cl/two_queues_no_event", "bug")], ""),
        ("two-runs", runs, ""),
        ("images", runs, "#call=35"),
    ):
        gpusync("view", *traces, "-o", f"{name}.html", cwd=directory)
        yield f"{directory / name}.html{fragment}"


def main(directory, *pages):
    directory = Path(directory).absolute()
    directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Chromium(profile)
        try:
            for page, width, scheme in itertools.product(
                pages or typical_pages(directory), (800, 1400), ("light", "dark")
            ):
                path, mark, fragment = page.partition("#")
                browser.open(path, mark + fragment, scheme, width, 800)
                browser.settle()
                if browser.texts("button.explain"):
                    browser.click("button.explain")
                    browser.wait_for("document.querySelector('dialog.explanation.ready')")
                browser.set_screen(width, browser.ask("html", "e.scrollHeight"), scheme)
                browser.settle()
                browser.screenshot(directory / f"{Path(path).stem}-{width}-{scheme}.png")
        finally:
            browser.close()
    print(f"The screenshots are in {directory}")


if __name__ == "__main__":
    main(*sys.argv[1:])
