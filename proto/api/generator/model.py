"""What the generator knows about the APIs, whichever file it came from."""

from __future__ import annotations

from dataclasses import dataclass, field


class DescriptionError(Exception):
    """A mistake in a description; the message says where."""


# proto/function.h explains the tags. A valued tag is a field, with constants of this prefix.
TAGS = """unsupported work query blocks creates observation looks_up retains releases frees builds
    dispatches takes_constant reads_mappings writes_mappings reports_completion maps
    shares_with_gl fills sets_uniform keeps_stack binds_several initialises expanded
    implied""".split()
VALUED_TAGS = {"role": "GL_ROLE", "effect": "EFFECT", "bound": "BOUND"}


@dataclass
class Param:
    """A parameter or a result. The fields mirror `struct param` in proto/function.h."""

    name: str
    declared: str  # the API's own type name, without stars
    type: str  # of the value, or of the elements that a pointer points at
    passing: str = "value"  # "unknown" for a pointer that nothing has described yet
    count: str = ""  # "4", "n", "n*4" or "rule:name"
    lengths: str = ""
    object: str = ""
    group: str = ""
    bits: bool = False
    key: str = ""  # the name that C code asks for, where it differs from `name`

    @property
    def word_type(self) -> str:
        return self.type if self.passing == "value" else "pointer"


@dataclass
class Function:
    name: str
    api: str
    result: Param
    params: list[Param]
    tags: set[str] = field(default_factory=set)
    valued_tags: dict[str, str] = field(default_factory=dict)  # such as role -> transfer
    alias: str = ""
    is_variant: bool = False  # of its alias, from which it differs in its parameters

    def index_of(self, name: str) -> int:
        for index, param in enumerate(self.params):
            if param.name == name:
                return index
        raise DescriptionError(f"{self.name} has no parameter {name}")

    @property
    def signature(self) -> tuple[str, ...]:
        return tuple(param.word_type for param in [self.result, *self.params])


@dataclass
class Registry:
    functions: dict[str, Function] = field(default_factory=dict)
    # Group name -> value -> the value's preferred name.
    groups: dict[str, dict[int, str]] = field(default_factory=dict)
    constants: dict[str, int] = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)  # a header's name -> its kind of word

    def add_constant(self, name: str, value: int, groups: list[str]) -> None:
        """The first name given to a value in a group is the one that is printed."""
        self.constants[name] = value
        for group in groups:
            self.groups.setdefault(group, {}).setdefault(value % 2**64, name)
