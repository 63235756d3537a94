"""The base class of all nodes, and their shallow copies."""

from __future__ import annotations

import copyreg
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from functools import cache
from operator import attrgetter
from typing import TYPE_CHECKING, Any, ClassVar, Self, TypeAlias, TypeVar

from ..._spec import mismatch
from .._node_def import NodeDef, Source
from .._typesystem._errors import ArgumentError, GraphError
from .._typesystem._types import UNKNOWN, Type
from . import _construct, _layout, _shapes
from ._construct import append_result, construct, next_serial
from ._layout import Extra
from ._ledger import Ledger, Record
from ._node_list import DETACHED, ERASED, Link
from ._value import (
    PREDICATE,
    NodeValue,
    as_value,
    checked_value,
    use_slots,
)

if TYPE_CHECKING:
    from .._order import NodeWalker
    from ._function import Function

Conditions: TypeAlias = Iterable[tuple[str, Callable[[], object]]]
"""A node's `verify` conditions, each as its text and a function that tests it."""


def _frozen_inputs(node: Node) -> tuple[NodeValue | None, ...]:
    inputs = node._inputs = tuple(node._inputs)
    return inputs


@cache
def _deriver() -> Callable[[Node], Record]:
    """An import in the method itself would cost as much as a derivation."""
    from .._inference._derive import record_of

    return record_of


class Node(Source, Link):
    """One operation in a graph, and the base of all generated node classes.

    A new node is detached: it belongs to no function until `Function.add` adds it. `==`
    tests identity; `is_equal` compares structure.
    """

    __slots__ = (
        "_derived",
        "_extra",
        "_function",
        "_inputs",
        "_members",
        "_name",
        "_outcome",
        "_serial",
    )

    _derived: Record | None
    # Whatever most nodes do without.
    _extra: Extra | None
    _function: Function | None
    # The inputs' slots, then the operands that members are computed from.
    _inputs: Sequence[NodeValue | None]
    _members: tuple[Any, ...]
    _name: str
    # A lone result stands without a tuple, which would be more work for the collector.
    _outcome: NodeValue | tuple[NodeValue | None, ...]
    # The order of creation.
    _serial: int

    definition: ClassVar[NodeDef]
    kind: ClassVar[Any]
    _default_name: ClassVar[str]
    _type_rules: ClassVar[tuple[Callable[[Node], object] | None, ...]]
    _infers: ClassVar[bool] = False  # whether each result has an `infer` expression
    _has_fixed_type: ClassVar[bool] = False
    _has_own_state: ClassVar[bool] = False
    _is_storage: ClassVar[bool] = False

    class InputIndex(IntEnum):
        """The positions of the input fields."""

    class ResultIndex(IntEnum):
        """The positions of the result fields."""

    def __init_subclass__(cls) -> None:
        cls._has_own_state |= bool(vars(cls).get("__slots__", True))
        definition = getattr(cls, "definition", None)
        if definition is None:
            return
        if "definition" in vars(cls):
            definition.node_class = cls
            definition.kind = definition.kind or f"{cls.__module__}.{cls.__qualname__}"
        cls.kind = definition.kind
        if definition.has_variadic_inputs:
            cls.inputs = property(_frozen_inputs, doc=Node.inputs.__doc__)  # type: ignore[assignment, method-assign]
        cls._default_name = getattr(cls.kind, "name", definition.name).lower()
        cls._type_rules = tuple(
            getattr(cls, f"_type_of_{result.python_name}", None)
            for result in definition.results
        )
        cls._infers = bool(cls.definition.results) and all(
            hasattr(cls, f"_infer_{result.python_name}")
            for result in definition.results
        )

    def __init__(
        self,
        inputs: Sequence[object] = (),
        members: Sequence[object] = (),
        result_types: Sequence[object] = (),
        *,
        name: str = "",
    ) -> None:
        """Takes one item for each field of `definition`, in its order."""
        if not hasattr(self, "definition"):
            raise ArgumentError(
                f"{type(self).__name__} is abstract: it has no definition"
            )
        if not isinstance(name, str):
            raise self._bad_argument("name", mismatch("a str", name))
        self._name = name
        self._function = self._extra = self._derived = None
        self._next = DETACHED
        self._serial = next_serial()
        construct(self, inputs, members, result_types)

    # The specialised constructors of generated classes are made of these three.
    _input = _construct.checked_input
    _member = _construct.checked_member
    _finish = _construct.finish

    def _bad_argument(self, field: str, reason: object) -> ArgumentError:
        fields = self.definition.inputs + self.definition.members
        keyword = next((f.python_name for f in fields if f.name == field), field)
        if keyword != field:
            field = f"{field} ({keyword})"
        return ArgumentError(f"{type(self).__name__}, field {field}: {reason}")

    @property
    def name(self) -> str:
        """The node's name, which is unique in its function.

        Adding or renaming a node appends a number if the name is taken.
        """
        return self._name

    @name.setter
    def name(self, name: str) -> None:
        if not isinstance(name, str):
            raise self._bad_argument("name", mismatch("a str", name))
        self._rename(name)

    def _rename(self, name: str) -> None:
        if self._function is None:
            self._name = name
        else:
            self._function._nodes.rename(self, name)

    @property
    def function(self) -> Function | None:
        """The function that holds this node; None if it is detached or erased."""
        return self._function

    if TYPE_CHECKING:

        @property
        def inputs(self) -> tuple[NodeValue | None, ...]:
            """The values that the node reads, in order. An omitted input is None."""

    else:

        inputs = property(
            attrgetter("_inputs"),
            doc="The values that the node reads, in order. An omitted input is None.",
        )

    @property
    def results(self) -> tuple[NodeValue | Any, ...]:
        """The values that the node computes, in order. An omitted result is None."""
        outcome = self._outcome
        return (outcome,) if isinstance(outcome, NodeValue) else outcome

    @property
    def _results(self) -> tuple[NodeValue | None, ...]:
        outcome = self._outcome
        return (outcome,) if isinstance(outcome, NodeValue) else outcome

    @_results.setter
    def _results(self, results: tuple[NodeValue | None, ...]) -> None:
        self._outcome = results
        if len(results) == 1 and results[0] is not None:
            self._outcome = results[0]

    @property
    def users(self) -> tuple[Node, ...]:
        """The nodes that read one of this node's results, each listed once."""
        values = filter(None, self._results)
        return tuple({user: None for value in values for user, _ in use_slots(value)})

    @property
    def bodies(self) -> tuple[Function, ...]:
        """The functions that this node's members hold, such as the branches of an If."""
        if self._extra is None:
            return ()
        return self._extra.bodies

    @property
    def predicate(self) -> NodeValue | None:
        """The value that says whether the node needs to run, or None if it has none."""
        if self._extra is None:
            return None
        return self._extra.predicate

    @predicate.setter
    def predicate(self, operand: Operand | None) -> None:
        if operand is None:
            self._edit(PREDICATE, None)
        else:
            self._edit(PREDICATE, checked_value(operand))

    @property
    def metadata(self) -> dict[str, Any]:
        """A dict of free-form notes, which are cloned and saved but not compared."""
        extra = self._ensure_extra()
        if extra.metadata is None:
            extra.metadata = {}
        return extra.metadata

    @property
    def has_side_effects(self) -> bool:
        """Whether this node, or one in its bodies, must run even if nothing reads it."""
        if self.definition.side_effects or not self.bodies:
            return self.definition.side_effects
        return any(
            node.has_side_effects for body in self.bodies for node in body._operations()
        )

    @property
    def is_data_parallel(self) -> bool:
        """Whether the node works on each element alone."""
        return self.definition.data_parallel

    @property
    def is_canonical(self) -> bool:
        """Whether the node is common to all backends, and not specific to one."""
        return not self.definition.backend_specific

    def input_name(self, index: int) -> str:
        """Returns the name, as in model files, of the field that holds `inputs[index]`."""
        return _layout.input_field_at(self, index).name

    def result_name(self, index: int) -> str:
        """Returns the name, as in model files, of the field that holds `results[index]`."""
        return _layout.result_field_at(self, index).name

    def is_overwritten_input(self, index: int) -> bool:
        """Whether the node writes to `inputs[index]`."""
        return getattr(_layout.input_field_at(self, index), "overwritten", False)

    def set_input(self, index: int, value: Operand | None) -> None:
        """Makes `inputs[index]` read `value`.

        Raises GraphError if the field cannot hold `value`.
        """
        field = _layout.input_field_at(self, index)
        if value is None and _layout.allows_none(field):
            self._edit(index, None)
            return
        try:
            operand = as_value(value)
        except TypeError as error:
            raise self._bad_argument(field.name, error) from None
        self._edit(index, operand)

    def clone(self) -> Self:
        """Returns a detached copy that reads the same inputs. Bodies are copied too."""
        from .._clone import clone_node

        return clone_node(self)

    def is_equal(self, other: Node) -> bool:
        """Whether `other` has the same kind, operands, members and result types."""
        from .._equality import node_key

        return type(self) is type(other) and node_key(self) == node_key(other)

    def structural_hash(self) -> int:
        """Returns a hash that is the same for nodes for which `is_equal` holds."""
        from .._equality import node_key

        return hash(node_key(self))

    def verify(self) -> None:
        """Checks this node and its bodies. Raises VerificationError with every problem."""
        from .._verify import node_problems, raise_any

        raise_any(node_problems(self))

    def visit(self, walker: NodeWalker) -> None:
        """Walks this node and all that it depends on, entering each node once."""
        from .._order import walk_from

        walk_from(self, walker)

    def __repr__(self) -> str:
        from .._listing import node_text

        return node_text(self)

    def __reduce__(self) -> tuple[object, ...]:
        from .._pickles import reduce_node

        return reduce_node(self)

    def __copy__(self) -> Self:
        return self.clone()

    @property
    def _label(self) -> str:
        if not self._name:
            return f"an unnamed {self.definition.name}"
        return f"{self.definition.name} '{self._name}'"

    @property
    def _ledger(self) -> Ledger | None:
        """The ledger of the node's module, if it is in one."""
        if self._function is None:
            return None
        return self._function._module._ledger

    def _derive(self) -> Record:
        return _deriver()(self)

    def _as_value(self) -> NodeValue:
        present = [result for result in self._results if result is not None]
        if len(present) != 1:
            raise TypeError(
                f"{self._label} has {len(present)} results, so it does not stand for one"
            )
        return present[0]

    def _refuse_if_erased(self) -> None:
        if self._next is ERASED:
            raise GraphError(f"{self._label} was erased and cannot be used again")

    def _conditions(self) -> Conditions:
        """The `verify` expressions, each with its text."""
        return ()

    def _aliased_inputs(self, index: int) -> Sequence[NodeValue | None]:
        """The inputs whose memory `results[index]` may share."""
        field = _layout.result_field_at(self, index).aliases
        if field is None:
            return ()
        return self._inputs[_layout.input_span(self, field)]

    def _written_inputs(self) -> Sequence[NodeValue]:
        if not self.definition.overwrites:
            return ()
        return [
            value
            for index, field in enumerate(self.definition.inputs)
            if field.overwritten
            for value in filter(None, self._inputs[_layout.input_span(self, index)])
        ]

    def _is_output_slot(self, index: int) -> bool:
        return False

    def _ensure_extra(self) -> Extra:
        if self._extra is None:
            self._extra = Extra()
        return self._extra

    def _enclosing(self) -> Iterator[Node]:
        """This node, then each node whose body it lies in, inside out."""
        node = self
        yield node
        while node._function is not None and node._function._owner is not None:
            node = node._function._owner
            yield node

    _dim = _shapes.bound_size
    _operand = _layout.operand
    _slots = _layout.slots
    _edit = _layout.edit
    _store = _layout.store

    def _append_result(self, type: Type = UNKNOWN) -> NodeValue:
        return append_result(self, type)


Operand: TypeAlias = NodeValue | Node
"""What a node accepts as an input: a value, or a node that has one result."""


def all_slots(cls: type) -> list[str]:
    """Returns the slots of `cls` and of its bases, by the names that they are stored under."""
    slots: list[str] = copyreg._slotnames(cls)  # type: ignore[attr-defined]
    return slots


@cache
def _own_slots(cls: type) -> tuple[str, ...]:
    return tuple(slot for slot in all_slots(cls) if slot not in all_slots(Node))


def own_state(node: Node) -> dict[str, object]:
    """The node's further attributes, by name."""
    cls: type = type(node)
    slots = (slot for slot in _own_slots(cls) if hasattr(node, slot))
    return {slot: getattr(node, slot) for slot in slots} | getattr(node, "__dict__", {})


N = TypeVar("N", bound=Node)
ValueMap = dict[NodeValue, NodeValue]

_new = object.__new__


def shell(node: N, values: ValueMap) -> N:
    """A detached copy that still reads the original's operands and holds its bodies."""
    copy = _new(type(node))
    copy._name = node._name
    copy._function = copy._derived = None
    copy._next = DETACHED
    copy._serial = next_serial()
    copy._inputs = tuple(node._inputs)
    copy._members = node._members
    copy._extra = None if node._extra is None else node._extra.copy()
    if node._has_own_state:
        for name, value in own_state(node).items():
            object.__setattr__(copy, name, value)
    outcome = node._outcome
    if isinstance(outcome, NodeValue):
        copy._outcome = _twin(outcome, copy, values)
    else:
        copy._outcome = tuple([r and _twin(r, copy, values) for r in outcome])
    return copy


def _twin(result: NodeValue, node: Node, values: ValueMap) -> NodeValue:
    twin = values[result] = _new(NodeValue)
    twin.node = node
    twin.index = result.index
    twin._type = result._type
    twin._declaration = result._declaration
    twin._name = result._name
    twin._uses = ()
    return twin
