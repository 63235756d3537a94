"""Definitions for a model's unknown operators, guessed from how it uses them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from .._folders import real_path
from ..graph import Module, NodeValue, OpaqueNode, nested_functions
from ..onnx._internal import (
    NodeResidue,
    TrainingResidue,
    attribute_type,
    load_file,
    residue_of,
)
from ._files import Scaffold
from ._onnx import dialect_settings, scaffold_versions
from ._schemas import MEMBER_TYPES, Attribute, Parameter, Version


def _parameters(
    prefix: str, uses: Sequence[Sequence[NodeValue | None]]
) -> list[Parameter]:
    """`uses` has each node's inputs, or results. One that any node lacks is optional."""
    count = max(map(len, uses))
    parameters = []
    for index in range(count):
        name = prefix
        if count > 1:
            name += str(index)
        optional = any(index >= len(use) or use[index] is None for use in uses)
        parameters.append(
            Parameter(name, optional, variadic=False, type_var=None, kinds=None)
        )
    return parameters


def _common_type(seen: Sequence[str | None]) -> str | None:
    """The one member type that suits all uses of an attribute. Integers suit floats."""
    types = set(seen)
    if types & {"float", "floats"}:
        types -= {"int", "ints"}
    if len(types) != 1:
        return None
    return types.pop()


def _attributes(nodes: Sequence[OpaqueNode]) -> dict[str, Attribute]:
    types = defaultdict(list)
    for node in nodes:
        residue = residue_of(node, NodeResidue)
        if residue is None:
            continue
        for name, _, proto in residue.attributes:
            types[name].append(MEMBER_TYPES.get(attribute_type(proto)))
    found = {}
    for name, seen in types.items():
        type = _common_type(seen)
        # Any other attribute is still kept on load; it just has no field.
        if type is not None and not name.startswith("__"):
            found[name] = Attribute(type, None, required=len(seen) == len(nodes))
    return found


def _guessed_versions(module: Module) -> list[Version]:
    """One for each operator that has no definition."""
    by_op = defaultdict(list)
    for function in nested_functions(module.main):
        for node in function:
            # The node that holds a model's training info is no operator.
            if isinstance(node, OpaqueNode) and not residue_of(node, TrainingResidue):
                by_op[node.domain, node.op].append(node)
    return [
        Version(
            domain,
            op,
            since=1,
            inputs=_parameters("Input", [node.inputs for node in nodes]),
            outputs=_parameters("Result", [node.results for node in nodes]),
            attributes=_attributes(nodes),
        )
        for (domain, op), nodes in by_op.items()
    ]


def from_model(path: Path, out: Path) -> Scaffold:
    """Raises ValueError if the model has no unknown operator."""
    module = load_file(path, (), None, checks_names=True)
    versions = _guessed_versions(module)
    if not versions:
        raise ValueError(
            f"{path} has no unknown operator, so there is nothing to define"
        )
    newest = {v.domain: module.opsets.get(v.domain, 1) for v in versions}
    settings = dialect_settings(real_path(out).name, max(newest), newest)
    nodes = scaffold_versions(versions, settings, out, lambda version: None)
    return Scaffold("a model's nodes", settings, nodes)
