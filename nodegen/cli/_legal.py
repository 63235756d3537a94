"""`rewrite --legal`: which nodes a target accepts, and why the others are still there."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from .._wording import suggestion
from ._model_options import all_operations

if TYPE_CHECKING:
    from ..graph import Function, Node, NodeDef
    from ..graph.abi import Dialect
    from ..passes import RewriteReport


def _names_of(definition: NodeDef) -> set[str]:
    """Returns the names that make a kind of node legal. Its versions share their operator's."""
    own = {definition.name, definition.op} - {""}
    if definition.dialect is None:
        return own
    dialect = definition.dialect.name
    return {dialect, *own, *(f"{dialect}.{name}" for name in own)}


def _names(node: Node) -> set[str]:
    from ..graph import OpaqueNode

    if not isinstance(node, OpaqueNode):
        return _names_of(node.definition)
    return {node.op, f"{node.domain}.{node.op}"}


def check_names(
    legal: Sequence[str], function: Function, dialects: Sequence[Dialect]
) -> None:
    """Raises ValueError for a name that neither the model nor a dialect has."""
    known = {dialect.name for dialect in dialects}.union(
        *map(_names, all_operations(function))
    )
    for dialect in dialects:
        known = known.union(*map(_names_of, dialect.node_defs.values()))
    for name in legal:
        if name not in known:
            hint = suggestion(name, sorted(known))
            raise ValueError(
                f"--legal: no dialect or operator is called '{name}'{hint}"
            )


def illegal_nodes(
    function: Function, legal: Sequence[str], reports: Sequence[RewriteReport]
) -> Iterator[str]:
    """Yields a line for each node that is not legal, with what stopped the last rules for it."""
    for node in all_operations(function):
        if _names(node).isdisjoint(legal):
            missed = [report for report in reports if report.has_miss(node)]
            yield f"{node._label} is not legal: {(missed or reports)[-1].why(node)}"
