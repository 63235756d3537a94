"""Finds everything that is wrong with a node or a function."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module

from .._collections import items
from ._inference._derive import record_of
from ._inference._evaluate import parameter_types
from ._ir._function import Function
from ._ir._layout import field_inputs, field_results
from ._ir._node import Node
from ._ir._node_list import ERASED
from ._ir._shapes import shape_problems
from ._ir._storage import Storage
from ._ir._value import PREDICATE, NodeValue
from ._order import cycle_text, depth_first, local_producers
from ._typesystem._errors import Problem, VerificationError
from ._typesystem._partial import NotKnown


def raise_any(problems: Iterable[Problem]) -> None:
    """Raises VerificationError with all of `problems`, if there are any."""
    if found := list(problems):
        raise VerificationError(found)


def function_problems(function: Function) -> Iterator[Problem]:
    """Yields the problems of a function as a whole, and of each of its nodes."""
    cycles: list[list[Node]] = []
    depth_first(function, local_producers, cycles)
    for cycle in cycles:
        yield Problem(cycle[0], _field_reading(cycle[0], cycle[-1]), cycle_text(cycle))
    if function._is_listed:
        yield from _output_problems(function)
    for node in function:
        yield from node_problems(node)


def _output_problems(function: Function) -> Iterator[Problem]:
    inputs = {placeholder.name: placeholder.result for placeholder in function.inputs}
    for save in function.saves:
        if inputs.get(save.placeholder.name, save.input) is not save.input:
            message = "has the name of an input, but holds another value"
            yield Problem(save, "Output", message)


def node_problems(node: Node) -> Iterator[Problem]:
    """Yields the problems of one node and of its bodies."""
    yield from operand_problems(node)
    stated = [*elem_kind_problems(node), *shape_problems(node)]
    stated += _condition_problems(node)
    # A misfit is mostly the same fault again, in worse words.
    yield from stated or _misfits(node)
    yield from _backend_problems(node)
    for body in node.bodies:
        yield from function_problems(body)


def _misfits(node: Node) -> Iterator[Problem]:
    parameters = [parameter for body in node.bodies for parameter in body._declared]
    for typed in (node, *parameters):
        misfit = record_of(typed).misfit
        if misfit is not None and not any(map(_is_in_idle_body, node._enclosing())):
            yield Problem(typed, None, misfit)


def _is_in_idle_body(node: Node) -> bool:
    """Whether its function is a body that never runs, such as a branch for other dims."""
    body = node._function
    if body is None or body._owner is None:
        return False
    try:
        return parameter_types(body._owner, body) is None
    except Exception:
        return False


def _slot_name(node: Node, index: int) -> str:
    if index == PREDICATE:
        return "predicate"
    return node.input_name(index)


def _field_reading(node: Node, producer: Node) -> str | None:
    slots = (index for index, value in node._slots() if value.node is producer)
    return next((_slot_name(node, index) for index in slots), None)


def operand_problems(node: Node) -> Iterator[Problem]:
    """The operands that are out of the node's reach."""
    for index, value in node._slots():
        if reason := _why_unreachable(node, value.node):
            message = f"reads {value.node._label}, which {reason}"
            yield Problem(node, _slot_name(node, index), message)


def _why_unreachable(user: Node, producer: Node) -> str | None:
    if producer._next is ERASED:
        return "was erased"
    scopes = [node._function for node in user._enclosing()]
    outermost, home = scopes[-1], producer._function
    if outermost is None or (home is not None and home in scopes):
        return None
    if home is not None:
        # A body that no node holds yet may read from anywhere.
        if not outermost._is_listed:
            return None
        return f"is in another function, '{home.name}'"
    if not isinstance(producer, Storage):
        return "was never added to a function"
    if producer._table is not outermost._module._storage:
        return "is not in this module"
    return None


def elem_kind_problems(node: Node) -> Iterator[Problem]:
    """The values that break their field's `elem_kinds` or `type_var`."""
    definition = node.definition
    bound: dict[str, tuple[str, NodeValue]] = {}
    fields = (*definition.inputs, *definition.results)
    groups = (*field_inputs(node), *field_results(node))
    for field, group in zip(fields, groups, strict=True):
        allowed = getattr(field, "elem_kinds", ())
        for value in filter(None, items(group)):
            kind = value.elem_kind
            if kind is None:
                continue
            if allowed and kind not in allowed:
                names = ", ".join(kind.value for kind in allowed)
                yield Problem(
                    node, field.name, f"is {kind.value}; expected one of {names}"
                )
            if field.type_var is not None:
                name, first = bound.setdefault(field.type_var, (field.name, value))
                if first.elem_kind is not kind:
                    message = f"is {kind.value}, but {name} is {first.elem_kind.value}"
                    yield Problem(node, field.name, message)


def _first_field_in(node: Node, text: str) -> str | None:
    definition = node.definition
    fields = (*definition.inputs, *definition.members, *definition.results)
    names = {field.python_name: field.name for field in fields}
    return next(
        (names[w] for w in re.findall(r"(?<![.\w])\w+", text) if w in names), None
    )


def _objection(text: str, holds: Callable[[], object]) -> str | None:
    try:
        if holds():
            return None
    except NotKnown:
        return None
    except Exception as error:
        return f"`{text}` raised {type(error).__name__}: {error}"
    return f"`{text}` does not hold"


def _condition_problems(node: Node) -> Iterator[Problem]:
    for text, holds in node._conditions():
        if message := _objection(text, holds):
            yield Problem(node, _first_field_in(node, text), message)


def _messages(verdict: object, verifier: str) -> list[str]:
    if isinstance(verdict, str):
        return [verdict]
    if isinstance(verdict, Iterable):
        return list(map(str, verdict))
    if verdict is None or verdict:
        return []
    return [f"{verifier} rejects it"]


def _backend_problems(node: Node) -> Iterator[Problem]:
    """Asks the backend's `verify(node)`, which raises, or returns False or messages."""
    dialect = node.definition.dialect
    if node.is_canonical or dialect is None or dialect.verification is None:
        return
    verify = import_module(dialect.verification).verify
    verifier = f"{dialect.verification}.verify"
    try:
        messages = _messages(verify(node), verifier)
    except Exception as error:
        messages = [f"{verifier}: {error or type(error).__name__}"]
    yield from (Problem(node, None, message) for message in messages)
