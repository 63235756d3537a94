"""The elements of a small tensor, as text."""

from __future__ import annotations

import math

from ..._spec import ElemKind
from .._typesystem._payload import Array, NumberPayload, Payload

_MOST_ELEMENTS = 8


def numbers_text(payload: Payload) -> str | None:
    """A number, or nested lists. None if the tensor is large, in a file or unreadable."""
    if isinstance(payload, NumberPayload):
        return repr(payload.value)
    if payload.is_external or not _has_few_numbers(payload):
        return None
    try:
        array = payload.array
    except Exception:
        # Each format's library fails in its own way, and a damaged model must print.
        return None
    return _nested(array)


def _has_few_numbers(payload: Payload) -> bool:
    type = payload.type
    if type.dims is None or type.elem_kind in (None, ElemKind.STRING):
        return False
    if not all(isinstance(dim, int) and dim >= 0 for dim in type.dims):
        return False
    # An empty row takes room too.
    return bool(math.prod(max(dim, 1) for dim in type.dims) <= _MOST_ELEMENTS)


def _nested(array: Array) -> str:
    if array.ndim == 0:
        # numpy's own text has the fewest digits that the element kind needs.
        return str(array[()])
    return f"[{', '.join(map(_nested, array))}]"
