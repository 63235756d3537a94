"""Decides which kinds of node need their local functions written anew."""

from __future__ import annotations

from collections import defaultdict

from ..._rewrite import can_lower
from ...graph import Function, Node, NodeDef, nested_functions
from .._residue import ModelResidue, is_as_loaded, residue_of


class ExpandingKinds:
    """The nodes that a local function can stand for, by kind."""

    def __init__(self, root: Function) -> None:
        self._model = model = residue_of(root.module, ModelResidue)
        functions = model.proto.functions if model else ()
        self._in_file = {(function.domain, function.name) for function in functions}
        self._by_kind: dict[NodeDef, list[Node]] = defaultdict(list)
        for function in nested_functions(root):
            for node in function:
                definition = node.definition
                has_expansion = definition.expands or definition.grad_of
                # The default domain is ONNX's own, and cannot have local functions.
                if has_expansion and definition.domain and can_lower(node):
                    self._by_kind[definition].append(node)

    @property
    def has_loaded_bodies(self) -> bool:
        """Whether a function of the file may have been made from a node's body."""
        return any(map(self._has_loaded_bodies, self._by_kind))

    def stale(self, renews_bodies: bool, adds_missing: bool) -> list[list[Node]]:
        """The nodes of each kind that the file's functions do not serve."""
        return [
            nodes
            for kind, nodes in self._by_kind.items()
            if not all(map(self._is_unchanged, nodes))
            or (renews_bodies and self._has_loaded_bodies(kind))
            or (adds_missing and not self._is_in_file(kind))
        ]

    def _is_in_file(self, kind: NodeDef) -> bool:
        return (kind.domain, kind.op) in self._in_file

    def _has_loaded_bodies(self, kind: NodeDef) -> bool:
        return self._is_in_file(kind) and any(n.bodies for n in self._by_kind[kind])

    def _is_unchanged(self, node: Node) -> bool:
        if self._model is None:
            return False
        operator = node.definition.domain, node.definition.op
        return operator in self._model.ops and is_as_loaded(node)
