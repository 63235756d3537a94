"""The shipped dialects have nothing that a user's dialect cannot have."""

import ast
import re
import subprocess
import sys
from importlib import import_module

import pytest

from kit import ROOT

DEFINITIONS = ROOT / "node_defs"


def private_uses(source):
    for part in ast.walk(ast.parse(source)):
        match part:
            case ast.Import(names):
                yield from (a.name for a in names if a.name.startswith("nodegen."))
            case ast.ImportFrom(module, names, 0) if re.match(r"nodegen\b", module):
                public = () if "._" in module else import_module(module).__all__
                yield from (a.name for a in names if a.name not in public)
            case ast.ImportFrom(module, names):
                if "._" in f".{module}" and module != "__future__":
                    yield module
                yield from (a.name for a in names if a.name.startswith("_"))
            # A NamedTuple's `_replace` is public.
            case ast.Attribute(value, name) if re.match("_(?!_|replace$)", name):
                if ast.unparse(value) != "self":
                    yield name


def test_each_way_in_is_found():
    source = """
import nodegen.graph._ir
from nodegen.graph._internal import claim
from nodegen.graph.dims import LeastSizes, Symbol
from .._defs import DIALECT
node._members, self._own
"""
    found = ["nodegen.graph._ir", "claim", "LeastSizes", "_defs", "_members"]
    assert list(private_uses(source)) == found


@pytest.mark.parametrize("dialect", ["aten", "glow", "onnx", "onnxruntime"])
def test_only_public_names_are_used(dialect):
    modules = list((DEFINITIONS / dialect).glob("*.py"))
    assert modules
    for path in modules:
        assert list(private_uses(path.read_text())) == [], path
    assert "._" not in (DEFINITIONS / dialect / "dialect.yaml").read_text()


def test_only_providers_and_codecs_import_a_heavy_library():
    modules = [
        f"nodegen_ops.{path.parent.name}.helpers.{path.stem}"
        for path in DEFINITIONS.glob("*/*.py")
        if path.stem not in ("provider", "codec")
    ]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"numpy", "onnx", "torch"}.isdisjoint(loaded)
