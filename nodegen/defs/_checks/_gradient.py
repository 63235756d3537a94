"""Derives the Grad node of a node with `gradient: true`."""

from __future__ import annotations

import ast
from dataclasses import replace
from typing import Any

from .._model._expressions import OwnField
from .._model._nodes import Expression, Input, Node, Result, Value


def _derived(field: Value, prefix: str, python_prefix: str) -> dict[str, Any]:
    return {
        "name": prefix + field.name,
        "python_name": f"{python_prefix}_{field.python_name.rstrip('_')}",
        "position": field.position,
        "optional": field.optional,
        "variadic": field.variadic,
        "since": field.since,
        "until": field.until,
    }


def _inputs_for(result: Result, has_siblings: bool) -> tuple[Input, Input]:
    original = _derived(result, "OriginalOutputFor", "original_output_for")
    grad = _derived(
        result, "GradOfOriginalOutputNamed", "grad_of_original_output_named"
    )
    # Of several results, some may have no gradient: indices, or parts that go unused.
    grad["optional"] |= has_siblings or result.variadic
    return Input(**original), Input(**grad)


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
    fields = _derived(input, "GradOfInputNamed", "grad_of_input_named")
    return Result(**fields, rule=rule)


def grad_node(node: Node) -> Node:
    pairs = [_inputs_for(result, len(node.results) > 1) for result in node.results]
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
        inputs=(
            *(replace(i, doc="") for i in node.inputs),
            *(i for p in pairs for i in p),
        ),
        members=node.members,
        results=tuple(map(_result_for, node.inputs)),
        backend_specific=node.backend_specific,
        serialize=node.serialize,
        fused_activation=node.fused_activation,
        grad_of=node,
    )
