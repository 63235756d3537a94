"""Verifies a replacement before it is made."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from .._rewrite import Replacement, Splicer
from ..graph import Module, Node, NodeValue, VerificationError
from ..graph._internal import Literal, rewire


@contextmanager
def _with_constants(change: Replacement, module: Module) -> Iterator[Replacement]:
    """For the length of the block, the literals are constants, which a verifier may read."""
    if Literal not in map(type, change.nodes):
        yield change
        return
    splicer = Splicer(module)
    operands = {node: node.inputs for node in change.nodes}
    try:
        yield splicer.settled(change)
    finally:
        for node, inputs in operands.items():
            _restore(node, inputs)
        splicer.literals.erase_constants()


def _restore(node: Node, inputs: Sequence[NodeValue | None]) -> None:
    for index, value in enumerate(inputs):
        if value is not None and value is not node.inputs[index]:
            rewire(node, index, value)


def objection(change: Replacement, module: Module) -> str | None:
    """What `verify` says of the first new node that it refuses. Nothing is changed."""
    with _with_constants(change, module) as settled:
        for node in settled.nodes:
            try:
                node.verify()
            except VerificationError as error:
                return f"its replacement is not valid: {error.problems[0]}"
    return None
