"""Writes the registry as C: identifiers, descriptor tables, callers and wrappers."""

from __future__ import annotations

from typing import Iterable, Iterator

from model import VALUED_TAGS, Function, Param, Registry

# The C type of each kind of word, and the conversions to and from the word.
WORDS = {
    "void": ("void", "", ""),
    "char": ("char", "(uint64_t){}", "(char){}"),
    **{
        f"{sign}{bits}": (ctype, "(uint64_t){}", f"({ctype}){{}}")
        for bits in (8, 16, 32, 64)
        for sign, ctype in (("i", f"int{bits}_t"), ("u", f"uint{bits}_t"))
    },
    "f32": ("float", "word_from_float({})", "word_to_float({})"),
    "f64": ("double", "word_from_double({})", "word_to_double({})"),
    "pointer": ("void *", "word_from_pointer({})", "word_to_pointer({})"),
}
INPUTS = ("in", "upload", "string", "strings", "list")
API_GROUPS = {"gl", "glx", "egl", "cl", "cl_error"}


def c_enum(tag: str, prefix: str, names: Iterable[str], last: str) -> Iterator[str]:
    yield f"enum {tag} {{"
    yield from (f"    {prefix}_{name}," for name in names)
    yield f"    {last}\n}};"


def c_array(declaration: str, rows: Iterable[str]) -> Iterator[str]:
    yield f"{declaration} = {{"
    yield from (f"    {row}," for row in rows)
    yield "};"


class Emitter:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.functions = sorted(registry.functions.values(), key=lambda f: f.name)
        params = [p for f in self.functions for p in [f.result, *f.params]]
        self.keys = ["unknown", *sorted({name for p in params for name in (p.name, p.key) if name})]
        self.objects = ["none", *sorted({p.object for p in params if p.object})]
        self.rules = ["none", *sorted({p.count[5:] for p in params if p.count[:5] == "rule:"})]
        used = {p.group for p in params} | API_GROUPS
        self.groups = ["none", *sorted(used & registry.groups.keys())]
        self.signatures = sorted({f.signature for f in self.functions})

    def identifiers(self) -> Iterator[str]:
        yield "#pragma once"
        yield from c_enum("function_id", "FN", (f.name for f in self.functions), "FUNCTION_COUNT")
        yield from c_enum("arg_key", "ARG", self.keys, "ARG_KEY_COUNT")
        yield from c_enum("object_kind", "OBJECT", self.objects, "OBJECT_KIND_COUNT")
        yield from c_enum("count_rule", "RULE", self.rules, "COUNT_RULE_COUNT")
        yield from c_enum("constant_group", "GROUP", self.groups, "CONSTANT_GROUP_COUNT")
        yield f"enum {{ MAX_ARGS = {max(len(f.params) for f in self.functions)} }};"

    def param(self, function: Function, param: Param) -> str:
        count_arg, scale, rule = "NO_ARG", "0", "none"
        if param.count.startswith("rule:"):
            rule = param.count[5:]
        elif param.count.isdigit():
            scale = param.count
        elif param.count:
            name, _, factor = param.count.partition("*")
            count_arg, scale = str(function.index_of(name)), factor or "1"
        fields = {
            "name": f"ARG_{param.name}",
            "key": f"ARG_{param.key or param.name}",
            "type": f"TYPE_{param.type.upper()}",
            "passing": f"PASS_{param.passing.upper()}",
            "object": f"OBJECT_{param.object or 'none'}",
            "group": f"GROUP_{param.group if param.group in self.groups else 'none'}",
            "bits": int(param.bits),
            "count_arg": count_arg,
            "scale": scale,
            "rule": f"RULE_{rule}",
            "lengths_arg": function.index_of(param.lengths) if param.lengths else "NO_ARG",
        }
        return "{" + ", ".join(f".{name} = {value}" for name, value in fields.items()) + "}"

    def tables(self) -> Iterator[str]:
        yield '#include "proto/function.h"'
        yield '#include "proto/gl/roles.h"'
        params: list[str] = []
        starts: dict[tuple[str, ...], int] = {}
        rows = []
        for f in self.functions:
            own = tuple(self.param(f, param) for param in [*f.params, f.result])
            if own not in starts:
                starts[own] = len(params)
                params += own
            tags = set(f.tags)
            inputs = sum(1 << i for i, p in enumerate(f.params) if p.passing in INPUTS)
            if any(p.passing in ("out", "readback") for p in f.params):
                tags.add("has_outputs")
            flags = " | ".join(f"FUNCTION_{tag.upper()}" for tag in sorted(tags)) or "0"
            valued = "".join(
                f" .{tag} = {VALUED_TAGS[tag]}_{value.upper()},"
                for tag, value in sorted(f.valued_tags.items())
            )
            rows.append(
                f'{{.name = "{f.name}", .params = params + {starts[own]}, .id = FN_{f.name},'
                f" .canonical = FN_{f.alias or f.name}, .flags = {flags},{valued}"
                f" .signature = {self.signatures.index(f.signature)},"
                f" .api = API_{f.api.upper()}, .param_count = {len(f.params)},"
                f" .inputs = {inputs}}}"
            )
        yield from c_array("static const struct param params[]", params)
        yield from c_array("const struct function functions[]", rows)
        yield from c_array("const char *const arg_names[]", (f'"{key}"' for key in self.keys))
        yield from c_array("const char *const object_names[]", (f'"{o}"' for o in self.objects))

    def callers(self) -> Iterator[str]:
        yield '#include "proto/function.h"'
        for index, (result, *params) in enumerate(self.signatures):
            ctypes = ", ".join(WORDS[word][0] for word in params) or "void"
            values = ", ".join(WORDS[word][2].format(f"a[{i}]") for i, word in enumerate(params))
            call = f"(({WORDS[result][0]} (*)({ctypes}))f)({values})"
            value = f"{call}, 0" if result == "void" else WORDS[result][1].format(call)
            yield f"static uint64_t call{index}(void *f, const uint64_t *a)"
            yield f"{{ (void)a; return {value}; }}"
        rows = (f"call{index}" for index in range(len(self.signatures)))
        yield from c_array("const signature_caller signature_callers[]", rows)

    def constants(self) -> Iterator[str]:
        yield '#include "proto/constant.h"'
        offsets: dict[str, int] = {}
        rows: list[str] = []
        starts, size = ["0", "0"], 0
        for group in self.groups[1:]:
            for value, name in sorted(self.registry.groups[group].items()):
                if name not in offsets:
                    offsets[name] = size
                    size += len(name) + 1
                rows.append(f"{{{value}u, {offsets[name]}}}")
            starts.append(str(len(rows)))
        yield "const char constant_text[] ="
        yield from (f'    "{name}\\0"' for name in offsets)
        yield ";"
        yield from c_array("const struct constant constants[]", rows)
        yield from c_array("const uint32_t constant_group_starts[]", starts)

    def wrapped(self) -> list[Function]:
        return [f for f in self.functions if not f.tags & {"observation", "implied"}]

    def wrappers(self) -> Iterator[str]:
        yield '#include "shim/intercept.h"'
        for f in self.wrapped():
            result, *params = f.signature
            declared = ", ".join(f"{WORDS[word][0]} a{i}" for i, word in enumerate(params))
            words = ", ".join(WORDS[word][1].format(f"a{i}") for i, word in enumerate(params))
            args = f"(uint64_t[]){{{words or 0}}}"
            call = f"intercept(FN_{f.name}, {args}, __builtin_frame_address(0))"
            body = call if result == "void" else "return " + WORDS[result][2].format(call)
            # Only a lookup for a platform can tell which revision's signature a program uses.
            linkage = "static" if "expanded" in f.tags else "EXPORT"
            yield f"{linkage} {WORDS[result][0]} {f.name}({declared or 'void'}) {{ {body}; }}"
        rows = (f"[FN_{f.name}] = (void *){f.name}" for f in self.wrapped())
        yield from c_array("void *const wrappers[FUNCTION_COUNT]", rows)

    def files(self) -> dict[str, Iterator[str]]:
        return {
            "identifiers.h": self.identifiers(),
            "tables.c": self.tables(),
            "callers.c": self.callers(),
            "constants.c": self.constants(),
            "wrappers.c": self.wrappers(),
        }
