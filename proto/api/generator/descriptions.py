"""Applies proto/api/*.api to the registry. The syntax is in docs/architecture.md."""

from __future__ import annotations

import copy
import re
from fnmatch import filter as matching
from pathlib import Path

from khronos import TYPES, parse_prototype
from model import TAGS, VALUED_TAGS, DescriptionError, Function, Param, Registry

COUNTED = ("in", "out", "upload", "readback", "strings")
UNCOUNTED = ("string", "list", "opaque", "custom")


def apply_spec(param: Param, verb: str, argument: str) -> None:
    if verb in COUNTED + UNCOUNTED:
        if verb in COUNTED and not argument:
            raise DescriptionError(f"{verb} needs a count")
        if param.word_type != "pointer":
            raise DescriptionError(f"{param.name} is not a pointer")
        param.passing = verb
        param.count, _, param.lengths = argument.partition("/")
    elif verb == "object":
        param.object, param.group = argument, ""
    elif verb in ("enum", "bits"):
        param.group, param.bits = argument, verb == "bits"
    elif verb == "type" and argument in TYPES.values():
        param.type = argument
    elif verb == "as":
        param.key = argument
    else:
        raise DescriptionError(f"unknown word {verb}")


def apply_specs(param: Param, specs: str) -> None:
    for spec in specs.split(","):
        if not (parts := re.fullmatch(r"(\w+)(?:\((.*)\))?", spec)):
            raise DescriptionError(f"cannot read {spec}")
        apply_spec(param, parts[1], parts[2] or "")


def apply_tag(function: Function, clause: str) -> None:
    if (valued := re.fullmatch(r"\+(\w+)\((\w+)\)", clause)) and valued[1] in VALUED_TAGS:
        function.valued_tags[valued[1]] = valued[2]
    elif clause[1:] in TAGS:
        (function.tags.add if clause[0] == "+" else function.tags.discard)(clause[1:])
    else:
        raise DescriptionError(f"unknown tag {clause}")


def name_of_original(function: Function, like: str) -> str:
    """`like` is a name, or `*` for the function's own without EXT, or edits of that: OLD/NEW,..."""
    if like.isidentifier():
        return like
    name = function.name.removesuffix("EXT")
    for edit in like.split(",") if like != "*" else []:
        old, _, new = edit.partition("/")
        name = name.replace(old, new)
    return name


def apply_clause(functions: list[Function], clause: str) -> None:
    if clause[0] in "+-":
        for function in functions:
            apply_tag(function, clause)
        return
    name, _, specs = clause.partition("=")
    if name in ("alias", "like"):
        for function in functions:
            function.is_variant = name == "like"
            function.alias = name_of_original(function, specs) if function.is_variant else specs
        return
    if name == "without":
        for function in functions:
            del function.params[function.index_of(specs)]
        return
    everything = [param for f in functions for param in [f.result, *f.params]]
    chosen = [param for param in everything if name in (param.name, f"<{param.declared}>")]
    if not chosen:
        raise DescriptionError(f"none of these functions has {name}")
    for param in chosen:
        apply_specs(param, specs)


def select(patterns: list[str], names: list[str]) -> list[str]:
    chosen: dict[str, None] = {}
    for pattern in patterns:
        if not (found := matching(names, pattern.lstrip("!"))):
            raise DescriptionError(f"nothing is called {pattern}")
        for name in found:
            if pattern[0] == "!":
                chosen.pop(name, None)
            else:
                chosen[name] = None
    return list(chosen)


def apply_statement(registry: Registry, statement: str) -> None:
    if declared := re.fullmatch(r"declare (.*?)(\w+)\((.*)\)", statement):
        registry.functions[declared[2]] = parse_prototype(
            declared[1], declared[2], declared[3], TYPES | registry.types
        )
        return
    subjects, colon, clauses = statement.partition(": ")
    if not colon:
        raise DescriptionError("expected NAMES: CLAUSES")
    if subjects.startswith("group "):
        for name in select(clauses.split(), list(registry.constants)):
            registry.add_constant(name, registry.constants[name], subjects.split()[1:])
        return
    if subjects.startswith("copy "):
        for name in select(clauses.split(), list(registry.functions)):
            twin = copy.deepcopy(registry.functions[name])
            twin.name, twin.alias = name + subjects.split()[1], name
            registry.functions[twin.name] = twin
        return
    names = select(subjects.split(), list(registry.functions))
    for clause in clauses.split():
        apply_clause([registry.functions[name] for name in names], clause)


def apply_file(registry: Registry, path: Path) -> None:
    """A statement starts in the first column and goes on through indented lines."""
    text = re.sub(r"#.*", "", path.read_text(encoding="utf-8"))
    for statement in re.finditer(r"^\S.*(?:\n[ \t]+.*)*", text, re.M):
        try:
            apply_statement(registry, " ".join(statement[0].split()))
        except DescriptionError as error:
            line = text.count("\n", 0, statement.start()) + 1
            raise DescriptionError(f"{path}:{line}: {error}") from None


def settle_pointers(function: Function) -> None:
    """A pointer that nothing describes is never followed, so its function is unsupported."""
    if function.result.passing == "unknown":
        function.result.passing = "opaque"
    if any(param.passing == "unknown" for param in function.params):
        function.tags.add("unsupported")
    if "unsupported" in function.tags:
        for param in function.params:
            if param.passing != "value":
                param.passing, param.count, param.lengths = "opaque", "", ""


def inherit_from_original(registry: Registry, function: Function) -> None:
    """A variant keeps its parameters. Its pointers are described as those with the same keys."""
    if not (original := registry.functions.get(function.alias)):
        raise DescriptionError(f"{function.name} is like {function.alias}, which does not exist")
    function.tags = original.tags | (function.tags & {"initialises"})
    function.valued_tags = original.valued_tags
    pointers = {p.key or p.name: p for p in original.params if p.passing != "value"}
    for param in function.params:
        if param.passing != "value" and (same := pointers.get(param.key or param.name)):
            param.passing, param.count, param.lengths = same.passing, same.count, same.lengths


def inherit_from_alias(registry: Registry, function: Function) -> None:
    target = function
    while target.alias in registry.functions:
        target = registry.functions[target.alias]
    widths = [[t.replace("u", "i") for t in f.signature] for f in (function, target)]
    if target is function or widths[0] != widths[1]:
        function.alias = ""
        return
    function.alias, function.tags = target.name, target.tags | (function.tags & {"implied"})
    function.valued_tags = target.valued_tags
    function.result, function.params = copy.deepcopy((target.result, target.params))


def apply_all(registry: Registry, paths: list[Path]) -> None:
    for path in paths:
        apply_file(registry, path)
    for function in registry.functions.values():
        (inherit_from_original if function.is_variant else inherit_from_alias)(registry, function)
    for function in registry.functions.values():
        settle_pointers(function)
