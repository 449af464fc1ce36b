"""What the tests of explanations in the page share."""

import json
from pathlib import Path

from support import gpusync


def view_with_verdict(trace, verdict, *options):
    """`verdict` may be None."""
    if verdict:
        Path("verdict.json").write_text(json.dumps(verdict), encoding="utf-8")
        options += ("--verdict", "verdict.json")
    gpusync("view", trace, *options, "-o", "page.html")
    return Path("page.html")


def open_explanation(page, path, **screen):
    """Opens the page, and with one click the first explanation."""
    page.open(path, **screen)
    page.click("button.explain")
    page.wait_for("document.querySelector('dialog.explanation.ready')")


def current_lines(page):
    """For each invocation, the number of its current line, which must be in sight."""
    assert page.evaluate(
        """[...document.querySelectorAll('.steps-line.current')].every(row => {
             const {x, y} = row.getBoundingClientRect();
             return row.contains(document.elementFromPoint(x + 20, y + 4));
           })"""
    )
    return [int(text) for text in page.texts(".steps-line.current > :first-child")]


def current_values(page):
    return page.texts(".steps-line.current .value")
