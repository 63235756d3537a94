"""Decides which value of one function is to equal which value of another."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator
from typing import NamedTuple

from .._kernels import is_narrow
from ..graph import (
    Constant,
    Function,
    Node,
    NodeValue,
    SaveNode,
    Storage,
    execution_order,
)
from ..graph._internal import NumberPayload, node_key, payload_of, write_order
from ..graph.queries import aliased, dims_agree, dtype_of, written_inputs
from ._backends import is_from_torch
from ._capture import as_made, lowered_bodies

# A value as its node made it, or the save of an output as that is returned.
Side = NodeValue | SaveNode

_COUNTER = re.compile(r"_\d+$")


class Pair(NamedTuple):
    """Two values that should be equal, one from each function.

    The disagreement of a guess proves nothing, but it can say where a difference began.
    """

    name: str
    ours: Side
    theirs: Side
    is_guess: bool = False

    @property
    def has_output(self) -> bool:
        """Whether either side is an output."""
        return isinstance(self.ours, SaveNode) or isinstance(self.theirs, SaveNode)


def value_of(side: Side) -> NodeValue:
    """Returns the value behind a side of a pair."""
    if isinstance(side, SaveNode):
        return side.input
    return side


def _results_by_name(function: Function) -> dict[str, NodeValue]:
    """Returns the results of the function's own nodes, in the order in which they are made."""
    return {v.name: v for node in execution_order(function) for v in node.results if v}


def _made_in(function: Function) -> Iterator[NodeValue]:
    for node in execution_order(function):
        for body in lowered_bodies(node):
            yield from _made_in(body)
        yield from filter(None, node.results)


def _visible_values(function: Function) -> dict[str, NodeValue]:
    """Returns the results by name, with those in lowered bodies. An outer name wins."""
    namesakes = defaultdict(list)
    for value in _made_in(function):
        namesakes[value.name].append(value)
    found = {}
    for name, values in namesakes.items():
        outer = [value for value in values if value.node in function]
        if outer or len(values) == 1:
            found[name] = as_made((outer or values)[-1])
    return found


def _is_quantised(value: NodeValue) -> bool:
    if value.elem_kind is None:
        return False
    dtype = dtype_of(value.elem_kind)
    return dtype.itemsize <= 2 and (dtype.kind in "iu" or is_narrow(dtype))


def _made_from(value: NodeValue) -> list[NodeValue]:
    return [result for use in value.uses for result in use.user.results if result]


def _dequantised(value: NodeValue, others: Container[str]) -> NodeValue:
    """Returns what `value` becomes, if it is only quantised and restored under new names.

    A quantiser drops an activation that the quantised range does the work of, and gives
    its name to the value before it. The name is true again after the round trip.
    """
    codes = _made_from(value)
    if not codes or _is_quantised(value) or not all(map(_is_quantised, codes)):
        return value
    for restored in _made_from(codes[0]):
        is_new = codes[0].name not in others and restored.name not in others
        is_same_kind = restored.elem_kind is value.elem_kind
        if is_new and is_same_kind and dims_agree(restored.type, value.type):
            return restored
    return value


def _pairs_of_values(a: Function, b: Function) -> list[Pair]:
    """Pairs values by name.

    One in a body is a guess, since an expansion may run that in any way.
    """
    ours, theirs = _visible_values(a), _visible_values(b)
    pairs = []
    for name, value in ours.items():
        other = theirs.get(name)
        if other is None:
            continue
        if value.node.definition.op != other.node.definition.op:
            value, other = _dequantised(value, theirs), _dequantised(other, ours)
        is_guess = value.node not in a or other.node not in b
        pairs.append(Pair(name, value, other, is_guess))
    return pairs


def _saves_by_name(function: Function) -> dict[str, SaveNode]:
    return {save.placeholder.name: save for save in function.saves}


def _namesake(save: SaveNode, values: dict[str, NodeValue]) -> NodeValue | None:
    return values.get(save.placeholder.name) or values.get(save.input.name)


def pairs_by_name(a: Function, b: Function) -> list[Pair]:
    """Pairs values by name, then outputs. An output may be an inner value of the other."""
    ours, theirs = _results_by_name(a), _results_by_name(b)
    our_saves, their_saves = _saves_by_name(a), _saves_by_name(b)
    pairs = _pairs_of_values(a, b)
    for name, save in our_saves.items():
        if other := their_saves.get(name) or _namesake(save, theirs):
            pairs.append(Pair(name, save, other))
    for name, save in their_saves.items():
        if name not in our_saves and (value := _namesake(save, ours)):
            pairs.append(Pair(name, value, save))
    return pairs


def _pairs_of_programs(a: Function, b: Function) -> list[Pair]:
    """Pairs graphs from PyTorch, whose names only count the calls of each operator.

    So `view_1` may mean anything in another program, and the outputs decide,
    with what the programs leave in their buffers and inputs.
    """
    if _wiring(a) == _wiring(b):
        return pairs_by_name(a, b)
    if cut := _pairs_with_a_cut(a, b):
        return [*_likely_pairs(a, b), *cut]
    outputs = _pairs_by_position(a, b)
    if not outputs:
        return [
            pair._replace(is_guess=not pair.has_output) for pair in pairs_by_name(a, b)
        ]
    return [*_likely_pairs(a, b), *_pairs_of_states(a, b), *outputs]


def _operand_label(value: NodeValue | None) -> str | None:
    if value is None:
        return None
    if isinstance(value.node, Constant):
        payload = payload_of(value.node)
        if isinstance(payload, NumberPayload):
            return repr(payload.value)
    return value.name


def _wiring(function: Function) -> list[tuple[str, list[str | None]]]:
    """Returns a key that is equal for one program with other members or weights."""
    return [
        (node.name, list(map(_operand_label, node.inputs)))
        for node in execution_order(function)
    ]


def _families(names: Iterable[str]) -> dict[str, set[str]]:
    families = defaultdict(set)
    for name in names:
        families[_COUNTER.sub("", name)].add(name)
    return families


def _likely_pairs(a: Function, b: Function) -> list[Pair]:
    """Pairs by name the results of the operators that both programs call equally often."""
    ours, theirs = _visible_values(a), _visible_values(b)
    their_families = _families(theirs)
    likely: set[str] = set()
    for stem, names in _families(ours).items():
        if names == their_families.get(stem):
            likely |= names
    return [Pair(n, ours[n], theirs[n], is_guess=True) for n in ours if n in likely]


def _pairs_by_position(a: Function, b: Function) -> list[Pair]:
    if len(a.saves) != len(b.saves):
        return []
    return [
        Pair(ours.placeholder.name, ours, theirs)
        for ours, theirs in zip(a.saves, b.saves, strict=True)
    ]


def _written_whole(value: NodeValue) -> NodeValue:
    """Returns the value with which a chain of in-place calls that ends in `value` began."""
    while len(sources := aliased(value)) == 1:
        if sources[0] not in written_inputs(value.node):
            break
        value = sources[0]
    return value


def _final_states(function: Function) -> dict[str, NodeValue]:
    """Returns, by name, the last content of each buffer or input that is written as a whole."""
    states = {}
    for node in write_order(function).last_write.values():
        for value in filter(None, node.results):
            buffer = _written_whole(value)
            if isinstance(buffer.node, Storage):
                states[buffer.name] = value
    return states


def _pairs_of_states(a: Function, b: Function) -> list[Pair]:
    ours, theirs = _final_states(a), _final_states(b)
    return [Pair(ours[n].name, ours[n], theirs[n]) for n in ours if n in theirs]


class _ValueNumbering:
    """Numbers values so that two get one number if the same calls make them."""

    def __init__(self, functions: Iterable[Function]) -> None:
        self._by_key: dict[Hashable, int] = {}
        self._by_value: dict[NodeValue, int] = {}
        for function in functions:
            for node in execution_order(function):
                self._add(node)

    def _add(self, node: Node) -> None:
        operands = [self.number(value) for value in node.inputs]
        key = node_key(node, operands=operands, with_types=False)
        for value in filter(None, node.results):
            number = self._by_key.setdefault((key, value.index), len(self._by_key))
            self._by_value[value] = number

    def number(self, value: NodeValue | None) -> int | None:
        """Returns the number of a value, or None for an omitted one."""
        if value is None:
            return None
        if value not in self._by_value:  # an input or a constant
            self._add(value.node)
        return self._by_value[value]


def _counterparts(cut: Function, whole: Function) -> dict[SaveNode, NodeValue]:
    """Finds where `whole` makes each output of `cut`. Empty unless it makes them all."""
    numbering = _ValueNumbering([cut, whole])
    values = _results_by_name(whole)
    by_number = {numbering.number(value): value for value in reversed(values.values())}
    counterparts = {}
    for save in cut.saves:
        if isinstance(save.input.node, Storage):
            continue
        number = numbering.number(save.input)
        namesake = values.get(save.input.name)
        if namesake is not None and numbering.number(namesake) == number:
            counterparts[save] = namesake
        elif number in by_number:
            counterparts[save] = by_number[number]
        else:
            return {}
    return counterparts


def _pairs_with_a_cut(a: Function, b: Function) -> list[Pair]:
    """Pairs the outputs of a part with the whole's values.

    Exporting has renumbered its names.
    """
    if _saves_by_name(a).keys() == _saves_by_name(b).keys():
        return []
    our_size, their_size = len(_results_by_name(a)), len(_results_by_name(b))
    if our_size < their_size:
        return [Pair(s.placeholder.name, s, v) for s, v in _counterparts(a, b).items()]
    if their_size < our_size:
        return [Pair(v.name, v, s) for s, v in _counterparts(b, a).items()]
    return []


def pairs_for(a: Function, b: Function) -> list[Pair]:
    """Pairs the values of two functions, without knowing how the two are related."""
    if is_from_torch(a) or is_from_torch(b):
        return _pairs_of_programs(a, b)
    return pairs_by_name(a, b)
