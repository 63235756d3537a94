"""What a node's types were before any edit. A declared type rests on those."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from .._ir._ledger import Facts, Record
from .._ir._module import Module
from .._ir._node import Node
from .._ir._shell import shell
from .._ir._value import NodeValue
from ._evaluation import Evaluation, Parameters
from ._facts import complete
from ._holding import Past, past_claim
from ._sources import operands_of, sources_first, subject_of
from ._stand_ins import as_it_was, facts_before, unedited


def _past_operands(node: Node) -> list[NodeValue]:
    return list(filter(None, operands_of(unedited(subject_of(node)))))


def _past_sources(node: Node) -> list[Node]:
    return [value.node for value in _past_operands(node)]


def _has_record(node: Node) -> bool:
    return node._derived is not None


def claimed_facts(node: Node, module: Module | None) -> Sequence[Facts]:
    """Those of a node of which nothing can be derived."""
    twin = shell(node, {})
    evaluation = Evaluation(twin, partial(past_claim, node), module)
    return complete(evaluation, node, twin, (), is_changed=False)


def _evaluate(node: Node, module: Module | None) -> Past:
    """For a node whose past operands have records."""
    holding = partial(past_claim, node)
    subject = subject_of(node)
    twin = as_it_was(subject, module)
    operands = [facts_before(value) for value in _past_operands(node)]
    if subject is not node:
        evaluation = Evaluation(shell(unedited(node), {}), holding, module)
        evaluation.follow(twin, node, Parameters())
    else:
        evaluation = Evaluation(twin, holding, module)
        # A body has no past of its own, so only what was declared of its owner counts.
        if not node._is_storage and not node.bodies:
            evaluation.derive_results()
    evaluation.facts = complete(evaluation, node, twin, operands, is_changed=False)
    return Past(evaluation, operands)


def recall(root: Node, module: Module | None) -> list[Node]:
    """Sees to it that `root` has a record, if only of its past. Gives those that got one."""

    def break_cycle(node: Node) -> None:
        node._derived = Record(claimed_facts(node, module), module)

    recalled = []
    for node in sources_first([root], _past_sources, _has_record, break_cycle):
        node._derived = Record(_evaluate(node, module).evaluation.facts, module)
        recalled.append(node)
    return recalled


def past_of(node: Node, module: Module | None) -> Past:
    """The node's evaluation on the graph as it was before any edit."""
    for source in _past_sources(node):
        recall(source, module)
    return _evaluate(node, module)
