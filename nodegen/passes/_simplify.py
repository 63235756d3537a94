"""Erases dead code, and repeats the passes that keep a graph's meaning until all are done."""

from __future__ import annotations

from collections.abc import Callable, Collection

from .._resources import few_collections
from .._rewrite import erase_unused, outer_writes
from .._wording import suggestion
from ..graph import Function, GraphError, Module, execution_order, nested_functions
from ..graph._internal import find_dialects, function_of
from ..graph.abi import Rule
from ._apply_rules import SIMPLIFY, apply_rules
from ._constants import tidy_constants
from ._duplicates import Duplicates, SameSizes
from ._fold import ConstantFolder
from ._report import RewriteReport

_LEAST_ROUNDS = 50


def eliminate_dead_code(function: Function | Module) -> int:
    """Erases unused nodes, in bodies too, and returns how many it erased."""
    functions = nested_functions(function_of(function))
    # Outer nodes come off first, so a dead node counts once, without its bodies.
    return erase_unused(
        (node for f in reversed(functions) for node in f), set(functions)
    )


@few_collections()
def simplify(
    function: Function | Module,
    *,
    fold_parameters: bool = False,
    skip: Collection[str] = (),
    on_report: Callable[[RewriteReport], object] | None = None,
) -> int:
    """Makes a function smaller without changing what it computes.

    It folds constants, applies each dialect's rules of the group `simplify`, merges
    equal nodes and erases unused ones. The inputs and outputs stay, and so does the
    meaning, for every size of the open dims. So does a PyTorch program's state dict,
    unless `fold_parameters` lets it count as constant. Gives the number of changes.

    `skip` names rules to leave out. At the end, `on_report` gets each run's report.
    Raises GraphError for an unknown name, or if rules and folding would never end.
    """
    function = function_of(function)
    most = _LEAST_ROUNDS + sum(map(len, nested_functions(function)))
    skip = [skip] if isinstance(skip, str) else skip
    _check_names(skip, function)
    folder = ConstantFolder(function, fold_parameters)
    reports: list[RewriteReport] = []
    total, rules_are_done = 0, False
    for number in range(most):
        count = _fold_and_merge(function, folder, is_first=number == 0)
        if count or not rules_are_done:
            applied = _apply_all_rules(function, skip)
            reports += applied
            fired = sum(report.count for report in applied)
            count += fired
            # Each dialect's rules run to their end, but may give another's more to do.
            rules_are_done = not fired or len(_rule_sets(function)) == 1
        if not count:
            count, rules_are_done = folder.fold_rest(), False
        if not count:
            break
        total += count
    # No sooner, since folding frees what it made, and a caller's clone would share that.
    if on_report is not None:
        for report in reports:
            on_report(report)
    if count:
        raise GraphError(f"a cycle: the rules of '{SIMPLIFY}' keep being undone")
    tidy_constants(function, fold_parameters)
    return total


def _rule_sets(function: Function) -> list[list[Rule]]:
    """Returns each dialect's rules apart, since two may have rules of one name."""
    nodes = (node for f in nested_functions(function) for node in f)
    rule_sets = []
    for dialect in dict.fromkeys(node.definition.dialect for node in nodes):
        if dialect and (rules := [r for r in dialect.rules if r.group == SIMPLIFY]):
            rule_sets.append(rules)
    return rule_sets


def _apply_all_rules(function: Function, skip: Collection[str]) -> list[RewriteReport]:
    kept = ([r for r in rules if r.name not in skip] for rules in _rule_sets(function))
    return [apply_rules(function, rules, SIMPLIFY) for rules in kept if rules]


def _check_names(skip: Collection[str], function: Function) -> None:
    known = {rule.name for rules in _rule_sets(function) for rule in rules}
    if not known.issuperset(skip):
        # One list may serve models with and without a dialect's nodes.
        rules = (rule for dialect in find_dialects([]) for rule in dialect.rules)
        known.update(rule.name for rule in rules if rule.group == SIMPLIFY)
    for name in skip:
        if name not in known:
            hint = suggestion(name, sorted(known))
            raise GraphError(f"no rule of '{SIMPLIFY}' is called '{name}'{hint}")


def _fold_and_merge(function: Function, folder: ConstantFolder, is_first: bool) -> int:
    """Folds and merges in one walk, so that each node's type is derived only once."""
    count = eliminate_dead_code(function)
    count += folder.fold_literals()
    count += folder.pool.merge()
    memory = outer_writes(function)
    # A rule may remove the only node that would need a large weight to be read.
    for scope in folder.functions(reads_weights=not is_first):
        duplicates, sizes = Duplicates(scope, memory, keeps_outputs=True), SameSizes()
        for node in execution_order(scope):
            count += duplicates.merge(node) or folder.fold(node) or sizes.merge(node)
    return count
