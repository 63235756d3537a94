"""The table of flags: the yes-or-no keys that a node's row in the def table carries."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any, Generic, TypeVar

T = TypeVar("T")


def _flag(doc: str) -> Any:
    return field(default=False, metadata={"doc": doc})


@dataclass(kw_only=True, eq=False, repr=False)
class Flags(Generic[T]):
    """One `T` for each flag: a bool in a definition, and a method on a builder."""

    side_effects: T = _flag("The node must run even if nothing reads it.")
    data_parallel: T = _flag("The node works on each element alone.")
    commutative: T = _flag("The inputs may be swapped.")
    random: T = _flag("The node is never merged or folded, but may go when unused.")
    extra_results: T = _flag("The class gets `add_extra_result(type)`.")
    backend_specific: T = _flag("Makes `is_canonical` false.")


# Each flag's name, with its description.
FLAGS: dict[str, str] = {flag.name: flag.metadata["doc"] for flag in fields(Flags)}
