"""Says which definition describes which operator, and how their fields correspond."""

from __future__ import annotations

import keyword
from collections.abc import Iterator, Mapping
from functools import cache
from types import CodeType
from typing import NamedTuple

import torch
from torch._higher_order_ops.effects import has_effects
from torch._ops import OpOverload
from torch.fx.node import _side_effectful_functions

from .._wording import suggestion
from ..graph import GraphError, InputDef, MemberDef, NodeDef, ResultDef
from ..graph._internal import find_dialects
from ..graph.abi import Dialect
from ._residue import Target
from ._schema import Argument, Schema, find_target, is_operator, schema_of
from ._tensors import KINDS

Field = InputDef | MemberDef

# The dialects that `register` has made operators of, by name. Programs load with them.
REGISTERED: dict[str, Dialect] = {}

# The member types that can hold what an argument of each type is given.
_HOLDERS = {
    "int": ("int", "uint", "size", "scalar"),
    "size": ("int", "uint", "size", "scalar"),
    "double": ("float", "double", "scalar"),
    "scalar": ("float", "double", "scalar"),
}


class Binding(NamedTuple):
    """An operator, and the definition that describes it.

    `fields` go by the names of the arguments. `returned` has the position of the result
    field for each thing that the operator returns.
    """

    target: OpOverload
    definition: NodeDef
    fields: Mapping[str, Field]
    returned: tuple[int, ...]


def _normalized(name: str) -> str:
    """Drops case and inner underscores. `add_` stays another operator than `add`."""
    inner = name.strip("_")
    return name.replace(inner, inner.replace("_", ""), 1).casefold()


def _bare(name: str) -> str:
    return name.replace("_", "").casefold()


def _stem(name: str) -> str:
    """Returns what an operator's overloads and its in-place form have in common."""
    return _bare(name.partition(".")[0])


def namespace_of(dialect: Dialect) -> str:
    """Returns the dialect's name in `torch.ops`.

    A program records no versions, so each one after the first in a history has its own.
    """
    name = "".join(c if c.isalnum() else "_" for c in dialect.name)
    return f"{name}_v{dialect.version}" if dialect.history else name


def _is_of_other_version(dialect: Dialect, target: OpOverload) -> bool:
    if dialect.is_frozen:
        return bool(target.namespace != namespace_of(dialect))
    owner = REGISTERED.get(target.namespace)
    return owner is not None and owner.is_frozen


def operator_name(definition: NodeDef) -> str:
    """Returns the node's name in its namespace, which has a `name` of its own."""
    name: str = definition.kind.name.lower()
    if keyword.iskeyword(name) or name == "name":
        return f"{name}_"
    return name


def _names(definition: NodeDef) -> set[tuple[str, str]]:
    """Returns the normalized namespaces and names that the node's operator may have."""
    dialect = definition.dialect
    assert dialect is not None
    spaces = definition.domain or "", dialect.name, namespace_of(dialect)
    names = definition.op, definition.name, operator_name(definition)
    return {
        (_normalized(space), _normalized(name)) for space in spaces for name in names
    }


def _is_named(definition: NodeDef, schema: Schema) -> bool:
    return (_normalized(schema.domain), _normalized(schema.op)) in _names(definition)


def namesakes(dialect: Dialect, target: OpOverload) -> list[NodeDef]:
    """Lists the definitions that may be meant for the operator, the closest first."""
    if _is_of_other_version(dialect, target):
        return []
    schema = schema_of(target)
    exact = dialect.by_wire_name.get((schema.domain, schema.op), [])
    if dialect.standard or schema.domain == "aten":
        return exact
    stem = _normalized(schema.domain), _stem(schema.op)
    named, alike = [], []
    for definition in dialect.node_defs.values():
        if _is_named(definition, schema):
            named.append(definition)
        elif stem in {(space, _stem(name)) for space, name in _names(definition)}:
            alike.append(definition)
    return list(dict.fromkeys([*exact, *named, *alike]))


def is_written_input(definition: NodeDef, result: ResultDef) -> bool:
    """Whether the result only stands for an input that the node overwrites."""
    return result.aliases is not None and definition.inputs[result.aliases].overwritten


def is_typed(definition: NodeDef, result: ResultDef) -> bool:
    """Whether the result has a `type` or an `infer` expression."""
    names = (prefix + result.python_name for prefix in ("_type_of_", "_infer_"))
    return any(hasattr(definition.node_class, name) for name in names)


def own_results(definition: NodeDef) -> tuple[int, ...]:
    """Returns the positions of the result fields that a custom operator returns.

    It may not return its input, and has no way to be asked for a result.
    """
    return tuple(
        index
        for index, result in enumerate(definition.results)
        if not is_written_input(definition, result)
        and (is_typed(definition, result) or not result.may_be_none)
    )


def names_read_by(code: CodeType) -> Iterator[str]:
    """Yields the globals and attributes that compiled code reads."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_read_by(constant)


@cache
def may_draw(definition: NodeDef) -> bool:
    """Whether the node is random, or its expansion names a node that may be."""
    reached = [definition]
    for row in reached:
        if row.random:
            return True
        if row.dialect is None or row.kind not in row.dialect.expansions:
            continue
        names = set(names_read_by(row.dialect.expansions[row.kind].__code__))
        for dialect in find_dialects([row.dialect.package], installed=False):
            for inner in dialect.node_defs.values():
                if inner.class_name in names and inner not in reached:
                    reached.append(inner)
    return False


def member_from(field: MemberDef, value: object) -> object:
    """Converts a value of PyTorch's to a member. Raises GraphError for an unknown case."""
    if isinstance(value, torch.dtype):
        return KINDS.get(value, value)
    if not field.is_enum or not isinstance(value, str):
        return value
    cases = list(field.type)
    for case in (*(c for c in cases if c.value == value), *cases):
        if _bare(value) in (_bare(case.value), _bare(case.name)):
            return case
    names = [case.value for case in cases]
    raise GraphError(
        f"{field.python_name} must be one of {', '.join(map(repr, names))}, "
        f"not {value!r}{suggestion(value, names)}"
    )


def _fields_by_argument(definition: NodeDef, schema: Schema) -> dict[str, Field]:
    """Pairs arguments with fields: by exact name, or else ignoring case and underscores."""
    fields: list[Field] = [*definition.inputs, *definition.members]
    loose = {_bare(name): f for f in fields for name in (f.python_name, f.name)}
    exact = {f.python_name: f for f in fields} | {f.name: f for f in fields}
    paired = {}
    for argument in schema.arguments:
        field = exact.get(argument.name, loose.get(_bare(argument.name)))
        if field is not None:
            paired[argument.name] = field
    return paired


def _returns_fit(definition: NodeDef, schema: Schema, indices: tuple[int, ...]) -> bool:
    lists = [definition.results[index].variadic for index in indices]
    return lists == [result.is_list for result in schema.returns]


def _holds(field: MemberDef, argument: Argument) -> bool:
    assert argument.member_type is not None
    if field.is_enum:
        return argument.member_type == "str"
    item, suffix = argument.member_type.removesuffix("s"), "s" * argument.is_list
    return field.type in [name + suffix for name in _HOLDERS.get(item, [item])]


def _field_difference(field: Field, argument: Argument) -> str | None:
    if isinstance(field, MemberDef):
        if argument.member_type is None:
            return f"is a tensor, but {field.name} is a member"
        if not _holds(field, argument):
            type = getattr(
                field.type, "__name__", getattr(field.type, "name", field.type)
            )
            return f"is {argument.member_type}, but {field.name} is {type}"
    elif argument.member_type is not None:
        return f"is {argument.member_type}, but {field.name} is an input"
    elif argument.is_list != field.variadic:
        return f"and {field.name} differ in whether they are variadic"
    return None


def _is_exact(definition: NodeDef, schema: Schema) -> bool:
    fields = {field.name for field in (*definition.inputs, *definition.members)}
    is_namesake = (definition.domain, definition.op) == (schema.domain, schema.op)
    return is_namesake and fields == {argument.name for argument in schema.arguments}


def _undeclared(binding: Binding) -> Iterator[str]:
    """Yields the effects that a pass must know of, and the definition leaves out."""
    target, definition, fields, returned = binding
    schema = schema_of(target)
    has_side_effects = has_effects(target) or target in _side_effectful_functions
    if has_side_effects and not definition.side_effects:
        yield "it has side effects, which the definition does not declare"
    if torch.Tag.nondeterministic_seeded in target.tags and not may_draw(definition):
        yield "it is random, which the definition does not declare"
    for argument in schema.arguments:
        field = fields.get(argument.name)
        is_overwritten = isinstance(field, InputDef) and field.overwritten
        if field is not None and argument.is_written != is_overwritten:
            yield (
                f"its argument '{argument.name}' and {field.name} differ in whether "
                "they are overwritten"
            )
    for index, given in zip(returned, schema.returns, strict=False):
        result = definition.results[index]
        source = None if result.aliases is None else definition.inputs[result.aliases]
        if given.aliases is not None and fields.get(given.aliases) is not source:
            yield (
                f"it returns a view of '{given.aliases}', which the `aliases` of "
                f"{result.name} does not say"
            )


def _differences(binding: Binding) -> Iterator[str]:
    """Yields each reason why the definition does not describe the operator."""
    target, definition, fields, returned = binding
    schema = schema_of(target)
    if not _is_named(definition, schema):
        yield f"that needs `op: {schema.op}` in the definition"
    for argument in schema.arguments:
        if argument.name not in fields:
            yield f"the definition lacks its argument '{argument.name}'"
    paired = list(fields.values())
    declared: list[Field] = [*definition.inputs, *definition.members]
    for field in declared:
        if paired.count(field) != 1:
            yield f"it has {paired.count(field) or 'no'} argument for {field.name}"
    if not _returns_fit(definition, schema, returned):
        results = [r.name + "[]" * r.variadic for r in definition.results]
        returns = ["a list" if r.is_list else "a tensor" for r in schema.returns]
        yield f"it returns ({', '.join(returns)}), not ({', '.join(results)})"
    # The same spelling throughout shows that the definition was written for it.
    if not _is_exact(definition, schema):
        for argument in (a for a in schema.arguments if a.name in fields):
            if reason := _field_difference(fields[argument.name], argument):
                yield f"its argument '{argument.name}' {reason}"
    yield from _undeclared(binding)


@cache
def bind(definition: NodeDef, target: OpOverload) -> Binding | str:
    """Binds a definition to an operator, or returns a text that says how they differ."""
    schema = schema_of(target)
    returned = tuple(range(len(definition.results)))
    if not _returns_fit(definition, schema, returned):
        returned = own_results(definition)
    binding = Binding(
        target, definition, _fields_by_argument(definition, schema), returned
    )
    return "; ".join(_differences(binding)) or binding


def _operators_named_like(definition: NodeDef) -> Iterator[Target | None]:
    dialect = definition.dialect
    assert dialect is not None
    yield find_target(definition.domain or "", definition.op)
    if dialect.standard:
        return
    yield find_target(namespace_of(dialect), operator_name(definition))
    names = _names(definition)
    spaces = {space for space, _ in names}
    for qualified in torch._C._dispatch_get_all_op_names():
        space, _, name = qualified.partition("::")
        if _bare(space) in spaces and (_normalized(space), _normalized(name)) in names:
            yield find_target(space, name)


def binding_for(definition: NodeDef) -> Binding | None:
    """Binds a definition to the first operator that it describes, if one is defined."""
    if definition.dialect is None:
        return None
    for target in filter(is_operator, _operators_named_like(definition)):
        if _is_of_other_version(definition.dialect, target):
            continue
        if isinstance(found := bind(definition, target), Binding):
            return found
    return None
