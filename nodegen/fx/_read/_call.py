"""Turns one FX call into a node: through its generated importer, or else as an opaque one."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from torch._higher_order_ops.effects import has_effects
from torch._ops import OpOverload

from ...graph import GraphError, Node, NodeDef, NodeValue
from ...graph._internal import Dialect, FieldReader, Importer, declare, set_residue
from .._residue import CallResidue, Origin, Target
from .._results import Given, given_by
from .._schema import Argument, find_target, schema_of, wire_name
from .._tensors import Types
from ._opaque import opaque_node

_NUMBERS = (int, float, complex)
_SEQUENCES = (list, tuple)


class _Row(NamedTuple):
    """What it takes to read the calls of one operator. `defaults` are its members'."""

    definition: NodeDef
    importer: Importer
    arguments: tuple[Argument, ...]
    defaults: dict[str, object]


class CallReader:
    """Makes detached nodes. `literal` gives the constant for a number."""

    def __init__(
        self, dialects: Sequence[Dialect], literal: Callable[[object], NodeValue]
    ) -> None:
        self._dialects = dialects
        self._literal = literal
        self.types = Types()
        self._rows: dict[OpOverload, _Row | None] = {}

    def read(
        self,
        name: str,
        target: Target,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        example: object,
        origin: Origin | None = None,
    ) -> tuple[Node, Given]:
        """The node, and what the call gives."""
        gives_sequence = isinstance(example, _SEQUENCES)
        residue = CallResidue(len(args), tuple(kwargs), gives_sequence, None, origin)
        node = None
        if isinstance(target, OpOverload) and (row := self._row(target)):
            node = self._typed_node(name, row, args, kwargs, example)
        if node is None:
            node = opaque_node(name, target, args, kwargs, example, self.types)
            if find_target(*wire_name(target)) is not target:
                residue = residue._replace(target=target)
        set_residue(node, residue)
        for result in node._results:
            if result is not None:
                declare(result)
        return node, given_by(node, gives_sequence)

    def _row(self, target: OpOverload) -> _Row | None:
        try:
            return self._rows[target]
        except KeyError:
            row = self._rows[target] = _find_row(self._dialects, target)
            return row

    def _typed_node(
        self,
        name: str,
        row: _Row,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        example: object,
    ) -> Node | None:
        """None if no member type holds one of the arguments, such as a generator."""
        fields = self._fields(row, args, kwargs)
        types = self._result_types(row.definition, example)
        try:
            return row.importer(FieldReader(name, fields.get, fields.get, types.get))
        except GraphError:
            return None

    def _fields(
        self, row: _Row, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> dict[str, object]:
        """The inputs and members, by their names in the schema."""
        fields = {}
        count = len(args)
        for index, argument in enumerate(row.arguments):
            name = argument.name
            if index < count:
                fields[name] = self._field(argument, args[index])
            elif name in kwargs:
                fields[name] = self._field(argument, kwargs[name])
            elif name in row.defaults:
                fields[name] = row.defaults[name]
            else:
                fields[name] = self._field(argument, argument.default)
        return fields

    def _field(self, argument: Argument, value: object) -> object:
        if argument.member_type is not None:
            return argument.to_member(value)
        if not argument.is_list:
            return self._operand(value)
        if isinstance(value, _SEQUENCES):
            return list(map(self._operand, value))
        return []

    def _operand(self, value: object) -> object:
        if isinstance(value, _NUMBERS):
            return self._literal(value)
        return value

    def _result_types(self, definition: NodeDef, example: object) -> dict[str, object]:
        results = definition.results
        examples: Sequence[object] = [example] * len(results)
        if len(results) > 1 and isinstance(example, _SEQUENCES) and example:
            examples = example
        types: dict[str, object] = {}
        for result, item in zip(results, examples, strict=True):
            if not result.variadic:
                types[result.name] = self.types.of(item)
            elif isinstance(item, _SEQUENCES):
                types[result.name] = list(map(self.types.of, item))
            else:
                types[result.name] = []
        return types


def _find_row(dialects: Sequence[Dialect], target: OpOverload) -> _Row | None:
    schema = schema_of(target)
    for dialect in dialects:
        for definition in dialect.by_wire_name.get((schema.domain, schema.op), ()):
            importer = dialect.importers.get(definition.kind)
            if importer is not None and _describes(definition, target):
                members = [a for a in schema.arguments if a.member_type is not None]
                defaults = {a.name: a.to_member(a.default) for a in members}
                return _Row(definition, importer, schema.arguments, defaults)
    return None


def _describes(definition: NodeDef, target: OpOverload) -> bool:
    """Whether a definition fits the installed PyTorch's schema, which may have changed."""
    if has_effects(target) and not definition.side_effects:
        return False
    schema = schema_of(target)
    fields = {field.name for field in (*definition.inputs, *definition.members)}
    if fields != {argument.name for argument in schema.arguments}:
        return False
    variadic = [result.variadic for result in definition.results]
    return variadic == [result.is_list for result in schema.returns]
