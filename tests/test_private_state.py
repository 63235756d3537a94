"""Only `graph` touches the private state of a graph's objects, but for a few reads."""

import ast
import re

from kit import ROOT
from nodegen import graph
from nodegen.graph import _internal

CLASSES = (
    graph.Constant,
    graph.Function,
    graph.Module,
    graph.NodeValue,
    graph.OpaqueNode,
    graph.Placeholder,
)
PRIVATE = {name for cls in CLASSES for name in dir(cls) if re.match("_[a-z]", name)}
READABLE = set(re.findall(r"`(_\w+)`", _internal.__doc__))


def trespasses(source):
    for part in ast.walk(ast.parse(source)):
        if not isinstance(part, ast.Attribute) or part.attr not in PRIVATE:
            continue
        is_own = isinstance(part.value, ast.Name) and part.value.id == "self"
        is_allowed = isinstance(part.ctx, ast.Load) and part.attr in READABLE
        if not (is_own or is_allowed):
            yield f"{part.lineno}: {ast.unparse(part)}"


def test_a_write_and_an_undeclared_read_are_found():
    source = "node._name = node._name + f._saves + self._saves"
    assert list(trespasses(source)) == ["1: node._name", "1: f._saves"]


def test_no_other_package_trespasses():
    package = ROOT / "nodegen"
    found = [
        f"{path.relative_to(package)}:{place}"
        for path in package.rglob("*.py")
        if not path.is_relative_to(package / "graph")
        for place in trespasses(path.read_text(encoding="utf-8"))
    ]
    assert found == []
