"""Draws the values of members, and the result types that a caller gives."""

from __future__ import annotations

import inspect
import re
from collections.abc import Sequence
from enum import Enum

from .._spec import MEMBER_ROWS
from ..graph import ElemKind, MemberDef, ResultDef, TensorType, Type, UnknownType
from ..graph._internal import UserType
from ._data import draw_data
from ._instances import Body, Call, Tensor
from ._integers import draw_integer, draw_integers
from ._pool import Pool
from ._subjects import Slot

_TINY = re.compile(r"(^|_)eps(ilon)?($|_)")
_FLOATS = (0, 0.25, 0.5, 0.5, 1, 1, 1.5, 2, 2, 3, 0.1, 0.3, 0.7, -0.5, -1, -2)
_KINDS = [ElemKind(name) for name in ("float32", "float64", "float16", "bool")]
_KINDS += [ElemKind(name) for name in ("int8", "int32", "int64", "uint8")]
_ARGUMENTS = {
    "int": (1, 2, 3, 7, 11, -5),
    "float": (0.1, 1.5, -2.25, 1 / 3),
    "str": ("a", "two words", "a,b", "1/3", "2/7"),
    "bool": (False, True),
    "tuple": ((1, 2), (3,), ()),
}
_SIGNATURES = [[name] for name in _ARGUMENTS] + [["str"], ["int"] * 3, []]
_SIGNATURES += [["int", "int"], ["int", "int"], ["float", "float"]]


def _float(pool: Pool, name: str) -> float:
    if _TINY.search(name):
        return pool.pick((1e-5, 1e-3, 0.1, 0.5))
    if pool.clues.numbers and pool.chance(0.25):
        return float(pool.pick(pool.clues.numbers))
    return float(pool.pick(_FLOATS))


def _call(pool: Pool, type: UserType) -> Call:
    """Arguments that the class may take. The constructor has the last word."""
    cls = type.python
    if inspect.isclass(cls) and issubclass(cls, Enum):
        return Call((pool.pick(list(cls)).value,))
    hints = list(map(str, getattr(cls, "__annotations__", {}).values()))
    if not hints or pool.chance(0.2):
        hints = pool.pick(_SIGNATURES)
    arguments = []
    for hint in hints:
        named = sorted((name for name in _ARGUMENTS if name in hint), key=hint.index)
        choices: Sequence[object] = _ARGUMENTS[named[0] if named else "int"]
        arguments.append(pool.pick(choices))
    return Call(tuple(arguments))


def _tensor_type(pool: Pool) -> Type:
    kind = pool.kinds[0] if pool.kinds else ElemKind.FLOAT32
    return TensorType(kind, pool.shape())


def _constant(pool: Pool) -> Tensor:
    kind = pool.pick((ElemKind.FLOAT32, ElemKind.FLOAT32, ElemKind.INT64))
    shape = pool.pick(((1,), pool.shape()))
    return Tensor(draw_data(pool.rng, kind, shape, pool.style), True, is_index=True)


def _body(pool: Pool) -> Body:
    """It passes its parameters on."""
    count = pool.pick((len(pool.shapes), 1, 0))
    outputs: Sequence[int | Tensor] = range(count) or [_constant(pool)]
    return Body((UnknownType(),) * count, tuple(outputs))


def _text(pool: Pool, slot: Slot, field: MemberDef) -> str:
    """Only what is mentioned somewhere, since any other text may mean nothing."""
    words = pool.clues.words[slot.name] + pool.clues.words[field.python_name]
    if isinstance(field.default, str):
        words = [*words, field.default]
    return pool.pick(list(dict.fromkeys(words)) or ("a", "", "täxt"))


def _item(pool: Pool, slot: Slot, field: MemberDef) -> object:
    name = field.python_name
    match MEMBER_ROWS[field.type].item:
        case "bool":
            return pool.chance(0.5)
        case "int":
            number = draw_integer(pool, name)
            return abs(number) if field.type == "uint" else number
        case "float":
            return _float(pool, name)
        case "complex":
            return pool.pick((_float, draw_integer))(pool, name)
        case "str":
            return _text(pool, slot, field)
        case "bytes":
            return pool.pick((b"", b"a", b"a\x00b"))
        case "ElemKind":
            return pool.pick(_KINDS)
        case "Type":
            return _tensor_type(pool)
        case "Array":
            return _constant(pool)
    return _body(pool)


def default_of(field: MemberDef) -> object:
    """As an instance holds it."""
    if field.is_enum and field.default is not None:
        return field.default.value
    return field.default


def has_default(field: MemberDef) -> bool:
    """Whether a caller may leave the member out."""
    return field.default is not None or field.may_be_none


def draw_member(pool: Pool, slot: Slot, field: MemberDef) -> object:
    """A value for the member, which the node may yet refuse."""
    if has_default(field) and pool.chance(pool.caution):
        return default_of(field)
    if isinstance(field.type, UserType):
        return _call(pool, field.type)
    if field.is_enum:
        return pool.pick(list(field.type)).value
    row = MEMBER_ROWS[field.type]
    if not row.is_list:
        return _item(pool, slot, field)
    if row.item == "int":
        numbers = draw_integers(pool, field.python_name)
        return tuple(map(abs, numbers)) if field.type == "uints" else numbers
    length = pool.pick((1, 2, len(pool.lead), pool.size()))
    return tuple(_item(pool, slot, field) for _ in range(length))


def draw_result(pool: Pool, slot: Slot, field: ResultDef) -> object:
    """Whether an optional result exists, how many a variadic one has, and their types."""
    if slot.is_list:
        return (UnknownType(),) * (slot.count or pool.pick((1, 2, 2, 3)))
    if slot.may_be_none and pool.chance(max(pool.caution, 0.3)):
        return None
    if field.needs_type and not slot.may_be_none and pool.chance(0.8):
        return _tensor_type(pool)
    return UnknownType()
