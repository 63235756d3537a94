"""Finds everything that is wrong with a node or a function."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from importlib import import_module

from ._errors import Problem, VerificationError
from ._function import Function
from ._layout import field_inputs, field_results, items
from ._node import Node
from ._order import cycle_text, depth_first, local_producers
from ._partial import NotKnown
from ._storage import Storage
from ._value import PREDICATE, NodeValue


def raise_any(problems: Iterable[Problem]) -> None:
    if found := list(problems):
        raise VerificationError(found)


def function_problems(function: Function) -> Iterator[Problem]:
    cycles: list[list[Node]] = []
    depth_first(function, local_producers, cycles)
    for cycle in cycles:
        yield Problem(cycle[0], _field_reading(cycle[0], cycle[-1]), cycle_text(cycle))
    inputs = {placeholder.name: placeholder.result for placeholder in function.inputs}
    for save in function.saves if function._is_listed else ():
        if inputs.get(save.placeholder.name, save.input) is not save.input:
            yield Problem(
                save, "Output", "has the name of an input, but holds another value"
            )
    for node in function:
        yield from node_problems(node)


def node_problems(node: Node) -> Iterator[Problem]:
    yield from operand_problems(node)
    yield from elem_kind_problems(node)
    yield from _condition_problems(node)
    yield from _backend_problems(node)
    for body in node.bodies:
        yield from function_problems(body)


def _slot_name(node: Node, index: int) -> str:
    return "predicate" if index == PREDICATE else node.input_name(index)


def _field_reading(node: Node, producer: Node) -> str | None:
    slots = (index for index, value in node._slots() if value.node is producer)
    return next((_slot_name(node, index) for index in slots), None)


def operand_problems(node: Node) -> Iterator[Problem]:
    for index, value in node._slots():
        if reason := _why_unreachable(node, value.node):
            message = f"reads {value.node._label}, which {reason}"
            yield Problem(node, _slot_name(node, index), message)


def _why_unreachable(user: Node, producer: Node) -> str | None:
    if producer._is_erased:
        return "was erased"
    scopes = [node._function for node in user._enclosing()]
    home = producer._function
    if scopes[-1] is None or (home is not None and home in scopes):
        return None
    if home is not None:
        # A body that no node holds yet may read from anywhere.
        placed = scopes[-1]._is_listed
        return f"is in another function, '{home.name}'" if placed else None
    if not isinstance(producer, Storage):
        return "was never added to a function"
    return (
        None
        if producer._table is scopes[0]._module._storage
        else "is not in this module"
    )


def elem_kind_problems(node: Node) -> Iterator[Problem]:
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
    import re

    definition = node.definition
    fields = (*definition.inputs, *definition.members, *definition.results)
    names = {field.python_name: field.name for field in fields}
    return next(
        (names[w] for w in re.findall(r"(?<![.\w])\w+", text) if w in names), None
    )


def _condition_problems(node: Node) -> Iterator[Problem]:
    for text, holds in node._conditions():
        try:
            message = None if holds() else f"`{text}` does not hold"
        except NotKnown:
            continue
        except Exception as error:
            message = f"`{text}` raised {type(error).__name__}: {error}"
        if message:
            yield Problem(node, _first_field_in(node, text), message)


def _backend_problems(node: Node) -> Iterator[Problem]:
    """`verify(node)` objects by raising, or by returning False or messages."""
    dialect = node.definition.dialect
    if node.is_canonical or dialect is None or dialect.verification is None:
        return
    verify = import_module(dialect.verification).verify
    try:
        verdict = verify(node)
        if verdict is None or verdict is True:
            messages = []
        elif isinstance(verdict, str):
            messages = [verdict]
        elif isinstance(verdict, Iterable):
            messages = list(map(str, verdict))
        else:
            messages = [] if verdict else [f"{dialect.verification}.verify rejects it"]
    except Exception as error:
        messages = [f"{dialect.verification}.verify: {error or type(error).__name__}"]
    yield from (Problem(node, None, message) for message in messages)
