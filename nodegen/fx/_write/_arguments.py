"""Turns feeds into the arguments of a graph module."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy
import torch

from ...graph import Function, Placeholder
from ...graph._internal import NumberPayload, dtype_of, may_write, payload_of
from .._memory import Layout, by_memory, copy_group
from .._residue import InputResidue, is_python_number, residue_of
from .._tensors import DTYPES, to_tensor


def _layout(placeholder: Placeholder) -> Layout | None:
    residue = residue_of(placeholder, InputResidue)
    if residue is None:
        return None
    return residue.layout


def _argument(placeholder: Placeholder, feeds: Mapping[str, object]) -> object:
    """A tensor that this gives shares the feed's memory."""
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


def _arranged(
    placeholder: Placeholder, tensor: torch.Tensor, as_exported: bool
) -> torch.Tensor:
    layout = _layout(placeholder)
    if layout is None:
        if as_exported:
            return tensor.contiguous()
        return tensor
    # An array has no storage offset, so one that is like the example gets its offset.
    if as_exported or layout.is_assumed or layout.describes(tensor):
        return layout.arrange(tensor)
    return tensor


def _arguments(
    function: Function,
    inputs: Sequence[Placeholder],
    feeds: Mapping[str, object],
    as_exported: bool,
) -> list[object]:
    """Copies, since the program may write to its inputs."""
    arguments = {p: _argument(p, feeds) for p in inputs}
    tensors = {p: a for p, a in arguments.items() if isinstance(a, torch.Tensor)}
    for group in by_memory(tensors):
        copies = copy_group([tensors[placeholder] for placeholder in group])
        must_overlap = len(group) > 1 and may_write(function)
        for placeholder, copy in zip(group, copies, strict=True):
            if not must_overlap:
                copy = _arranged(placeholder, copy, as_exported)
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
    """The arguments to try: laid out as they were fed, then as the examples were.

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
