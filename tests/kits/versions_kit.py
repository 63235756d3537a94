"""A dialect in three versions, and a model of its first.

Version 2 renames a member, splits a node and changes a default. Version 3 turns a member
into an input, and adds a member and a node.
"""

import importlib
import shutil
import sys

import numpy

from kit import ROOT, cli, floats, start
from nodegen_ops import onnx as ops


def install(folder, version):
    """Makes the definitions in `folder` those of a version, and returns their place."""
    shutil.copytree(
        ROOT / f"tests/fixtures/chip/{version}", folder / "defs", dirs_exist_ok=True
    )
    return folder / "defs"


def built(folder, name):
    """Builds the definitions in `folder`, and imports them as if in a new process."""
    assert cli("build", folder / "defs", "-o", folder / name) == 0
    for module in [m for m in sys.modules if m.partition(".")[0] == name]:
        del sys.modules[module]
    importlib.invalidate_caches()
    return importlib.import_module(name)


def chain(v1, function, value):
    """Adds one node of each plain kind of version 1, and returns the last."""
    makers = {
        "shift": lambda x, **name: v1.ShiftNode(x, by=-1.5, **name),
        "leaky": v1.LeakyNode,
        "boost": lambda x, **name: v1.BoostNode(x, side=v1.Side.HIGH, **name),
        "clamp": lambda x, **name: v1.ClampNode(x, min_int=-3, **name),
        "scale": lambda x, **name: v1.ScaleReluNode(x, factor=-0.5, **name),
    }
    for name, make in makers.items():
        value = function.add(make(value, name=f"{function.name}_{name}"))
        value.metadata["layer"] = name
    return value


def first_model(v1):
    """Has a chain in the main graph, in a branch, and in a group."""
    module, f, x = start(floats("n"))
    f.create_save("plain", chain(v1, f, x))
    branch, other, body = map(module.create_body, ("then", "else", "group"))
    branch.create_save("taken", chain(v1, branch, x))
    other.create_save("skipped", other.add(ops.NegNode(x)))
    true = module.create_constant("true", numpy.array(True))
    choice = ops.IfNode(
        true, then_branch=branch, else_branch=other, outputs_types=[x.type]
    )
    f.create_save("branched", f.add(choice).results[0])
    body.create_save("inner", chain(v1, body, body.create_input("arg", x.type)))
    f.create_save(
        "grouped", f.add(v1.GroupNode([x], body=body, name="group")).results[0]
    )
    return module
