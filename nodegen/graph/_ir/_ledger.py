"""What a graph keeps so that its types can follow its edits. `_inference` does the work."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from .._typesystem._dims import LeastSizes
from .._typesystem._types import Dim, Type

if TYPE_CHECKING:
    from ._module import Module
    from ._node import Node


@dataclass(frozen=True, slots=True, eq=False)
class Facts:
    """A value's type, and all else that later types may depend on. Equal facts are shared."""

    type: Type
    content: tuple[Dim, ...] | None = None  # the elements of a small integer tensor
    is_static: bool = False  # whether it is independent of the inputs' data
    data: Hashable = None  # of a constant: its bytes if it is small, or else a token
    doubt: int = 0  # which of its unknown parts an edit may have changed
    least: LeastSizes = ()  # of names: at smaller sizes, a node before it would fail


class Declared(NamedTuple):
    """A type from a file or a pass, which unlike the caller's gives way to edits.

    The sizes count only if it `is_trusted`, as those of a PyTorch program are.
    """

    type: Type
    is_trusted: bool = False


class Snapshot(NamedTuple):
    """A node's members, operand facts and derived types, as they were before an edit."""

    members: tuple[object, ...]
    sources: tuple[Facts, ...]
    derived: Sequence[Type]
    is_edited: bool = False  # whether the user has since edited this very node


class Ledger:
    """A module's edits that its types do not show yet, and what is known of its past."""

    __slots__ = (
        "credit",
        "edited",
        "has_declared",
        "has_snapshots",
        "has_user_edits",
        "has_writes",
        "is_edited",
        "is_settled",
        "is_settling",
        "memo",
        "module",
        "opsets",
        "provider",
    )
    _LASTING = (
        "has_declared",
        "has_snapshots",
        "has_user_edits",
        "has_writes",
        "is_edited",
        "provider",
    )

    def __init__(self, module: Module) -> None:
        self.module = module
        self.has_declared = False  # whether any type may be `Declared`
        self.has_snapshots = False
        self.has_writes = False
        self.is_edited = False  # by the user or by a pass
        self.has_user_edits = False
        self.provider: str | None = None  # for the nodes whose dialect has none
        self.edited: set[Node] = set()
        self.credit = 0  # the steps that carrying edits downstream may still take
        # Those that the types were derived for; None until the first is.
        self.opsets: dict[str, int] | None = None
        self.is_settled = self.is_settling = False
        # The record of each distinct node, so that its repeats are not derived again.
        self.memo: dict[Hashable, Record] = {}

    def prepare_for_edit(self) -> None:
        """Gives the nodes their snapshots, if types are declared and they have none yet."""
        if self.has_declared and not self.has_snapshots:
            from .._inference._derive import take_snapshots

            take_snapshots(self)

    def note_user_edit(self) -> None:
        """After the first, what is declared of a body's parameters is in doubt."""
        if not self.has_user_edits and self.has_declared:
            from ._bodies import nested_functions

            for function in nested_functions(*self.module.functions):
                if function._owner is not None:
                    note_change(function._owner, self)
        self.has_user_edits = True

    def copy_for(self, module: Module) -> Ledger:
        """Returns the ledger for a copy of the module, in which nothing is derived yet."""
        copy = Ledger(module)
        for name in self._LASTING:
            setattr(copy, name, getattr(self, name))
        return copy

    def __reduce__(self) -> tuple[object, ...]:
        state = {name: getattr(self, name) for name in self._LASTING}
        return Ledger, (self.module,), (None, state)


class Record:
    """The derived facts of a node's results. Equal nodes with equal operands share one.

    With a `ledger`, it hears of every edit that concerns it. Any other, such as a detached
    node's, is good only while the clock shows its `stamp`.
    """

    __slots__ = ("derived", "facts", "ledger", "misfit", "module", "stamp")

    def __init__(self, facts: Sequence[Facts], module: Module | None = None) -> None:
        self.facts = facts
        self.module = module
        # By the definition alone, if something given or declared is in `facts` too.
        self.derived: Sequence[Type] | None = None
        self.misfit: str | None = None
        self.ledger: Ledger | None = None
        self.stamp: Record | None = None

    @property
    def derived_types(self) -> Sequence[Type]:
        """The types by the definition alone."""
        return self.derived or [facts.type for facts in self.facts]

    def is_current(self) -> bool:
        """Whether it can be read as it is."""
        ledger = self.ledger
        if ledger is None:
            return self.stamp is clock.now or self.stamp is self
        return ledger.is_settled and ledger.opsets == ledger.module.opsets


class _Clock:
    """Advances with every edit that a type could depend on.

    `now` also serves as the record of a node whose constructor has worked out its type.
    """

    def __init__(self) -> None:
        self.now = Record(())

    def tick(self) -> None:
        self.now = Record(())


clock = _Clock()


def note_change(node: Node, ledger: Ledger | None) -> None:
    """Has the node's types, and those after it, derived again."""
    clock.tick()
    if ledger is not None and ledger.opsets is not None:
        ledger.edited.add(node)
        ledger.is_settled = False


def note_edit(node: Node, by_user: bool = True) -> None:
    """Notes an edit that is about to be made. A pass keeps a node's meaning; a user may not."""
    ledger = node._ledger
    if ledger is not None:
        ledger.prepare_for_edit()
        ledger.is_edited = True
        if by_user:
            ledger.note_user_edit()
    extra = node._extra
    if by_user and extra is not None and extra.snapshot is not None:
        extra.snapshot = extra.snapshot._replace(is_edited=True)
    note_change(node, ledger)
