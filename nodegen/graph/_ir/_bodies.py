"""Bodies: functions that belong to a node and may read the values around it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple

from .._typesystem._errors import GraphError
from ._value import NodeValue, unlink, use_slots

if TYPE_CHECKING:
    from ._function import Function
    from ._node import Node
    from ._storage import Constant


# Copying, comparing and printing recurse into bodies, and Python's stack is small.
MAX_NESTING = 64


def nested_functions(*functions: Function) -> list[Function]:
    """Returns `functions` and the bodies within them, at any depth, outer ones first."""
    found = list(functions)
    for function in found:
        found += [body for node in function._writers for body in node.bodies]
    return found


def captures(bodies: Sequence[Function]) -> list[NodeValue]:
    """The outer values that `bodies` read, at any depth, each once."""
    functions = nested_functions(*bodies)
    inside = set(functions)
    parameters = {p for function in functions for p in function._declared}
    read = {value: None for f in functions for node in f for _, value in node._slots()}
    return [
        v for v in read if v.node._function not in inside and v.node not in parameters
    ]


def operands(node: Node) -> list[NodeValue]:
    """Returns all that `node` reads: its inputs, its predicate and its bodies' captures."""
    values = [value for value in node._inputs if value is not None]
    extra = node._extra
    if extra is not None:
        if extra.predicate is not None:
            values.append(extra.predicate)
        if extra.bodies:
            values += captures(extra.bodies)
    return values


def _is_read_outside(value: NodeValue, inside: set[Node]) -> bool:
    users = (user for user, _ in use_slots(value))
    return any(inside.isdisjoint(user._enclosing()) for user in users)


def read_outside(nodes: Sequence[Node]) -> list[NodeValue]:
    """The results of `nodes` that something reads, other than they and their bodies."""
    inside = set(nodes)
    results = (value for node in nodes for value in node._results if value)
    return [value for value in results if _is_read_outside(value, inside)]


def relink_captures(bodies: Sequence[Function]) -> None:
    """Makes the outward reads of `bodies` uses exactly if their owner is in a function."""
    for function in nested_functions(*bodies):
        for node in function:
            for index, value in node._slots():
                if value.node._function is not function:
                    unlink(value, node, index)
                    function._link(value, node, index)


def _check_nesting(bodies: Sequence[Function], depth: int) -> None:
    """Refuses bodies that nest too deeply. `depth` bodies lie around their node."""
    while bodies:
        depth += 1
        if depth > MAX_NESTING:
            raise GraphError(
                f"bodies would nest deeper than the limit of {MAX_NESTING} levels"
            )
        bodies = [inner for b in bodies for node in b._writers for inner in node.bodies]


def check_placement(node: Node, function: Function, bodies: Sequence[Function]) -> None:
    """Refuses `bodies` for a node in `function` if they are foreign or would enclose it."""
    outer: list[Node] = []
    if function._owner is not None:
        outer += function._owner._enclosing()
    for body in bodies:
        if body._module is not function._module:
            raise GraphError(f"the body '{body.name}' belongs to another module")
        if body is function or any(n._function is body or n is node for n in outer):
            raise GraphError(f"the body '{body.name}' would contain itself")
    _check_nesting(bodies, len(outer))


def _take_out_of_module(body: Function) -> None:
    """A function becomes a body. The inputs that it declared become its parameters."""
    module, inside = body._module, set(nested_functions(body))
    del module._functions[body.name]
    created = (
        placeholder for placeholder, is_own in body._read_inputs.items() if is_own
    )
    body._declared = list(dict.fromkeys([*body._declared, *created]))
    for parameter in body._declared:
        if all(user._function in inside for user in parameter.users):
            del module._storage.by_name[parameter.name]
            body._own(parameter)


def _forget_types(body: Function) -> None:
    """Has the body's types derived anew, since its parameters are about to get an owner."""
    for function in nested_functions(body):
        for node in (*function._declared, *function, *function.outputs):
            if node._function is function:
                node._derived = None


def set_bodies(node: Node, bodies: Sequence[Function]) -> None:
    """Makes `bodies` those of `node`. The ones it had before are erased."""
    new = [body for body in bodies if body._owner is not node]
    if len(set(bodies)) != len(bodies) or any(body._owner for body in new):
        raise GraphError(
            f"{node._label}: a body belongs to one member of one node; pass a clone"
        )
    if node._function is None:
        _check_nesting(new, 0)
    else:
        check_placement(node, node._function, new)
        for value in captures(new):
            value.node._refuse_if_erased()
        node._function._writers[node] = None
    for old in node.bodies:
        if old not in bodies:
            old._dissolve()
    node._ensure_extra().bodies = tuple(bodies)
    for body in new:
        _forget_types(body)
        if body._is_listed:
            _take_out_of_module(body)
        body._owner = node
    relink_captures(new)


class Inlined(NamedTuple):
    """Detached nodes in their order, and the constants that belong to nothing yet."""

    nodes: list[Node]
    constants: list[Constant]


current_inlined: ContextVar[Inlined | None] = ContextVar("inlined", default=None)


@contextmanager
def noting_inlined() -> Iterator[Inlined]:
    """Yields the record that `inline_body` fills during the block.

    An expansion returns only values. A write that no value depends on, and the order of
    writes, would be lost if its nodes were found by following their edges.
    """
    inlined = Inlined([], [])
    token = current_inlined.set(inlined)
    try:
        yield inlined
    finally:
        current_inlined.reset(token)
