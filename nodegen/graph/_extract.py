"""Copies the graph between two sets of values into a module of its own."""

from __future__ import annotations

from collections import ChainMap
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

from .._collections import unique_name
from .._spec import mismatch
from .._wording import suggestion
from ._clone import copy_nodes, copy_storage
from ._inference._access import held_content, keep_type, prepare_to_copy
from ._ir._bodies import nested_functions, operands
from ._ir._function import Function, values_by_name
from ._ir._module import Module, function_of
from ._ir._node import Node, Operand, ValueMap
from ._ir._storage import Constant, Placeholder, SaveNode, Storage, is_constant
from ._ir._value import NodeValue
from ._memory import Region, aliased, written_values
from ._order import depth_first, execution_order, write_order
from ._typesystem._errors import ArgumentError, GraphError

_NOT_GIVEN = -1


class _Cut:
    """A start is given as it was made, so it already shows the writes before that."""

    def __init__(self, function: Function, starts: Collection[NodeValue]) -> None:
        self.function, self.starts = function, starts
        self.order = execution_order(function)
        self.writes = write_order(function)
        self._positions = {node: index for index, node in enumerate(self.order)}
        # For written memory, the values that it would come from after the cut.
        self._roots: dict[NodeValue, NodeValue] = {}
        if self.writes.last_write:
            for node in self.order:
                self._note_roots(node)

    def _note_roots(self, node: Node) -> None:
        for body in node.bodies:
            for inner in execution_order(body):
                self._note_roots(inner)
        for value in filter(None, node._results):
            if value in self.starts or self.writes.regions.of(value) is None:
                continue
            roots = {self.root(source) for source in aliased(value)}
            if len(roots) == 1:
                self._roots[value] = roots.pop()

    def root(self, value: NodeValue) -> NodeValue:
        return self._roots.get(value, value)

    def is_shown(self, write: Node, value: NodeValue) -> bool:
        """Whether `value` comes from a start that was made after `write`, or by it."""
        root = self.root(value)
        made = self._positions.get(root.node, _NOT_GIVEN)
        return root in self.starts and made >= self._positions[write]

    def _needed_writes(self, node: Node) -> Iterator[Node]:
        regions = self.writes.regions
        for write in self.writes.writes_seen.get(node, ()):
            written = regions.of_all(written_values(write))
            read = (v for v in operands(node) if regions.of(v) in written)
            if not all(self.is_shown(write, value) for value in read):
                yield write

    def needs(self, node: Node) -> list[Node]:
        computed = (v.node for v in operands(node) if v not in self.starts)
        local = (other for other in computed if other in self.function)
        return [*local, *self._needed_writes(node)]

    def check_memory(self, nodes: Iterable[Node]) -> None:
        """Refuses a write to one root that a later node would read through another."""
        regions = self.writes.regions
        latest: dict[Region | None, dict[NodeValue, Node]] = {}
        for node in nodes:
            for value in operands(node):
                self._check_read(value, latest.get(regions.of(value), {}))
            for value in written_values(node):
                latest.setdefault(regions.of(value), {})[self.root(value)] = node

    def _check_read(self, value: NodeValue, writes: dict[NodeValue, Node]) -> None:
        root = self.root(value)
        for written, write in writes.items():
            if written is root or self.is_shown(write, value):
                continue
            if start := next((v for v in (root, written) if v in self.starts), None):
                raise GraphError(
                    f"cannot cut at '{start.name}': '{root.name}' and '{written.name}' "
                    f"may share memory that {write._label} overwrites"
                )


def nodes_between(
    function: Function, starts: Collection[NodeValue], ends: Iterable[NodeValue | Node]
) -> list[Node]:
    """Returns, in order, the nodes and writes that `ends` need if `starts` are given.

    Raises GraphError if a start shares written memory with a value that is not made of it.
    """
    cut = _Cut(function, starts)
    roots = [
        end.node if isinstance(end, NodeValue) else end
        for end in ends
        if end not in starts
    ]
    needed = set(depth_first((root for root in roots if root in function), cut.needs))
    nodes = [node for node in cut.order if node in needed]
    if cut.writes.last_write:
        cut.check_memory(nodes)
    return nodes


Ends: TypeAlias = Operand | str | Iterable[Operand | str]


class _Finder:
    """Says which values, or which saves, the caller means."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._values = values_by_name(function)
        self._saves = {save.placeholder.name: save for save in function.saves}

    def inputs(self, ends: Ends) -> dict[NodeValue, str]:
        """Returns each value with the name that it is to have."""
        return {v: name for end in _listed(ends) for name, v in self._meant(end)}

    def outputs(self, ends: Ends) -> dict[NodeValue | SaveNode, str]:
        """An output of the function is its save, which sees the writes before it."""
        found: dict[NodeValue | SaveNode, str] = {}
        for end in _listed(ends):
            if save := self._save(end):
                found[save] = save.placeholder.name
            else:
                found |= {value: name for name, value in self._meant(end)}
        return found

    def _save(self, end: Operand | str) -> SaveNode | None:
        if isinstance(end, str):
            return self._saves.get(end)
        node = end.node if isinstance(end, NodeValue) else end
        if isinstance(node, SaveNode) and node in self._function:
            return node
        save = self._saves.get(node.name)
        if save is not None and save.placeholder is node:
            return save
        return None

    def _meant(self, end: Operand | str) -> list[tuple[str, NodeValue]]:
        if isinstance(end, str) and end in self._values:
            return [(end, self._values[end])]
        if save := self._save(end):
            return [(save.placeholder.name, save.input)]
        if isinstance(end, str):
            end = self._node(end)
        values = [end] if isinstance(end, NodeValue) else filter(None, end._results)
        return [(value.name, self._checked(value)) for value in values]

    def _node(self, name: str) -> Node:
        function = self._function
        nodes = function._nodes.by_name
        if name in nodes:
            return nodes[name]
        for body in nested_functions(function)[1:]:
            if name in body._nodes.by_name or name in values_by_name(body):
                assert body.owner is not None
                raise GraphError(
                    f"'{name}' lies in a body of {body.owner._label}, "
                    "and a cut cannot pass through a body"
                )
        hint = suggestion(name, {*self._values, *nodes})
        raise GraphError(
            f"function '{function.name}' has no value or node '{name}'{hint}"
        )

    def _checked(self, value: NodeValue) -> NodeValue:
        node, function = value.node, self._function
        tables = function._module._storage, function._locals
        is_stored = isinstance(node, Storage) and node._table in tables
        if not is_stored and node not in function:
            raise GraphError(f"{value!r} is not in function '{function.name}'")
        return value


def _listed(ends: Ends) -> list[Operand | str]:
    if isinstance(ends, str) or not isinstance(ends, Iterable):
        ends = [ends]
    listed = list(ends)
    for end in listed:
        if not isinstance(end, str | Node | NodeValue):
            raise ArgumentError(str(mismatch("a value, a node or a name", end)))
    return listed


class _Part:
    """The new function. `values` maps the source's values to their copies in it."""

    def __init__(self, source: Function) -> None:
        module = Module()
        module.opsets = dict(source.module.opsets)
        module._residue = source.module._residue
        module._ledger.provider = source.module._ledger.provider
        prepare_to_copy(source.module, module)
        self.function = module.create_function(source.name)
        self.values: ValueMap = {}
        self.hides_sizes = False
        self._storage = module._storage
        self._counters: dict[str, int] = {}

    def add_input(self, value: NodeValue, name: str) -> None:
        node = value.node
        if isinstance(node, Placeholder) and node._function is None:
            placeholder = copy_storage(node, self.values)
        else:
            placeholder = Placeholder(name, value.type)
            # An input has no content, and its dims are names, however they were computed.
            self.hides_sizes |= (
                held_content(value) is not None or placeholder.type != value.type
            )
            self.values[value] = placeholder.result
        placeholder._name = unique_name(name, self._storage.by_name, self._counters)
        self._storage.enter(placeholder)
        placeholder._is_used = True
        self.function._declared.append(placeholder)

    def add_constant(self, constant: Constant) -> Constant:
        copy = copy_storage(constant, self.values)
        self._storage.enter(copy)
        return copy

    def add_nodes(self, nodes: Sequence[Node]) -> list[Node]:
        """A node may be needed for one result while an input stands for another."""
        inputs = dict(self.values)
        copies = copy_nodes(nodes, self.function, self.values)
        for value, input in inputs.items():
            twin = self.values[value]
            if twin is not input:
                twin._name = None
                twin.type_unsafe_replace_all_uses_with(input)
        self.values |= inputs
        return copies

    def add_output(self, value: NodeValue, name: str, before: Node | None) -> SaveNode:
        copy, outputs = self.values[value], self.function._outputs.by_name
        # Only an input that is saved as it is may give an output its name.
        if name in outputs or self._storage.by_name.get(name) is not copy.node:
            taken = ChainMap(outputs, self._storage.by_name)
            name = unique_name(name, taken, self._counters)
        return self.function.create_save(name, copy, before)


def _take_operands(
    part: _Part, source: Function, read: Iterable[NodeValue]
) -> list[Node]:
    """Brings in what the function does not compute. Gives the constant nodes around it."""
    outside = [v for v in dict.fromkeys(read) if v.node not in source]
    outside = [value for value in outside if value not in part.values]
    order = {input.result: index for index, input in enumerate(source.inputs)}
    for value in sorted(outside, key=lambda v: order.get(v, len(order))):
        if not is_constant(value):
            part.add_input(value, value.name)
    constants = [value.node for value in outside if is_constant(value)]
    for node in constants:
        if isinstance(node, Constant):
            part.add_constant(node)
    return [node for node in constants if not isinstance(node, Constant)]


def _read_by(nodes: Iterable[Node]) -> Iterable[NodeValue]:
    for node in nodes:
        yield from [node.input] if isinstance(node, SaveNode) else operands(node)


def _save_outputs(
    part: _Part, outputs: dict[NodeValue | SaveNode, str], copies: dict[Node, Node]
) -> None:
    """Saves each value as soon as it is made, before a later write can change it."""
    function = part.function
    following, first = dict(pairwise(function)), next(iter(function), None)
    saves = []
    for end, name in outputs.items():
        if isinstance(end, SaveNode):
            value, save = end.input, copies[end]
        else:
            producer = part.values[end].node
            before = following.get(producer) if producer in function else first
            value, save = end, part.add_output(end, name, before)
        assert isinstance(save, SaveNode)
        if part.hides_sizes:
            keep_type(save.output, value.type)
        saves.append(save)
    function._saves = dict.fromkeys(saves)


def extract(
    function: Function | Module, inputs: Ends = (), outputs: Ends | None = None
) -> Module:
    """Returns a new module whose `main` computes `outputs` from `inputs`.

    The source is unchanged. Both take values, nodes or names; `outputs` defaults to the
    function's own. Any other input that is needed follows the named ones. Raises
    GraphError for an unknown name, and for a cut that would separate a write from
    memory that it changes.
    """
    function = function_of(function)
    finder = _Finder(function)
    starts = finder.inputs(inputs)
    ends = finder.outputs(function.saves if outputs is None else outputs)
    if not ends:
        raise GraphError(f"a part of '{function.name}' needs at least one output")
    nodes = nodes_between(function, starts, ends)
    part = _Part(function)
    for value, name in starts.items():
        part.add_input(value, name)
    read = [*_read_by(nodes), *(end for end in ends if isinstance(end, NodeValue))]
    nodes = [*_take_operands(part, function, read), *nodes]
    copies = dict(zip(nodes, part.add_nodes(nodes), strict=True))
    _save_outputs(part, ends, copies)
    # The file's annotations of the part's values need their scales.
    parameters = getattr(function._residue, "annotation_parameters", ())
    for constant in function.module.constants if parameters else ():
        if constant.name in parameters and constant.result not in part.values:
            part.add_constant(constant)._is_used = True
    return part.function.module
