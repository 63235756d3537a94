"""Sets aside what a file declares of inner values, for passes that act on types.

A model whose inputs were made dynamic by hand often still declares the old sizes.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._ir._bodies import nested_functions
from .._ir._function import Function
from .._ir._ledger import Declared
from .._ir._module import Module
from .._ir._node import Node
from .._ir._value import NodeValue
from ._claims import settle_claims
from ._derive import forget_all
from ._provider import provider_for


def _needs_no_file(node: Node, module: Module) -> bool:
    dialect, provider = node.definition.dialect, provider_for(node, module)
    if dialect is not None and dialect.fixes_result_types:
        return not getattr(provider, "trusts_files", False)
    sees_into = getattr(provider, "sees_into", None)
    return sees_into is not None and bool(sees_into(node, module))


def _derivable(function: Function) -> Iterator[NodeValue]:
    for inner in nested_functions(function):
        for node in inner:
            if _needs_no_file(node, function.module):
                ends = (
                    p for body in node.bodies for p in (*body.inputs, *body.outputs)
                )
                yield from (placeholder.result for placeholder in ends)
                yield from filter(None, node._results)


@contextmanager
def declared_types_ignored(function: Function) -> Iterator[None]:
    """Within it, the types of standard operators follow from the inputs alone."""
    module = function.module
    settle_claims(module._ledger)
    claims = {
        v: v._claim for v in _derivable(function) if isinstance(v._claim, Declared)
    }
    for value in claims:
        value._claim = None
    if claims:
        forget_all(module)
    try:
        yield
    finally:
        settle_claims(module._ledger)
        for value, claim in claims.items():
            value._claim = claim
        if claims:
            forget_all(module)
