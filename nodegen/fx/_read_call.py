"""Turns one FX call into a node: through its generated importer, or else as an opaque one."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial

from torch._ops import OpOverload
from torch.utils._pytree import tree_leaves

from ..graph import Function, GraphError, Node, NodeDef, NodeValue, OpaqueNode
from ..graph._internal import ABSENT, FieldReader, declare, set_residue
from ..graph.abi import Dialect
from ..graph.queries import may_write
from ._binding import Binding, bind, member_from, namesakes
from ._calls import Given, given_by, new_memory_results
from ._memory import Layout
from ._residue import CallResidue, Input, Origin, Target
from ._schema import Argument, find_target, is_operator, schema_of, wire_name
from ._tensors import example_type, map_leaves

_NUMBERS = (int, float, complex)
_SEQUENCES = (list, tuple)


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


def _find_binding(dialects: Sequence[Dialect], target: OpOverload) -> Binding | None:
    """Binds the first definition that describes the operator, and has an importer."""
    misses = []
    for dialect in dialects:
        for definition in namesakes(dialect, target):
            found: Binding | str = "it has no importer, as with `serialize: false`"
            if definition.kind in dialect.importers:
                found = bind(definition, target)
            if isinstance(found, Binding):
                return found
            misses.append((definition, found))
    if misses:
        _warn_of_near_miss(target, *misses[0])
    return None


def _result_types(binding: Binding, example: object) -> dict[str, object]:
    results = [binding.definition.results[index] for index in binding.returned]
    examples: Sequence[object] = [example] * len(results)
    if len(results) > 1 and isinstance(example, _SEQUENCES) and example:
        examples = example
    types: dict[str, object] = {}
    for result, item in zip(results, examples, strict=True):
        if item is None and result.optional and not result.variadic:
            types[result.name] = ABSENT
        elif not result.variadic:
            types[result.name] = example_type(item)
        elif isinstance(item, _SEQUENCES):
            types[result.name] = list(map(example_type, item))
        else:
            types[result.name] = []
    return types


def _overwritten(
    target: Target, attributes: Mapping[str, object], count: int
) -> Sequence[int]:
    """Returns the positions, among `count` inputs, that an opaque call may write to."""
    if not is_operator(target):
        bodies = [item for item in attributes.values() if isinstance(item, Function)]
        return range(count) if any(map(may_write, bodies)) else ()
    written = []
    for index, argument in enumerate(schema_of(target).arguments):
        if argument.is_written:
            written += [attributes.get(str(index)), attributes.get(argument.name)]
    return [item.index for item in tree_leaves(written) if isinstance(item, Input)]


def _opaque_node(
    name: str,
    target: Target,
    args: Sequence[object],
    kwargs: Mapping[str, object],
    example: object,
) -> OpaqueNode:
    """Makes a detached node whose attributes are the arguments, by position or name.

    An `Input` stands for each value among them.
    """
    inputs: list[NodeValue] = []

    def marked(item: object) -> object:
        if not isinstance(item, NodeValue):
            return item
        inputs.append(item)
        return Input(len(inputs) - 1)

    arguments = [*enumerate(args), *kwargs.items()]
    attributes = {str(key): map_leaves(value, marked) for key, value in arguments}
    if not isinstance(example, list | tuple):
        gives_nothing = is_operator(target) and not schema_of(target).returns
        example = [] if gives_nothing else [example]
    domain, op = wire_name(target)
    return OpaqueNode(
        op,
        inputs,
        domain=domain,
        attributes=attributes,
        result_types=list(map(example_type, example)),
        overwrites=_overwritten(target, attributes, len(inputs)),
        # Some operators give views without saying so.
        aliases=range(len(inputs)),
        name=name,
    )


class CallReader:
    """Makes detached nodes. `literal` gives the constant for a number."""

    def __init__(
        self, dialects: Sequence[Dialect], literal: Callable[[object], NodeValue]
    ) -> None:
        self._binding = cache(partial(_find_binding, dialects))
        self._literal = literal
        # The typed nodes that are not of a standard dialect.
        self.custom_nodes: list[Node] = []
        # Their results that have new, contiguous memory.
        self.dense_results: list[NodeValue] = []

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
        if isinstance(target, OpOverload) and (binding := self._binding(target)):
            node = self._typed_node(name, binding, args, kwargs, example)
            returned = binding.returned
            if node is not None and _is_custom(node.definition):
                self.custom_nodes.append(node)
                if all(map(_is_contiguous, tree_leaves(example))):
                    self.dense_results += new_memory_results(node, binding)
        if node is None:
            node = _opaque_node(name, target, args, kwargs, example)
            if find_target(*wire_name(target)) is not target:
                residue = residue._replace(target=target)
        set_residue(node, residue)
        for result in node._results:
            if result is not None:
                declare(result, is_trusted=True)
        return node, given_by(node, returned)

    def _typed_node(
        self,
        name: str,
        binding: Binding,
        args: Sequence[object],
        kwargs: Mapping[str, object],
        example: object,
    ) -> Node | None:
        """Imports a call. Gives None if no member type holds one of its arguments."""
        definition, fields = binding.definition, {}
        for index, argument in enumerate(schema_of(binding.target).arguments):
            if index < len(args):
                value = args[index]
            else:
                value = kwargs.get(argument.name, argument.default)
            fields[binding.fields[argument.name].name] = self._field(argument, value)
        types = _result_types(binding, example)
        assert definition.dialect is not None
        importer = definition.dialect.importers[definition.kind]
        try:
            for member in definition.members:
                if isinstance(fields[member.name], str):
                    fields[member.name] = member_from(member, fields[member.name])
            return importer(FieldReader(name, fields.get, fields.get, types.get))
        except GraphError as error:
            _warn_of_near_miss(binding.target, definition, error)
            return None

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
