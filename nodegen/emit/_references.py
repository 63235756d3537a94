"""The generated functions of references. Templates see this as `references`."""

from __future__ import annotations

import ast
import copy
from pathlib import PurePath

from ..defs._internal import Enum, Node, Reference, assigned_in, own_parts
from ._expressions import call_of
from ._guards import ABI_MODULE, accepting_names
from ._layout import Group, call, literal


def _fields(node: Node, reference: Reference) -> tuple[str, ...]:
    names = (field.python_name for field in (*node.inputs, *node.members))
    return tuple(name for name in names if name in reference.reads)


def registration(node: Node, reference: Reference) -> Group:
    """The decorator. Its place has no folder above the dialect's, so that builds agree."""
    source = reference.position.source
    place = f"{source.name or PurePath(source.path).name}:{reference.position.line}"
    arguments = [f"Kind.{node.kind}", literal(place), literal(_fields(node, reference))]
    return call("@REFERENCES.register", arguments)


def function(node: Node, reference: Reference) -> str:
    """It takes the node, and then the fields that it reads."""
    parameters = ", ".join([f"self: {node.python_name}", *_fields(node, reference)])
    tree = ast.parse(f"def _compute_{node.kind.lower()}({parameters}): pass").body[0]
    assert isinstance(tree, ast.FunctionDef)
    *first, last = copy.deepcopy(reference.statements)
    assert isinstance(last, ast.Expr)
    tree.body = [*first, ast.Return(last.value)]
    if "Mode" in reference.reads:
        tree.body[:0] = ast.parse("Mode = self.Mode").body
    for part in list(ast.walk(tree)):
        if isinstance(part, ast.FunctionDef):
            _annotate(part)
    return ast.unparse(accepting_names(_CasesByName(node).visit(tree)))


class _CasesByName(ast.NodeTransformer):
    """Lets mypy accept text beside `self.<enum member>`, as beside the bare name."""

    def __init__(self, node: Node) -> None:
        self._enums = {m.python_name for m in node.members if isinstance(m.type, Enum)}

    def visit_Attribute(self, read: ast.Attribute) -> ast.AST:
        match read:
            case ast.Attribute(ast.Name("self"), name, ast.Load()) if (
                name in self._enums
            ):
                return call_of(f"{ABI_MODULE}.by_name", read)
        return self.generic_visit(read)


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
