"""Writes the man pages, from what `gpusync COMMAND --help` prints and from docs/.

A command's page has its options, then the part of docs/ that the table in commands.md links it to.
Each other page of the user's manual becomes a page in section 7.
"""

import argparse
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import roff

DOCS = Path(__file__).resolve().parent.parent / "docs"
FOR_DEVELOPERS = {"architecture.md", "installing.md", "performance.md", "testing.md"}
ONE_LINE_AN_OPTION = {"ARGP_HELP_FMT": "rmargin=1000,no-dup-args-note", "LC_ALL": "C"}

COMMAND_ROW = re.compile(r"^\| \[`(\w+)`\]\(([\w.-]*)#?([\w-]*)\)", re.M)
COMMAND_LINE = re.compile(r"^  (\w+) +(.*)$", re.M)
OPTION_LINE = re.compile(r" +(?:(-\w), )?(--[\w-]+)(?:=(\S+))? +(.*)")
HEADING = re.compile(r"^(#+) (.*)$", re.M)


@dataclass
class Page:
    name: str
    section: int
    summary: str
    source: str  # a file in docs/
    text: str  # its part of that file, from a heading on
    command: str = ""

    @property
    def reference(self) -> str:
        return roff.font("B", roff.escape(self.name)) + f"({self.section})"


def anchor_of(title: str) -> str:
    return re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-")


def read_part(source: str, anchor: str = "") -> str:
    """From that heading to the next of its rank, or all of the file."""
    text = (DOCS / source).read_text(encoding="utf-8")
    if not anchor:
        return text
    headings = list(HEADING.finditer(text))
    first = {anchor_of(heading[2]): heading for heading in headings}[anchor]
    ends = [h.start() for h in headings if h.start() > first.start() and len(h[1]) <= len(first[1])]
    return text[first.start() : min(ends, default=len(text))]


def output_of(gpusync: str, *words: str) -> str:
    environment = os.environ | ONE_LINE_AN_OPTION
    return subprocess.check_output([gpusync, *words], env=environment, encoding="utf-8")


def find_pages(gpusync: str) -> list[Page]:
    usage = output_of(gpusync, "--help")
    summaries = dict(COMMAND_LINE.findall(usage))
    overview = read_part("commands.md").partition("\n## ")[0]
    pages = [Page("gpusync", 1, usage.splitlines()[1].rstrip("."), "commands.md", overview)]
    taken = FOR_DEVELOPERS | {"commands.md"}
    for command, source, anchor in COMMAND_ROW.findall(overview):
        source = source or "commands.md"
        text = read_part(source, anchor)
        pages.append(Page(f"gpusync-{command}", 1, summaries[command], source, text, command))
        if not anchor:
            taken.add(source)
    for path in sorted(DOCS.glob("*.md")):
        if path.name not in taken:
            text = read_part(path.name)
            title = text.partition("\n")[0].lstrip("# ")
            pages.append(Page(f"gpusync-{path.stem}", 7, title, path.name, text))
    return pages


def find_target(pages: list[Page], source: str, anchor: str) -> Page | None:
    for page in pages:
        headings = HEADING.findall(page.text) if page.source == source else []
        if any(anchor_of(title) == anchor if anchor else rank == "#" for rank, title in headings):
            return page
    return None


def describe(page: Page, pages: list[Page]) -> str:
    """The page's part of docs/, without its title and with references in place of links."""

    def write_link(address: str, words: str) -> str:
        if address.startswith("http"):
            return f"{words} <{roff.escape(address)}>"
        source, _, anchor = address.partition("#")
        target = find_target(pages, source or page.source, anchor)
        if not target or target is page:
            return words
        names = [roff.font("B", prefix + target.command) for prefix in ("", "gpusync ")]
        is_name = words in (*names, roff.escape(source))
        return target.reference if is_name else f"{words} ({target.reference})"

    return roff.from_markdown(page.text.partition("\n")[2], write_link)


def list_options(lines: list[str]) -> str:
    text = ""
    for line in filter(None, lines):
        if option := OPTION_LINE.fullmatch(line):
            letter, name, value, meaning = (roff.escape(part or "") for part in option.groups())
            term = ", ".join(roff.font("B", form) for form in (letter, name) if form)
            text += roff.definition(term + (value and "=" + roff.font("I", value)), meaning)
        else:
            text += roff.paragraph(roff.escape(line.strip()))
    return text


def compose(page: Page, pages: list[Page], gpusync: str) -> dict[str, str]:
    """The roff of each section."""
    sections = {"NAME": roff.line(rf"{page.name} \- {roff.escape(page.summary)}")}
    body = describe(page, pages)
    if page.section == 1:
        usage, purpose, *rest = output_of(gpusync, "help", *page.command.split()).splitlines()
        sections["SYNOPSIS"] = roff.line(roff.escape(usage.removeprefix("Usage: ")))
    if page.command:
        sections["DESCRIPTION"] = roff.line(roff.escape(purpose))
        sections |= {"OPTIONS": list_options(rest), "DETAILS": body}
    else:
        sections["DESCRIPTION"] = body
    overview = pages[0]
    related = [p for p in pages if p is not page and (overview in (p, page) or p.reference in body)]
    sections["SEE ALSO"] = roff.line(", ".join(other.reference for other in related))
    return sections


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpusync", help="the built command")
    parser.add_argument("directory", type=Path, help="where man1/ and man7/ go")
    arguments = parser.parse_args()
    version = output_of(arguments.gpusync, "--version").strip()
    pages = find_pages(arguments.gpusync)
    os.umask(0o022)
    for page in pages:
        # Names and options must not be hyphenated, and are too long to justify lines around.
        text = f'.TH {page.name.upper()} {page.section} "" "{version}"\n'
        text += ".nh\n.ds AD l\n.ad l\n"
        for title, body in compose(page, pages, arguments.gpusync).items():
            text += f".SH {title}\n{body}"
        path = arguments.directory / f"man{page.section}" / f"{page.name}.{page.section}"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="ascii")


if __name__ == "__main__":
    main()
