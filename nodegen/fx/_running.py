"""Hands data to PyTorch: a whole program's feeds, or the inputs of one segment.

A segment is a part of a graph whose other parts are not PyTorch's. It shares their memory.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import cast

import numpy
import torch
from torch.utils._pytree import tree_leaves

from ..graph import Function, GraphError, MemberDef, Node, NodeValue, Placeholder
from ..graph._internal import NumberPayload, payload_of, residue
from ..graph.queries import dtype_of, input_field_at, may_write
from ._calls import Given, arguments_of, given_by, target_of
from ._memory import Layout, by_memory, copy_group
from ._residue import BodyResidue, InputResidue, Origin, is_python_number, residue_of
from ._schema import copies_by_strides, reads_strides
from ._tensors import DTYPES, can_share, literal_of, map_leaves, to_tensor
from ._write_graph import FunctionWriter, private_state
from ._write_meta import Notes, restore_meta

RunBody = Callable[[Function, Sequence[object]], list[object]]


def _layout(placeholder: Placeholder) -> Layout | None:
    loaded = residue_of(placeholder, InputResidue)
    return loaded.layout if loaded else None


def _argument(placeholder: Placeholder, feeds: Mapping[str, object]) -> object:
    """Converts one input's feed or default. A tensor shares the feed's memory."""
    default = payload_of(placeholder)
    if placeholder.name not in feeds and isinstance(default, NumberPayload):
        return default.value
    feed = feeds.get(placeholder.name, placeholder.default)
    if not isinstance(feed, numpy.ndarray):
        return feed
    if is_python_number(placeholder):
        return feed.item()
    tensor, kind = to_tensor(feed), placeholder.type.elem_kind
    # An array holds a packed kind as plain integers.
    if _layout(placeholder) and kind in DTYPES and dtype_of(kind) == feed.dtype:
        return tensor.view(DTYPES[kind])
    return tensor


def _arranged(layout: Layout | None, tensor: torch.Tensor) -> torch.Tensor:
    """Gives a tensor the example's strides, or plain ones if there was no example."""
    return tensor.contiguous() if layout is None else layout.arrange(tensor)


def _arguments(
    function: Function,
    inputs: Sequence[Placeholder],
    feeds: Mapping[str, object],
    as_exported: bool,
) -> list[object]:
    """Converts and copies the feeds, since the program may write to its inputs."""
    arguments = {p: _argument(p, feeds) for p in inputs}
    tensors = {p: a for p, a in arguments.items() if isinstance(a, torch.Tensor)}
    for group in by_memory(tensors):
        copies = copy_group([tensors[placeholder] for placeholder in group])
        must_overlap = len(group) > 1 and may_write(function)
        for placeholder, copy in zip(group, copies, strict=True):
            layout = _layout(placeholder)
            # An array has no storage offset, so one that is like the example gets one.
            needs_layout = layout and (layout.is_assumed or layout.describes(copy))
            if (as_exported or needs_layout) and not must_overlap:
                copy = _arranged(layout, copy)
            arguments[placeholder] = copy
    return list(arguments.values())


def _strides(arguments: list[object]) -> list[tuple[int, ...]]:
    return [item.stride() for item in arguments if isinstance(item, torch.Tensor)]


def is_program_input(placeholder: Placeholder) -> bool:
    """Whether it was loaded from a program."""
    is_loaded = residue_of(placeholder, InputResidue) is not None
    return is_loaded or is_python_number(placeholder)


def argument_lists(
    function: Function,
    feeds: Mapping[str, object],
    inputs: Sequence[Placeholder] | None = None,
) -> Iterator[list[object]]:
    """Yields the arguments to try: laid out as they were fed, then as the examples were.

    Export drops a `contiguous()` that its example did not need, so a program may refuse
    a layout that its model took. With `inputs`, the arguments are for those alone.
    """
    if inputs is None:
        inputs = function.inputs
    as_fed = _arguments(function, inputs, feeds, as_exported=False)
    tried = _strides(as_fed)
    yield as_fed
    as_exported = _arguments(function, inputs, feeds, as_exported=True)
    if _strides(as_exported) != tried:
        yield as_exported


def _as_tensors(data: object) -> object:
    """Puts a tensor in the place of each array."""
    if isinstance(data, list):
        return list(map(_as_tensors, data))
    if isinstance(data, numpy.ndarray):
        return to_tensor(data)
    return data


def _example(input: torch.fx.Node, notes: Notes) -> object:
    """Finds what a loaded call had in the place where it now reads `input`."""
    for user in input.users:
        origin = notes.origins.get(user)
        if origin is None or origin.call is None:
            continue
        now, then = tree_leaves((user.args, user.kwargs)), tree_leaves(origin.call)
        if len(now) == len(then):
            return next((b for a, b in zip(now, then, strict=True) if a is input), None)
    return None


def _is_read_as_a_number(input: Placeholder) -> bool:
    fields = (input_field_at(user, index) for user, index in input.result.uses)
    return all(isinstance(field, MemberDef) for field in fields)


def _as_number(data: object) -> object:
    if isinstance(data, numpy.ndarray):
        return data.item()
    return data


def _shared(input: Placeholder, needed: Layout | None, data: object) -> object:
    """Converts an input that is written in place, and so cannot be copied."""
    if not isinstance(data, numpy.ndarray):
        return _as_tensors(data)
    if not can_share(data):
        raise GraphError(
            f"'{input.name}' is written in place, but PyTorch cannot share its memory"
        )
    tensor = to_tensor(data)
    found = Layout.of(tensor)
    if needed and found and tensor.numel() and tensor.dim() == len(needed.shape):
        order = needed.order()
        if found.is_dense(order) != needed.is_dense(order):
            raise GraphError(
                f"'{input.name}' is written in place, and an edit has changed its strides"
            )
    return tensor


def _in_example_layout(example: Layout | None, data: object) -> object:
    """Gives an input the strides that the program's views count on, or plain ones."""
    if isinstance(data, numpy.ndarray):
        return _arranged(example, to_tensor(data))
    found = Layout.of(data)
    if example is None or found is None or len(found.shape) != len(example.shape):
        return _as_tensors(data)
    # An edit may have dropped the copy that made it dense.
    order = example.order()
    if example.is_dense(order) and not found.is_dense(order):
        return example.arrange(cast(torch.Tensor, data))
    return data


class Segment:
    """A part of a graph as a graph module.

    `written` has the inputs and outputs whose memory some node of the graph writes.
    """

    def __init__(self, function: Function, written: Collection[Placeholder]) -> None:
        notes = Notes()
        self.graph_module = FunctionWriter(
            function, private_state(function), notes
        ).write()
        self._converters: list[Callable[[object], object]] = []
        nodes = self.graph_module.graph.find_nodes(op="placeholder")
        calls = self.graph_module.graph.nodes
        needs_strides = any(
            reads_strides(call.target) or copies_by_strides(call.target)
            for call in calls
        )
        for input, node in zip(function.inputs, nodes, strict=True):
            example = _example(node, notes)
            if example is not None:
                notes.origins[node] = Origin({"val": example})
            if isinstance(example, torch.SymInt) or _is_read_as_a_number(input):
                self._converters.append(_as_number)
            elif input in written:
                needed = Layout.of(example) if needs_strides else None
                self._converters.append(partial(_shared, input, needed))
            else:
                self._converters.append(partial(_in_example_layout, Layout.of(example)))
        if written:
            # A copy would miss the writes of the other parts.
            notes.pinned.update(calls)
            notes.outputs[self.graph_module.graph] = []
        restore_meta(self.graph_module, notes)

    def arguments(self, inputs: Sequence[object]) -> list[object]:
        """Converts the inputs to the arguments of `graph_module`."""
        pairs = zip(self._converters, inputs, strict=True)
        return [convert(data) for convert, data in pairs]


def _body_as_callable(body: Function, run_body: RunBody) -> Callable[..., object]:
    loaded = residue(body)

    def call(*arguments: object) -> object:
        outputs = tuple(map(_as_tensors, run_body(body, arguments)))
        if isinstance(loaded, BodyResidue) and not loaded.gives_sequence:
            return outputs[0]
        return outputs

    return call


def _bind(given: Given, result: object, results: list[object]) -> None:
    if isinstance(given, NodeValue):
        results[given.index] = result
    elif given is not None:
        for item, part in zip(given, cast(list[object], result), strict=False):
            _bind(item, part, results)


def call_with_bodies(
    node: Node, data: Mapping[NodeValue, object], run_body: RunBody
) -> list[object]:
    """Calls the node's operator with Python functions for its bodies. Gives its results."""

    def argument(item: object) -> object:
        if isinstance(item, Function):
            return _body_as_callable(item, run_body)
        if not isinstance(item, NodeValue):
            return item
        # A number that stands in a tensor's place stays a number.
        literal = literal_of(item)
        return _as_tensors(data[item]) if literal is None else literal.value

    target = target_of(node)
    assert target is not None
    args, kwargs = map_leaves(arguments_of(node, target), argument)
    results: list[object] = [None] * len(node.results)
    _bind(given_by(node), target(*args, **kwargs), results)
    return results
