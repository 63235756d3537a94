"""Calls the function that a definition names under `kernels`."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ..graph import GraphError, Node
from ..graph.queries import home
from ._reference import WrongResults, align_results, input_getters, member_argument


def declared_kernel(node: Node, kind: str) -> Callable[[Sequence[Any]], list[Any]]:
    """Returns what takes an item or None for each operand, and gives that for each result.

    It raises whatever the kernel does, and GraphError for a wrong number of results.
    """
    definition = node.definition
    assert definition.dialect is not None
    domain = definition.domain or ""
    version = home(node).module.opsets.get(domain)
    version = version or definition.dialect.default_version(domain)
    names = (m.python_name for m in definition.members if m.exists_at(version))
    members = {name: member_argument(node, node, name, {}) for name in names}
    code = partial(pkgutil.resolve_name(definition.kernels[kind]), **members)
    getters = input_getters(node).values() if definition.has_variadic_inputs else ()
    is_lone = len(node.results) == 1 and node.results[0] is not None

    def call(operands: Sequence[Any]) -> list[Any]:
        fields = [get(list(operands)) for get in getters] if getters else operands
        given = code(*fields)
        if is_lone and hasattr(given, "shape"):
            return [given]
        try:
            return align_results(given, node)
        except WrongResults as wrong:
            raise GraphError(f"the {kind} kernel of {node._label} {wrong}") from None

    return call
