"""Takes effect tokens out of calls. The order of the nodes says what the tokens said."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, cast

from torch._higher_order_ops.effects import with_effects
from torch.utils._pytree import KeyPath, SequenceKey

from .._residue import VALUE_KEYS, Origin, Target
from .._schema import is_operator, schema_of

# Stands for any token while a program is read.
TOKEN = object()


class PlainCall(NamedTuple):
    """`is_bare` says that it gives one value or none, and no sequence."""

    target: Target
    args: tuple[object, ...]
    origin: Origin
    is_bare: bool


def without_token(target: Target, args: Sequence[object], origin: Origin) -> PlainCall:
    """The call behind one that takes a token and gives another before its results."""
    rest = [argument for argument in args if argument is not TOKEN]
    examples = tuple(origin.meta["val"][1:])
    is_bare = False
    if target is with_effects:
        target = cast(Target, rest.pop(0))
        if is_operator(target):
            is_bare = len(schema_of(target).returns) <= 1
        else:
            is_bare = all(example is None for example in examples)
    meta = {key: value for key, value in origin.meta.items() if key not in VALUE_KEYS}
    if is_bare:
        meta["val"] = next(iter(examples), None)
    else:
        meta["val"] = examples
    if bindings := origin.meta.get("unbacked_bindings"):
        meta["unbacked_bindings"] = {
            symbol: _path_without_token(path, is_bare)
            for symbol, path in bindings.items()
        }
    return PlainCall(target, tuple(rest), Origin(meta), is_bare)


def _path_without_token(path: KeyPath, is_bare: bool) -> KeyPath:
    """The way from a call's value to one of its sizes."""
    first, *rest = path
    if is_bare or not isinstance(first, SequenceKey):
        return tuple(rest)
    return (SequenceKey(first.idx - 1), *rest)
