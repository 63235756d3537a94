"""Every public name has a docstring, and so do the methods and properties it leads to."""

import ast
import importlib
import inspect
import pkgutil
import re
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import nodegen
from nodegen.graph._typesystem._errors import Problem
from nodegen.testing._suite import Case

# Classes that the public API hands out, though no `__all__` lists them.
RETURNED = [Case, Problem]


def public_objects():
    found = pkgutil.walk_packages(nodegen.__path__, "nodegen.")
    for path in ["nodegen", *(m.name for m in found if "._" not in m.name)]:
        module = importlib.import_module(path)
        for name in getattr(module, "__all__", ()):
            yield name, getattr(module, name)
    yield from ((cls.__name__, cls) for cls in RETURNED)


def documented_variables():
    """The names whose assignment is followed by a string, as documentation tools expect."""
    names = set()
    for path in Path(nodegen.__path__[0]).rglob("*.py"):
        for scope in ast.walk(ast.parse(path.read_text())):
            if not isinstance(scope, ast.Module | ast.If):
                continue
            for pair in pairwise(scope.body):
                match pair:
                    case (
                        ast.AnnAssign(target=ast.Name(name))
                        | ast.Assign(targets=[ast.Name(name)]),
                        ast.Expr(ast.Constant(str())),
                    ):
                        names.add(name)
    return names


def has_doc(item):
    """A dataclass or a NamedTuple gets its signature for a doc, which does not count."""
    return bool(item.__doc__) and not re.match(r"\w+\(", item.__doc__)


def undocumented_members(cls):
    for name in dir(cls):
        member = inspect.getattr_static(cls, name, None)
        member = getattr(member, "__func__", member)
        if name.startswith("_") or is_node_field(cls, name):
            continue
        is_code = inspect.isfunction(member) and member.__module__ != "collections"
        is_property = isinstance(member, property | cached_property)
        if (is_code or is_property) and not has_doc(member):
            yield name


def is_node_field(cls, name):
    """A field is declared by the node's definition, and described with its class."""
    definition = vars(cls).get("definition")
    fields = (*definition.inputs, *definition.results) if definition else ()
    return name in [field.python_name for field in fields]


def test_no_docstring_is_missing():
    variables, missing = documented_variables(), []
    for name, item in public_objects():
        is_ours = getattr(item, "__module__", "").startswith("nodegen")
        if is_ours or inspect.ismodule(item):
            documented = has_doc(item)
        else:
            documented = name in variables
        if not documented:
            missing.append(name)
        elif inspect.isclass(item):
            missing += [f"{name}.{member}" for member in undocumented_members(item)]
    assert missing == []


def test_an_automatic_or_inherited_doc_does_not_count():
    @dataclass
    class Record:
        x: int

    class Pair(NamedTuple):
        x: int

    class Walker(nodegen.graph.NodeWalker):
        def pre(self, parent, node):
            pass

    assert not any(map(has_doc, [Record, Pair, Walker]))
    assert list(undocumented_members(Walker)) == ["pre"]
