"""Turns one FX call into a node: through its generated importer, or else as an opaque one."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from torch._higher_order_ops.effects import has_effects
from torch._ops import OpOverload
from torch.fx.node import map_aggregate

from ...graph import Function, GraphError, Node, NodeDef, NodeValue, OpaqueNode
from ...graph._internal import Dialect, FieldReader, Importer, field_results, may_write
from .._residue import CallResidue, Input, Origin, positional_key
from .._schema import Argument, find_target, is_operator, schema_of, wire_name
from .._tensors import Types


class CallReader:
    def __init__(
        self, dialects: Sequence[Dialect], literal: Callable[[Any], NodeValue]
    ) -> None:
        self._dialects, self._literal = dialects, literal
        self.types = Types()
        self._rows: dict[Any, tuple[NodeDef, Importer] | None] = {}

    def read(
        self,
        name: str,
        target: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        example: Any,
        origin: Origin | None = None,
    ) -> tuple[Node, Any]:
        """The node, and what the call gives: a value, or a list of them."""
        gives_sequence = isinstance(example, list | tuple)
        residue = CallResidue(len(args), tuple(kwargs), gives_sequence, None, origin)
        node, given = (
            self._typed(name, target, args, kwargs, example)
            if is_operator(target)
            else (None, None)
        )
        if node is None:
            node = self._opaque(name, target, args, kwargs, example)
            given = (
                list(node._results)
                if gives_sequence
                else next(iter(node._results), None)
            )
            if find_target(*wire_name(target)) is not target:
                residue = residue._replace(target=target)
        node._ensure_extra().residue = residue
        return node, given

    def _row(self, target: Any) -> tuple[NodeDef, Importer] | None:
        if target not in self._rows:
            rows = (
                (row, d)
                for d in self._dialects
                for row in d.by_wire_name.get(wire_name(target), ())
            )
            found = (
                (row, d.importers[row.kind])
                for row, d in rows
                if row.kind in d.importers
            )
            self._rows[target] = next(
                (f for f in found if _describes(f[0], target)), None
            )
        return self._rows[target]

    def _operand(self, value: Any, argument: Argument) -> Any:
        if argument.is_list:
            return [
                self._operand(item, argument._replace(is_list=False))
                for item in value or ()
            ]
        return (
            self._literal(value) if isinstance(value, int | float | complex) else value
        )

    def _typed(
        self,
        name: str,
        target: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        example: Any,
    ) -> tuple[Node | None, Any]:
        row = self._row(target)
        if row is None:
            return None, None
        (definition, importer), schema = row, schema_of(target)
        fields = {member.name: member.default for member in definition.members}
        for index, argument in enumerate(schema.arguments):
            value = (
                args[index]
                if index < len(args)
                else kwargs.get(argument.name, argument.default)
            )
            is_member = argument.member_type is not None
            fields[argument.name] = (
                argument.to_member(value)
                if is_member
                else self._operand(value, argument)
            )
        examples = (
            example
            if len(schema.returns) > 1 and example
            else [example] * len(schema.returns)
        )
        types = {
            result.name: (
                list(map(self.types.of, item or ()))
                if result.variadic
                else self.types.of(item)
            )
            for result, item in zip(definition.results, examples, strict=True)
        }
        try:
            node = importer(FieldReader(name, fields.get, fields.get, types.get))
        except GraphError:  # an argument that no member type holds, such as a generator
            return None, None
        given = [list(g) if isinstance(g, tuple) else g for g in field_results(node)]
        return node, given if len(given) > 1 else next(iter(given), None)

    def _opaque(
        self,
        name: str,
        target: Any,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        example: Any,
    ) -> Node:
        inputs: list[NodeValue] = []
        spans = {}

        def mark(item: Any) -> Any:
            if not isinstance(item, NodeValue):
                return item
            inputs.append(item)
            return Input(len(inputs) - 1)

        attributes = {}
        for key, value in (
            *((positional_key(i), a) for i, a in enumerate(args)),
            *kwargs.items(),
        ):
            start = len(inputs)
            attributes[key] = map_aggregate(value, mark)
            spans[key] = range(start, len(inputs))
        written, aliased = _effects(target, spans, attributes, len(inputs))
        has_result = not is_operator(target) or schema_of(target).returns
        examples = (
            example
            if isinstance(example, list | tuple)
            else [example] * bool(has_result)
        )
        domain, op = wire_name(target)
        return OpaqueNode(
            op,
            inputs,
            domain=domain,
            attributes=attributes,
            result_types=list(map(self.types.of, examples)),
            overwrites=written,
            aliases=aliased,
            name=name,
        )


def _describes(definition: NodeDef, target: OpOverload) -> bool:
    """Whether a definition fits the installed PyTorch's schema, which may have changed."""
    if has_effects(target) and not definition.side_effects:
        return False
    schema = schema_of(target)
    fields = {field.name for field in (*definition.inputs, *definition.members)}
    returns = [result.is_list for result in schema.returns]
    return fields == {a.name for a in schema.arguments} and returns == [
        r.variadic for r in definition.results
    ]


def _effects(
    target: Any, spans: dict[str, range], attributes: dict[str, Any], count: int
) -> tuple[list[int], list[int]]:
    """The inputs that a call writes to, and those that its results may be views of."""
    if not is_operator(target):
        writes = any(
            isinstance(value, Function) and may_write(value)
            for value in attributes.values()
        )
        return list(range(count if writes else 0)), list(range(count))
    schema = schema_of(target)
    written: list[int] = []
    for index, argument in enumerate(schema.arguments):
        if argument.is_written:
            written += spans.get(positional_key(index)) or spans.get(
                argument.name, range(0)
            )
    # Some operators give views without saying so.
    return written, list(range(count))
