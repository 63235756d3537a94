"""Reads one version of an operator, from onnx's or onnxruntime's schema of it."""

from __future__ import annotations

from collections import Counter
from typing import Any, NamedTuple

from onnx import AttributeProto, TensorProto
from onnx.defs import OpSchema

from ..onnx._internal import KINDS, read_plain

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
# A parameter that allows all of these is taken to allow any tensor.
_UNRELATED_TYPES = {"tensor(bool)", "tensor(string)", "tensor(float)"}


class Parameter(NamedTuple):
    """An input or output. `kinds` is None if it is not limited to some tensors."""

    name: str
    optional: bool
    variadic: bool
    type_var: str | None
    kinds: frozenset[str] | None


class Attribute(NamedTuple):
    """`type` is the name of a member type."""

    type: str
    default: object
    required: bool


class Version(NamedTuple):
    """An operator as it is from the opset `since` on."""

    domain: str
    op: str
    since: int
    inputs: list[Parameter]
    outputs: list[Parameter]
    attributes: dict[str, Attribute]


def _type_name(formal: OpSchema.FormalParameter) -> str:
    """A type, or a type variable. onnxruntime spells the attribute in camel case."""
    if hasattr(formal, "typeStr"):
        return str(formal.typeStr)
    return formal.type_str


def _is_homogeneous(formal: OpSchema.FormalParameter) -> bool:
    if hasattr(formal, "isHomogeneous"):
        return bool(formal.isHomogeneous)
    return formal.is_homogeneous


def _type_var(
    formal: OpSchema.FormalParameter, is_variadic: bool, uses: Counter[str]
) -> str | None:
    """The parameter's type variable, if that ties several values together."""
    name = _type_name(formal)
    if "(" in name or not _is_homogeneous(formal):
        return None
    if uses[name] > 1 or is_variadic:
        return name
    return None


def _kinds(formal: OpSchema.FormalParameter) -> frozenset[str] | None:
    types = set(formal.types)
    if not types or not types <= _KIND_NAMES.keys() or types >= _UNRELATED_TYPES:
        return None
    return frozenset(_KIND_NAMES[type] for type in types)


# onnx's stubs lack the enums' names and values, and the form of a default that both
# libraries have. So these two functions take what they read untyped.
def _parameter(formal: Any, uses: Counter[str]) -> Parameter:
    is_variadic = formal.option.name == "Variadic"
    return Parameter(
        formal.name,
        optional=formal.option.name == "Optional",
        variadic=is_variadic,
        type_var=_type_var(formal, is_variadic, uses),
        kinds=_kinds(formal),
    )


def _attribute(attribute: Any) -> Attribute | None:
    """None if no member can have its type."""
    type = MEMBER_TYPES.get(attribute.type.value)
    if type is None:
        return None
    default = read_plain(AttributeProto.FromString(attribute._default_value))
    if not isinstance(default, int | float | str | tuple):
        default = None
    return Attribute(type, default, attribute.required)


def read_schema(schema: OpSchema) -> Version:
    """Reads onnx's schema, or onnxruntime's, whose class is nearly the same."""
    uses = Counter(map(_type_name, (*schema.inputs, *schema.outputs)))
    attributes = {}
    for name, declared in sorted(schema.attributes.items()):
        if attribute := _attribute(declared):
            attributes[name] = attribute
    return Version(
        schema.domain,
        schema.name,
        schema.since_version,
        [_parameter(formal, uses) for formal in schema.inputs],
        [_parameter(formal, uses) for formal in schema.outputs],
        attributes,
    )
