"""Brings types up to date when one is read.

First the module's edits are carried downstream, for as long as they change something.
Then what the value needs, and has no record yet, is derived.
"""

from __future__ import annotations

import contextlib
import copy
import heapq
import threading
from collections.abc import Iterable, Sequence
from functools import cache

from .._ir._bodies import nested_functions
from .._ir._function import Function
from .._ir._ledger import Declared, Facts, Ledger, Record, clock
from .._ir._module import Module
from .._ir._node import Node
from .._ir._storage import Constant, SaveNode
from .._ir._value import NodeValue, use_slots
from .._typesystem._partial import least_sizes
from .._typesystem._payload import Payload
from .._typesystem._types import UNKNOWN, Type, as_input, is_precise, types_agree
from . import _declared_types as declared
from ._dependencies import (
    dependents,
    expanding_owners,
    followers,
    is_written,
    sources,
    subject_of,
    written_by,
)
from ._evaluate import (
    constant_facts,
    derive_parameters,
    derive_types,
    facts_at,
    least_before,
    result_facts,
    shared_facts,
    small_size,
)

# Carrying edits downstream may take this many steps for each edit, and one for each type
# that was derived for a read. Past that the rest is forgotten, to be derived if it is read
# again. Else a run of edits that each change all later types would cost the graph each.
_STEPS_PER_EDIT = 16
_LARGEST_MEMO = 8192
# Values of these member types are equal only if they mean the same.
_PLAIN_MEMBERS = {"bool", "int", "uint", "float", "double", "str", "bytes", "elem_kind"}
# Reading changes records, and threads may read at once.
_lock = threading.RLock()


@cache
def _has_plain_members(cls: type) -> bool | None:
    """Whether `==` compares the class's members, or None if it cannot use the memo.

    A user's expression might read more than its operands' facts.
    """
    assert issubclass(cls, Node)
    definition = cls.definition
    if definition.dialect is None or not definition.dialect.fixes_result_types:
        return None
    if cls._has_own_state or any(m.type == "function" for m in definition.members):
        return None
    types = [m.type for m in definition.members if not m.is_enum]
    return all(str(type).removesuffix("s") in _PLAIN_MEMBERS for type in types)


def _constant_key(node: Node) -> tuple[object, ...] | None:
    """Exporters repeat a few small constants thousands of times."""
    match [member for member in node._members if member is not None]:
        case [Payload() as data] if small_size(data.type) and not data.is_external:
            with contextlib.suppress(ValueError):
                return type(node), type(data), data.type, *data.chunks()
    return None


def _memo_key(node: Node, operands: list[Facts | None]) -> tuple[object, ...] | None:
    """Returns what equal nodes with equal operand facts share, if this one may be shared."""
    cls: type = type(node)
    members, extra = node._members, node._extra
    is_plain = _has_plain_members(cls)
    if is_plain is None:
        return None
    if not is_plain:
        if node.definition.role == "constant":
            return _constant_key(node)
        fields = node.definition.members
        members = tuple([f.key(m) for f, m in zip(fields, members, strict=True)])
    outcome = node._outcome
    present = tuple(map(bool, outcome)) if type(outcome) is tuple else None
    if extra is None:
        return cls, members, present, *operands
    if getattr(extra.residue, "undefined", None):
        return None
    return cls, members, present, extra.input_lengths, extra.result_lengths, *operands


def _own_record(
    node: Node, operands: list[Facts | None], module: Module | None
) -> Record:
    """Returns what the definition alone says of the results."""
    key = None if module is None else _memo_key(node, operands)
    memo = {} if module is None else module._ledger.memo
    record = memo.get(key)
    if record is None:
        least = least_before(node)
        least_sizes.set(least)
        if node._derived is clock.now and not least:
            # Its constructor has worked them out.
            types, misfit = [value._type for value in node.results], None
        else:
            types, misfit = derive_types(node, [UNKNOWN] * len(node._results), module)
        record = Record(result_facts(node, types, list(filter(None, operands)), module))
        record.misfit, record.module = misfit, module
        if key is not None:
            if len(memo) == _LARGEST_MEMO:
                memo.clear()
            memo[key] = record
    return record


def _types_beside_chosen(
    node: Node, change: int, module: Module | None
) -> tuple[Sequence[Type], str | None]:
    """A standard node's type that is trusted, and whole, spares asking its library."""
    results = node._results
    known = [declared.combined(v, UNKNOWN, change) if v else UNKNOWN for v in results]
    are_whole = all(
        isinstance(v._declaration, Declared) and is_precise(known[v.index])
        for v in results
        if v
    )
    if are_whole and not change and not declared.may_override(node):
        return known, None
    return derive_types(node, known, module)


def _combined_record(node: Node, own: Record | None, module: Module | None) -> Record:
    """Returns a record that also heeds given and declared types, edits and writes."""
    ledger, change = node._ledger, declared.change_at(node)
    least_sizes.set(own.facts[0].least if own else least_before(node))
    if own is None:
        derived, misfit = _types_beside_chosen(node, change, module)
    else:
        derived, misfit = [facts.type for facts in own.facts], own.misfit
    change |= declared.rank_variation(node, derived)
    types = list(derived)
    for value in filter(None, node._results):
        type = types[value.index] = declared.combined(
            value, derived[value.index], change
        )
        if not (types_agree(type, derived[value.index]) or declared.may_override(node)):
            misfit = f"a result has the type {type}, but the node gives {derived[value.index]}"
    if own is not None and types == derived:
        facts = own.facts
    else:
        facts = result_facts(node, types, declared.source_facts(node), module)
    record = Record(_qualified(node, facts, change), module)
    record.derived, record.misfit = derived, misfit
    if ledger is not None and ledger.has_snapshots and not declared.snapshot_of(node):
        declared.take_snapshot(node, derived)
    return record


def _qualified(node: Node, results: Sequence[Facts], change: int) -> list[Facts]:
    """Drops the content of what is written in place, and notes what `change` leaves open."""
    found = []
    for value, facts in zip(node._results, results, strict=True):
        if facts.content is not None and value is not None and is_written(value):
            facts = shared_facts(facts.type)
        if change and (doubt := change & declared.unknown_parts(facts)):
            facts = shared_facts(
                facts.type,
                facts.content,
                facts.is_static,
                facts.data,
                doubt,
                facts.least,
            )
        found.append(facts)
    return found


def _node_record(
    node: Node, operands: list[Facts | None], module: Module | None
) -> Record:
    results, is_detailed = node._results, False
    for value in results:
        if value is not None and (declaration := value._declaration) is not None:
            if not isinstance(declaration, Declared) or declaration.is_trusted:
                return _combined_record(node, None, module)
            # A file may add a scale or strides.
            is_detailed = is_detailed or declaration.type._has_details
    own = _own_record(node, operands, module)
    if module is None:
        return own
    ledger = module._ledger
    for value in filter(None, results):
        facts = own.facts[value.index]
        if facts.content is not None and ledger.has_writes:
            return _combined_record(node, own, module)
        if ledger.has_declared and declared.unknown_parts(facts):
            return _combined_record(node, own, module)
    return _combined_record(node, own, module) if is_detailed else own


def _constant_record(node: Constant, module: Module | None) -> Record:
    value, snapshot = node.result, declared.snapshot_of(node)
    facts = constant_facts(value, value._type)
    change = declared.SIZES if snapshot is not None and snapshot.is_edited else 0
    if not change and facts.content is None:
        return Record([facts], module)
    return Record(_qualified(node, [facts], change), module)


def _storage_record(node: Node, derived: Type, module: Module | None) -> Record:
    """Returns the record of an input, a parameter or an output."""
    [value], subject = node.results, subject_of(node)
    change, ledger = declared.change_at(node), node._ledger
    type = declared.combined(value, derived, change)
    if subject is node:
        type = as_input(type)
    elif subject._function is not None and subject._function._owner is None:
        type = declared.with_declared_names(node, type, change)
    if isinstance(subject, SaveNode) and type == derived:
        record = Record([facts_at(subject.input)], module)
    else:
        record = Record(_qualified(node, [shared_facts(type)], change), module)
    record.derived = [derived]
    is_free = isinstance(subject, SaveNode) or declared.may_override(subject)
    if not (is_free or types_agree(type, derived)):
        record.misfit = f"a result has the type {type}, but the node gives {derived}"
    if ledger is not None and ledger.has_snapshots and not declared.snapshot_of(node):
        declared.take_snapshot(node, [derived])
    return record


def _is_attached(function: Function | None) -> bool:
    """Whether it lies in a module's function, so that its outer reads count as uses."""
    while function is not None and function._owner is not None:
        function = function._owner._function
    return function is not None and function._is_listed


def _install(node: Node, record: Record, ledger: Ledger | None) -> None:
    """Gives the node its record. `ledger` hears of every edit that concerns it, if one does."""
    if ledger is None:
        record = copy.copy(record)
        record.ledger, record.stamp = None, clock.now
    else:
        record.ledger = ledger
        ledger.credit += not ledger.is_settling
    node._derived = record
    outcome = node._outcome
    for value in (outcome,) if isinstance(outcome, NodeValue) else outcome:
        if value is not None:
            value._type = record.facts[value.index].type


def _derive(
    node: Node, values: Sequence[NodeValue | None], ledger: Ledger | None
) -> None:
    """Derives a node whose sources, the `values`, have their records."""
    module = None if ledger is None else ledger.module
    if node._function is not None and not _is_attached(node._function):
        ledger = None
    operands: list[Facts | None] = []
    for value in values:
        if value is None:
            operands.append(None)
            continue
        record = value.node._derived
        assert record is not None
        operands.append(record.facts[value.index])
        if record.ledger is not ledger:
            ledger = None
        module = module or record.module
    if not node._is_storage:
        _install(node, _node_record(node, operands, module), ledger)
        return
    if isinstance(node, Constant):
        _install(node, _constant_record(node, module), ledger)
        return
    subject, body = subject_of(node), node._function
    if isinstance(subject, SaveNode):
        _install(node, _storage_record(node, subject.input.type, module), ledger)
    elif subject is node or body is None or node not in body._declared:
        _install(node, _storage_record(node, UNKNOWN, module), ledger)
    else:
        # One call gives the types of all the parameters.
        least_sizes.set(least_before(subject))
        types, misfit = derive_parameters(subject, body, module)
        for parameter, type in zip(body._declared, types, strict=False):
            if parameter is node or (
                parameter._function is body and parameter._derived is None
            ):
                record = _storage_record(parameter, type, module)
                record.misfit = record.misfit or misfit
                _install(parameter, record, ledger)


def _is_ready(node: Node) -> bool:
    record = node._derived
    if record is None:
        return False
    ledger = record.ledger
    if ledger is None:
        return record.is_current()
    if not ledger.is_settled or ledger.opsets != ledger.module.opsets:
        catch_up(ledger)
        return node._derived is not None
    return True


def _derive_missing(root: Node) -> None:
    """Derives `root` and all that it needs, sources first, without recursion."""
    stack, waiting, latest = [root], set(), None
    outside = least_sizes.set(None)
    try:
        while stack:
            node = stack[-1]
            ledger = node._ledger
            if ledger is not None and not (ledger is latest and ledger.is_settled):
                catch_up(latest := ledger)
            if node._derived is not None and _is_ready(node):
                stack.pop()
                continue
            values, depth = sources(node), len(stack)
            for value in values:
                if value is None:
                    continue
                record = value.node._derived
                if record is None or not (
                    (ledger and record.ledger is ledger) or _is_ready(value.node)
                ):
                    stack.append(value.node)
            if len(stack) == depth:
                _derive(node, values, ledger)
                stack.pop()
            elif node not in waiting:
                waiting.add(node)
            else:
                del stack[depth:]
                # It needs itself, so nothing can be derived of it.
                types = [
                    (
                        declared.combined(v, UNKNOWN, 0)
                        if v and declared.is_chosen(v)
                        else UNKNOWN
                    )
                    for v in node._results
                ]
                _install(node, Record([Facts(type) for type in types]), None)
    except BaseException:
        node._derived = None
        raise
    finally:
        least_sizes.reset(outside)


def record_of(node: Node) -> Record:
    """Returns the node's record, up to date."""
    with _lock:
        if node._derived is None or not _is_ready(node):
            _derive_missing(node)
        assert node._derived is not None
        return node._derived


def facts_of(value: NodeValue) -> Facts:
    """Returns the value's type with its content."""
    record = value.node._derived
    if record is None or not record.is_current():
        record = record_of(value.node)
    return record.facts[value.index]


def is_same_to_users(old: NodeValue, new: NodeValue) -> bool:
    """Whether every type is sure to stay as it is if the users of `old` read `new`."""
    ledger = old.node._ledger
    if ledger is None or ledger.has_writes:
        return False
    facts = facts_of(old)
    if facts is not facts_of(new) or declared.unknown_parts(facts):
        return False
    for user, _ in use_slots(old):
        cls: type = type(user)
        if cls is not SaveNode and _has_plain_members(cls) is None:
            return False
    record = record_of(new.node)
    if record.ledger is None and new.node._function is not None:
        # It was derived before it was added, so no ledger would tell it of edits.
        new.node._derived = None
        record = record_of(new.node)
    return record.ledger is ledger


def all_nodes(module: Module) -> list[Node]:
    """Returns the nodes that have types: storage and outputs too, and all in bodies."""
    nodes: list[Node] = list(module._storage.by_name.values())
    for function in nested_functions(*module.functions):
        nodes += (*function._locals.by_name.values(), *function, *function.outputs)
    return nodes


def take_snapshots(ledger: Ledger) -> None:
    """Derives all of a module with declared types, and notes what each node rests on."""
    for node in all_nodes(ledger.module):
        record = record_of(node)
        if node._results and not declared.snapshot_of(node):
            declared.take_snapshot(node, record.derived_types)
    ledger.has_snapshots = True


def forget_all(module: Module) -> None:
    """Has every type derived anew."""
    for node in all_nodes(module):
        node._derived = None
    module._ledger.memo.clear()
    clock.tick()


def _is_watched(node: Node, ledger: Ledger) -> bool:
    record = node._derived
    return record is not None and record.ledger is ledger and node._ledger is ledger


def _forget_from(roots: Iterable[Node], ledger: Ledger) -> None:
    stack = list(roots)
    while stack:
        node = stack.pop()
        if _is_watched(node, ledger):
            node._derived = None
            stack += dependents(node)


def _derive_again(nodes: Sequence[Node]) -> list[Node]:
    """Returns those of `nodes` whose facts have changed."""
    before = [node._derived for node in nodes]
    for node in nodes:
        node._derived = None
    changed = []
    for node, old in zip(nodes, before, strict=True):
        new = record_of(node)
        if old is None or list(old.facts) != list(new.facts) or new.ledger is None:
            changed.append(node)
    return changed


def _carry_edits(ledger: Ledger) -> None:
    """Nodes are mostly made after those that they read, so that order seldom meets one twice."""
    edited, ledger.edited = ledger.edited, set()
    affected: list[Node] = []
    for node in edited:
        affected += (*followers(node), *written_by(node), *expanding_owners(node))
    queued = {node._serial: node for node in affected if _is_watched(node, ledger)}
    queue = sorted(queued)
    ledger.credit += _STEPS_PER_EDIT * len(affected)
    while queue and ledger.credit > 0:
        first = queued.pop(heapq.heappop(queue), None)
        if first is None or not _is_watched(first, ledger):
            continue
        nodes = [first]
        if first._is_storage and first._function is not None:
            nodes += [
                p for p in first._function._declared if queued.pop(p._serial, None)
            ]
        ledger.credit = max(ledger.credit - len(nodes), 0)
        for node in _derive_again(nodes):
            for dependent in dependents(node):
                if dependent._serial not in queued:
                    queued[dependent._serial] = dependent
                    heapq.heappush(queue, dependent._serial)
    _forget_from(queued.values(), ledger)


def catch_up(ledger: Ledger) -> None:
    """Makes every record that the ledger watches right again."""
    module = ledger.module
    if (ledger.is_settled and ledger.opsets == module.opsets) or ledger.is_settling:
        return
    ledger.is_settled, ledger.is_settling = False, True
    try:
        if ledger.opsets not in (None, module.opsets):
            forget_all(module)
        ledger.opsets = dict(module.opsets)
        if ledger.edited:
            _carry_edits(ledger)
            # What was derived meanwhile for a detached node may rest on an old record.
            clock.tick()
    except BaseException:
        forget_all(module)
        raise
    finally:
        ledger.is_settling = False
    ledger.is_settled = True
