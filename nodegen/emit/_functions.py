"""Spells the functions of references, expansions, derivatives and rules."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any, NamedTuple

from ..defs._internal import (
    Body,
    Derivative,
    Dialect,
    Enum,
    GradientFunction,
    Node,
    Reference,
    Rule,
    assigned_in,
    callees_in,
    dialect_scope,
    kept_nodes,
    own_parts,
    with_children,
)
from ._expressions import ABI_MODULE, Speller, accept_names, call_of, class_path
from ._layout import Group, call, literal
from ._matchers import Matcher


def _fields_read(node: Node, reference: Reference) -> tuple[str, ...]:
    names = [field.python_name for field in (*node.inputs, *node.members)]
    return tuple(name for name in (*names, *node.dims) if name in reference.reads)


def _reference_decorator(node: Node, reference: Reference) -> Group:
    """The decorator. Its place has no folder above the dialect's, so that builds agree."""
    source = reference.position.source
    arguments = [
        f"Kind.{node.kind}",
        literal(source.name or PurePath(source.path).name),
        literal(_fields_read(node, reference)),
    ]
    return call("@REFERENCES.register", arguments)


def _reference_function(node: Node, reference: Reference) -> str:
    """Spells a reference as a function of the node and of the fields that it reads."""
    enums = {m.python_name for m in node.members if isinstance(m.type, Enum)}

    def adapted(part: ast.AST) -> Any:
        match part:
            # This lets mypy accept text beside it, as beside the bare name.
            case ast.Attribute(ast.Name("self"), name, ast.Load()) if name in enums:
                return call_of(f"{ABI_MODULE}.by_name", part)
            case ast.Name() | ast.Constant():
                return part
        twin = with_children(part, adapted)
        accept_names(twin)
        if isinstance(twin, ast.FunctionDef):
            _annotate(twin)
        return twin

    parameters = ", ".join(
        [f"self: {node.python_name}", *_fields_read(node, reference)]
    )
    tree = ast.parse(f"def _compute_{node.kind.lower()}({parameters}): pass").body[0]
    assert isinstance(tree, ast.FunctionDef)
    *first, last = map(adapted, reference.statements)
    tree.body = [*first, ast.Return(last.value)]
    if "Mode" in reference.reads:
        tree.body[:0] = ast.parse("Mode = self.Mode").body
    _annotate(tree)
    return ast.unparse(tree)


def _annotate(function: ast.FunctionDef) -> None:
    """Makes its variables `Any`, since plain Python gives one name several types."""
    declared = set()
    for part in ast.iter_child_nodes(function.args):
        if isinstance(part, ast.arg):
            part.annotation = part.annotation or ast.Name("Any")
            declared.add(part.arg)
    for part in own_parts(function.body):
        match part:
            case ast.AnnAssign(target=ast.Name(name)) | ast.FunctionDef(name=name):
                declared.add(name)
            case ast.Nonlocal(names):
                declared.update(names)
    variables = [name for name in assigned_in(function.body) if name not in declared]
    function.body[:0] = ast.parse("\n".join(f"{name}: Any" for name in variables)).body
    function.returns = function.returns or ast.Name("Any")


class Function(NamedTuple):
    """The lines of a function's body, and those parameters whose names it chose."""

    lines: Sequence[str]
    parameters: Sequence[str] = ()


def _returning(body: Body, speller: Speller) -> list[str]:
    return [*speller.statements(body), f"return {speller.source(body.result)}"]


class Functions:
    """Spells the references and rewrites of one dialect. Templates see this as `functions`."""

    reference_decorator = staticmethod(_reference_decorator)
    kept_nodes = staticmethod(kept_nodes)
    reference_function = staticmethod(_reference_function)

    def __init__(self, dialect: Dialect) -> None:
        self._globals = {
            *dialect_scope(dialect.enums, dialect.imports),
            dialect.qualifier,
            *(use.dialect.qualifier for use in dialect.uses),
            *(earlier.package for earlier in dialect.earlier()),
        }

    def _speller(self) -> Speller:
        return Speller("node", self._globals)

    def expansion(self, body: Body) -> Function:
        return Function(_returning(body, self._speller()))

    def derivative(self, derivative: Derivative) -> Function:
        assert derivative.body is not None
        speller = self._speller()
        lines = []
        for gradient in derivative.gradients:
            name = speller.declare(gradient.variable)
            if gradient.is_read:
                lines.append(f"{name} = grads[{gradient.result}]")
        return Function(lines + _returning(derivative.body, speller))

    def gradient(self, function: GradientFunction) -> Function:
        speller = self._speller()
        parameters = [f"{speller.declare(p)}: NodeValue" for p in function.parameters]
        return Function(_returning(function.body, speller), parameters)

    def rule(self, rule: Rule, migrates: bool = False) -> Function:
        matcher = Matcher(rule, Speller("node", self._globals, migrates))
        root = rule.pattern.root
        parameter = f"{matcher.nodes[root]}: {class_path(root.callee)}"
        return Function(matcher.lines, [parameter])

    def rule_row(self, rule: Rule) -> str:
        """The rule's entry in `RULES`."""
        matched = [node.callee for node in rule.pattern.walk()]
        named = [*matched, *callees_in(*rule.expressions())]
        classes = ", ".join(sorted(set(map(class_path, named))))
        head = f"{literal(rule.name)}, {class_path(matched[0])}, {rule.python_name}"
        arguments = [head, str(len(matched)), f"[{classes}]"]
        if rule.pattern.listed:
            producers = rule.pattern.producers()
            paths = {class_path(producers[v].callee) for v in rule.pattern.listed}
            arguments.append(f"listed=[{', '.join(sorted(paths))}]")
        if rule.priority:
            arguments.append(f"priority={rule.priority}")
        if rule.group is not None:
            arguments.append(f"group={literal(rule.group)}")
        if rule.verify:
            arguments.append("verify=True")
        if rule.others:
            arguments.append(f"others=[{', '.join(map(self.rule_row, rule.others))}]")
        return f"Rule({', '.join(arguments)})"
