"""Definitions for a model's unknown operators, guessed from how it uses them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import onnx
from .._folders import real_path
from ..graph import OpaqueNode, nested_functions
from ..onnx._attributes import attribute_type
from ..onnx._residue import NodeResidue, residue_of
from ._files import Scaffold
from ._onnx import dialect_settings, scaffold_versions
from ._schemas import MEMBER_TYPES, Attribute, Parameter, Version


def _parameters(prefix: str, uses: Sequence[Sequence[Any]]) -> list[Parameter]:
    count = max(map(len, uses))
    return [
        Parameter(
            f"{prefix}{i if count > 1 else ''}",
            not all(use[i : i + 1] and use[i] for use in uses),
            False,
            None,
            None,
        )
        for i in range(count)
    ]


def _attributes(nodes: Sequence[OpaqueNode]) -> dict[str, Attribute]:
    types = defaultdict(list)
    for node in nodes:
        residue = residue_of(node, NodeResidue)
        for name, _, proto in residue.attributes if residue else ():
            types[name].append(MEMBER_TYPES.get(attribute_type(proto)))
    found = {}
    for name, seen in types.items():
        kinds = set(seen) - (
            {"int", "ints"} if {"float", "floats"} & set(seen) else set()
        )
        # Any other attribute is still kept on load; it just has no field.
        if len(kinds) == 1 and (type := kinds.pop()) and not name.startswith("__"):
            found[name] = Attribute(type, None, len(seen) == len(nodes))
    return found


def from_model(path: Path, out: Path) -> Scaffold:
    module = onnx.load(path)
    by_op = defaultdict(list)
    for node in (
        node for function in nested_functions(module.main) for node in function
    ):
        if isinstance(node, OpaqueNode):
            by_op[node.domain, node.op].append(node)
    if not by_op:
        raise ValueError(
            f"{path} has no unknown operator, so there is nothing to define"
        )
    versions = [
        Version(
            domain,
            op,
            1,
            _parameters("Input", [node.inputs for node in nodes]),
            _parameters("Result", [node.results for node in nodes]),
            _attributes(nodes),
        )
        for (domain, op), nodes in by_op.items()
    ]
    newest = {domain: module.opsets.get(domain, 1) for domain, _ in by_op}
    settings = dialect_settings(real_path(out).name, max(newest), newest)
    nodes = scaffold_versions(versions, settings, out, lambda version: "")
    return Scaffold(
        "a model's nodes",
        settings,
        {
            name: {k: v for k, v in node.items() if k != "doc"}
            for name, node in nodes.items()
        },
    )
