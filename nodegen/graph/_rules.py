"""What compiled rules and expansions call: literals, and the tests of their patterns."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, EnumType
from typing import Any, Protocol, TypeAlias, TypeVar

from .._spec import ElemKind
from ._ir._function import Function
from ._ir._layout import member_value
from ._ir._node import Node, Operand
from ._ir._storage import constant_value, is_constant
from ._ir._value import NodeValue, checked_value
from ._node_def import COMPUTABLE, InputDef, MemberDef, NodeDef, ResultDef, UserType
from ._typesystem._errors import ArgumentError, GraphError
from ._typesystem._partial import NotKnown, array_content
from ._typesystem._payload import Array
from ._typesystem._types import UNKNOWN, TensorType, Type


class Literal(Node):
    """A number in the place of an input. The pass that adds its user makes it a constant."""

    __slots__ = ("data",)

    definition = NodeDef(
        "Literal",
        inputs=(InputDef("Like", "like", optional=True),),
        results=(ResultDef("Result", "result"),),
    )

    def __init__(self, data: object, like: Operand | ElemKind | None) -> None:
        import numpy

        array = numpy.asarray(data)
        if array.dtype.kind not in "biufcV":
            raise ArgumentError(
                f"expected a value, a number or a list of numbers, not {data!r}"
            )
        self.data = data
        if isinstance(like, ElemKind):
            super().__init__([None], [], [TensorType(like, array.shape)])
        else:
            super().__init__([like], [], [TensorType(None, array.shape)])

    def _infer_result(self) -> Type:
        [like] = self.inputs
        if like is None:
            return UNKNOWN
        return TensorType(like.elem_kind, None)

    def _content_of_result(self) -> Sequence[int] | None:
        import numpy

        return array_content(numpy.asarray(self.data))


def literal(data: object, like: Operand | ElemKind | None = None) -> NodeValue:
    """Makes a constant for a rule or an expansion. A graph value is returned as it is.

    It gets the element kind of `like`, or else the one that its user calls for.
    """
    if data is None:
        # An omitted input stays omitted.
        return data  # type: ignore[return-value]
    if isinstance(data, NodeValue | Node):
        return checked_value(data)
    return checked_value(Literal(data, like))


Matches: TypeAlias = Iterator[tuple[list[Node], object]]
"""The ways in which a pattern matches: its nodes, root first, and the new results."""


T = TypeVar("T")
N = TypeVar("N", bound=Node)


class Attempt(Protocol):
    """Receives a compiled rule's reports while the rule tries to match."""

    def miss(
        self, step: int, reason: str, subject: Node | NodeValue | None = None
    ) -> None:
        """Notes that the match failed its nth check. `subject` fills the `{}` in `reason`."""

    def omitted(self, variable: str, node: Node, implied: str | None) -> None:
        """Notes that a name is None, since `node` omits the field that it stands for.

        `implied` names the field if it is a member that has an implied value.
        """

    def orders(
        self, operands: Sequence[T], places: Sequence[int]
    ) -> Iterable[tuple[T, ...]]:
        """Yields each distinct choice of operands for `places`, followed by the others.

        The first choice leaves each operand at its own place.
        """

    def joint_orders(
        self, *choices: tuple[Sequence[T], Sequence[int]]
    ) -> Iterable[tuple[tuple[T, ...], ...]]:
        """Yields each combination of the `orders` of several nodes."""

    def siblings(
        self,
        step: int,
        top: type[N],
        taken: Sequence[Node],
        *shared: tuple[Any, Sequence[type[Node]]],
    ) -> Iterable[N]:
        """Yields the nodes that may end a further part of the pattern, other than `taken`.

        `shared` has each variable that the part repeats, with the classes of the nodes
        that lead from there to `top`.
        """

    def fits(self, step: int) -> None:
        """Notes that the latest sibling has passed the checks that concern it alone."""

    def instead_of(self, listed: Sequence[NodeValue], built: object) -> object:
        """Returns the new results of a pattern that lists the values to replace."""


@dataclass(frozen=True, eq=False, repr=False)
class Rule:
    """A compiled rewrite rule.

    `classes` are the node classes that it names, and `size` counts the nodes of its
    pattern. `others` are its further alternatives, which go by this one's priority and
    group. If the pattern lists its results, `listed` has the classes of their nodes.
    """

    name: str
    root: type[Node]
    match: Callable[[Any, Attempt], Matches]
    size: int
    classes: Sequence[type[Node]]
    priority: int = 0
    group: str | None = None
    others: Sequence[Rule] = ()
    verify: bool = False
    listed: Sequence[type[Node]] = ()

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


def results_of(node: Node) -> tuple[NodeValue, ...]:
    """Returns a node's results, up to the last one that is present."""
    results = list(node.results)
    while results and results[-1] is None:
        results.pop()
    return tuple(results)


def holds(condition: Callable[[], object]) -> bool:
    """Evaluates a condition, which is false if it depends on an unknown type."""
    try:
        return bool(condition())
    except NotKnown:
        return False


def if_known(compute: Callable[[], T]) -> T | None:
    """Returns what `compute` gives, or None if that depends on an unknown type."""
    try:
        return compute()
    except NotKnown:
        return None


def _member(node: Node, python_name: str) -> tuple[MemberDef, object]:
    for index, member in enumerate(node.definition.members):
        if member.python_name == python_name:
            return member, member_value(node, index)
    raise AttributeError(f"{node._label} has no member {python_name}")


def _implied(node: Node, member: MemberDef) -> object:
    """Returns what an omitted member means, or None unless that is fully known."""
    implied = getattr(node, f"_implied_{member.python_name}", None)
    if implied is None:
        return None
    try:
        value = implied()
        return None if value is None else member.convert(value)
    except (NotKnown, TypeError, ValueError):
        return None


def _effective(node: Node, python_name: str) -> tuple[MemberDef, object]:
    member, actual = _member(node, python_name)
    if actual is None:
        return member, _implied(node, member)
    return member, actual


def _equals(member: MemberDef, actual: object, value: object) -> bool:
    try:
        expected = None if value is None else member.convert(value)
    except (TypeError, ValueError):
        return False
    # 1 and 1.0 are one number.
    if member.type in COMPUTABLE:
        return bool(actual == expected)
    return bool(member.key(actual) == member.key(expected))


def member_is(node: Node, python_name: str, value: object) -> bool:
    """Whether a member equals `value`. As in `is_equal`, floats match by 32 bits."""
    return _equals(*_member(node, python_name), value)


def has_default(node: Node, python_name: str) -> bool:
    """Whether a member is at its default."""
    member, actual = _member(node, python_name)
    return _equals(member, actual, member.default)


def member_means(node: Node, python_name: str, value: object) -> bool:
    """Whether a member is `value`, or is omitted and implies it."""
    if value is None:
        return member_is(node, python_name, None)
    return _equals(*_effective(node, python_name), value)


def means_default(node: Node, python_name: str) -> bool:
    """Whether the node would mean the same with the member at its default."""
    member, actual = _member(node, python_name)
    if member.default is not None:
        return member_means(node, python_name, member.default)
    return actual is None or _equals(member, actual, _implied(node, member))


def knows_member(node: Node, python_name: str) -> bool:
    """Whether a member is given, or implies a value that is known."""
    return _effective(node, python_name)[1] is not None


def _has_fractions(array: Array) -> bool:
    """numpy's letter does not tell bfloat16 from int4."""
    import numpy

    if array.dtype.kind not in "fcV":
        return False
    return bool(numpy.asarray(0.5).astype(array.dtype) != 0)


def _rounded_like(array: Array, data: object) -> Array:
    """Returns `data` as a float of that kind would hold it. Nothing is rounded to an integer."""
    import numpy

    if not _has_fractions(array):
        return numpy.asarray(data)
    with numpy.errstate(over="ignore"):
        return numpy.asarray(data).astype(array.dtype)


def _constant_like(value: NodeValue, data: object) -> Array | None:
    """Returns a constant's array if it has the shape of `data`, without reading any other."""
    import numpy

    shape = numpy.asarray(data).shape
    if not is_constant(value) or value.dims not in (None, shape):
        return None
    array: Array = constant_value(value)
    return array if array.shape == shape else None


def is_literal(value: NodeValue, data: object) -> bool:
    """Whether `value` is a constant of the same shape as `data`, and equal in its dtype."""
    array = _constant_like(value, data)
    return array is not None and bool((array == _rounded_like(array, data)).all())


def _lies_between(array: Array, low: object, high: object) -> bool:
    import numpy

    if array.dtype.kind not in "iufV" or array.shape != numpy.asarray(low).shape:
        return False
    least, most = (_rounded_like(array, end).astype(float) for end in (low, high))
    numbers = array.astype(float)
    return bool(
        (numpy.isfinite(numbers) & (least <= numbers) & (numbers <= most)).all()
    )


def is_between(value: NodeValue, low: object, high: object) -> bool:
    """Whether `value` is a constant of the bounds' shape, and within them in its dtype."""
    array = _constant_like(value, low)
    return array is not None and _lies_between(array, low, high)


def member_is_between(node: Node, python_name: str, low: object, high: object) -> bool:
    """Whether a member is within the bounds, or is omitted and implies such a value."""
    import numpy

    member, actual = _effective(node, python_name)
    items = actual if isinstance(actual, tuple) else [actual]
    if not all(isinstance(item, int | float) for item in items):
        return False
    is_narrow = member.type in ("float", "floats")
    return _lies_between(numpy.array(actual, "f" if is_narrow else "d"), low, high)


def by_name(case: object) -> Any:
    """Returns an enum case unchanged, typed so that it may be compared with text."""
    return case


def migrated_member(cls: type[Node], python_name: str, value: Any) -> Any:
    """Converts a value from another version of the dialect, for a member of `cls`.

    Each version has its own enums and its own Python, and a body has only one owner.
    """
    definition = cls.definition
    wanted: Any = next(
        m.type for m in definition.members if m.python_name == python_name
    )
    if isinstance(value, Function):
        return value.clone()
    if isinstance(wanted, EnumType) and value is not None:
        name = value.value if isinstance(value, Enum) else value
        cases: Iterable[Enum] = wanted
        found = next((case for case in cases if case == name), value)
        if isinstance(found, Enum) and not isinstance(found, wanted):
            raise GraphError(f"the other version's {wanted.__name__} has no {name}")
        return found
    if isinstance(wanted, UserType) and not isinstance(value, wanted.python):  # type: ignore[arg-type]
        source = UserType.of_class.get(type(value))
        if source and "encode" in source.functions and "decode" in wanted.functions:
            return wanted.functions["decode"](source.functions["encode"](value))
    return value
