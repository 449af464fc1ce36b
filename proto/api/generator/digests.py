"""Keeps the supported functions the same whichever version of Khronos's files a system has.

A committed file lists each supported function with a digest of all that the C code acts on. The
names of constants are left out: they are only printed. A function that the first release did not
support also has the format version that a trace needs for it, since that release would misread it.
"""

from __future__ import annotations

import hashlib
from pathlib import Path
from typing import NamedTuple

from model import DescriptionError, Function, Param, Registry

HEADING = "# Each supported function, with a digest of its description. See `make digests`.\n"
NAMES_SHOWN = 8
NEWEST_VERSION = "2"


class Pin(NamedTuple):
    digest: str
    version: str = ""


def param_facts(registry: Registry, param: Param) -> str:
    is_constant = param.group in registry.groups
    return (
        f"{param.name} {param.key} {param.type} {param.passing} {param.count} {param.lengths}"
        f" {param.object} {is_constant} {param.bits}"
    )


def digest(registry: Registry, function: Function) -> str:
    facts = [
        function.alias,
        *sorted(function.tags),
        *(f"{tag}({value})" for tag, value in sorted(function.valued_tags.items())),
        *(param_facts(registry, param) for param in [function.result, *function.params]),
    ]
    return hashlib.sha256(";".join(facts).encode()).hexdigest()[:8]


def compute(registry: Registry) -> dict[str, str]:
    return {
        name: digest(registry, function)
        for name, function in sorted(registry.functions.items())
        if "unsupported" not in function.tags
    }


def read(path: Path) -> dict[str, Pin]:
    rows = (line.split() for line in path.read_text(encoding="utf-8").splitlines())
    return {name: Pin(*rest) for name, *rest in rows if name != "#"}


def write(path: Path, registry: Registry) -> None:
    known = read(path) if path.exists() else {}
    lines = (
        f"{name} {value} {known[name].version if name in known else NEWEST_VERSION}".rstrip() + "\n"
        for name, value in compute(registry).items()
    )
    path.write_text(HEADING + "".join(lines), encoding="utf-8")


def tag_versions(registry: Registry, pins: dict[str, Pin]) -> None:
    for name, pin in pins.items():
        if pin.version:
            registry.functions[name].tags.add(f"needs_version_{pin.version}")


def drop_new_aliases(registry: Registry, expected: dict[str, Pin]) -> None:
    """A newer registry's alias of a supported function stays unsupported."""
    for function in registry.functions.values():
        if function.alias in expected and function.name not in expected:
            function.alias = ""


def verify(registry: Registry, expected: dict[str, Pin], path: Path) -> None:
    pinned = {(name, pin.digest) for name, pin in expected.items()}
    changed = sorted({name for name, _ in compute(registry).items() ^ pinned})
    if not changed:
        return
    more = f" and {len(changed) - NAMES_SHOWN} more" if len(changed) > NAMES_SHOWN else ""
    raise DescriptionError(
        f"{path}: these functions would change: {', '.join(changed[:NAMES_SHOWN])}{more}\n"
        "If you changed their descriptions, run `make digests`. Otherwise this system's Khronos\n"
        "files describe them differently: correct that in proto/api/*.api, or point\n"
        "KHRONOS_REGISTRY and KHRONOS_INCLUDE at other versions."
    )
