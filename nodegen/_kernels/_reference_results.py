"""Reads what a reference gave as its node's results, and holds them to their types."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy

from .._wording import counted
from ..graph import (
    ElemKind,
    MapType,
    Node,
    OptionalType,
    SequenceType,
    TensorType,
    Type,
)
from ..graph._internal import Array, dims_agree, dtype_of, elem_kind_of, result_lengths
from ._arrays import as_array


class Misfit(Exception):
    """What a reference gave is wrong. The text continues "the reference ..."."""


def _listed(given: object, node: Node) -> list[object]:
    """One item for each result. A variadic field may have been given as a list."""
    fields = node.definition.results
    if len(fields) == 1 and fields[0].variadic and isinstance(given, list):
        return given
    if not isinstance(given, tuple):
        return [given]
    is_shape = all(isinstance(item, int) for item in given)
    if is_shape and len(node.results) == 1 and not fields[0].variadic:
        return [given]
    if len(fields) == 1 or len(given) != len(fields):
        return list(given)
    listed: list[object] = []
    for field, length, item in zip(fields, result_lengths(node), given, strict=True):
        if field.variadic and isinstance(item, list | tuple):
            listed += item
        elif length or item is not None:
            listed.append(item)
    return listed


def one_for_each_result(given: object, node: Node) -> list[object]:
    """What is given for an omitted result is dropped, and may be left out at the end."""
    results = node.results
    if not results and given is None:
        return []
    listed = _listed(given, node)
    least = max((value.index + 1 for value in results if value), default=0)
    if not least <= len(listed) <= len(results):
        raise Misfit(f"gave {counted(len(listed), 'result')}, but the node has {least}")
    listed += [None] * (len(results) - len(listed))
    return [
        item if value else None for value, item in zip(results, listed, strict=True)
    ]


def _as_tensor(given: object, kind: ElemKind | None) -> Array:
    """Python's numbers have no kind of their own, so they take `kind` where it fits."""
    with suppress(TypeError, ValueError):
        return as_array(given, kind)
    try:
        return as_array(given, None)
    except (TypeError, ValueError):
        raise Misfit(f"gave a {type(given).__name__}, which is no array") from None


def as_result(given: object, type: Type) -> object:
    """An array; or a list of them for a sequence."""
    if given is None or isinstance(type, MapType):
        return given
    if isinstance(type, OptionalType):
        return as_result(given, type.element)
    if isinstance(type, SequenceType) and isinstance(given, list | tuple):
        return [as_result(item, type.element) for item in given]
    if not isinstance(type, TensorType) and _is_list_of_arrays(given):
        return given
    return _as_tensor(given, type.elem_kind)


def _is_list_of_arrays(given: object) -> bool:
    if not isinstance(given, list):
        return False
    return all(isinstance(item, numpy.ndarray) for item in given)


def type_of(result: object) -> str:
    """As a type is printed."""
    if isinstance(result, numpy.ndarray):
        with suppress(TypeError):
            return str(TensorType(elem_kind_of(result.dtype), result.shape))
        return f"an array of {result.dtype}"
    if isinstance(result, list):
        return f"[{', '.join(map(type_of, result))}]"
    return "None" if result is None else f"a {type(result).__name__}"


def fits(result: object, type: Type) -> bool:
    """Whether nothing that is known of `type` contradicts the result."""
    if isinstance(type, OptionalType):
        return result is None or fits(result, type.element)
    if isinstance(type, SequenceType):
        element = type.element
        if isinstance(element, TensorType):
            # As in a feed, the items may have any shapes.
            element = TensorType(element.elem_kind, None)
        return isinstance(result, list) and all(fits(x, element) for x in result)
    if not isinstance(type, TensorType):
        return result is not None
    if not isinstance(result, numpy.ndarray):
        return False
    if type.elem_kind is not None and dtype_of(type.elem_kind) != result.dtype:
        return False
    return dims_agree(type, TensorType(None, result.shape))


def _hint(result: object, type: Type) -> str:
    if not isinstance(result, numpy.ndarray) or type.elem_kind is None:
        return ""
    if dtype_of(type.elem_kind) == result.dtype:
        return ""
    return "; numpy may have widened it, which `astype` undoes"


def check_results(results: Sequence[object], node: Node, sized: Node) -> None:
    """`sized` is `node` with the sizes of this run. Raises Misfit."""
    for value, twin, result in zip(node.results, sized.results, results, strict=True):
        if value is None or twin is None or fits(result, twin.type):
            continue
        expected = str(value.type)
        if twin.type != value.type:
            expected += f", here {twin.type}"
        raise Misfit(
            f"gave {type_of(result)} for {node.result_name(value.index)}, "
            f"whose type is {expected}{_hint(result, twin.type)}"
        )
