"""What the generator and the runtime must agree on. It uses the standard library alone."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Generic, NoReturn, TypeVar

from ._elem_kinds import ElemKind, is_real, storage_kind
from ._member_types import (
    BOOLS,
    MEMBER_ROWS,
    MemberRow,
    MemberType,
    as_sequence,
    instance_of,
    is_bool,
    mismatch,
    parse_bool,
    parse_float,
    parse_int,
    parse_number,
)

__all__ = [
    "BOOLS",
    "DEFAULT_OPSETS",
    "FLAGS",
    "FORMAT_VERSION",
    "KERNEL_KINDS",
    "MEMBER_ROWS",
    "NO_ANNOTATIONS",
    "Annotations",
    "ElemKind",
    "Flags",
    "MemberRow",
    "MemberType",
    "as_sequence",
    "instance_of",
    "is_bool",
    "is_real",
    "mismatch",
    "parse_bool",
    "parse_float",
    "parse_int",
    "parse_number",
    "storage_kind",
]

# Runtimes lag the newest opsets, so a new module has those of ONNX 1.16.
DEFAULT_OPSETS = {"": 21, "ai.onnx.ml": 5}

FORMAT_VERSION = 1
"""The version of the format of generated packages. The runtime refuses others."""

T = TypeVar("T")


def _flag(doc: str) -> Any:
    return field(default=False, metadata={"doc": doc})


@dataclass(kw_only=True, eq=False, repr=False)
class Flags(Generic[T]):
    """The table of flags: the yes-or-no keys that a node's row in the def table carries.

    `T` is a bool in a definition, and a method on a builder.
    """

    side_effects: T = _flag("The node must run even if nothing reads it.")
    data_parallel: T = _flag("The node works on each element alone.")
    commutative: T = _flag("The inputs may be swapped.")
    random: T = _flag("The node is never merged or folded, but may go when unused.")
    extra_results: T = _flag("The class gets `add_extra_result(type)`.")
    backend_specific: T = _flag("Makes `is_canonical` false.")


# Each flag's name, with its description.
# The keys under `kernels`.
KERNEL_KINDS = ("numpy", "torch", "cpp")

FLAGS: dict[str, str] = {flag.name: flag.metadata["doc"] for flag in fields(Flags)}


def _frozen(value: object, owner: str) -> object:
    if isinstance(value, Mapping):
        return Annotations(value, owner)
    if isinstance(value, list | tuple):
        return tuple(_frozen(item, owner) for item in value)
    return value


class Annotations(dict[Any, Any]):
    """A copy of `data` that is read-only at every depth. `owner` names it in errors.

    It is a dict so that `json` and Jinja's filters take it.
    """

    def __init__(self, data: Mapping[Any, Any], owner: str = "") -> None:
        super().__init__({key: _frozen(item, owner) for key, item in data.items()})
        self.owner = owner

    def _refuse(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError("annotations are read-only")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __reduce__(self) -> tuple[object, ...]:
        return Annotations, (dict(self), self.owner)


NO_ANNOTATIONS = Annotations({})
