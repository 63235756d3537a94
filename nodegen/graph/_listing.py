"""The text form of nodes, functions and excerpts, for people to read."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable, Iterator
from enum import Enum

from .._spec import ElemKind
from .._wording import printable
from ._ir._access import home
from ._ir._bodies import nested_functions, operands
from ._ir._function import Function
from ._ir._layout import field_inputs, member_value
from ._ir._node import Node
from ._ir._opaque import OpaqueNode
from ._ir._storage import Constant, SaveNode
from ._ir._value import NodeValue, use_slots
from ._node_def import MemberDef
from ._typesystem._payload import Array, NumberPayload, Payload
from ._typesystem._types import Type, UnknownType

_MOST_ELEMENTS = 8


def numbers_text(payload: Payload) -> str | None:
    """A number, or nested lists. None if the tensor is large, in a file or unreadable."""
    if isinstance(payload, NumberPayload):
        return repr(payload.value)
    if payload.is_external or not _has_few_numbers(payload):
        return None
    try:
        array = payload.array
    except Exception:
        # Each format's library fails in its own way, and a damaged model must print.
        return None
    return _nested(array)


def _has_few_numbers(payload: Payload) -> bool:
    type = payload.type
    if type.dims is None or type.elem_kind in (None, ElemKind.STRING):
        return False
    if not all(isinstance(dim, int) and dim >= 0 for dim in type.dims):
        return False
    # An empty row takes room too.
    return bool(math.prod(max(dim, 1) for dim in type.dims) <= _MOST_ELEMENTS)


def _nested(array: Array) -> str:
    if array.ndim == 0:
        # numpy's own text has the fewest digits that the element kind needs.
        return str(array[()])
    return f"[{', '.join(map(_nested, array))}]"


_PLAIN_NAME = re.compile(r"[\w./:-]+")
_LONGEST_LIST = 16


def name_text(name: str) -> str:
    """The name, in quotes if it could be taken for something else."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    return repr(name)


def reference_text(value: NodeValue) -> str:
    """Returns a value's text in the places where it is read."""
    return "%" + name_text(value.name or value.node._default_name)


def value_text(value: object) -> str:
    """An operand or a member, on one line."""
    if isinstance(value, NodeValue):
        return reference_text(value)
    if isinstance(value, Enum):
        return value.name
    if isinstance(value, Payload):
        return _tensor_text(value)
    if isinstance(value, Function):
        return f"@{name_text(value.name)}"
    if isinstance(value, Type):
        return str(value)
    # A subclass, such as a named tuple, has a text of its own.
    if type(value) is list or type(value) is tuple:
        items = [value_text(item) for item in value[:_LONGEST_LIST]]
        if len(value) > _LONGEST_LIST:
            items.append("...")
        return f"[{', '.join(items)}]"
    return repr(value)


def _tensor_text(payload: Payload) -> str:
    numbers = numbers_text(payload)
    if numbers is None:
        return f"<{payload.type}>"
    return f"<{payload.type}: {numbers}>"


def kind_text(node: Node, ambiguous: Container[str] = ()) -> str:
    """The name of the node's kind, after its dialect's if it is among `ambiguous`."""
    if isinstance(node, OpaqueNode):
        if node.domain:
            return name_text(f"{node.domain}.{node.op}")
        return name_text(node.op)
    definition = node.definition
    if definition.dialect is not None and definition.name in ambiguous:
        return f"{name_text(definition.dialect.name)}.{definition.name}"
    return definition.name


def ambiguous_kinds(function: Function) -> set[str]:
    """The names that kinds of more than one origin have, in `function` and its bodies."""
    origins = defaultdict(set)
    for inner in nested_functions(function):
        for node in inner:
            # A save is not shown by the name of its kind.
            if not isinstance(node, SaveNode):
                origins[kind_text(node)].add(node.definition.dialect)
    return {name for name, dialects in origins.items() if len(dialects) > 1}


def detail_texts(node: Node) -> list[str]:
    """Returns the texts of a node's members, or of a constant's numbers."""
    if isinstance(node, Constant):
        numbers = numbers_text(node._payload)
        return [] if numbers is None else [numbers]
    return [
        f"{name_text(name)}={_member_text(node, value)}"
        for name, value in _shown_members(node).items()
        if value is not None
    ]


def _member_text(node: Node, value: object) -> str:
    if node.definition.role == "constant" and isinstance(value, Payload):
        # Its result shows the type.
        return numbers_text(value) or value_text(value)
    return value_text(value)


def _shown_members(node: Node) -> dict[str, object]:
    if isinstance(node, OpaqueNode):
        return node._attributes
    version = _version(node)
    shown = {}
    for index, member in enumerate(node.definition.members):
        exists = version is None or member.exists_at(version)
        # A save refuses a member that is set where it does not exist, so show it.
        if exists or not _is_default(member, node._members[index]):
            shown[member.name] = member_value(node, index)
    return shown


def _version(node: Node) -> int | None:
    """Returns the module's version of the node's domain, if it has both."""
    dialect, domain = node.definition.dialect, node.definition.domain or ""
    if node.function is None or dialect is None:
        return None
    return node.function.module.opsets.get(domain) or dialect.default_version(domain)


def _is_default(member: MemberDef, value: object) -> bool:
    if member.default is None:
        # The key of a tensor would read its data.
        return value is None
    return member.key(value) == member.key(member.default)


_MOST_KINDS = 3
# A node with more clipped operands has them counted, not named.
MOST_CLIPPED = 4


def contents(body: Function) -> list[Node]:
    """Returns the function's own storage, then its nodes."""
    return [*body._locals.in_order(), *body]


def with_bodies(nodes: Iterable[Node]) -> Iterator[Node]:
    """Yields each node, and after it all that its bodies hold."""
    for node in nodes:
        yield node
        for body in node.bodies:
            yield from with_bodies(contents(body))


def kinds_text(nodes: Iterable[Node]) -> str:
    """Counts them by kind, in a few words however many they are."""
    kinds = Counter(
        "output" if isinstance(n, SaveNode) else kind_text(n) for n in nodes
    )
    if kinds.total() == 1:
        return next(iter(kinds))
    common = kinds.most_common(_MOST_KINDS)
    parts = [f"{count} {kind}" for kind, count in common]
    if rest := kinds.total() - sum(count for _, count in common):
        parts.append(f"{rest} more")
    return ", ".join(parts)


class Excerpt:
    """The `nodes` within `depth` edges upstream or downstream of `centre`, in its function.

    A node counts as reading what its bodies read, and is shown with them.
    """

    def __init__(self, centre: Node, depth: int) -> None:
        self.centre = centre
        self.function = home(centre)
        near = self._reach(self._producers, depth) | self._reach(self._users, depth)
        self.nodes = [node for node in self.function if node in near]
        self._shown = set(with_bodies(self.nodes))

    def _reach(self, step: Callable[[Node], Iterable[Node]], depth: int) -> set[Node]:
        near, front = {self.centre}, {self.centre}
        for _ in range(min(depth, len(self.function))):
            beside = {other for node in front for other in step(node)}
            front = {node for node in beside if node in self.function} - near
            near |= front
        return near

    def _producers(self, node: Node) -> Iterator[Node]:
        return (value.node for value in operands(node))

    def _users(self, node: Node) -> Iterator[Node]:
        return (outer for user in node.users for outer in user._enclosing())

    def clipped_operands(self, node: Node) -> list[NodeValue]:
        """Returns the values that `node` itself reads from nodes that are left out."""
        values = dict.fromkeys(value for _, value in node._slots())
        return [v for v in values if not (v.node._is_storage or v.node in self._shown)]

    def clipped_users(self, value: NodeValue) -> list[Node]:
        """The nodes that read `value` and are left out, each once."""
        users = dict.fromkeys(user for user, _ in use_slots(value))
        return [user for user in users if user not in self._shown]

    @property
    def place(self) -> str | None:
        """Says which body the excerpt lies in, if any."""
        owner = self.function.owner
        if owner is None:
            return None
        return f"in {self.function.name}, a body of {owner._label}"

    def __str__(self) -> str:
        """A listing in which `>` marks the centre, and `...` tells of clipped edges."""
        ambiguous = ambiguous_kinds(self.function)
        lines = [] if self.place is None else [f"{self.place}:"]
        for node in self.nodes:
            lines += _clipped_operand_lines(self, node)
            mark = ">" if node is self.centre else " "
            lines.append(f"{mark} {_statement(node, ambiguous)}")
            for body in node.bodies:
                lines += _lines(body, "    ", ambiguous)
            for value in filter(None, node.results):
                if users := self.clipped_users(value):
                    lines.append(
                        f"  ... {reference_text(value)} goes to {kinds_text(users)}"
                    )
        return "\n".join(map(printable, lines))


_OMITTED = "_"


def function_text(function: Function) -> str:
    """Returns a line for each node, with each body below the node that holds it."""
    lines = _lines(function, "", ambiguous_kinds(function))
    return "\n".join(map(printable, lines))


def node_text(node: Node) -> str:
    """Returns one line, in which the model's own text cannot steer a terminal.

    It names no dialect: to find out whether that is needed would read the whole function.
    """
    return printable(_statement(node, ambiguous=()))


def _clipped_operand_lines(excerpt: Excerpt, node: Node) -> list[str]:
    readers = with_bodies([node])
    values = {v: None for reader in readers for v in excerpt.clipped_operands(reader)}
    if len(values) > MOST_CLIPPED:
        sources = kinds_text(value.node for value in values)
        return [f"  ... {len(values)} operands come from {sources}"]
    return [f"  ... {reference_text(v)} comes from {kind_text(v.node)}" for v in values]


def _lines(function: Function, indent: str, ambiguous: Container[str]) -> Iterator[str]:
    inputs = ", ".join(_declaration(input.result) for input in function.inputs)
    yield f"{indent}function @{name_text(function.name)}({inputs}) {{"
    for node in (*_own_constants(function), *function):
        yield f"{indent}  {_statement(node, ambiguous)}"
        for body in node.bodies:
            yield from _lines(body, indent + "    ", ambiguous)
    yield f"{indent}}}"


def _own_constants(function: Function) -> list[Node]:
    """Returns the constants that a function reads: a body's own, or else the module's."""
    home = None if function.owner is None else function
    read = {value.node: None for node in function for value in operands(node)}
    return [n for n in read if isinstance(n, Constant) and n._function is home]


def _declaration(value: NodeValue | None) -> str:
    if value is None:
        return _OMITTED
    type = value.type
    if isinstance(type, UnknownType):
        return reference_text(value)
    return f"{reference_text(value)}: {type}"


def _statement(node: Node, ambiguous: Container[str]) -> str:
    if isinstance(node, SaveNode):
        output = name_text(node.placeholder.name)
        return f"save {reference_text(node.input)} as {output}"
    arguments = [*_operand_texts(node), *detail_texts(node)]
    text = f"{kind_text(node, ambiguous)}({', '.join(arguments)})"
    if node.results:
        text = f"{', '.join(map(_declaration, node.results))} = {text}"
    if node.predicate is not None:
        text += f" if {reference_text(node.predicate)}"
    if node.name and not _result_shows_name(node):
        text += f"  # {name_text(node.name)}"
    return text


def _operand_texts(node: Node) -> list[str]:
    inputs = node.inputs if isinstance(node, OpaqueNode) else field_inputs(node)
    return [_OMITTED if value is None else value_text(value) for value in inputs]


def _result_shows_name(node: Node) -> bool:
    first = next(iter(node.results), None)
    return first is not None and first.name == node.name
