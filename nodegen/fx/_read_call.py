"""Turns one FX call into a node: through its generated importer, or else as an opaque one."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves

from ..graph import (
    Function,
    GraphError,
    MemberDef,
    Node,
    NodeDef,
    NodeValue,
    OpaqueNode,
    Reader,
)
from ..graph._internal import ABSENT, FieldReader, declare, set_residue
from ..graph.abi import Dialect
from ..graph.queries import may_write
from ._binding import Binding, bind, member_from, namesakes
from ._calls import Given, given_by, new_memory_results
from ._memory import Layout
from ._residue import CallResidue, Input, Origin, Target, positional_key
from ._schema import Argument, find_target, is_operator, schema_of, wire_name
from ._tensors import ExampleTypes, map_leaves

_NUMBERS = (int, float, complex)
_SEQUENCES = (list, tuple)


class _Operator(NamedTuple):
    """What it takes to read the calls of one operator.

    `names` are those of the fields for `arguments`, and `defaults` are the members'.
    """

    binding: Binding
    importer: Callable[[Reader], Node]
    arguments: tuple[Argument, ...]
    names: tuple[str, ...]
    defaults: dict[str, object]
    enums: tuple[MemberDef, ...]

    @classmethod
    def of(cls, binding: Binding, importer: Callable[[Reader], Node]) -> _Operator:
        arguments = schema_of(binding.target).arguments
        names = tuple(binding.fields[argument.name].name for argument in arguments)
        members = [a for a in arguments if a.member_type is not None]
        defaults = {a.name: a.to_member(a.default) for a in members}
        enums = tuple(member for member in binding.definition.members if member.is_enum)
        return cls(binding, importer, arguments, names, defaults, enums)


def _is_contiguous(example: object) -> bool:
    layout = Layout.of(example)
    return layout is not None and layout.is_dense(tuple(range(len(layout.shape))))


def _is_custom(definition: NodeDef) -> bool:
    return definition.dialect is not None and not definition.dialect.standard


def _warn_of_near_miss(
    target: OpOverload, definition: NodeDef, reason: str | GraphError
) -> None:
    """Warns of a custom definition that does not fit.

    PyTorch's own operators change between releases, which is no fault of the user's.
    """
    if _is_custom(definition):
        warnings.warn(
            f"{target} is loaded as an opaque node, and not as {definition.class_name}: "
            f"{reason}",
            stacklevel=2,
        )


def _find_operator(dialects: Sequence[Dialect], target: OpOverload) -> _Operator | None:
    misses = []
    for dialect in dialects:
        for definition in namesakes(dialect, target):
            if (importer := dialect.importers.get(definition.kind)) is None:
                misses.append(
                    (definition, "it has no importer, as with `serialize: false`")
                )
            elif isinstance(binding := bind(definition, target), Binding):
                return _Operator.of(binding, importer)
            else:
                misses.append((definition, binding))
    if misses:
        _warn_of_near_miss(target, *misses[0])
    return None


class _OpaqueArguments:
    """A call's arguments as attributes, in which an `Input` stands for each value."""

    def __init__(self, args: Sequence[object], kwargs: Mapping[str, object]) -> None:
        self.inputs: list[NodeValue] = []
        self.attributes: dict[str, object] = {}
        # For each attribute, the positions of its values among the inputs.
        self._spans: dict[str, range] = {}
        for index, value in enumerate(args):
            self._add(positional_key(index), value)
        for key, value in kwargs.items():
            self._add(key, value)

    def _add(self, key: str, value: object) -> None:
        start = len(self.inputs)
        self.attributes[key] = map_leaves(value, self._marked)
        self._spans[key] = range(start, len(self.inputs))

    def _marked(self, item: object) -> object:
        if not isinstance(item, NodeValue):
            return item
        self.inputs.append(item)
        return Input(len(self.inputs) - 1)

    def written_by(self, target: Target) -> list[int]:
        """Returns the positions of the inputs that the call may write to."""
        if not is_operator(target):
            bodies = [v for v in self.attributes.values() if isinstance(v, Function)]
            if any(map(may_write, bodies)):
                return list(range(len(self.inputs)))
            return []
        written: list[int] = []
        for index, argument in enumerate(schema_of(target).arguments):
            if argument.is_written:
                written += self._spans.get(positional_key(index), ())
                written += self._spans.get(argument.name, ())
        return written


def _result_examples(target: Target, example: object) -> Sequence[object]:
    if isinstance(example, list | tuple):
        return example
    if is_operator(target) and not schema_of(target).returns:
        return []
    return [example]


def _opaque_node(
    name: str,
    target: Target,
    args: Sequence[object],
    kwargs: Mapping[str, object],
    example: object,
    types: ExampleTypes,
) -> OpaqueNode:
    """Makes a detached node whose attributes are the arguments, by position or name."""
    arguments = _OpaqueArguments(args, kwargs)
    domain, op = wire_name(target)
    return OpaqueNode(
        op,
        arguments.inputs,
        domain=domain,
        attributes=arguments.attributes,
        result_types=list(map(types.of, _result_examples(target, example))),
        overwrites=arguments.written_by(target),
        # Some operators give views without saying so.
        aliases=range(len(arguments.inputs)),
        name=name,
    )


class CallReader:
    """Makes detached nodes. `literal` gives the constant for a number."""

    def __init__(
        self, dialects: Sequence[Dialect], literal: Callable[[object], NodeValue]
    ) -> None:
        self._dialects = dialects
        self._literal = literal
        self.types = ExampleTypes()
        # The typed nodes that are not of a standard dialect.
        self.custom_nodes: list[Node] = []
        # Their results that have new, contiguous memory.
        self.dense_results: list[NodeValue] = []
        self._operators: dict[OpOverload, _Operator | None] = {}

    def read(
        self,
        name: str,
        target: Target,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        example: object,
        origin: Origin | None = None,
    ) -> tuple[Node, Given]:
        """Returns the node for a call, and what the call gives."""
        gives_sequence = isinstance(example, _SEQUENCES)
        residue = CallResidue(len(args), tuple(kwargs), gives_sequence, None, origin)
        node, returned = None, None
        if isinstance(target, OpOverload) and (operator := self._operator(target)):
            node = self._typed_node(name, operator, args, kwargs, example)
            returned = operator.binding.returned
            if node is not None and _is_custom(node.definition):
                self.custom_nodes.append(node)
                if all(map(_is_contiguous, tree_leaves(example))):
                    self.dense_results += new_memory_results(node, operator.binding)
        if node is None:
            node = _opaque_node(name, target, args, kwargs, example, self.types)
            if find_target(*wire_name(target)) is not target:
                residue = residue._replace(target=target)
        set_residue(node, residue)
        for result in node._results:
            if result is not None:
                declare(result, is_trusted=True)
        return node, given_by(node, returned)

    def _operator(self, target: OpOverload) -> _Operator | None:
        try:
            return self._operators[target]
        except KeyError:
            operator = self._operators[target] = _find_operator(self._dialects, target)
            return operator

    def _typed_node(
        self,
        name: str,
        operator: _Operator,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        example: object,
    ) -> Node | None:
        """Imports a call. Gives None if no member type holds one of its arguments."""
        fields = self._fields(operator, args, kwargs)
        types = self._result_types(operator.binding, example)
        try:
            for member in operator.enums:
                fields[member.name] = member_from(member, fields[member.name])
            return operator.importer(
                FieldReader(name, fields.get, fields.get, types.get)
            )
        except GraphError as error:
            _warn_of_near_miss(
                operator.binding.target, operator.binding.definition, error
            )
            return None

    def _fields(
        self, operator: _Operator, args: Sequence[object], kwargs: Mapping[str, object]
    ) -> dict[str, object]:
        """Returns the inputs and members, by their names in the definition."""
        fields = {}
        count = len(args)
        for index, argument in enumerate(operator.arguments):
            name, field = argument.name, operator.names[index]
            if index < count:
                fields[field] = self._field(argument, args[index])
            elif name in kwargs:
                fields[field] = self._field(argument, kwargs[name])
            elif name in operator.defaults:
                fields[field] = operator.defaults[name]
            else:
                fields[field] = self._field(argument, argument.default)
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

    def _result_types(self, binding: Binding, example: object) -> dict[str, object]:
        definition = binding.definition
        results = [definition.results[index] for index in binding.returned]
        examples: Sequence[object] = [example] * len(results)
        if len(results) > 1 and isinstance(example, _SEQUENCES) and example:
            examples = example
        types: dict[str, object] = {}
        for result, item in zip(results, examples, strict=True):
            if item is None and result.optional and not result.variadic:
                types[result.name] = ABSENT
            elif not result.variadic:
                types[result.name] = self.types.of(item)
            elif isinstance(item, _SEQUENCES):
                types[result.name] = list(map(self.types.of, item))
            else:
                types[result.name] = []
        return types
