"""Values and their uses. Only this module writes a use list."""

from __future__ import annotations

from collections.abc import Container, Iterable
from functools import total_ordering
from itertools import chain
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from ..._spec import ElemKind, mismatch
from .._node_def import Source
from .._typesystem._errors import ArgumentError, GraphError
from .._typesystem._types import UNKNOWN, Type, dims_agree, types_agree
from ._ledger import Declared, clock, note_change, note_edit

if TYPE_CHECKING:
    from ._function import Function
    from ._node import Node, Operand

PREDICATE: Final = -1  # the operand index of a node's predicate

# A use list is a flat tuple (user, index, user, index, ...), which is small and
# quick to extend. Past this length it is a dict, in which removal takes constant time.
_FLAT_LIMIT: Final = 16
_new_tuple = tuple.__new__  # a NamedTuple's own constructor is slow


class NodeUse(NamedTuple):
    """One place where a value is read: the node `user`, and an `index` in its inputs.

    The index of a predicate is -1.
    """

    user: Node
    index: int  # type: ignore[assignment]

    @property
    def value(self) -> NodeValue:
        """The value that is read at this place now."""
        value = self.user._operand(self.index)
        assert value is not None
        return value

    def set(self, value: Operand) -> None:
        """Makes the user read `value` at this place."""
        if self.index == PREDICATE:
            self.user.predicate = value
        else:
            self.user.set_input(self.index, value)


@total_ordering
class NodeValue(Source):
    """One result of a node. Each result has one object, so `==` is identity."""

    __slots__ = ("_declaration", "_name", "_type", "_uses", "index", "node")

    _declaration: (
        Type | Declared | None
    )  # what the caller gave, or else a file or a pass
    _name: str | None
    _type: Type  # as last derived
    _uses: Any  # a flat tuple or a dict, which mypy cannot tell apart cheaply
    node: Node
    index: int

    def __init__(self) -> None:
        raise TypeError("values are made by their nodes; read node.results")

    @property
    def name(self) -> str:
        """The value's name: the one that it was given, or else one made from its node's."""
        return self._name or self.output_name(strip_zero=True)

    @name.setter
    def name(self, name: str) -> None:
        if self.node._is_storage:
            self.node.name = name
        else:
            self._name = name

    @property
    def type(self) -> Type:
        """The value's type, which is kept up to date through every edit."""
        record = self.node._derived
        if record is clock.now or (record is not None and record.is_current()):
            return self._type
        if not self.node._has_fixed_type:
            self.node._derive()
        return self._type

    @property
    def dims(self) -> tuple[Any, ...] | Any:
        """The sizes of the value's type, or None if its rank is unknown."""
        return self.type.dims

    @property
    def elem_kind(self) -> ElemKind | Any:
        """The element kind of the value's type, or None if it is unknown."""
        return self.type.elem_kind

    @property
    def scale(self) -> float | Any:
        """The scale of the value's type, or None if it is not quantised."""
        return self.type.scale

    @property
    def offset(self) -> int | Any:
        """The offset of the value's type, or None if it is not quantised."""
        return self.type.offset

    @property
    def uses(self) -> tuple[NodeUse, ...]:
        """A snapshot of the places where this value is read, those in bodies included."""
        return tuple([_new_tuple(NodeUse, slot) for slot in use_slots(self)])

    @property
    def num_uses(self) -> int:
        """The number of places where this value is read. It takes constant time."""
        uses = self._uses
        if type(uses) is tuple:
            return len(uses) // 2
        return len(uses)

    @property
    def has_one_use(self) -> bool:
        """Whether this value is read in exactly one place."""
        return self.num_uses == 1

    def output_name(self, strip_zero: bool = False) -> str:
        """Returns the node's name and the result's index, as `node:index`.

        With `strip_zero`, the first result has the node's name alone.
        """
        if strip_zero and self.index == 0:
            return self.node._name
        return f"{self.node._name}:{self.index}"

    def set_type(self, type: Type) -> None:
        """Declares the value's type. Raises GraphError if the dims contradict the present ones.

        The type stays through edits. What it leaves unknown is derived.
        """
        if isinstance(type, Type) and not dims_agree(self.type, type):
            raise GraphError(
                f"the dims of {type} differ from those of {self!r}; "
                "set_type_unsafe does not compare them"
            )
        self.set_type_unsafe(type)

    def set_type_unsafe(self, type: Type) -> None:
        """Declares the value's type as `set_type` does, without checking the dims."""
        if not isinstance(type, Type):
            raise ArgumentError(f"{self!r}: {mismatch('a Type', type)}")
        # To say more of a result is no change to what it holds.
        note_edit(self.node, by_user=self.node._is_storage)
        self._type, self._declaration = type, as_declaration(type)

    def replace_all_uses_with(
        self,
        new: Operand,
        function: Function | None = None,
        skip: Node | Iterable[Node] | None = None,
    ) -> None:
        """Makes every user of this value read `new` instead.

        With `function`, only users in it and its bodies change. The node of `new` and
        the nodes in `skip`, with their bodies, are left alone. Raises GraphError if the
        two types disagree where both are known.
        """
        value = new if type(new) is NodeValue else checked_value(new)
        ours, theirs = self.type, value.type
        if ours is not theirs and not types_agree(ours, theirs):
            raise GraphError(
                f"cannot replace {self!r} with {value!r}: the types differ; "
                "type_unsafe_replace_all_uses_with does not compare them"
            )
        move_uses(self, value, function, skip)

    def type_unsafe_replace_all_uses_with(
        self,
        new: Operand,
        function: Function | None = None,
        skip: Node | Iterable[Node] | None = None,
    ) -> None:
        """Works as `replace_all_uses_with`, without checking that the types agree."""
        move_uses(self, checked_value(new), function, skip)

    def _as_value(self) -> NodeValue:
        return self

    def __lt__(self, other: NodeValue) -> bool:
        if not isinstance(other, NodeValue):
            return NotImplemented
        return (self.node._serial, self.index) < (other.node._serial, other.index)

    def __repr__(self) -> str:
        return f"<{self.name or self.node.definition.name}: {self.type}>"

    def __reduce__(self) -> tuple[object, ...]:
        return _result_of, (self.node, self.index)


def _result_of(node: Node, index: int) -> NodeValue:
    return node.results[index]


def as_declaration(given: object) -> Type | None:
    """Returns the type to record as given, for what the caller has passed."""
    if isinstance(given, Type) and given != UNKNOWN:
        return given
    return None


def move_uses(
    old: NodeValue,
    new: NodeValue,
    function: Function | None = None,
    skip: Node | Iterable[Node] | None = None,
    by_user: bool = True,
    keeps_types: bool = False,
) -> None:
    """Moves uses without checking types. A pass, unlike a user, keeps their meaning.

    A pass has taken the snapshots that it needs. With `keeps_types`, it has seen that no
    type can change.
    """
    producer = new.node
    home = producer._function
    if home is None:
        producer._refuse_if_erased()
    if new is old:
        return
    if old.node._is_storage and any(
        user._is_output_slot(i) for user, i in use_slots(old)
    ):
        raise GraphError(f"{old!r} is an output; replace the value that is saved to it")
    spared = (producer,) if skip is None else _spared(producer, skip)
    # While only constructors have worked out types, equal ones can be swapped unseen.
    is_same = old.node._derived is producer._derived is clock.now
    is_same = is_same and (old._type is new._type or old._type == new._type)
    ledger = old.node._ledger
    if by_user and ledger is not None and ledger.has_declared:
        ledger.prepare_for_edit()
    uses, old._uses = old._uses, ()
    slots = iter(uses if type(uses) is tuple else chain.from_iterable(uses))
    for user in slots:
        index = next(slots)
        scope = user._function
        if scope._owner is None:
            moves = user not in spared and (function is None or scope is function)
        else:
            moves = _is_selected(user, function, spared)
        if not moves:
            link(old, user, index)
            continue
        ledger = scope._module._ledger
        if keeps_types or (
            is_same and ledger.opsets is None and not ledger.has_declared
        ):
            ledger.is_edited = True
        elif by_user:
            note_edit(user)
        else:
            ledger.is_edited = True
            note_change(user, ledger)
        user._store(index, new)
        if scope is home:
            link(new, user, index)
        else:
            scope._link(new, user, index)


def _spared(producer: Node, skip: Node | Iterable[Node]) -> Container[Node]:
    if isinstance(skip, Iterable):
        return {producer, *skip}
    return producer, skip


def _is_selected(
    user: Node, function: Function | None, spared: Container[Node]
) -> bool:
    """Whether `user`, in a body, lies within `function` and within no spared node."""
    inside = function is None
    for node in user._enclosing():
        if node in spared:
            return False
        inside = inside or node._function is function
    return inside


def new_value(
    node: Node, index: int, type: Type, declaration: Type | None
) -> NodeValue:
    """A result of `node`, which the caller must enter among its results."""
    value = object.__new__(NodeValue)
    value.node = node
    value.index = index
    value._type = type
    value._declaration = declaration
    value._name = None
    value._uses = ()
    return value


def as_value(operand: object) -> NodeValue:
    """The value that `operand` stands for. Raises TypeError if there is none."""
    if type(operand) is NodeValue:
        return operand
    if not isinstance(operand, Source):
        raise mismatch("a NodeValue or a node with one result", operand)
    value = operand._as_value()
    assert isinstance(value, NodeValue)
    return value


def checked_value(operand: object) -> NodeValue:
    """Returns the value that `operand` stands for. Raises GraphError if there is none."""
    try:
        return as_value(operand)
    except TypeError as error:
        raise ArgumentError(str(error)) from None


def use_slots(value: NodeValue) -> Iterable[tuple[Node, int]]:
    """A snapshot of the (user, index) pairs that read `value`."""
    uses = value._uses
    if type(uses) is tuple:
        items = iter(uses)
        return zip(items, items)  # noqa: B905 - always even, and the keyword is slow
    return list(uses)


def link(value: NodeValue, user: Node, index: int) -> None:
    """Records that a slot reads `value`."""
    uses = value._uses
    if type(uses) is not tuple:
        uses[user, index] = None
    elif len(uses) < _FLAT_LIMIT:
        value._uses = uses + (user, index)  # noqa: RUF005 - faster than unpacking
    else:
        value._uses = dict.fromkeys([*use_slots(value), (user, index)])


def link_inputs(user: Node) -> None:
    """Links all operands of a node that omits none, without a call for each."""
    index = 0
    for value in user._inputs:
        assert value is not None
        uses = value._uses
        if type(uses) is tuple and len(uses) < _FLAT_LIMIT:
            value._uses = uses + (user, index)  # noqa: RUF005
        else:
            link(value, user, index)
        index += 1  # noqa: SIM113 - enumerate is slower


def unlink(value: NodeValue, user: Node, index: int) -> None:
    """Removes the use, if it is listed."""
    uses = value._uses
    if type(uses) is not tuple:
        uses.pop((user, index), None)
        return
    at = 0
    while at < len(uses):
        if uses[at] is user and uses[at + 1] == index:
            value._uses = uses[:at] + uses[at + 2 :]
            return
        at += 2
