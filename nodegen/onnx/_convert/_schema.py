"""The part of a conversion that follows from onnx's schemas alone."""

from __future__ import annotations

from collections.abc import Iterator, MutableSequence, Sequence
from functools import cache

from onnx import (
    AttributeProto,
    NodeProto,
    TensorProto,
    TypeProto,
    defs,
    helper,
    shape_inference,
)

from ...graph import GraphError
from .._codec import DEFAULT_CODEC
from .._failures import OBJECTIONS, one_line
from .._protos import graphs_in
from ._scope import Scope

Parameter = defs.OpSchema.FormalParameter
_OPTION = defs.OpSchema.FormalParameterOption


class Schema:
    """One version of an operator. onnx builds these tables anew at each access."""

    def __init__(self, schema: defs.OpSchema) -> None:
        self.onnx = schema
        self.since = schema.since_version
        self.attributes = schema.attributes
        self.inputs, self.outputs = schema.inputs, schema.outputs
        self.defaults: dict[str, AttributeProto] = {
            name: attribute.default_value
            for name, attribute in self.attributes.items()
            if attribute.default_value.type
        }


@cache
def schema_at(op: str, opset: int, domain: str = "") -> Schema | None:
    """None if onnx has no such operator at that opset."""
    if not defs.has(op, opset, domain):
        return None
    schema = defs.get_schema(op, opset, domain)
    if schema.since_version < opset:
        # One object for each version, so that `is` tells whether it changed.
        return schema_at(op, schema.since_version, domain)
    return Schema(schema)


def _same_value(a: AttributeProto, b: AttributeProto) -> bool:
    return bool(helper.get_attribute_value(a) == helper.get_attribute_value(b))


def keep_defaults(node: NodeProto, old: Schema, new: Schema) -> None:
    """Writes out each omitted attribute whose default is about to change."""
    present = {attribute.name for attribute in node.attribute}
    clashes = present & (new.attributes.keys() - old.attributes.keys())
    if clashes:
        raise GraphError(
            f"its own attribute '{min(clashes)}' would become the operator's"
        )
    for name, default in old.defaults.items():
        if name in present or name not in new.attributes:
            continue
        if name not in new.defaults or not _same_value(default, new.defaults[name]):
            node.attribute.append(default)


def refuse_unknown_attributes(node: NodeProto, schema: Schema) -> None:
    """A rule relies on the operator's meaning, which such an attribute may change."""
    for attribute in node.attribute:
        is_note = attribute.name.startswith(DEFAULT_CODEC.note_prefixes)
        if attribute.name not in schema.attributes and not is_note:
            raise GraphError(f"the operator has no attribute '{attribute.name}'")


def fit_attributes(node: NodeProto, old: Schema, new: Schema, opset: int) -> None:
    """Drops attributes that `new` lacks if they are at their defaults, or refuses."""
    for attribute in list(node.attribute):
        name = attribute.name
        if name in new.attributes:
            # onnx's stubs leave out that its attribute types are numbers.
            wanted = int(new.attributes[name].type)  # type: ignore[call-overload]
            if attribute.type and attribute.type != wanted:
                raise GraphError(f"its '{name}' has another type at opset {opset}")
        elif name in old.defaults and _same_value(attribute, old.defaults[name]):
            node.attribute.remove(attribute)
        elif name in old.attributes:
            raise GraphError(f"opset {opset} cannot express its attribute '{name}'")
    present = {attribute.name for attribute in node.attribute}
    for name, declared in new.attributes.items():
        if declared.required and name not in present:
            raise GraphError(f"opset {opset} requires the attribute '{name}'")


def fit_values(
    names: MutableSequence[str], parameters: Sequence[Parameter], role: str, opset: int
) -> None:
    """Refuses inputs or outputs that are too many or too few for `parameters`."""
    if parameters and parameters[-1].option == _OPTION.Variadic:
        return
    while len(names) > len(parameters):
        if names[-1]:
            raise GraphError(f"opset {opset} has no place for its {role} '{names[-1]}'")
        del names[-1]
    for index, parameter in enumerate(parameters):
        is_given = index < len(names) and names[index] != ""
        if parameter.option == _OPTION.Single and not is_given:
            raise GraphError(f"opset {opset} requires the {role} '{parameter.name}'")


def _spelling(type: TypeProto | None) -> str | None:
    """A type as a schema lists it, such as `seq(tensor(float))`; None if unknown."""
    if type is None:
        return None
    kind = type.tensor_type.elem_type
    if kind and kind in TensorProto.DataType.values():
        return f"tensor({TensorProto.DataType.Name(kind).lower()})"
    if type.HasField("sequence_type"):
        container, element = "seq", _spelling(type.sequence_type.elem_type)
    elif type.HasField("optional_type"):
        container, element = "optional", _spelling(type.optional_type.elem_type)
    else:
        return None
    if element is None:
        return None
    return f"{container}({element})"


def _paired(node: NodeProto, schema: Schema) -> Iterator[tuple[str, Parameter]]:
    for names, parameters in (node.input, schema.inputs), (node.output, schema.outputs):
        for index, name in enumerate(names):
            yield name, parameters[min(index, len(parameters) - 1)]


def check_types(node: NodeProto, schema: Schema, scope: Scope) -> None:
    """Refuses values whose types `schema` does not take, as far as they are known."""
    bound: dict[str, str] = {}
    for name, parameter in _paired(node, schema):
        type = _spelling(scope.types.get(name))
        if type is None:
            continue
        if type not in parameter.types:
            raise GraphError(f"there, its '{parameter.name}' cannot be a {type}")
        if parameter.is_homogeneous:
            other = bound.setdefault(parameter.type_str, type)
            if other != type:
                raise GraphError(f"there, it cannot mix a {other} with a {type}")


def output_types(node: NodeProto, opset: int, scope: Scope) -> dict[str, TypeProto]:
    """What onnx infers for one node; nothing if an input's type is unknown.

    Raises GraphError if the node is not valid at that opset.
    """
    schema = schema_at(node.op_type, opset)
    if schema is None or graphs_in(node.attribute):
        return {}
    types, data = {"": TypeProto()}, {}
    for name in filter(None, node.input):
        type, constant = scope.types.get(name), scope.constants.get(name)
        if type is None or _spelling(type) is None:
            return {}
        types[name] = type
        if constant is not None:
            data[name] = constant
    imports = [helper.make_opsetid("", opset)]
    try:
        return shape_inference.infer_node_outputs(
            schema.onnx, node, types, data, opset_imports=imports
        )
    except OBJECTIONS as error:
        raise GraphError(one_line(error)) from None
