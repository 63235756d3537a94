"""The definition format. The reader and the JSON Schema both come from its table, `FILE`.

The table is made of shapes. A shape reads one YAML value, and describes itself in JSON
Schema.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from .._spec import BOOLS, FLAGS, parse_bool, parse_int
from ._model_dialect import TOLERANT
from ._names import ELEM_KINDS, ROLES
from ._source import Report, Text, did_you_mean
from ._yaml import Entries, Items, Tree, as_items

# What `read` gives after it has reported a fault.
INVALID = object()
_SCALAR = ["string", "number", "boolean"]

# By spelling alone, the nearest key to `outputs` would be `inputs`.
_ONNX_WORDS = {"outputs": "results", "attributes": "members"}


class Shape(Protocol):
    """The kind of value that may stand at one place in a file."""

    def read(self, tree: Tree, report: Report) -> object: ...

    def schema(self) -> dict[str, object]: ...


def _is_null(tree: Tree) -> bool:
    return isinstance(tree, Text) and tree.is_null


def _is_blank(tree: Tree) -> bool:
    return isinstance(tree, Text) and tree.is_plain and not tree


def _wrong(tree: Tree, expected: str, report: Report) -> object:
    if isinstance(tree, Items):
        found = "a list"
    elif isinstance(tree, Entries):
        found = "a mapping"
    elif tree:
        found = f"'{tree}'"
    else:
        found = "nothing"
    if isinstance(tree, Entries) and expected == "text":
        found += "; quote text that contains ': ' or starts with '{'"
    report.error(tree.position, f"expected {expected}, found {found}")
    return INVALID


@dataclass(frozen=True)
class Scalar:
    expected: str
    json: Mapping[str, object]
    parse: Callable[[str], object] | None = None

    def read(self, tree: Tree, report: Report) -> object:
        if not isinstance(tree, Text):
            return _wrong(tree, self.expected, report)
        if self.parse is None:
            return tree
        try:
            return self.parse(tree)
        except ValueError:
            return _wrong(tree, self.expected, report)

    def schema(self) -> dict[str, object]:
        return dict(self.json)


def _whole_text(alternatives: Iterable[str]) -> str:
    # In some validators, `$` also matches before a last line break.
    return rf"^({'|'.join(alternatives)})(?![\s\S])"


def _in_any_case(word: str) -> str:
    return "".join(f"[{letter}{letter.upper()}]" for letter in word)


def _parse_whole(text: str) -> int:
    # To JSON Schema, 2.0 is an integer.
    if re.fullmatch(_WHOLE_DECIMAL, text):
        return int(text.partition(".")[0])
    return parse_int(text)


_WHOLE_DECIMAL = r"[-+]?\d+\.0*"
_WHOLE_NUMBERS = (
    r"\s*[-+]?\d(_?\d)*\s*",
    r"[-+]?0x(_?[0-9a-fA-F])+\s*",
    r"[-+]?0o(_?[0-7])+\s*",
    r"[-+]?0b(_?[01])+\s*",
    _WHOLE_DECIMAL,
)

# An editor's parser takes `No` or `010` for a bool or a number; here they are text.
TEXT = Scalar("text", {"type": [*_SCALAR, "null"]})
# And it may take `yes` or `1_000` for text, as it does whatever is quoted.
FLAG = Scalar(
    "true or false",
    {"type": ["boolean", "string"], "pattern": _whole_text(map(_in_any_case, BOOLS))},
    parse_bool,
)
WHOLE = Scalar(
    "a whole number",
    {"type": ["integer", "string"], "pattern": _whole_text(_WHOLE_NUMBERS)},
    _parse_whole,
)
VERSION = replace(WHOLE, json={**WHOLE.json, "minimum": 1, "maximum": 2**31 - 1})


def one_of(*choices: str) -> Scalar:
    """Returns text whose choices an editor offers. The closing checks enforce them."""
    return Scalar("text", {"enum": list(choices)})


@dataclass(frozen=True)
class Raw:
    """A value that is left for the closing checks to read. `json` is what they accept."""

    json: Mapping[str, object] = field(default_factory=dict)

    def read(self, tree: Tree, report: Report) -> object:
        return tree

    def schema(self) -> dict[str, object]:
        return dict(self.json)


@dataclass(frozen=True)
class RawMapping:
    """A mapping whose values are left as they are."""

    may_be_null: bool = False

    def read(self, tree: Tree, report: Report) -> object:
        if self.may_be_null and _is_null(tree):
            return {}
        if not isinstance(tree, Entries):
            return _wrong(tree, "a mapping from names", report)
        return tree

    def schema(self) -> dict[str, object]:
        return {"type": ["object", "null"] if self.may_be_null else "object"}


@dataclass(frozen=True)
class ListOf:
    """A list. Unless `is_strict`, one item may stand without the brackets."""

    item: Shape
    is_strict: bool = False

    def read(self, tree: Tree, report: Report) -> object:
        if self.is_strict and not isinstance(tree, Items):
            return _wrong(tree, "a list in [ ]", report)
        if _is_null(tree):
            return []
        items = [self.item.read(item, report) for item in as_items(tree)]
        return [item for item in items if item is not INVALID]

    def schema(self) -> dict[str, object]:
        item = self.item.schema()
        if self.is_strict:
            return {"type": "array", "items": item}
        return {"anyOf": [{"type": ["array", "null"], "items": item}, item]}


@dataclass(frozen=True)
class Record:
    """Known keys, each with a shape and a description. Reads as key -> value.

    A bare scalar stands for the key `short`. The closing checks enforce `required`.
    """

    keys: Mapping[str, tuple[Shape, str]]
    short: str | None = None
    required: tuple[str, ...] = ()

    def read(self, tree: Tree, report: Report) -> Any:
        if _is_null(tree):
            return {}
        if self.short and isinstance(tree, Text):
            shape, _ = self.keys[self.short]
            return {Text(self.short, tree.position): shape.read(tree, report)}
        if not isinstance(tree, Entries):
            return _wrong(
                tree, f"a mapping with keys such as '{next(iter(self.keys))}'", report
            )
        values = {}
        for key, item in tree.items():
            if key not in self.keys:
                self._unknown(key, item, report)
            elif self.keys[key][0] is TEXT and _is_blank(item):
                # To a schema this is the same as the text `null`, so it cannot be refused.
                continue
            elif (value := self.keys[key][0].read(item, report)) is not INVALID:
                values[key] = value
        return values

    def _unknown(self, key: Text, item: Tree, report: Report) -> None:
        if key.was_split:
            return
        ours = _ONNX_WORDS.get(key, key)
        hint = did_you_mean(ours if ours in self.keys else key, self.keys)
        if not hint and _is_null(item):
            hint = "; inside { }, quote text that contains a comma"
        hint = hint or f"; the keys are {', '.join(self.keys)}"
        report.error(key.position, f"unknown key '{key}'{hint}")

    def schema(self) -> dict[str, object]:
        properties = {
            key: {"description": description, **shape.schema()}
            for key, (shape, description) in self.keys.items()
        }
        kinds = ["object"]
        if self.short:
            kinds += _SCALAR
        if not self.required:
            kinds.append("null")
        return {
            "type": kinds,
            "properties": properties,
            "required": list(self.required),
            "additionalProperties": False,
        }


@dataclass(frozen=True)
class Named:
    """Names of the user's choice, each with a value. Reads as (name, value) pairs.

    If `listable`, they may also stand in a list, alone or with their values.
    """

    value: Shape
    listable: bool = False

    def read(self, tree: Tree, report: Report) -> object:
        if _is_null(tree):
            return []
        if not (self.listable or isinstance(tree, Entries)):
            return _wrong(tree, "a mapping from names", report)
        pairs = [pair for part in as_items(tree) for pair in self._pairs(part, report)]
        return [pair for pair in pairs if pair[1] is not INVALID]

    def _pairs(self, part: Tree, report: Report) -> list[tuple[Text, object]]:
        if isinstance(part, Entries):
            return [
                (name, self.value.read(item, report)) for name, item in part.items()
            ]
        if isinstance(part, Text) and not (part.is_plain and "," in part):
            return [(part, {})]
        _wrong(part, "a name, or names in [ ]", report)
        return []

    def schema(self) -> dict[str, object]:
        mapping: dict[str, object] = {
            "type": ["object", "null"],
            "additionalProperties": self.value.schema(),
        }
        if not self.listable:
            return mapping
        one = {"anyOf": [mapping, {"type": _SCALAR}]}
        return {"anyOf": [one, {"type": "array", "items": one}]}


_Keys = dict[str, tuple[Shape, str]]
_NAMES = ListOf(TEXT)

_ANNOTATIONS = (RawMapping(may_be_null=True), "Free data, for templates and `NodeDef`.")
_COMMON: _Keys = {
    "doc": (TEXT, "Any text."),
    "since": (VERSION, "The first version of the domain that has this."),
    "until": (VERSION, "The first version of the domain that no longer has this."),
    "python_name": (TEXT, "The name in Python, in place of the derived one."),
    "annotations": _ANNOTATIONS,
}
_TOLERANCE = Raw(
    {
        "type": ["number", "string", "object"],
        "propertyNames": {"enum": list(TOLERANT)},
        "minimum": 0,
    }
)
_TRIALS: _Keys = {
    "examples": (ListOf(RawMapping()), "Partial instances for `nodegen test` to vary."),
    "tolerance": (_TOLERANCE, "The error that `nodegen test` allows."),
}
_VALUE: _Keys = {
    "optional": (FLAG, "May be omitted; if variadic, any place may be empty."),
    "variadic": (FLAG, "Any number of values."),
    "type_var": (TEXT, "Fields with the same one share an element type."),
}
_INPUT = Record(
    {
        **_VALUE,
        "elem_kinds": (ListOf(one_of(*ELEM_KINDS)), "The allowed element kinds."),
        "shape": (
            ListOf(TEXT, is_strict=True),
            "For each dim, a name, a number or an expression; `batch...` for several.",
        ),
        **_COMMON,
    }
)
_MEMBER = Record(
    {
        "type": (TEXT, "A member type, an enum, or a name under `types`."),
        "default": (Raw(), "The value when it is not given."),
        "optional": (FLAG, "May be None."),
        "implied": (TEXT, "An expression for what it means when it is None."),
        "parameters": (TEXT, "An expression for the types of a body's parameters."),
        "setter": (FLAG, "Can be changed after construction."),
        "wire": (one_of("name", "number"), "How an enum is written."),
        **_COMMON,
    },
    short="type",
)
_RESULT = Record(
    {
        "type": (
            TEXT,
            "An expression for the type. Without one, the constructor asks.",
        ),
        "infer": (TEXT, "An expression for the type, evaluated only on demand."),
        "content": (TEXT, "An expression for the elements of a small integer tensor."),
        **_VALUE,
        "aliases": (TEXT, "The input whose memory it may share."),
        **_COMMON,
    },
    short="type",
)
NODE = Record(
    {
        "inputs": (Named(_INPUT, listable=True), "The values that the node reads."),
        "members": (Named(_MEMBER, listable=True), "Its attributes."),
        "results": (Named(_RESULT, listable=True), "The values that it gives."),
        "modes": (
            _NAMES,
            "The cases of a nested `Mode` enum, held by a `mode` member.",
        ),
        "methods": (ListOf(TEXT), "Python source for the class body."),
        "overwrites": (_NAMES, "The inputs that the node writes to."),
        "verify": (ListOf(TEXT), "Expressions that must hold."),
        **{flag: (FLAG, doc) for flag, doc in FLAGS.items()},
        "serialize": (FLAG, "False leaves out the importer and exporter."),
        "fused_activation": (FLAG, "Adds the members of a fused activation."),
        "gradient": (FLAG, "Generates a Grad node."),
        "kernels": (
            Record(
                {
                    "numpy": (TEXT, "The dotted path of a function on arrays."),
                    "torch": (
                        TEXT,
                        "The dotted path of a function on PyTorch's tensors.",
                    ),
                    "cpp": (FLAG, "The C++ declares and registers a kernel."),
                }
            ),
            "Fast ways to compute the node.",
        ),
        "role": (one_of(*ROLES), "What the node does for nodegen's own passes."),
        "abstract": (FLAG, "A base for other nodes; it has no kind."),
        "extends": (TEXT, "The abstract node that this one builds on."),
        "op": (TEXT, "The name on the wire."),
        "domain": (TEXT, "The domain on the wire."),
        "expand": (TEXT, "What the node means, in other nodes."),
        "reference": (TEXT, "Python that computes the node's results with `numpy`."),
        "derivative": (
            Named(TEXT),
            "For each input, its gradient in terms of `grad`.",
        ),
        **_TRIALS,
        **_COMMON,
    }
)
_USE = Record(
    {
        "defs": (TEXT, "Its folder, relative to this file."),
        "package": (TEXT, "The import path of its generated package."),
        "name": (TEXT, "The name of a shipped dialect."),
    },
    short="name",
)
_GRADIENTS = Record(
    {
        "since": (
            VERSION,
            "The least version of the domain that the derivatives need.",
        ),
        "add": (TEXT, "The sum of `a` and `b`."),
        "ones_like": (TEXT, "Ones in the shape of `x`."),
        "zeros_like": (TEXT, "Zeros in the shape of `x`."),
    },
    required=("add", "ones_like", "zeros_like"),
)
DIALECT = Record(
    {
        "name": (TEXT, "Default: the folder's name."),
        "domain": (TEXT, "Default: the dialect's name."),
        "version": (VERSION, "The domain's version. Default: 1."),
        "history": (TEXT, "The folder of its frozen versions, from this file."),
        "versions": (Named(VERSION), "The versions of other domains that nodes name."),
        "op_prefix": (TEXT, "Goes before each node's name on the wire."),
        "standard": (
            FLAG,
            "The operators are specified elsewhere: store no types on them.",
        ),
        "native": (FLAG, "It is standard, and the runtime needs no `expand` of it."),
        "imports": (_NAMES, "Modules for expressions and methods; `.x` is x.py here."),
        "verification": (TEXT, "A module whose `verify(node)` checks backend nodes."),
        "uses": (ListOf(_USE), "Dialects that rules and expansions may name."),
        "codec": (TEXT, "The dotted path of a `nodegen.onnx.Codec` subclass."),
        "provider": (TEXT, "The dotted path of a class that infers a node's types."),
        "gradients": (_GRADIENTS, "How `differentiate` sums and starts gradients."),
        "annotations": _ANNOTATIONS,
    }
)
_TYPE = Record(
    {
        "python": (TEXT, "The dotted path of the class."),
        "equal": (TEXT, "The dotted path of a function that compares two values."),
        "hash": (TEXT, "The dotted path of a function that hashes a value."),
        "encode": (TEXT, "The dotted path of a function to str, bytes or JSON data."),
        "decode": (TEXT, "The dotted path of the inverse of `encode`."),
    },
    short="python",
    required=("python",),
)
_MATCH: _Keys = {
    "match": (ListOf(TEXT), "The piece of graph to find, or several of them."),
    "where": (ListOf(TEXT), "Expressions that must hold, or `name = value`."),
}
_PATTERN = Record(
    {
        "args": (_NAMES, "The variables that a call gives, in order."),
        **_MATCH,
        "examples": _TRIALS["examples"],
        "doc": _COMMON["doc"],
    },
    required=("match",),
)
_RULE = Record(
    {
        **_MATCH,
        "replace": (TEXT, "What takes its place."),
        "priority": (WHOLE, "Rules with a higher one go first. Default: 0."),
        "group": (TEXT, "The rule is applied only when this group is asked for."),
        "verify": (FLAG, "A replacement that fails its own verifier is a miss."),
        "reversible": (FLAG, "The migration also gives the opposite rule."),
        **_TRIALS,
        "doc": _COMMON["doc"],
    },
    required=("match", "replace"),
)
FILE = Record(
    {
        "nodes": (Named(NODE), "Node definitions."),
        "dialect": (DIALECT, "Settings of the whole folder; at most once in it."),
        "enums": (Named(_NAMES), "Enums, each with its cases."),
        "types": (Named(_TYPE), "Member types of your own."),
        "declare": (Named(TEXT), "Hand-written node classes, by dotted path."),
        "amend": (
            Named(Record({**NODE.keys, **_MATCH})),
            "Further keys for nodes or patterns that another file defines.",
        ),
        "patterns": (Named(_PATTERN), "Pieces of graph that any `match` may call."),
        "rules": (Named(_RULE), "Rewrite rules."),
    }
)


def json_schema() -> dict[str, object]:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "nodegen definitions",
        **FILE.schema(),
    }
