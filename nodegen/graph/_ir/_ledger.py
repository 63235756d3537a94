"""What a graph keeps so that its types can follow its edits. `_inference` does the work.

A value has three types:

- Its *stated* type, `_type`, is the one that it was given or constructed with. It costs
  nothing to read, and decides what is refused and what a file declares.
- Its *claim*, `_claim`, is what somebody asserts of it: a type that the caller gave, or a
  `Declared` one.
- Its *present* type, `type`, is derived from its node and its claim when it is read.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from .._typesystem._types import Dim, Type

if TYPE_CHECKING:
    from ._function import Function
    from ._module import Module
    from ._node import Node
    from ._value import NodeValue


class Facts(NamedTuple):
    """All that the types after a value can rest on.

    `is_static` tells a tensor that does not depend on the inputs' data. `mark` stands
    for whatever is not known, so that two values of unknown dims do not pass for equal.
    """

    type: Type
    content: tuple[Dim, ...] | None = None
    is_static: bool = False
    mark: object = None


class Basis(NamedTuple):
    """A node's members, and the facts of its operands, at some moment."""

    members: tuple[object, ...]
    operands: tuple[Facts, ...]


class Declared(NamedTuple):
    """A type from a file or a pass, which holds while what it rests on stays the same.

    Without a `basis`, it rests on the graph as it was before any edit.
    """

    type: Type
    basis: Basis | None = None


Claim: TypeAlias = Type | Declared | None


class Substitution(NamedTuple):
    """A pass made `slots` read `new` for `old`. With `adopts`, `new` may take its type."""

    old: NodeValue
    new: NodeValue
    slots: list[tuple[Node, int]]
    adopts: bool


class Ledger:
    """A module's edits that the derived types do not show yet."""

    __slots__ = (
        "credit",
        "edited",
        "has_claims",
        "is_edited",
        "is_settled",
        "is_settling",
        "module",
        "opsets",
        "provider",
        "substitutions",
    )

    def __init__(
        self,
        module: Module,
        has_claims: bool = False,
        is_edited: bool = False,
        provider: str | None = None,
    ) -> None:
        self.module = module
        self.has_claims = has_claims  # whether any type may be `Declared`
        self.is_edited = is_edited  # ever, so that a stated type may be stale
        self.provider = provider  # for the nodes whose dialect has none
        self.credit = 0  # the steps that carrying edits downstream may still take
        self.edited: set[Node] = set()
        self.substitutions: list[Substitution] = []
        # Those that the types were derived for; None until the first is.
        self.opsets: dict[str, int] | None = None
        self.is_settled = self.is_settling = False

    def copy_for(self, module: Module) -> Ledger:
        """For a copy of the module, in which nothing is derived yet."""
        return Ledger(module, self.has_claims, self.is_edited, self.provider)

    def __reduce__(self) -> tuple[object, ...]:
        return Ledger, (self.module, self.has_claims, self.is_edited, self.provider)


class _Clock:
    """Advances with every edit that a derived type could depend on."""

    time = 0


clock = _Clock()


class Record:
    """What is derived for a node: one item for each result.

    `before` has the facts as they were before any edit, and `claims` the claimed types
    that hold. With a `ledger`, the record hears of every edit that concerns it. Any other,
    such as a detached node's, is good only while the clock shows its `stamp`.
    """

    __slots__ = (
        "before",
        "claims",
        "facts",
        "function",
        "ledger",
        "misfit",
        "module",
        "shown",
        "stamp",
    )

    def __init__(self, facts: Sequence[Facts], module: Module | None) -> None:
        self.facts = self.before = facts
        self.module = module
        self.claims: Sequence[Type] = ()
        # The types with their declared names, if those differ from the derived ones.
        self.shown: Sequence[Type] | None = None
        self.misfit: str | None = None
        self.function: Function | None = None
        self.ledger: Ledger | None = None
        self.stamp: int | None = None

    def type_shown(self, index: int) -> Type:
        """A result's present type."""
        if self.shown is None:
            return self.facts[index].type
        return self.shown[index]

    def is_current(self, node: Node) -> bool:
        """Whether it can be read as it is."""
        ledger = self.ledger
        if node._function is not self.function:
            return False
        if ledger is None:
            return self.stamp == clock.time
        return ledger.is_settled and ledger.opsets == ledger.module.opsets


class _View(threading.local):
    """While a constructor evaluates a type rule, values show their stated types.

    While types are being derived, values show the derived names of their dims.
    """

    is_stated = False
    is_deriving = False


view = _View()


@contextmanager
def stated_types(is_stated: bool = True) -> Iterator[None]:
    """Within it, `type` gives a value's stated type; with False, its present one."""
    was_stated, view.is_stated = view.is_stated, is_stated
    try:
        yield
    finally:
        view.is_stated = was_stated
