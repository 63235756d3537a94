"""What listings and pictures both say of a node: its kind and its members."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container
from enum import Enum

from .._ir._bodies import nested_functions
from .._ir._function import Function
from .._ir._layout import member_value
from .._ir._node import Node
from .._ir._opaque import OpaqueNode
from .._ir._storage import Constant, SaveNode
from .._ir._value import NodeValue
from .._schema._definition import MemberDef
from .._typesystem._payload import Payload
from .._typesystem._types import Type
from ._numbers import numbers_text

_PLAIN_NAME = re.compile(r"[\w./:-]+")
_LONGEST_LIST = 16


def name_text(name: str) -> str:
    """The name, in quotes if it could be taken for something else."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    return repr(name)


def reference_text(value: NodeValue) -> str:
    """How a value is written where it is read."""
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
    """What a node holds beside its operands: its members, or a constant's numbers."""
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
    """Its module's version of its domain. None if it has no module or no dialect."""
    dialect, domain = node.definition.dialect, node.definition.domain or ""
    if node.function is None or dialect is None:
        return None
    return node.function.module.opsets.get(domain) or dialect.default_version(domain)


def _is_default(member: MemberDef, value: object) -> bool:
    if member.default is None:
        # The key of a tensor would read its data.
        return value is None
    return member.key(value) == member.key(member.default)
