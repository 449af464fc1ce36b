"""Checks the direction of includes and the size of directories.

Usage: check_layout.py ROOT GENERATED, where GENERATED is the directory of generated code.
"""

import re
import sys
from pathlib import Path

# A layer includes only itself and the layers in earlier rows.
ROWS = "base, proto, shader, model, check, driver, shim replay viewer, triage, cli"
RANKS = {layer: rank for rank, row in enumerate(ROWS.split(",")) for layer in row.split()}
OTHER_DIRECTORIES = ("docs", "packaging", "tests")
MOST_FILES = 25

INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)')
CODE_SUFFIXES = {".c", ".h", ".S", ".cpp", ".inc", ".def"}


def layer_of_generated(name):
    return "shim" if name.startswith("wrappers.") else "proto"


def layer_of(path, root, generated):
    """None for a file outside the product."""
    if path.parent in (generated, root / "generated"):
        return layer_of_generated(path.name)
    top = path.relative_to(root).parts[0] if path.is_relative_to(root) else None
    return top if top in RANKS else None


def may_include(layer, included):
    return included in (None, layer) or (included != "shim" and RANKS[included] < RANKS[layer])


def wrong_includes(root, generated):
    paths = [path for layer in RANKS for path in (root / layer).rglob("*")]
    for path in sorted([*paths, *generated.glob("*")]):
        if path.suffix not in CODE_SUFFIXES:
            continue
        layer = layer_of(path, root, generated)
        shown = path.relative_to(root) if path.is_relative_to(root) else path
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
            if match := INCLUDE.match(line):
                beside = path.parent / match[1]
                header = (beside if beside.exists() else root / match[1]).resolve()
                included = layer_of(header, root, generated)
                if not may_include(layer, included):
                    yield f"{shown}:{number}: {layer}/ must not include {included}/ ({match[1]})"


def crowded_directories(root):
    tops = [root / name for name in (*RANKS, *OTHER_DIRECTORIES)]
    for directory in sorted([root, *(path for top in tops for path in top.glob("**/"))]):
        count = sum(path.is_file() for path in directory.iterdir())
        if count > MOST_FILES and directory.name != "__pycache__":
            yield f"{directory.relative_to(root)}/: {count} files, and the limit is {MOST_FILES}"


def main(root, generated):
    problems = [*wrong_includes(root, generated), *crowded_directories(root)]
    return "\n".join(problems) or 0


if __name__ == "__main__":
    sys.exit(main(*(Path(argument).resolve() for argument in sys.argv[1:])))
