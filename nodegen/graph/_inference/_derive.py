"""Brings types up to date when one is read.

First the module's edits are carried downstream, for as long as they change something.
Then what the value needs, and has no record yet, is derived.
"""

from __future__ import annotations

import heapq
import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import filterfalse

from .._ir._bodies import functions_in
from .._ir._edits import origin_of
from .._ir._ledger import Facts, Ledger, Record, clock, stated_types, view
from .._ir._module import Module
from .._ir._node import Node
from ._audit import audit
from ._evaluation import NO_FACTS
from ._past import claimed_facts
from ._record import Grounds, derive
from ._sources import (
    dependents,
    followers,
    resting_on_bodies,
    siblings,
    sources,
    sources_first,
)
from ._stand_ins import FIXED
from ._written import written_by

# Carrying edits downstream may take this many steps for each edit, and one for each type
# that was derived for a read. Past that the rest is forgotten, to be derived if it is read
# again. Else a run of edits that each change all later types would cost the graph each.
_STEPS_PER_EDIT = 16

# Reading changes records, and threads may read at once.
_lock = threading.RLock()


def _is_ready(node: Node) -> bool:
    ledger = node._ledger
    if ledger is not None:
        catch_up(ledger)
    record = node._derived
    if record is None:
        return False
    if record.ledger is not None:
        return node._function is record.function and record.ledger is ledger
    return record.stamp == FIXED or record.is_current(node)


def _break_cycle(node: Node) -> None:
    record = node._derived = Record(claimed_facts(node, None), None)
    record.function, record.stamp = node._function, clock.time


def _derive_missing(*roots: Node) -> list[Node]:
    """Gives the nodes that had no record, or an outdated one."""
    derived = []
    was_deriving, view.is_deriving = view.is_deriving, True
    try:
        for first in sources_first(roots, sources, _is_ready, _break_cycle):
            grounds = Grounds(first)
            for node in (first, *filterfalse(_is_ready, siblings(first))):
                ledger = derive(node, grounds).ledger
                if ledger is not None and not ledger.is_settling:
                    ledger.credit += 1
                derived.append(node)
    finally:
        view.is_deriving = was_deriving
    return derived


def record_of(node: Node) -> Record:
    """The node's record, up to date."""
    with _lock:
        if not _is_ready(node):
            _derive_missing(node)
        assert node._derived is not None
        return node._derived


def derive_all(nodes: Iterable[Node]) -> None:
    """Quicker than reading their types one by one."""
    with _lock:
        _derive_missing(*nodes)


def with_present_types(node: Node, rule: Callable[[Node], object]) -> object:
    """What a type rule gives for a node that is still being constructed."""
    made = getattr(node, "_results", ())
    own = [NO_FACTS if value is None else Facts(value._type) for value in made]
    record = node._derived = Record(own, None)
    record.stamp = FIXED
    try:
        with stated_types(False):
            return rule(node)
    finally:
        node._derived = None


def all_nodes(module: Module) -> list[Node]:
    """Those that have types: storage and outputs too, and all that is in bodies."""
    nodes: list[Node] = list(module._storage.by_name.values())
    for function in functions_in(module.functions):
        nodes += (*function._locals.by_name.values(), *function, *function.outputs)
    return nodes


def forget_all(module: Module) -> None:
    """Has every type derived anew."""
    for node in all_nodes(module):
        node._derived = None
    clock.time += 1


def _is_watched(node: Node, ledger: Ledger) -> bool:
    record = node._derived
    if record is None:
        return False
    return record.ledger is ledger and node._function is record.function


def _forget_from(roots: Iterable[Node], ledger: Ledger) -> None:
    stack = list(roots)
    while stack:
        node = stack.pop()
        if _is_watched(node, ledger):
            node._derived = None
            stack += dependents(node)


def _effect(node: Node) -> object:
    record = node._derived
    assert record is not None
    return record.facts, record.before, record.shown, record.ledger


def _derive_again(nodes: Sequence[Node]) -> list[bool]:
    """Gives, for each, whether anything that later types rest on has changed."""
    before = list(map(_effect, nodes))
    for node in nodes:
        node._derived = None
    _derive_missing(*nodes)
    return [_effect(node) != old for node, old in zip(nodes, before, strict=True)]


def _take_next(queue: list[int], queued: dict[int, Node]) -> list[Node]:
    """The oldest node, unless it was taken already. A parameter brings its siblings."""
    first = queued.pop(heapq.heappop(queue), None)
    if first is None:
        return []
    return [first, *(p for p in siblings(first) if queued.pop(p._serial, None))]


def _first_affected(edited: Node) -> list[Node]:
    affected = followers(edited) + written_by(edited)
    if origin_of(edited) is not None:
        affected += resting_on_bodies(edited)
    return affected


def _holds_data(node: Node) -> bool:
    """Rules read the data of constants too, which facts do not hold."""
    return node._is_storage or node.definition.role == "constant"


def _carry_edits(ledger: Ledger) -> None:
    """Nodes are mostly made after those that they read, so that order seldom meets one twice."""
    edited = {node for subject in ledger.edited for node in _first_affected(subject)}
    ledger.edited = set()
    # One that gets its first record on the way has seen its edit.
    queued = {node._serial: node for node in edited if _is_watched(node, ledger)}
    queue = sorted(queued)
    ledger.credit += _STEPS_PER_EDIT * len(edited)
    while queue and ledger.credit:
        nodes = [n for n in _take_next(queue, queued) if _is_watched(n, ledger)]
        ledger.credit = max(ledger.credit - len(nodes), 0)
        for node, has_changed in zip(nodes, _derive_again(nodes), strict=True):
            if not has_changed and not (node in edited and _holds_data(node)):
                continue
            for dependent in dependents(node):
                if dependent._serial not in queued:
                    queued[dependent._serial] = dependent
                    heapq.heappush(queue, dependent._serial)
    _forget_from(queued.values(), ledger)


def _settle(ledger: Ledger) -> None:
    module = ledger.module
    if ledger.opsets not in (None, module.opsets):
        forget_all(module)
    ledger.opsets = dict(module.opsets)
    audit(ledger, _derive_missing)
    _carry_edits(ledger)
    # What was derived meanwhile for a detached node may rest on an old record.
    clock.time += 1


def catch_up(ledger: Ledger) -> None:
    """Makes every record that the ledger watches right again."""
    if ledger.is_settled and ledger.opsets == ledger.module.opsets:
        return
    with _lock:
        if ledger.is_settling:
            return
        ledger.is_settled, ledger.is_settling = False, True
        try:
            _settle(ledger)
        except BaseException:
            forget_all(ledger.module)
            raise
        finally:
            ledger.is_settling = False
        ledger.is_settled = True
