"""Turns a call that no dialect defines into an opaque node."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from torch.fx.node import Argument, map_aggregate

from ...graph import Function, NodeValue, OpaqueNode
from ...graph._internal import may_write
from .._residue import Input, positional_key
from .._schema import is_operator, schema_of, wire_name
from .._tensors import Types


class _Arguments:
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
        self.attributes[key] = map_aggregate(cast(Argument, value), self._marked)
        self._spans[key] = range(start, len(self.inputs))

    def _marked(self, item: object) -> Argument:
        if isinstance(item, NodeValue):
            self.inputs.append(item)
            item = Input(len(self.inputs) - 1)
        return cast(Argument, item)

    def written_by(self, target: object) -> list[int]:
        """The positions of the inputs that the call may write to."""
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


def _result_examples(target: object, example: object) -> Sequence[object]:
    if isinstance(example, list | tuple):
        return example
    if is_operator(target) and not schema_of(target).returns:
        return []
    return [example]


def opaque_node(
    name: str,
    target: object,
    args: Sequence[object],
    kwargs: Mapping[str, object],
    example: object,
    types: Types,
) -> OpaqueNode:
    """A detached node whose attributes are the arguments, by position or name."""
    arguments = _Arguments(args, kwargs)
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
