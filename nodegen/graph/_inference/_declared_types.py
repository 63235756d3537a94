"""What the types in a file add to the derived ones, and how long that lasts.

People make a model dynamic by editing its inputs, which leaves the old inner sizes
declared. So an ONNX file is believed about an element kind or a rank that cannot be
derived, and about sizes only if they cannot be stale. Before a module's first edit, each
node gets a snapshot of what it rests on. A declared type lasts while that still matches.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache

from ..._spec import ElemKind
from .._ir._access import home
from .._ir._function import Function
from .._ir._layout import result_field_at
from .._ir._ledger import Declared, Facts, Snapshot
from .._ir._node import Node
from .._ir._opaque import OpaqueNode
from .._ir._storage import Placeholder, SaveNode
from .._ir._value import NodeValue
from .._typesystem._dims import names_in
from .._typesystem._partial import is_integer
from .._typesystem._types import (
    UNKNOWN,
    Dim,
    TensorType,
    Type,
    dims_agree,
    has_rank,
    is_precise,
    merged,
    refines,
    types_agree,
    with_unknown_dims,
    without_dims,
    without_nameless,
)
from ._dependencies import sources, subject_of
from ._evaluate import facts_at, small_size

# The parts of a type that an edit may have changed, as bits.
SIZES, RANK, KIND = 1, 2, 4
ANY_PART = SIZES | RANK | KIND
# One more, for a rank that differs from run to run, as after a Squeeze of an open dim.
_VARIES = 8
_SELECTING_KINDS = (ElemKind.BOOL, ElemKind.INT64)


def may_override(node: Node) -> bool:
    """Whether a result's type is a choice that the definition only suggests."""
    dialect = node.definition.dialect
    if dialect is None:
        return not (node._is_storage or isinstance(node, OpaqueNode))
    return not dialect.fixes_result_types


def is_chosen(value: NodeValue | None) -> bool:
    """Whether the caller, or a source that is trusted, has said what its type is."""
    declaration = None if value is None else value._declaration
    return declaration is not None and (
        not isinstance(declaration, Declared) or declaration.is_trusted
    )


def _may_hold_sizes(facts: Facts) -> bool:
    """Whether it may be a shape or a count, whose elements are not all known."""
    type, content = facts.type, facts.content
    if not is_integer(type.elem_kind) or type.rank not in (0, 1):
        return False
    if facts.data is not None or (is_precise(type) and small_size(type) is None):
        return False
    return content is None or None in content


def _may_select(facts: Facts) -> bool:
    """Whether it is a fixed mask or table of indices that is too large to follow."""
    is_unread = facts.content is None and not isinstance(facts.data, bytes)
    return facts.is_static and is_unread and facts.type.elem_kind in _SELECTING_KINDS


@lru_cache(maxsize=8192)
def unknown_parts(facts: Facts) -> int:
    """Returns the parts in which a value could change, and its facts stay the same."""
    type = facts.type
    if is_precise(type):
        return SIZES if _may_hold_sizes(facts) or _may_select(facts) else 0
    kind = getattr(type, "element", type).elem_kind
    return SIZES | (0 if has_rank(type) else RANK | _VARIES) | (0 if kind else KIND)


def _difference(then: Facts, now: Facts, by_user: bool) -> int:
    """A pass keeps a value's meaning, so to know more of it afterwards is no change."""
    old, new = then.type, now.type
    if old != new and (by_user or not refines(new, old)):
        kind = KIND if without_dims(old) != without_dims(new) else 0
        return SIZES | kind | (RANK if old.rank != new.rank else 0)
    if then.content != now.content and (
        by_user or None not in (then.content or [None])
    ):
        return SIZES
    # Few types depend on the data of a weight, whose `data` is only a token.
    if isinstance(then.data, bytes) and then.data != now.data:
        return SIZES
    return 0


def _plain_members(node: Node) -> tuple[object, ...]:
    """Leaves bodies out, since their outputs are among the sources."""
    if not node.bodies:
        return node._members
    return tuple([None if isinstance(m, Function) else m for m in node._members])


def _has_members(node: Node, members: Sequence[object]) -> bool:
    triples = zip(node.definition.members, _plain_members(node), members, strict=False)
    return all(a is b or field.key(a) == field.key(b) for field, a, b in triples)


def source_facts(node: Node) -> tuple[Facts, ...]:
    """Returns the facts of the sources of a node that is ready to be derived."""
    return tuple([facts_at(value) for value in sources(node) if value is not None])


def take_snapshot(node: Node, derived: Sequence[Type]) -> None:
    """Notes what the node's types rest on now."""
    members = _plain_members(subject_of(node))
    node._ensure_extra().snapshot = Snapshot(members, source_facts(node), derived)


def snapshot_of(node: Node) -> Snapshot | None:
    """Returns the node's snapshot, if it has one."""
    return None if node._extra is None else node._extra.snapshot


def change_at(node: Node) -> int:
    """Returns the parts of the node's types that edits may have changed."""
    now, change = source_facts(node), 0
    for facts in now:
        change |= facts.doubt
    snapshot, subject = snapshot_of(node), subject_of(node)
    if snapshot is None:
        return change
    by_user = node._ledger is None or node._ledger.has_user_edits
    # A parameter may be fed what its own body gave, so any edit can reach it.
    if by_user and subject is not node and subject.bodies:
        [value] = node.results
        change |= 0 if value._declaration is None or is_chosen(value) else SIZES
    if len(now) != len(snapshot.sources) or not _has_members(subject, snapshot.members):
        return change | ANY_PART
    is_edited = (snapshot_of(subject) or snapshot).is_edited
    for then, facts in zip(snapshot.sources, now, strict=True):
        if then is not facts:
            change |= _difference(then, facts, by_user)
        if is_edited:
            change |= unknown_parts(facts) & ANY_PART
    return change


def rank_variation(node: Node, derived: Sequence[Type]) -> int:
    """Returns a bit for `change`, if all that a rank could rest on does not settle it."""
    if all(map(has_rank, derived)) or may_override(node) or not node._infers:
        return 0
    for facts in source_facts(node):
        if not has_rank(facts.type):
            return 0
        if _may_hold_sizes(facts) and not is_precise(facts.type):
            return 0
    return _VARIES


def _lasting_dims(node: Node, dims: Sequence[Dim]) -> list[Dim] | None:
    """Returns declared dims that cannot be stale: they name each open dim of the operands."""
    names: dict[Dim, Dim] = {}
    for value in filter(None, sources(node)):
        facts, declaration = facts_at(value), value._declaration
        if unknown_parts(facts):
            return None
        if isinstance(declaration, Declared) and not dims_agree(
            declaration.type, facts.type
        ):
            return None
        # A fixed batch size is edited too, and an input keeps no trace of the old one.
        is_batch = isinstance(value.node, Placeholder) and len(facts.type.dims) > 1
        if is_batch and facts.type.dims[0] not in dims:
            return None
        for dim in (*facts.type.dims, *(facts.content or ())):
            if isinstance(dim, str):
                names[dim] = dim
    if not all(name in dims for name in names):
        return None
    return [dim if isinstance(dim, int) else names.get(dim) for dim in dims]


def _chosen_part(value: NodeValue, declared: Type) -> Type | None:
    """Returns what the author of a file set on purpose: the node would not have said it."""
    node, snapshot = value.node, snapshot_of(value.node)
    if snapshot is None or not may_override(node):
        return None
    before = snapshot.derived[value.index]
    if not dims_agree(declared, before):
        return declared
    if result_field_at(node, value.index).needs_type or not types_agree(
        declared, before
    ):
        return without_dims(declared)
    return None


def _evidence(value: NodeValue, declared: Declared, derived: Type, change: int) -> Type:
    """Returns the part of a declared type that holds."""
    node, type = value.node, without_nameless(declared.type)
    if declared.is_trusted and change & ANY_PART:
        if (chosen := _chosen_part(value, type)) is not None:
            return chosen
        change |= RANK
    elif declared.is_trusted and (may_override(node) or types_agree(type, derived)):
        return type
    if not types_agree(without_dims(type), derived):
        return UNKNOWN
    if refines(type, derived) and is_precise(derived):
        return type  # it may add a scale or strides
    if change & (RANK | _VARIES) or has_rank(derived):
        type = without_dims(type)
    elif isinstance(type, TensorType) and type.dims and not node._is_storage:
        dims = None if change else _lasting_dims(node, type.dims)
        type = TensorType(
            type.elem_kind, dims or [None] * type.rank, type.scale, type.offset
        )
    else:
        type = with_unknown_dims(type)
    if not change & KIND:
        return type
    return UNKNOWN if type.dims is None else TensorType(None, type.dims)


def combined(value: NodeValue, derived: Type, change: int) -> Type:
    """Returns a result's derived type, with what was given or still holds of a file's."""
    declaration = value._declaration
    if isinstance(declaration, Declared):
        return merged(_evidence(value, declaration, derived, change), derived)
    return (
        derived
        if declaration is None
        else merged(without_nameless(declaration), derived)
    )


def _input_dims(function: Function) -> Collection[Dim]:
    return {
        dim for input in function._declared for dim in input.result._type.dims or ()
    }


def _is_about_inputs(name: str, function: Function) -> bool:
    """Whether a name says how a dim follows from the inputs. Any other is only a label."""
    dims = _input_dims(function)
    return name in dims or any(part in dims for part in names_in(name))


def _contradicts(declared: Dim, derived: Dim, function: Function) -> bool:
    if declared is None or derived is None or declared == derived:
        return False
    return isinstance(declared, int) or _is_about_inputs(declared, function)


def outermost_function(node: Node) -> Function:
    """Returns the function of the module that a node lies in, at any depth."""
    *_, outer = node._enclosing()
    assert outer._function is not None
    return outer._function


def with_declared_names(output: Node, type: Type, change: int) -> Type:
    """Returns an output's type with the file's names for the dims that are as they were."""
    declaration, snapshot = output.results[0]._declaration, snapshot_of(output)
    if not isinstance(declaration, Declared) or not isinstance(type, TensorType):
        return type
    before = type if snapshot is None else snapshot.derived[0]
    if type.dims is None or type.rank != declaration.type.rank:
        return type
    function, dims = outermost_function(output), list(type.dims)
    for axis, name in enumerate(without_nameless(declaration.type).dims):
        dim = dims[axis]
        if not isinstance(name, str) or isinstance(dim, int):
            continue
        if _is_about_inputs(name, function):
            is_shown = dim is None and not change & ANY_PART
        else:
            is_shown = before.rank != type.rank or before.dims[axis] in (dim, None)
        if is_shown:
            dims[axis] = name
    return TensorType(type.elem_kind, dims, type.scale, type.offset, type.strides)


def _looks_stale(declared: Type, operand: Facts) -> bool:
    """Whether it has numbers where the operand seems to have been made dynamic."""
    ours, theirs = (
        [dim for dim in type.dims or () if not isinstance(dim, int)]
        for type in (declared, operand.type)
    )
    is_open = bool(theirs) or _may_hold_sizes(operand) or not has_rank(operand.type)
    return len(ours) < max(len(theirs) - theirs.count(None), is_open)


def text_holds(value: NodeValue, declared: Type) -> bool:
    """Whether an edited file may go on declaring this of a value that has been derived."""
    node, type = value.node, facts_at(value).type
    declared = without_nameless(declared)
    if not types_agree(declared, type):
        return False
    if (
        declared.dims is not None
        and type.dims is not None
        and declared.dims != type.dims
    ):
        if node._function is None:  # a constant or an input, whose own type is sure
            return False
        function = outermost_function(node)
        for ours, theirs in zip(type.dims, declared.dims, strict=True):
            if _contradicts(theirs, ours, function):
                return False
    if refines(type, declared):
        return True
    if not isinstance(value._declaration, Declared):
        return False
    save = subject_of(node)
    is_output = isinstance(save, SaveNode) and home(save)._owner is None
    # A pass keeps a model's outputs as they were, however little can then be derived.
    may_differ = not is_output or home(save).module._ledger.has_user_edits
    if may_differ and change_at(node) & ANY_PART:
        return False
    # Runtimes fold with declared sizes, so none stays that looks like that of one run.
    if isinstance(save, SaveNode):
        # Nothing is computed from it, or else the checker needs the rank that it declares.
        if is_output and (save.input.num_uses == 1 or not has_rank(type)):
            return True
        node = save.input.node
    return not any(_looks_stale(declared, facts) for facts in source_facts(node))
