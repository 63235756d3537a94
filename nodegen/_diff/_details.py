"""What a node holds beside its operands, in a form that two models can share."""

from __future__ import annotations

import hashlib
from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

import numpy

from ..graph import Function, Node, OpaqueNode
from ..graph._internal import (
    Payload,
    byte_size,
    dtype_of,
    items,
    member_value,
    numbers_text,
    plain_key,
    stored_attributes,
    undefined_attributes,
    value_text,
)


class Detail(NamedTuple):
    """`key` is compared, and `value` is shown."""

    key: Hashable
    value: object


Details = dict[str, Detail]


def _digest(payload: Payload) -> bytes:
    digest = hashlib.sha256()
    for chunk in payload.chunks():
        digest.update(chunk)
    return digest.digest()


def _key(value: object) -> Hashable:
    """As `plain_key`, but it keeps no tensor in memory, and leaves bodies out."""
    if isinstance(value, Payload):
        return value.type, value.is_dense, _digest(value)
    if isinstance(value, Function):
        return Function
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    if isinstance(value, Mapping):
        return tuple((name, _key(value[name])) for name in sorted(value))
    if not isinstance(value, Hashable):
        return repr(value)
    return plain_key(value)


def detail(value: object) -> Detail:
    """For a value that no definition describes."""
    return Detail(_key(value), value)


def _members(node: Node) -> Iterator[tuple[str, Detail]]:
    for index, field in enumerate(node.definition.members):
        stored = node._members[index]
        if stored is None:
            continue
        if any(isinstance(item, Payload | Function) for item in items(stored)):
            yield field.name, detail(stored)
        else:
            yield field.name, Detail(field.key(stored), member_value(node, index))


def node_details(node: Node) -> Details:
    """Its members or attributes, and which results it has."""
    if isinstance(node, OpaqueNode):
        found = {name: detail(v) for name, v in stored_attributes(node).items()}
    else:
        found = dict(_members(node))
    for attribute in undefined_attributes(node):
        if not attribute.is_note:
            found[attribute.name] = detail(attribute.content)
    present = [value.index for value in node.results if value is not None]
    if present != [0]:
        found["(results)"] = detail(present)
    return found


def _elements_text(old: Payload, new: Payload) -> str | None:
    """How far apart two tensors of one type are. None unless both are plain numbers."""
    kind, size = old.type.elem_kind, byte_size(old.type)
    if size is None or not (old.is_dense and new.is_dense):
        return None
    dtype = dtype_of(kind)
    # Narrower elements may be packed, and wider ones are complex.
    if dtype.kind not in "biuf" and dtype.itemsize != 2:
        return None
    bits = f"u{dtype.itemsize}"
    count, largest = 0, 0.0
    for ours, theirs in zip(old.chunks(), new.chunks(), strict=False):
        if len(ours) != len(theirs) or len(ours) % dtype.itemsize:
            return None
        a, b = numpy.frombuffer(ours, dtype), numpy.frombuffer(theirs, dtype)
        differs = a.view(bits) != b.view(bits)
        count += int(differs.sum())
        with numpy.errstate(all="ignore"):
            gaps = abs(a[differs].astype(float) - b[differs].astype(float))
            largest = gaps.max(initial=largest)
    total = size // dtype.itemsize
    return f"{count} of {total} elements differ, by up to {largest:.3g}"


def _tensors_text(old: Payload, new: Payload) -> str:
    if old.type == new.type and old.is_dense == new.is_dense:
        before, after = numbers_text(old), numbers_text(new)
        if before and after and before != after:
            return f"{before} -> {after}"
        return _elements_text(old, new) or "the elements differ"
    before, after = (
        value_text(payload) + ("" if payload.is_dense else " (not dense)")
        for payload in (old, new)
    )
    return f"{before} -> {after}"


def change_text(name: str, old: Detail | None, new: Detail | None) -> str:
    """Says how one detail changed. None stands for one that is not set."""
    before, after = (None if side is None else side.value for side in (old, new))
    if isinstance(before, Payload) and isinstance(after, Payload):
        return f"{name}: {_tensors_text(before, after)}"
    if value_text(before) == value_text(after):
        return f"{name} differs"
    return f"{name}: {value_text(before)} -> {value_text(after)}"
