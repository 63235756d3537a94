"""Draws operands: their element kinds, their shapes, and whether they are constant."""

from __future__ import annotations

import math
import re
from dataclasses import replace

import numpy

from .._spec import is_real
from ..graph import ElemKind, InputDef
from ..graph._internal import Array, dtype_of
from ._data import STYLES, draw_data
from ._examples import Sketch
from ._instances import Tensor
from ._integers import draw_integer, draw_integers
from ._pool import Pool, Shape
from ._subjects import Slot

# How often each is tried. Any other is tried only if a field allows none of these.
_WEIGHTS = {
    ElemKind.FLOAT32: 16.0,
    ElemKind.FLOAT64: 2.0,
    ElemKind.FLOAT16: 0.7,
    ElemKind.INT32: 3.0,
    ElemKind.INT64: 3.0,
    ElemKind.INT8: 1.2,
    ElemKind.UINT8: 1.2,
    ElemKind.INT16: 0.3,
    ElemKind.UINT16: 0.2,
    ElemKind.UINT32: 0.4,
    ElemKind.UINT64: 0.2,
    ElemKind.BOOL: 0.7,
}
_INDEX_KINDS = {ElemKind.INT32, ElemKind.INT64}
_INDEX_NAME = re.compile(r"ind(ex|ices)|labels?$|ids$|selected|shape|axes|lengths")
_MASK_NAME = re.compile(r"cond|mask|predicate")
_PLACES_NAME = re.compile(r"ind(ex|ices)|label|ids$|selected|target|position")


def allowed_kinds(field: InputDef) -> list[ElemKind]:
    """Those that are tried for the field."""
    if not field.elem_kinds:
        return list(_WEIGHTS)
    common = [kind for kind in field.elem_kinds if kind in _WEIGHTS]
    return common or list(field.elem_kinds)


def draw_kind(pool: Pool, field: InputDef) -> ElemKind:
    """Mostly that of the operands before it."""
    if field.type_var in pool.by_type_var:
        return pool.by_type_var[field.type_var]
    allowed = allowed_kinds(field)
    if not field.elem_kinds and pool.chance(0.8):
        if pool.kinds and _INDEX_NAME.search(field.python_name):
            return ElemKind.INT64
        if _MASK_NAME.search(field.python_name) and pool.chance(0.7):
            return ElemKind.BOOL
    shared = [kind for kind in pool.kinds if kind in allowed]
    if shared and pool.chance(0.85):
        return pool.pick(shared[-2:])
    weights = [_WEIGHTS.get(kind, 1.0) for kind in allowed]
    return pool.rng.choices(allowed, weights)[0]


def takes_only_indices(field: InputDef) -> bool:
    """Whether the field allows no kind but those that indices have."""
    return bool(field.elem_kinds) and set(field.elem_kinds) <= _INDEX_KINDS


def is_index(pool: Pool, field: InputDef, kind: ElemKind) -> bool:
    """Whether an operand looks like a shape, axes or places, and not like data."""
    if kind not in _INDEX_KINDS:
        return False
    if field.elem_kinds:
        if not takes_only_indices(field):
            return False
        # A node of integers alone computes with them.
        return pool.has_data or bool(_INDEX_NAME.search(field.python_name))
    is_apart = bool(pool.kinds) and kind not in pool.kinds[:1]
    return is_apart or bool(_INDEX_NAME.search(field.python_name))


def _places(pool: Pool, shape: Shape) -> Array:
    """Indices that lie within one of the instance's sizes, from either end."""
    size = max(pool.pick((min(pool.lead, default=1), pool.pick(pool.lead or (1,)))), 1)
    least = pool.pick((0, 0, -size))
    places = [pool.rng.randrange(least, size) for _ in range(math.prod(shape))]
    return numpy.array(places).reshape(shape)


def _index_data(pool: Pool, name: str, shape: Shape | None) -> Array:
    if shape is not None:
        return _places(pool, shape)
    if pool.chance(0.85 if _PLACES_NAME.search(name) else 0.05):
        return _places(pool, pool.shape())
    is_single = re.search(r"axis|^k$|depth|^n$", name)
    if pool.chance(0.85 if is_single else 0.05):
        return numpy.array(draw_integer(pool, name)).reshape(pool.pick(((), (), (1,))))
    return numpy.array(draw_integers(pool, name))


def _filler(pool: Pool) -> float:
    """A number that a condition may be waiting for."""
    if pool.clues.numbers and pool.chance(0.65):
        return pool.pick(pool.clues.numbers)
    if pool.chance(0.3):
        size = max(pool.size(), 1)
        return pool.pick((size, size, 1 / size, math.sqrt(size), size**-0.5))
    return pool.pick((0, 1, -1, 2, 0.5, 3, 4, -2))


def _data(pool: Pool, kind: ElemKind, shape: Shape, is_wanted: bool) -> Array:
    if is_wanted and kind is not ElemKind.STRING and pool.chance(0.5):
        return numpy.full(shape, _filler(pool)).astype(dtype_of(kind))
    style = pool.style if pool.chance(0.6) else pool.pick(list(STYLES))
    return draw_data(pool.rng, kind, shape, style, pool.clues.numbers)


def _sketched_kind(pool: Pool, field: InputDef, sketch: Sketch) -> ElemKind:
    """Bare data is of the kind that the node's other operands or its own numbers suggest."""
    if sketch.kind is not None:
        return sketch.kind
    if sketch.data is None or field.type_var in pool.by_type_var:
        return draw_kind(pool, field)
    natural = {"b": ElemKind.BOOL, "i": ElemKind.INT64}.get(sketch.data.dtype.kind)
    allowed = allowed_kinds(field)
    names_indices = _INDEX_NAME.search(field.python_name)
    takes_floats = any(map(is_real, allowed)) and not names_indices
    preferred = [*filter(is_real, pool.kinds), ElemKind.FLOAT32, ElemKind.INT64]
    if natural is ElemKind.BOOL or (natural and not takes_floats):
        preferred.insert(0, natural)
    return next((kind for kind in preferred if kind in allowed), allowed[0])


def _sketched_shape(pool: Pool, sketch: Sketch, sizes: dict[str, int]) -> Shape | None:
    if sketch.data is not None:
        return sketch.data.shape
    if sketch.dims is None or sketch.sizes is None:
        return None
    shape = []
    for dim, size in zip(sketch.dims, sketch.sizes, strict=True):
        if size is None:
            size = pool.pick((1, 2, 3, 4, 5))
        shape.append(sizes.setdefault(dim, size) if isinstance(dim, str) else size)
    return tuple(shape)


def draw_operand(
    pool: Pool, slot: Slot, field: InputDef, sketch: Sketch, sizes: dict[str, int]
) -> Tensor:
    """Fills in what `sketch` leaves open. `sizes` has and gains those of named dims."""
    if slot.literal is not None and sketch.kind is None:
        sketch = replace(sketch, kind=draw_kind(pool, field))
    kind = _sketched_kind(pool, field, sketch)
    shape = _sketched_shape(pool, sketch, sizes)
    as_index = is_index(pool, field, kind)
    is_wanted = slot.name in pool.clues.constants
    if sketch.data is not None:
        array = sketch.data
    elif as_index:
        array = _index_data(pool, field.python_name, shape)
    else:
        if shape is None and is_wanted and pool.chance(0.3):
            shape = pool.pick(((), (), (1,), (1, 1)))
        array = _data(pool, kind, pool.shape() if shape is None else shape, is_wanted)
    is_constant = sketch.is_constant
    if is_constant is None:
        is_bare = sketch.data is not None
        odds = 0.85 if is_wanted or as_index else 0.1
        is_constant = not sketch.is_sequence and (is_bare or pool.chance(odds))
    # The scales in an example are structure, although they are no integers.
    is_bare_float = sketch.kind is None and len(field.elem_kinds) == 1
    as_index = as_index or (is_bare_float and sketch.data is not None)
    array = array.astype(dtype_of(kind))
    return Tensor(array, is_constant, sketch.dims, as_index, sketch.is_sequence)
