"""Turns the Markdown of docs/ into the body of a man page."""

from collections.abc import Callable

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

# Takes a link's address and its words as roff, and returns the roff to show.
LinkWriter = Callable[[str, str], str]

SPECIAL = {"\\": r"\e", "-": r"\-", "'": r"\(aq", "`": r"\(ga", "~": r"\(ti", "^": r"\(ha"}
FONTS = {"strong": "B", "em": "I"}


def escape(text: str) -> str:
    return "".join(SPECIAL.get(c, c) if c.isascii() else rf"\[u{ord(c):04X}]" for c in text)


def font(letter: str, roff: str) -> str:
    return rf"\f{letter}{roff}\fR"


def line(roff: str) -> str:
    """Text that must not be taken for a request."""
    return rf"\&{roff}" + "\n" if roff.startswith(".") else roff + "\n"


def paragraph(roff: str) -> str:
    return ".PP\n" + line(roff)


def definition(term: str, *lines: str) -> str:
    return ".TP\n" + line(term) + ".br\n".join(map(line, lines))


def inline(node: Node, write_link: LinkWriter) -> str:
    inner = "".join(inline(child, write_link) for child in node.children)
    match node.type:
        case "text" | "html_inline":
            return escape(node.content)
        case "code_inline":
            return font("B", escape(node.content))
        case "softbreak" | "hardbreak":
            return " "
        case "link":
            return write_link(str(node.attrs["href"]), inner)
        case "image":
            return ""
    return font(FONTS[node.type], inner) if node.type in FONTS else inner


def table(node: Node, write_link: LinkWriter) -> str:
    """As a list, since a terminal is too narrow. An empty first cell continues the row above."""
    rows = [row for part in node.children for row in part.children]
    titles, *body = [[inline(cell, write_link) for cell in row.children] for row in rows]
    roff = definition(font("I", titles[0]), font("I", titles[1])) if len(titles) == 2 else ""
    for term, *cells in body:
        if len(titles) > 2:
            cells = [f"{font('I', title)}: {c}" for title, c in zip(titles[1:], cells) if c]
        roff += definition(term, *cells) if term else ".IP\n" + ".br\n".join(map(line, cells))
    return roff


def list_item(item: Node, write_link: LinkWriter) -> str:
    mark = f"{item.info}." if item.info else r"\(bu"
    first, *rest = item.children
    more = "".join(block(child, write_link) for child in rest)
    return f".IP {mark} 3\n" + line(inline(first, write_link)) + (more and f".RS 3\n{more}.RE\n")


def block(node: Node, write_link: LinkWriter) -> str:
    match node.type:
        case "heading":
            return ".SS\n" + line(inline(node, write_link))
        case "paragraph":
            return paragraph(inline(node, write_link))
        case "code_block" | "fence":
            lines = "".join(line(escape(text)) for text in node.content.splitlines())
            return f".PP\n.RS 4\n.EX\n{lines}.EE\n.RE\n"
        case "table":
            return table(node, write_link)
        case "list_item":
            return list_item(node, write_link)
    return "".join(block(child, write_link) for child in node.children)


def from_markdown(text: str, write_link: LinkWriter) -> str:
    return block(Node(MarkdownIt().enable("table").parse(text)), write_link)
