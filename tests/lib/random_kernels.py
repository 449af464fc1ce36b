"""Makes valid shaders and kernels from seeds, and runs them: random_kernels.py MODE SEED...

It leaves their sources in the current directory, in the form that kernels.py takes. No expression
has a side effect or an undefined result, and no rounded number decides a branch or an address.

MODE is `gl`, `cl`, `unoptimised` (OpenCL too) or `twin`, which runs a seed's shader as an OpenCL
kernel and prints each buffer in hexadecimal.
"""

import random
import re
import sys
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import kernels

# In a loop with a barrier, llvmpipe 22 also runs the lanes that pad a work-group to its vectors.
GROUP, GROUPS, SLOTS, ARRAY_LENGTH = 32, 2, 4, 3
BUFFERS = [
    ("uint", "inputs", GROUP * GROUPS, "0..4294967295"),
    ("uint", "counters", GROUP, "0..4294967295"),
    ("uint", "uints", SLOTS * GROUP * GROUPS, "zero"),
    ("float", "floats", SLOTS * GROUP * GROUPS, "zero"),
    ("double", "doubles", SLOTS * GROUP * GROUPS, "zero"),
]
BYTES_READ_BACK = sum(count * (8 if kind == "double" else 4) for kind, _, count, _ in BUFFERS)


@dataclass(frozen=True)
class Number:
    kind: str  # "signed", "unsigned" or "float"
    bits: int
    count: int = 1


UINT, FLOAT = Number("unsigned", 32), Number("float", 32)

# In a pattern, @ is any expression of its type and # one of uint. T() makes its type from a scalar
# or from the same. toT(), toU() and toW() convert: to it, to its unsigned twin, and to an unsigned
# type that C does not promote. toS() converts the distance of a shift.
INTEGER_PATTERNS = [
    *(f"toT(toW(@) {operator} toW(@))" for operator in "++--*"),
    *(f"T(@ {operator} @)" for operator in "&|^^"),
    "T(~@)",
    "T(@ >> toS(@ & T(7)))",
    "toT(toU(@) << toS(@ & T(7)))",
    "T(@ / ((@ & T(63)) + T(1)))",
    "T(@ / T(4))",
    "T((@ & T(127)) % ((@ & T(63)) + T(1)))",
    "T((@ & T(7)) * (@ & T(7)) + (@ >> 1))",
    "min(@, @)",
    "max(@, @)",
]
FLOAT_PATTERNS = [
    *(f"(@ {operator} @)" for operator in "++--**"),
    "(@ / (ABS(@) + T(1)))",
    "(-@)",
    "min(@, @)",
    "max(@, @)",
    "fma(@, @, @)",
    "mix(@, @, T(0.25f))",
    "sqrt(ABS(@) + T(1))",
]


class OpenCl:
    suffix = ".cl"
    widths = 8, 16, 32, 32, 64
    shift = None
    patterns = [f"{name}(@, @)" for name in "rotate mul_hi add_sat sub_sat hadd".split()]
    patterns += ["toT(abs_diff(@, @))", "clz(@)", "select(@, @, @)"]
    absolute, barrier = "fabs", "barrier(CLK_LOCAL_MEM_FENCE);"
    ids = "uint me = get_global_id(0), own = get_local_id(0), group = get_group_id(0);"

    @staticmethod
    def name(number):
        names = {8: "char", 16: "short", 32: "int", 64: "long"}
        if number.kind == "float":
            names = {32: "float", 64: "double"}
        count = number.count if number.count > 1 else ""
        return f"{'u' * (number.kind == 'unsigned')}{names[number.bits]}{count}"

    def construct(self, number):
        return f"({self.name(number)})"

    def convert(self, number):
        return f"convert_{self.name(number)}"

    @staticmethod
    def structure(name, members):
        return f"typedef struct {{ {members} }} {name};"

    @staticmethod
    def reference(type_name, name):
        """A parameter's declaration, and its use."""
        return f"{type_name} *{name}", f"(*{name})"

    @staticmethod
    def pass_reference(place):
        return f"&{place}"

    @staticmethod
    def atomic(operation, place, value):
        return f"atomic_{operation}(&{place}, {value});"

    @staticmethod
    def entry_point(name):
        parameters = ", ".join(f"global {kind} *{buffer}" for kind, buffer, _, _ in BUFFERS)
        return f"kernel void {name}({parameters})", f"local uint tile[{GROUP}];"

    header = ["#pragma OPENCL EXTENSION cl_khr_fp64 : enable"]


class Glsl:
    suffix = ".comp"
    widths = 32, 32, 64
    shift = 32  # Mesa takes no wider distance
    patterns = ["(@ + @)", "(@ - @)", "(@ * @)", "(-@)"]
    absolute, barrier = "abs", "barrier();"
    ids = (
        "uint me = gl_GlobalInvocationID.x, own = gl_LocalInvocationID.x, group = gl_WorkGroupID.x;"
    )

    @staticmethod
    def name(number):
        scalar, prefix = {
            ("signed", 32): ("int", "i"),
            ("signed", 64): ("int64_t", "i64"),
            ("unsigned", 32): ("uint", "u"),
            ("unsigned", 64): ("uint64_t", "u64"),
            ("float", 32): ("float", ""),
            ("float", 64): ("double", "d"),
        }[number.kind, number.bits]
        return f"{prefix}vec{number.count}" if number.count > 1 else scalar

    construct = convert = name

    @staticmethod
    def structure(name, members):
        return f"struct {name} {{ {members} }};"

    @staticmethod
    def reference(type_name, name):
        return f"inout {type_name} {name}", name

    @staticmethod
    def pass_reference(place):
        return place

    @staticmethod
    def atomic(operation, place, value):
        return f"atomic{operation.title()}({place}, {value});"

    @staticmethod
    def entry_point(_):
        return "void main()", ""

    header = [
        "#version 450",
        "#extension GL_ARB_gpu_shader_int64 : require",
        f"layout(local_size_x = {GROUP}) in;",
        f"shared uint tile[{GROUP}];",
        *(
            f"layout(std430, binding = {binding}) buffer B{binding} {{ {kind} {name}[]; }};"
            for binding, (kind, name, _, _) in enumerate(BUFFERS)
        ),
    ]


class Twin(OpenCl):
    """From one seed, it computes what Glsl does."""

    widths = Glsl.widths
    patterns = [f"toT{pattern.replace('@', 'toW(@)')}" for pattern in Glsl.patterns]


@dataclass(frozen=True)
class Place:
    text: str  # may have a # in an index
    number: Number
    is_writable: bool = True


@dataclass(frozen=True)
class Context:
    """What a statement may do where it stands."""

    depth: int = 0
    exits: tuple = ()  # patterns, such as "break;"
    is_main: bool = False
    is_uniform: bool = False  # the whole work-group gets there together


class Generator:
    def __init__(self, language, seed):
        self.language, self.seed = language, seed
        self.random = random.Random(seed)
        self.choose = self.random.choice
        self.lines, self.places, self.structures, self.helpers = [], [], [], []
        self.indent = self.names = 0
        self.operation = self.choose(["add", "min", "max", "and", "or", "xor"])
        self.numbers = [UINT, FLOAT, *(self.new_number() for _ in range(4))]
        self.structure = self.new_name("Record")
        self.members = [self.choose(self.numbers) for _ in range(3)]

    def one_in(self, count):
        return self.random.randrange(count) == 0

    def new_name(self, stem):
        self.names += 1
        return f"{stem}{self.seed}_{self.names}"

    def new_number(self):
        kind = self.choose(["signed", "signed", "unsigned", "float"])
        bits = self.choose((32, 64) if kind == "float" else self.language.widths)
        return Number(kind, bits, self.choose([1, 1, 2, 3, 4]))

    def fill(self, pattern, number=UINT, depth=2):
        language = self.language
        unsigned = replace(number, kind="unsigned")
        words = {
            "@": lambda: self.expression(number, depth),
            "#": lambda: self.expression(UINT, depth),
            "T": lambda: language.construct(number),
            "toT": lambda: language.convert(number),
            "toU": lambda: language.convert(unsigned),
            "toW": lambda: language.convert(replace(unsigned, bits=max(number.bits, 32))),
            "toS": lambda: language.convert(replace(unsigned, bits=language.shift or number.bits)),
            "ABS": lambda: language.absolute,
        }
        return re.sub(r"[@#]|\b(T|to[STUW]|ABS)\b", lambda found: words[found[0]](), pattern)

    def literal(self, number):
        if number.kind == "float":
            return self.fill(f"T({self.random.randint(-40, 40) / 8}f)", number)
        value = self.choose([0, 1, 2, 7, 255, 1 << 31, (1 << 32) - 1, self.random.getrandbits(32)])
        return self.fill(f"T({value}u)", number)

    def converted(self, text, given, number):
        """Both have the same count."""
        if number.kind == "float" and given.kind != "float":
            small = self.fill(f"T({text} & T(63))", given)
            return f"({self.language.convert(number)}({small}) / {self.fill('T(7)', number)})"
        return f"{self.language.convert(number)}({text})"

    def leaf(self, number, depth):
        usable = [
            each for each in self.places if number.kind == "float" or each.number.kind != "float"
        ]
        same = [each for each in usable if each.number == number]
        place = self.choose(same if same and not self.one_in(3) else usable)
        if self.one_in(8) or (depth < -1 and "#" in place.text):
            return self.literal(number)
        text = self.fill(place.text, depth=min(depth, 0) - 1)
        given = replace(place.number, count=number.count)
        if place.number.count > 1:
            text += "." + "".join(self.random.choices("xyzw"[: place.number.count], k=number.count))
        elif number.count > 1:
            text = f"{self.language.construct(given)}({text})"
        return text if given == number else self.converted(text, given, number)

    def condition(self, depth=1):
        if depth and self.one_in(4):
            return f"({self.condition(0)} {self.choose(['&&', '||'])} {self.condition(0)})"
        number = replace(self.choose([n for n in self.numbers if n.kind != "float"]), count=1)
        patterns = ["(@ < @)", "(@ >= @)", "((@ & T(3)) == T(1))", "((@ & T(5)) != T(0))"]
        return self.fill(self.choose(patterns), number, depth)

    def expression(self, number, depth):
        if depth <= 0 or self.one_in(6):
            return self.leaf(number, depth)
        if self.one_in(8):
            return self.fill(f"T({self.condition(0)} ? @ : @)", number, depth - 1)
        if number.count > 1 and self.one_in(4):
            scalar = replace(number, count=1)
            parts = (self.expression(scalar, depth - 1) for _ in range(number.count))
            return f"({self.language.construct(number)}({', '.join(parts)}))"
        patterns = INTEGER_PATTERNS + self.language.patterns
        pattern = self.choose(FLOAT_PATTERNS if number.kind == "float" else patterns)
        return self.fill(pattern, number, depth - 1)

    def value(self, number, depth=2):
        """One to keep in a variable: a float must not grow in a loop."""
        return self.fill("clamp(@, T(-8), T(8))" if number.kind == "float" else "@", number, depth)

    def put(self, line):
        self.lines.append("    " * self.indent + line)

    @contextmanager
    def scope(self, opening, closing="}"):
        outer = list(self.places), list(self.structures)
        self.put(f"{opening} {{")
        self.indent += 1
        yield
        self.indent -= 1
        self.put(closing)
        self.places, self.structures = outer

    def define(self, number, value):
        name = self.new_name("v")
        self.put(f"{self.language.name(number)} {name} = {value};")
        self.places.append(Place(name, number))
        return name

    def members_of(self, name):
        first, second, third = self.members
        return [
            Place(f"{name}.a", first),
            Place(f"{name}.b[# % {ARRAY_LENGTH}u]", second),
            Place(f"{name}.c", third),
        ]

    def add_structure(self, name):
        self.structures.append(name)
        self.places += self.members_of(name)

    @staticmethod
    def elements(place):
        if "#" not in place.text:
            return [place.text]
        return [re.sub(r"\[#.*\]", f"[{i}]", place.text) for i in range(ARRAY_LENGTH)]

    def initialise(self, places):
        for place in places:
            for text in self.elements(place):
                self.put(f"{text} = {self.value(place.number, 0)};")

    def declare_structure(self, _=None):
        name = self.new_name("s")
        if self.structures:
            self.put(f"{self.structure} {name} = {self.choose(self.structures)};")
        else:
            self.put(f"{self.structure} {name};")
            self.initialise(self.members_of(name))
        self.add_structure(name)

    def declare(self, _=None):
        number = self.choose(self.numbers)
        if not self.one_in(4):
            self.define(number, self.value(number))
            return
        name = self.new_name("a")
        self.put(f"{self.language.name(number)} {name}[{ARRAY_LENGTH}];")
        place = Place(f"{name}[# % {ARRAY_LENGTH}u]", number)
        self.initialise([place])
        self.places.append(place)

    def writable(self, number=None):
        found = [each for each in self.places if each.is_writable]
        return [each for each in found if number in (None, each.number)]

    def assign(self, _=None):
        place = self.choose(self.writable())
        text, number = self.fill(place.text, depth=0), place.number
        if number.count > 1 and self.one_in(2):
            letters = self.random.sample("xyzw"[: number.count], self.choose([1, 2]))
            text, number = f"{text}.{''.join(letters)}", replace(number, count=len(letters))
        operator = "=" if number.kind == "float" else self.choose(["=", "^="])
        self.put(f"{text} {operator} {self.value(number)};")

    def swap(self, _):
        if self.structures and self.one_in(3):
            self.put(f"{self.choose(self.structures)} = {self.choose(self.structures)};")
            return
        first = self.choose(self.writable())
        second = self.choose(self.writable(first.number))
        a, b = (self.fill(place.text, depth=0) for place in (first, second))
        old = self.define(first.number, a)
        self.put(f"{a} = {b};")
        self.put(f"{b} = {old};")

    def call(self, _):
        if not self.helpers:
            return
        name, given, changed = self.choose(self.helpers)
        if not self.structures:
            self.declare_structure()
        if not self.writable(changed):
            self.define(changed, self.value(changed))
        place = self.fill(self.choose(self.writable(changed)).text, depth=0)
        arguments = self.fill("#"), self.value(given), self.choose(self.structures)
        self.define(UINT, f"{name}({', '.join(arguments)}, {self.language.pass_reference(place)})")

    def body(self, context, **changes):
        inner = replace(context, depth=context.depth + 1, **{"is_uniform": False} | changes)
        self.statements(inner, self.random.randint(1, 3))
        self.put(self.fill("trail = trail * 31u + #;", depth=0))

    def branch(self, context):
        with self.scope(f"if {self.condition()}"):
            self.body(context)
        if self.one_in(2):
            with self.scope("else"):
                self.body(context)

    def loop(self, context):
        counter = self.new_name("i")
        test = self.fill(f"{counter} <= (# & 3u)", depth=0)
        opening, closing = self.choose(
            [
                (f"for (; {test}; {counter}++)", "}"),
                (f"while ({counter}++, {test})", "}"),
                ("do", f"}} while ({counter}++, {test});"),
            ]
        )
        self.put(f"uint {counter} = 0u;")
        self.places.append(Place(counter, UINT, False))
        with self.scope(opening, closing):
            self.body(context, exits=(*context.exits, "break;", "continue;"))

    def switch(self, context):
        with self.scope(self.fill("switch (# % 5u)", depth=1)):
            for label in *(f"case {n}u:" for n in self.random.sample(range(5), 2)), "default:":
                with self.scope(label, self.choose(["}", "} break;", "} break;"])):
                    self.body(replace(context, depth=context.depth + 1))

    def leave(self, context):
        if context.exits:
            with self.scope(f"if {self.condition()}"):
                self.assign()
                self.put(self.fill(self.choose(context.exits)))

    def store(self, kind, slot):
        number = {"uint": UINT, "float": FLOAT, "double": Number("float", 64)}[kind]
        operator = "^=" if kind == "uint" else "+="
        self.put(self.fill(f"{kind}s[{SLOTS}u * me + {slot}] {operator} @;", number, 1))

    def output(self, _):
        if self.one_in(3):
            place = self.fill(f"counters[# % {GROUP}u]", depth=0)
            self.put(self.language.atomic(self.operation, place, self.fill("#")))
        else:
            self.store(self.choose(["uint", "float", "double"]), f"# % {SLOTS}u")

    def exchange(self, _):
        barrier = self.language.barrier
        self.put(self.fill("tile[own] = #;"))
        self.put(barrier)
        if self.one_in(2):
            place = self.fill(f"tile[# % {GROUP}u]", depth=0)
            self.put(self.language.atomic(self.operation, place, self.fill("#")))
            self.put(barrier)
        self.define(UINT, self.fill(f"tile[# % {GROUP}u]", depth=0))
        self.put(barrier)

    def uniform_loop(self, context):
        name = self.new_name("i")
        with self.scope(f"for (uint {name} = 0u; {name} <= group; {name}++)"):
            self.exchange(context)
            self.body(context, is_uniform=True)

    def statements(self, context, count):
        kinds = [self.declare, self.declare_structure, self.swap, self.call, self.call]
        kinds += [self.assign] * 4 + [self.leave] * 3 * bool(context.exits)
        kinds += [self.branch, self.loop, self.loop, self.switch] * max(3 - context.depth, 0)
        kinds += [self.output] * 2 * context.is_main
        kinds += [self.exchange, self.uniform_loop] * (context.is_uniform and context.depth < 2)
        for _ in range(count):
            self.choose(kinds)(context)

    def add_to_trail(self):
        """Makes each integer count in the result."""
        for place in self.places:
            number = place.number
            letters = ["." + letter for letter in "xyzw"[: number.count]]
            for text in self.elements(place) if number.kind != "float" else []:
                for part in letters if number.count > 1 else [""]:
                    high = f" ^ ({text}{part} >> 32)" if number.bits == 64 else ""
                    self.put(self.fill(f"trail = trail * 31u + toT({text}{part}{high});"))

    def helper(self):
        name = self.new_name("helper")
        given, changed = self.choose(self.numbers), self.choose(self.numbers)
        declaration, use = self.language.reference(self.language.name(changed), "changed")
        parameters = f"{self.language.name(given)} given, {self.structure} record, {declaration}"
        with self.scope(f"uint {name}(uint trail, {parameters})"):
            self.places = [Place("trail", UINT, False), Place("given", given), Place(use, changed)]
            self.add_structure("record")
            self.statements(Context(1, ("return trail + #;",)), 3)
            self.put(self.fill("return trail + #;"))
        self.helpers.append((name, given, changed))

    def main(self):
        opening, shared = self.language.entry_point(f"seed{self.seed}")
        with self.scope(opening):
            self.put(shared + self.language.ids)
            self.put("uint trail = inputs[me];")
            self.places = [Place(name, UINT, False) for name in ("me", "trail")]
            for number in self.numbers:
                self.define(number, self.value(number, 1))
            self.declare()
            self.statements(Context(is_main=True, is_uniform=True), 5)
            self.add_to_trail()
            self.put(f"uints[{SLOTS}u * me] ^= trail;")
            for slot in range(SLOTS):
                for kind in "uint", "float", "double":
                    self.store(kind, f"{slot}u")
            self.statements(Context(1, ("return;",), is_main=True), 2)
            self.put(f"uints[{SLOTS}u * me + 1u] ^= trail;")

    def text(self):
        a, b, c = map(self.language.name, self.members)
        self.put(self.language.structure(self.structure, f"{a} a; {b} b[{ARRAY_LENGTH}]; {c} c;"))
        self.helper()
        self.helper()
        self.main()
        return self.lines


def write_source(language, seeds, options=""):
    lines = [line for seed in seeds for line in Generator(language, seed).text()]
    lines += [f"//! buffer {kind} {count} {fill}" for kind, _, count, fill in BUFFERS]
    lines += [f"//! launch {GROUP * GROUPS} / {GROUP}", f"//! options -w {options}", ""]
    path = Path(f"seed{seeds[0]}{language.suffix}")
    path.write_text("\n".join(language.header + lines), encoding="utf-8")
    return path


def main(mode, *seeds):
    seeds = list(map(int, seeds))
    if mode == "cl":
        kernels.main(write_source(OpenCl(), seeds))
    elif mode == "unoptimised":
        kernels.main(write_source(OpenCl(), seeds, "-cl-opt-disable"))
    elif mode == "twin":
        buffers = kernels.run_cl(kernels.Kernel(write_source(Twin(), seeds)), 1)
        print(*(each.hex() for each in buffers))
    else:
        for seed in seeds:
            kernels.main(write_source(Glsl(), [seed]))


if __name__ == "__main__":
    main(*sys.argv[1:])
