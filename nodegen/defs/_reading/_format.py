"""The definition format. The reader and the JSON Schema both come from this table."""

from __future__ import annotations

from ..._spec import FLAGS
from .._model._trials import TOLERANT
from .._model._vocabulary import ELEM_KINDS, ROLES
from ._shapes import (
    FLAG,
    TEXT,
    VERSION,
    WHOLE,
    ListOf,
    Named,
    Raw,
    RawMapping,
    Record,
    Shape,
    one_of,
)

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
        "role": (one_of(*ROLES), "What the node does for nodegen's own passes."),
        "abstract": (FLAG, "A base for other nodes; it has no kind."),
        "extends": (TEXT, "The abstract node that this one builds on."),
        "op": (TEXT, "The name on the wire."),
        "domain": (TEXT, "The domain on the wire."),
        "expand": (TEXT, "What the node means, in other nodes."),
        "reference": (TEXT, "Python that computes the node's results with `numpy`."),
        "derivative": (Named(TEXT), "For each input, its gradient in terms of `grad`."),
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
        "versions": (Named(VERSION), "The versions of other domains that nodes name."),
        "op_prefix": (TEXT, "Goes before each node's name on the wire."),
        "standard": (
            FLAG,
            "The operators are specified elsewhere: store no types on them.",
        ),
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
_RULE = Record(
    {
        "match": (ListOf(TEXT), "The piece of graph to find, or several of them."),
        "where": (ListOf(TEXT), "Expressions that must hold, or `name = value`."),
        "replace": (TEXT, "What takes its place."),
        "priority": (WHOLE, "Rules with a higher one go first. Default: 0."),
        "group": (TEXT, "The rule is applied only when this group is asked for."),
        "verify": (FLAG, "A replacement that fails its own verifier is a miss."),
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
        "amend": (Named(NODE), "Further keys for nodes that another file defines."),
        "rules": (Named(_RULE), "Rewrite rules."),
    }
)


def json_schema() -> dict[str, object]:
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "nodegen definitions",
        **FILE.schema(),
    }
