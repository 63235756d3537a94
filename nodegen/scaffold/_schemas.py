"""Reads one version of an operator, from onnx's or onnxruntime's schema of it."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from onnx import AttributeProto, TensorProto

from ..onnx._attributes import read_plain
from ..onnx._types import KINDS

MEMBER_TYPES: dict[int, str] = {
    AttributeProto.INT: "int",
    AttributeProto.INTS: "ints",
    AttributeProto.FLOAT: "float",
    AttributeProto.FLOATS: "floats",
    AttributeProto.STRING: "str",
    AttributeProto.STRINGS: "strs",
    AttributeProto.TENSOR: "tensor",
    AttributeProto.SPARSE_TENSOR: "sparse_tensor",
    AttributeProto.GRAPH: "function",
    AttributeProto.TYPE_PROTO: "type",
}
_KIND_NAMES = {
    f"tensor({TensorProto.DataType.Name(n).lower()})": kind.value
    for n, kind in KINDS.items()
}


class Parameter(NamedTuple):
    """An input or output. `kinds` is None if it is not limited to some tensors."""

    name: str
    optional: bool
    variadic: bool
    type_var: str | None
    kinds: frozenset[str] | None


class Attribute(NamedTuple):
    type: str
    default: Any
    required: bool


class Version(NamedTuple):
    domain: str
    op: str
    since: int
    inputs: list[Parameter]
    outputs: list[Parameter]
    attributes: dict[str, Attribute]


def _either(item: Any, name: str, onnxruntime_name: str) -> Any:
    return getattr(item, name if hasattr(item, name) else onnxruntime_name)


def _parameter(formal: Any, uses: Counter[str]) -> Parameter:
    type = _either(formal, "type_str", "typeStr")
    is_variadic = formal.option.name == "Variadic"
    is_shared = (
        uses[type] + is_variadic > 1
        and "(" not in type
        and _either(formal, "is_homogeneous", "isHomogeneous")
    )
    types = set(formal.types)
    is_limited = types <= _KIND_NAMES.keys() and not types >= {
        "tensor(bool)",
        "tensor(string)",
        "tensor(float)",
    }
    kinds = (
        frozenset(map(_KIND_NAMES.__getitem__, types)) if types and is_limited else None
    )
    return Parameter(
        formal.name,
        formal.option.name == "Optional",
        is_variadic,
        type if is_shared else None,
        kinds,
    )


def _attribute(attribute: Any) -> Attribute:
    default = read_plain(AttributeProto.FromString(attribute._default_value))
    is_plain = isinstance(default, int | float | str | tuple)
    return Attribute(
        MEMBER_TYPES[attribute.type.value],
        default if is_plain else None,
        attribute.required,
    )


def read_schema(schema: Any) -> Version:
    uses = Counter(
        _either(p, "type_str", "typeStr") for p in (*schema.inputs, *schema.outputs)
    )
    return Version(
        schema.domain,
        schema.name,
        schema.since_version,
        [_parameter(formal, uses) for formal in schema.inputs],
        [_parameter(formal, uses) for formal in schema.outputs],
        {
            name: _attribute(a)
            for name, a in sorted(schema.attributes.items())
            if a.type.value in MEMBER_TYPES
        },
    )
