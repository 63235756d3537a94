"""Spells a node as a PyTorch call: its target, its arguments and its results.

A node with no operator runs as its expansion, which the last functions here prepare.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TypeAlias

from torch._ops import OpOverload

from .._collections import items
from .._rewrite import expansion_of, new_nodes, version_for
from ..graph import Node, NodeValue, OpaqueNode
from ..graph._internal import exported_fields, plain_key, stored_attributes
from ..graph.queries import aliased, field_inputs, field_results, home
from ._binding import Binding, bind, binding_for
from ._residue import CallResidue, Input, Target, residue_of
from ._schema import Schema, find_target, is_operator, schema_of
from ._tensors import map_leaves

# What a call gives: one value, a tuple of them or of tuples, or nothing.
Given: TypeAlias = "NodeValue | tuple[Given, ...] | None"
# `(args, kwargs)`, with the graph's own values and bodies still among them.
Arguments: TypeAlias = tuple[tuple[object, ...], dict[str, object]]


def target_of(node: Node) -> Target | None:
    """Returns what PyTorch calls for a node, or None if it has no such operator."""
    if isinstance(node, OpaqueNode):
        residue = residue_of(node, CallResidue)
        if residue is not None and residue.target is not None:
            return residue.target
        return find_target(node.domain, node.op)
    target = find_target(node.definition.domain or "", node.definition.op)
    dialect = node.definition.dialect
    if is_operator(target) and (dialect is None or dialect.standard):
        return target
    binding = binding_for(node.definition)
    return binding and binding.target


def _binding(node: Node, target: Target) -> Binding | None:
    """Returns the node's binding, which even its operator's namesake may lack."""
    if isinstance(node, OpaqueNode) or not is_operator(target):
        return None
    binding = bind(node.definition, target)
    return binding if isinstance(binding, Binding) else None


def arguments_of(node: Node, target: Target) -> Arguments:
    """Returns the arguments with which the node calls `target`, its own operator."""
    if isinstance(node, OpaqueNode):
        return _opaque_arguments(node)
    assert isinstance(target, OpOverload)
    return _typed_arguments(node, target)


def _plainest_spelling(schema: Schema) -> CallResidue:
    """Spells a new node's call by position, up to the last required argument."""
    positional = 0
    for count, argument in enumerate(schema.arguments, start=1):
        if not (argument.has_default or argument.keyword_only):
            positional = count
    return CallResidue(positional, ())


def _typed_arguments(node: Node, target: OpOverload) -> Arguments:
    """Spells the arguments as the program did; an omitted default stays omitted."""
    inputs, members, _ = exported_fields(node)
    fields, schema = inputs | members, schema_of(target)
    if binding := _binding(node, target):
        named = binding.fields.items()
        fields = {name: fields[f.name] for name, f in named if f.name in fields}
    spelling = residue_of(node, CallResidue) or _plainest_spelling(schema)
    args, kwargs = [], {}
    for index, argument in enumerate(schema.arguments):
        value = fields.get(argument.name, argument.default)
        if index < spelling.positional:
            args.append(argument.from_member(value))
        elif (
            argument.name in spelling.keywords
            or not argument.has_default
            or plain_key(value) != plain_key(argument.default)
        ):
            kwargs[argument.name] = argument.from_member(value)
    return tuple(args), kwargs


def _opaque_arguments(node: OpaqueNode) -> Arguments:
    if residue_of(node, CallResidue) is None:
        return tuple(node.inputs), dict(node.attributes)

    def filled(item: object) -> object:
        return node.inputs[item.index] if isinstance(item, Input) else item

    args, kwargs = [], {}
    for key, stored in stored_attributes(node).items():
        if key.isdecimal():
            args.append(map_leaves(stored, filled))
        else:
            kwargs[key] = map_leaves(stored, filled)
    return tuple(args), kwargs


def returned_by(node: Node, target: Target) -> Sequence[int]:
    """Returns the positions of the result fields that the call gives."""
    binding = _binding(node, target)
    return binding.returned if binding else range(len(node.definition.results))


def given_by(node: Node, returned: Sequence[int] | None = None) -> Given:
    """Nests the node's results as its call gives them.

    `returned` are the result fields that its operator gives, if not all.
    """
    if isinstance(node, OpaqueNode):
        loaded = residue_of(node, CallResidue)
        gives_sequence = loaded.gives_sequence if loaded else len(node.results) > 1
        return node._results if gives_sequence else next(iter(node._results), None)
    definitions = node.definition.results
    has_one_result = len(definitions) == 1 and not definitions[0].variadic
    if has_one_result and (returned is None or returned):
        return node._results[0]
    fields = field_results(node)
    if returned is not None:
        fields = [fields[index] for index in returned]
    if len(fields) > 1:
        return tuple(fields)
    return next(iter(fields), None)


def written_results(node: Node, target: Target) -> dict[NodeValue, NodeValue]:
    """Maps each result that the call does not give to the overwritten input that it is."""
    returned, fields = returned_by(node, target), node.definition.results
    if len(returned) == len(fields):
        return {}
    pairs: dict[NodeValue, NodeValue] = {}
    for index, results in enumerate(field_results(node)):
        aliases = fields[index].aliases
        if index not in returned and aliases is not None:
            both = zip(items(results), items(field_inputs(node)[aliases]), strict=False)
            pairs |= {result: input for result, input in both if result and input}
    return pairs


def new_memory_results(node: Node, binding: Binding) -> list[NodeValue]:
    """Returns the results that the node's operator never gives as views."""
    fields, returns = field_results(node), schema_of(binding.target).returns
    results: list[NodeValue] = []
    for index, returned in zip(binding.returned, returns, strict=False):
        if returned.aliases is None:
            results += filter(None, items(fields[index]))
    return results


def would_copy_a_view(node: Node, target: Target) -> bool:
    """Whether the definition gives a view where the operator gives a copy."""
    binding = _binding(node, target)
    if binding is None or residue_of(node, CallResidue) is not None:
        return False
    return any(map(aliased, new_memory_results(node, binding)))


def expanded(node: Node) -> Iterator[Node]:
    """Yields the nodes of a node's expansion, and those of their own expansions."""
    for inner in new_nodes(expansion_of(node)):
        yield inner
        if inner.definition.expands and type(inner) is not type(node):
            yield from expanded(inner)


def allow_expansion(node: Node) -> None:
    """Raises the module's opsets to what the node's expansion needs.

    A PyTorch program has no ONNX opset of its own, so an expansion may choose one.
    """
    if not node.definition.expands:
        return
    module = home(node).module
    for inner in expanded(node):
        row = inner.definition
        if row.domain is not None and (row.since or 0) > version_for(module, row):
            module.opsets[row.domain] = row.since or 0
