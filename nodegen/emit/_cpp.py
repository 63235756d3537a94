"""Renders a dialect's C++ from the templates in the folder `cpp`."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from .._spec import Annotations, storage_kind
from .._wording import counted, printable
from ..defs._internal import Dialect, Field, Named, Report
from ._cpp_expressions import number
from ._cpp_kernels import ONNX_KINDS, kernel_of
from ._cpp_structs import Enumeration, Names, Spelling, Struct
from ._layout import cpp_string
from ._output import list_of_unmarked, with_banner
from ._render import environment, render_templates

# How many elements of a tensor `shape_value` reads.
MOST_ELEMENTS = 64


class _Kind(NamedTuple):
    name: str
    value: str
    bits: int


def _comment(text: str, margin: str = "") -> str:
    """Spells any text as whole lines of a comment."""
    lines = []
    for line in text.strip().splitlines():
        line = printable(line.expandtabs()).rstrip()
        # Either would join the next line to this one.
        end = " //" if line.endswith(("\\", "??/")) else ""
        lines.append(f"{margin}// {line}{end}".rstrip() + "\n")
    return "".join(lines)


def _annotation(value: object) -> str:
    if isinstance(value, Mapping):
        value = tuple(value.items())
    if isinstance(value, tuple):
        return "{" + ", ".join(map(_annotation, value)) + "}"
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        return f"{value}u" if 0 < value < 2**64 else cpp_string(value)
    if isinstance(value, float) and not math.isfinite(value):
        return repr(value).replace("inf", "HUGE_VAL").replace("nan", "NAN")
    if isinstance(value, int | float):
        return number(value)
    return "nullptr" if value is None else cpp_string(value)


class Table:
    """The rows of nodes.def, and the macros that they call."""

    def __init__(self, dialect: Dialect, structs: Sequence[Struct]) -> None:
        self.macros = ["DEF_NODE", "DEF_INPUT", "DEF_MEMBER", "DEF_RESULT"]
        self.rows: list[str] = []
        self._names = Names(re.compile(""), self.macros)
        self._keyed: dict[str, str] = {}
        self._annotate("DEF_DIALECT", dialect.annotations)
        for struct in structs:
            self._add(struct)

    def _row(self, macro: str, *arguments: str) -> None:
        self.rows.append(f"{macro}({', '.join(arguments)})")

    def _annotate(self, prefix: str, annotations: Annotations, *owner: str) -> None:
        for key, value in annotations.items():
            wanted = f"{prefix}_{key}"
            if wanted not in self._keyed:
                self._keyed[wanted] = self._names.new(wanted)
                self.macros.append(self._keyed[wanted])
            self._row(self._keyed[wanted], *owner, _annotation(value))

    def _add(self, struct: Struct) -> None:
        node = struct.node
        texts = map(cpp_string, (node.name, node.op, node.domain))
        self._row("DEF_NODE", struct.name, *texts)
        self._annotate("DEF_NODE", node.annotations, struct.name)
        for value, name in struct.values:
            flags = number(value.may_be_none), number(value.variadic)
            self._add_field(struct, value, name, *flags)
        for member, name, *_ in struct.members:
            self._add_field(struct, member, name, cpp_string(member.type_name))

    def _add_field(self, struct: Struct, field: Field, name: str, *rest: str) -> None:
        macro = f"DEF_{type(field).__name__.upper()}"
        self._row(macro, struct.name, name, cpp_string(field.name), *rest)
        self._annotate("DEF_FIELD", field.annotations, struct.name, name)


def _word_list(env: jinja2.Environment, name: str) -> str:
    """Reads a file of regular expressions as one."""
    assert env.loader is not None
    text = env.loader.get_source(env, f"cpp/parts/{name}")[0]
    return "|".join(re.sub("#.*", "", text).split())


def namespace_for(name: str, env: jinja2.Environment) -> str:
    """Returns the namespace of the dialect with this name."""
    taken = (_word_list(env, file) for file in ("reserved.txt", "globals.txt"))
    return Names(re.compile("|".join(taken))).new(name)


class Cpp:
    """A dialect in C++. Templates see this as `cpp`. Raises DefinitionError."""

    most_elements = MOST_ELEMENTS

    def __init__(self, dialect: Dialect, env: jinja2.Environment) -> None:
        namespace = namespace_for(dialect.name, env)
        spelling = Spelling(dialect, _word_list(env, "reserved.txt"), namespace)
        self.namespace = spelling.namespace
        self.structs = [Struct(node, spelling) for node in dialect.nodes]
        self.functions = spelling.translator.functions
        self.left = [function for struct in self.structs for function in struct.left]
        kinds: list[tuple[str, Named]] = [(s.name, s.node) for s in self.structs]
        self.enums = [Enumeration("Kind", kinds), *spelling.enums.values()]
        self.elem_kinds = [_Kind("unknown", "unknown", 0)]
        for kind, name in spelling.kinds.items():
            digits = re.search(r"\d+", storage_kind(kind).value.replace("bool", "8"))
            self.elem_kinds.append(
                _Kind(name, kind.value, int(digits[0]) if digits else 0)
            )
        names = {kind.value: kind.name for kind in self.elem_kinds}
        self.onnx_kinds = [names[kind] for kind in ONNX_KINDS]
        self.table = Table(dialect, self.structs)
        report = Report()
        self.kernels = [
            kernel_of(struct, spelling, report)
            for struct in self.structs
            if struct.has_kernel
        ]
        report.raise_any()

    def notes(self) -> list[str]:
        """Says how much was translated, and what the user must write."""
        done = sum(len(struct.translated) for struct in self.structs)
        lines = [
            f"{counted(done, 'expression')} translated, {len(self.left)} left to you"
        ]
        for left in self.left:
            lines.append(f"  define {left.owner}::{left.name}, since {left.reason}")
        return lines


def render_cpp(
    dialect: Dialect, folders: Sequence[Path]
) -> tuple[dict[str, str], list[str]]:
    """Returns each file's text by its name, and notes for the user."""
    env = environment(folders)
    env.filters["comment"] = _comment
    env.globals["cpp"] = cpp = Cpp(dialect, env)
    files = {
        file.name: with_banner(file.name, file.text, file.banner)
        for file in render_templates(env, dialect, folders, "cpp/")
    }
    return files | list_of_unmarked(files), cpp.notes()
