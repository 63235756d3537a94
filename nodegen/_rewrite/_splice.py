"""Adds to a graph what the code of a rule, an expansion or a derivative has built.

That code only constructs detached nodes. A `Replacement` proposes them in the place of a
node, and a `Splicer` turns their literals into constants and adds them.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence

from .._collections import items
from .._spec import is_real
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    InputDef,
    Module,
    Node,
    NodeValue,
    Storage,
    TensorType,
)
from ..graph._internal import (
    Literal,
    NumberPayload,
    Payload,
    claim,
    default_name,
    depth_first,
    find_dialects,
    metadata_of,
    payload_of,
    rewire,
    substitute,
)
from ..graph.abi import Array, results_of
from ..graph.dims import NotKnown
from ..graph.helpers import literal
from ..graph.queries import (
    dtype_of,
    field_inputs,
    home,
    input_field_at,
    operands,
    types_agree,
)
from ._opsets import version_for
from ._unused import is_used

# What a definition's code raises when it does not fit the node that it is given.
MISTAKES = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)
# None stands where there is no result.
Values = Sequence[NodeValue | None]


# By numpy's letter for the data. Any other is a float.
_NATURAL = {
    "b": ElemKind.BOOL,
    "i": ElemKind.INT64,
    "u": ElemKind.INT64,
    "c": ElemKind.COMPLEX64,
}


class ElemKindError(GraphError):
    """A new node or a literal does not fit the element kinds that it meets."""


def as_values(built: object) -> list[NodeValue | None]:
    """Returns what generated code built, as a flat list."""
    if isinstance(built, Node):
        if all(built._results):
            return list(built._results)
        return list(results_of(built))
    if not isinstance(built, list | tuple):
        return [literal(built)]
    values: list[NodeValue | None] = []
    for item in built:
        if isinstance(item, list | tuple):
            values += as_values(item)
        else:
            values.append(literal(item))
    return values


def run_definition_code(
    what: str, node: Node, code: Callable[..., object], *arguments: object
) -> Values:
    """Runs generated code, and says whose it was if it fails."""
    try:
        return as_values(code(*arguments))
    except NotKnown:
        raise GraphError(
            f"the {what} of {node._label} needs a type that is not known"
        ) from None
    except MISTAKES as error:
        raise GraphError(f"the {what} of {node._label} failed: {error}") from error


def _new_among(values: Iterable[NodeValue | None]) -> list[Node]:
    return [
        v.node
        for v in values
        if v is not None
        and v.node._function is None
        and not isinstance(v.node, Storage)
    ]


def _new_producers(node: Node) -> list[Node]:
    return _new_among(node._inputs if node._extra is None else operands(node))


def new_nodes(
    values: Iterable[NodeValue | None], first: Sequence[Node] = ()
) -> list[Node]:
    """Returns `first` and the detached nodes behind `values`, each after those it reads."""
    roots = _new_among(values)
    if first:
        roots[:0] = first
    if roots and roots.count(roots[0]) == len(roots) and not _new_producers(roots[0]):
        return roots[:1]
    return depth_first(roots, _new_producers)


def count_problem(root: Node, values: Values) -> str | None:
    """Why `values` cannot stand for the results of `root`, if they cannot."""
    count = len(root._results)
    if len(values) == count and None not in values:
        return None
    for result in filter(None, root._results):
        if result._uses and not any(values[result.index : result.index + 1]):
            name = root.result_name(result.index)
            return f"gives nothing for the result {name} of {root._label}"
    if len(values) > count and list(values) != [None]:
        return f"gives {len(values)} results, but {root._label} has {count}"
    return None


class Replacement:
    """A proposal that `values` stand for the results of the root, the first of `matched`.

    With `listed`, they stand for those results instead, of any matched nodes. `nodes`
    are the new nodes behind them, and `moved` the old ones that must then run sooner.
    """

    __slots__ = (
        "added",
        "listed",
        "matched",
        "moved",
        "nodes",
        "pairs",
        "replaced",
        "root",
        "roots",
        "values",
    )

    def __init__(
        self,
        matched: Sequence[Node],
        values: Values,
        nodes: Sequence[Node],
        listed: Sequence[NodeValue] = (),
    ) -> None:
        self.matched, self.values, self.nodes = matched, values, nodes
        self.root, self.listed = matched[0], listed
        self.replaced: Values = listed or self.root._results
        self.moved: Sequence[Node] = ()
        self.added = set(nodes)
        # The nodes whose results are replaced.
        self.roots = [self.root]
        if listed:
            self.roots = list({value.node: None for value in listed if value})
        # Each replaced result, with the value that takes its place.
        self.pairs: list[tuple[NodeValue, NodeValue]] = []
        for old, new in zip(self.replaced, values):  # noqa: B905 - strict= is slow
            if old is not None and new is not None:
                self.pairs.append((old, new))

    def misfit(self) -> str | None:
        """Why the values cannot take the results' places, if they cannot."""
        read = list(self.values)
        for node in self.nodes:
            read += node._inputs if node._extra is None else operands(node)
        for old in self.replaced:
            if old is not None and old in read:
                return "reads the node that it replaces"
        for old, new in self.pairs:
            if not types_agree(old.type, new.type):
                return f"is {new.type}, not {old.type}"
        return None

    def erased_nodes(self) -> set[Node]:
        """The matched nodes that nothing outside the match depends on."""
        erased = set(self.matched)
        while staying := [n for n in erased if self._is_read_outside(n, erased)]:
            erased.difference_update(staying)
        return erased

    def _is_read_outside(self, node: Node, erased: set[Node]) -> bool:
        if node is self.root and not self.listed:
            return False
        kept = [v for v in node._results if v is not None and v not in self.listed]
        # Counting spares a walk over all the users of a value that has many.
        read = (value for user in erased for value in filter(None, user._inputs))
        inside = sum(value in kept for value in read)
        return sum(result.num_uses for result in kept) > inside


def merge_metadata(target: Node, source: Node) -> None:
    """Gives `target` the entries of `source` that it lacks."""
    if metadata_of(source):
        target.metadata.update(source.metadata | target.metadata)


def _hand_over_notes(change: Replacement) -> None:
    for source in change.matched:
        if source._extra is None or not (metadata_of(source) or source.predicate):
            continue
        for node in change.nodes:
            merge_metadata(node, source)
            if change.root.predicate is not None:
                node.predicate = change.root.predicate


def _retire_listed(change: Replacement, function: Function) -> None:
    """Erases the listed nodes that are now unused, and passes their names on."""
    for node in change.roots:
        if not is_used(node):
            function.erase(node)
    unnamed = set(change.nodes)
    for old, new in change.pairs:
        if new.node in unnamed:
            unnamed.remove(new.node)
            new.node.name = old.node._name
        is_lost = old.index == 0 and new.name != old.name
        if is_lost and new.node in change.added and not new._name:
            new.name = old.name


class Splicer:
    """Adds detached nodes to a module.

    With `generic`, literals are cast in the graph, so that it serves every element kind.
    """

    def __init__(self, module: Module, generic: bool = False) -> None:
        self.module = module
        self.literals = Literals(module, generic)

    def settle(
        self,
        values: Values,
        likes: Values,
        source: Node | None,
        first: Sequence[Node] = (),
    ) -> tuple[Values, list[Node]]:
        """Resolves the literals. Gives the values, and the nodes to add for them.

        A value that is itself a literal takes its element kind from its like. The nodes
        in `first` are added in that order, whether or not the values need them.
        """
        settled = list(values)
        for index, (value, like) in enumerate(zip(values, likes, strict=True)):
            if value is not None and isinstance(value.node, Literal):
                settled[index] = self.literals.like(value.node, like, source)
        nodes = new_nodes(settled, first)
        if not any(isinstance(node, Literal) for node in nodes):
            return settled, nodes
        for node in nodes:
            if not isinstance(node, Literal):
                self.literals.resolve_inputs(node)
        return settled, new_nodes(settled, first)

    def settled(self, change: Replacement, first: Sequence[Node] = ()) -> Replacement:
        """Returns `change` with its literals resolved."""
        root, count = change.root, len(change.values)
        likes = (*change.replaced, *[None] * count)[:count]
        values, nodes = self.settle(change.values, likes, root, first)
        settled = Replacement(change.matched, values, nodes, change.listed)
        settled.moved = change.moved
        return settled

    def add(
        self,
        nodes: Sequence[Node],
        function: Function,
        prefix: str,
        before: Node | None = None,
    ) -> None:
        """Adds nodes to a function. One without a name gets one that starts with `prefix`."""
        for node in nodes:
            if not node._name:
                node.name = f"{prefix}_{default_name(node)}"
            function.add(node, before)

    def replace(self, change: Replacement) -> None:
        """Puts the new nodes in the place of the root, whose names pass to them."""
        root, values = change.root, change.values
        function, name, added = home(root), root._name, change.added
        self.add(change.nodes, function, name, before=root)
        _hand_over_notes(change)
        for old, new in change.pairs:
            if new.node in added and old._name and not new._name:
                new.name = old._name
            substitute(old, new, adopts=new.node in added)
        if change.listed:
            _retire_listed(change, function)
            return
        function.erase(root)
        if values and values[0] is not None and values[0].node in added:
            values[0].node.name = name


def _sharing(node: Node, type_var: str | None) -> Iterator[NodeValue]:
    """The inputs of `node` that have this type variable."""
    if type_var is None:
        return
    for field, group in zip(node.definition.inputs, field_inputs(node), strict=True):
        if field.type_var == type_var:
            values = filter(None, items(group))
            yield from (v for v in values if not isinstance(v.node, Literal))


def _natural_kind(data: object) -> ElemKind:
    import numpy

    return _NATURAL.get(numpy.asarray(data).dtype.kind, ElemKind.FLOAT32)


def _allowed_kind(data: object, allowed: Sequence[ElemKind]) -> ElemKind:
    natural = _natural_kind(data)
    if natural in allowed or not allowed:
        return natural
    fitting = (kind for kind in allowed if is_real(kind) or not is_real(natural))
    return next(fitting, allowed[0])


def _converted(data: object, kind: ElemKind) -> Array:
    import numpy

    with numpy.errstate(all="ignore"):
        array = numpy.asarray(data).astype(dtype_of(kind))
    if array.dtype.kind in "biu" and (array != numpy.asarray(data)).any():
        raise ElemKindError(f"the constant {data!r} does not fit in {kind.value}")
    return array


class Literals:
    """Turns literals into constants of the element kind that their users call for.

    With `generic`, a cast is preferred to a known kind, so the graph serves every kind.
    """

    def __init__(self, module: Module, generic: bool = False) -> None:
        self.module, self.generic = module, generic
        self._constants: dict[Hashable, NodeValue] = {}
        self._keys: dict[NodeValue, Hashable] = {}
        self.bytes_made = 0

    def resolve_inputs(self, user: Node) -> None:
        """Makes a detached node read constants, or detached casts, for its literals."""
        for index, value in enumerate(user.inputs):
            if value is None or not isinstance(value.node, Literal):
                continue
            field = input_field_at(user, index)
            if isinstance(field, InputDef):
                peers = list(_sharing(user, field.type_var))
                resolved = self._resolve(value.node, peers, field.elem_kinds, user)
            else:
                resolved = self._resolve(value.node, [], (), user)
            rewire(user, index, resolved)

    def like(
        self, literal: Literal, peer: NodeValue | None, user: Node | None
    ) -> NodeValue:
        """Returns what stands for a literal that must have the element kind of `peer`."""
        return self._resolve(literal, [peer] if peer else [], (), user)

    def erase_unread(self, readers: Iterable[Node] | None = None) -> None:
        """Takes back the constants that no graph reads: all, or those of `readers`."""
        values = list(self._keys) if readers is None else []
        if self._keys and readers is not None:
            values = [v for node in readers for v in node._inputs if v is not None]
        for value in values:
            if value in self._keys and not value._uses:
                del self._constants[self._keys.pop(value)]
                assert isinstance(value.node, Storage)
                self.module.erase(value.node)
                # A rule may make whole weights, and erased nodes are freed late.
                if payload := payload_of(value.node):
                    payload.release(for_good=True)

    def _resolve(
        self,
        literal: Literal,
        peers: Sequence[NodeValue],
        allowed: Sequence[ElemKind],
        user: Node | None,
    ) -> NodeValue:
        data, [like], [result] = literal.data, literal.inputs, literal.results
        if like is None and result.elem_kind is not None:
            return self._constant(data, result.elem_kind)
        if like is not None:
            return self._in_the_kind_of([like], data, user)
        if peers and len(allowed) != 1:
            return self._in_the_kind_of(peers, data, user)
        return self._constant(data, _allowed_kind(data, allowed), is_free=not allowed)

    def _in_the_kind_of(
        self, peers: Sequence[NodeValue], data: object, user: Node | None
    ) -> NodeValue:
        kind = next((peer.elem_kind for peer in peers if peer.elem_kind), None)
        if kind is not None and not self.generic:
            return self._constant(data, kind)
        cast = self._cast_class(user or peers[0].node)
        if cast is None:
            if kind is not None:
                return self._constant(data, kind)
            raise GraphError(
                f"the constant {data!r} needs the element kind of {peers[0]!r}, which is "
                "not known; give its type, or load the model with a later opset="
            )
        if kind is not None:
            # The cast would round in silence what this refuses.
            _converted(data, kind)
        widest = _natural_kind(data)
        if is_real(widest):
            widest = ElemKind.FLOAT64
        return cast(self._constant(data, widest), peers[0]).results[0]

    def _cast_class(self, user: Node) -> Callable[..., Node] | None:
        dialect = user.definition.dialect
        if dialect is None:
            return None
        for candidate in find_dialects([dialect.package], installed=False):
            definition = candidate.by_role.get("cast_like")
            if definition is not None and definition.exists_at(
                version_for(self.module, definition)
            ):
                return definition.node_class
        return None

    def _constant(
        self, data: object, kind: ElemKind, is_free: bool = False
    ) -> NodeValue:
        """Returns a constant. With `is_free`, a format may keep a Python number as one."""
        import numpy

        exact, array = numpy.asarray(data), _converted(data, kind)
        is_number = is_free and type(data) in (bool, int, float, complex)
        # A rule may make whole weights, so their bytes are not kept as keys.
        digest = hashlib.sha256(exact.tobytes()).digest()
        key = kind, array.shape, exact.dtype, digest, is_number
        if key not in self._constants:
            payload = Payload(TensorType(kind, array.shape), array)
            if is_number:
                payload = NumberPayload(data, payload.type, array)
            constant = self.module.create_constant("literal", payload)
            claim(constant)
            self._constants[key] = constant.result
            self._keys[constant.result] = key
            self.bytes_made += exact.nbytes
        return self._constants[key]
