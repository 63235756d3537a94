"""Derives the Grad node of a node with `gradient: true`."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import TypeVar

from ..._spec import Annotations
from .._model._expressions import OwnField
from .._model._names import snake_case
from .._model._nodes import Expression, Input, Node, Result, Value

V = TypeVar("V", bound=Value)


def _derived(cls: type[V], field: Value, prefix: str) -> V:
    """A field that is named after `field`, and exists when and as often as it does."""
    return cls(
        name=prefix + field.name,
        python_name=f"{snake_case(prefix)}_{field.python_name.rstrip('_')}",
        position=field.position,
        optional=field.optional,
        variadic=field.variadic,
        since=field.since,
        until=field.until,
        annotations=Annotations({}, f"the field '{prefix}{field.name}'"),
    )


def _inputs_for(result: Result, has_siblings: bool) -> tuple[Input, Input]:
    grad = _derived(Input, result, "GradOfOriginalOutputNamed")
    # Of several results, some may have no gradient: indices, or parts that go unused.
    if has_siblings or result.variadic:
        grad = replace(grad, optional=True)
    return _derived(Input, result, "OriginalOutputFor"), grad


def _type_of(value: ast.expr, may_be_none: bool) -> ast.expr:
    type = ast.Attribute(value, "type")
    if may_be_none:
        return ast.IfExp(value, type, ast.Constant(None))
    return type


def _types_in(input: Input, field: ast.expr) -> ast.expr:
    """The type of the input that `field` reads, or a list of types if it is variadic."""
    if not input.variadic:
        return _type_of(field, input.may_be_none)
    item = ast.Name("value")
    loop = ast.comprehension(item, field, ifs=[], is_async=0)
    return ast.ListComp(_type_of(item, input.optional), [loop])


def _result_for(input: Input) -> Result:
    text = ast.unparse(_types_in(input, ast.Name(input.python_name)))
    rule = Expression(text, _types_in(input, OwnField(input)))
    return replace(_derived(Result, input, "GradOfInputNamed"), rule=rule)


def grad_node(node: Node) -> Node:
    inputs = [replace(field, doc="") for field in node.inputs]
    for result in node.results:
        inputs += _inputs_for(result, has_siblings=len(node.results) > 1)
    return Node(
        name=f"{node.name}Grad",
        python_name=f"{node.stem}GradNode",
        position=node.position,
        kind=f"{node.kind}_GRAD",
        module=node.module,
        op=f"{node.op}Grad",
        domain=node.domain,
        since=node.since,
        until=node.until,
        doc=f"The gradients of the inputs of {node.python_name}.",
        inputs=tuple(inputs),
        members=node.members,
        results=tuple(map(_result_for, node.inputs)),
        flags=node.flags & {"backend_specific"},
        serialize=node.serialize,
        fused_activation=node.fused_activation,
        grad_of=node,
        # An opcode must not repeat, so it has none of the node's.
        annotations=Annotations({}, f"the node '{node.name}Grad'"),
    )
