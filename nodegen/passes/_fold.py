"""Replaces the nodes that depend only on constants, and branches that are sure to run.

Folding must not make a model much larger, so a budget chooses among the nodes whose
results outweigh their operands.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from .._kernels import known_array
from .._rewrite import erase_unused, is_random, is_used, must_stay, write_scope
from ..graph import (
    Constant,
    ElemKind,
    Function,
    Module,
    Node,
    NodeValue,
    TensorType,
    VerificationError,
    execution_order,
    nested_functions,
)
from ..graph._internal import (
    Payload,
    add_constant,
    as_payload,
    claim,
    depth_first,
    function_of,
    local_storage,
    noting_inlined,
    provider_for,
    substitute,
)
from ..graph.abi import Array
from ..graph.helpers import inline_body, is_constant
from ..graph.queries import (
    byte_size,
    captures,
    dtype_of,
    elem_kind_of,
    home,
    is_written,
    may_write,
    operands,
    unknown_meaning,
)
from ._constants import (
    FREE,
    ConstantPool,
    data_of,
    is_large,
    is_parameter,
    noted_names,
    tidy_constants,
)
from ._evaluate import (
    Arrays,
    NoValue,
    Scratch,
    largest_step,
    readable_array,
    results_size,
)

# The deferred nodes together may add so many bytes, and this share of the weights.
_LEAST_GROWTH, _SHARE_OF_WEIGHTS = 4096, 0.02


def fold_constants(
    function: Function | Module, *, fold_parameters: bool = False
) -> int:
    """Replaces what depends only on constants by constants, and merges equal ones.

    Gives the number of nodes that were replaced. It leaves random nodes, writes, the
    defaults of inputs, the dequantising of weights, and what would make the model grow.
    What is in a PyTorch program's state dict counts as constant only with
    `fold_parameters`.
    """
    function = function_of(function)
    count = 0
    folder = ConstantFolder(function, fold_parameters)
    while True:
        folded = folder.fold_literals() + folder.sweep() or folder.fold_rest()
        count += folded
        if not folder.pool.merge() and not folded:
            break
    tidy_constants(function, fold_parameters)
    return count


def _known_arrays(node: Node) -> list[Array | None] | None:
    """Returns the node's results, if the types know each of their elements."""
    arrays: list[Array | None] = []
    for value in node._results:
        array = None
        if value is not None:
            array = known_array(value)
            if array is None or value.scale is not None:
                return None
            # Types follow whole numbers, without a float's rounding or its -0.
            sources = (v.node for v in node._inputs if v)
            is_float = array.dtype.kind not in "biu"
            if is_float and all(isinstance(source, Constant) for source in sources):
                return None
        arrays.append(array)
    return arrays


def _held_payload(node: Node) -> Payload | None:
    """Returns the data of a node with the role `constant`, without reading a tensor."""
    held = next((member for member in node._members if member is not None), None)
    if isinstance(held, Payload):
        return held if held.is_dense else None
    with suppress(NoValue):
        return None if held is None else as_payload(readable_array(node.results[0]))
    return None


class ConstantFolder:
    """Folds `function` and its bodies, again and again as other passes change them.

    A node is *deferred* if it depends only on constants, but would make the model grow.
    """

    def __init__(self, function: Function, fold_parameters: bool) -> None:
        self.function, self.module = function, function.module
        self._fold_parameters = fold_parameters
        self._growth = 0  # in bytes, by the deferred nodes that were folded
        self.pool = ConstantPool(function, fold_parameters)
        # Each with the bytes of the constants that would go with it.
        self._deferred: dict[Node, int] = {}
        self._scratch = Scratch(self.module, self._deferred, _weights_size(function))
        self._kept: set[Node] = set()
        # Large results. No caller has seen them, so they may go once nothing reads them.
        self._made: dict[NodeValue, Constant] = {}
        self._has_bodies = any(node.bodies for node in function)
        self._may_write = self._reads_weights = self._has_passed_weights = False

    def functions(self, reads_weights: bool) -> Iterator[Function]:
        """Starts a sweep, in which `fold` is given the nodes of each in their order."""
        self._deferred.clear()
        self._kept = sources_of_failures(self.function)
        self._may_write = may_write(write_scope(self.function))
        self._reads_weights, self._has_passed_weights = reads_weights, False
        for function in nested_functions(self.function):
            # A body goes with its node.
            if function.owner is None or function.owner.function is not None:
                yield function

    def sweep(self) -> int:
        """Folds what adds next to nothing. Gives the number of nodes."""
        count = 0
        for function in self.functions(reads_weights=True):
            for node in execution_order(function):
                count += self.fold(node)
        return count

    def fold_rest(self) -> int:
        """Folds large weights, or else what may grow, after a sweep that changed nothing."""
        if self._has_passed_weights and (count := self.sweep()):
            return count
        return sum(self._fold(node, None) for node in self._affordable())

    def _affordable(self) -> list[Node]:
        """Chooses the deferred nodes to fold.

        Three slices of one weight add nothing together. Of those that do add something,
        all that are small go or none does, so that a second run finds nothing to do.
        """
        deferred = [node for node in self._deferred if node.function is not None]
        if not deferred:
            return []
        share = _SHARE_OF_WEIGHTS * _weights_size(self.function)
        room = _LEAST_GROWTH + share - self._growth
        plans = list(map(_ends_and_growth, _connected_groups(deferred)))
        total = sum(growth for _, growth in plans if FREE < growth <= room)
        most: float = FREE
        if total <= room:
            most = max(room, FREE)
            self._growth += total
        chosen = {node for ends, growth in plans if growth <= most for node in ends}
        return [node for node in deferred if node in chosen]

    def fold_literals(self) -> int:
        """Replaces the nodes with the role `constant`, and returns how many.

        It reads no type, so those of a fresh model are later derived for fewer nodes.
        """
        self._may_write = may_write(write_scope(self.function))
        nodes = [node for f in nested_functions(self.function) for node in f]
        literals = (node for node in nodes if node.definition.role == "constant")
        return sum(map(self._fold_literal, literals))

    def _fold_literal(self, node: Node) -> bool:
        if not self._may_replace(node):
            return False
        payload = _held_payload(node)
        return payload is not None and self._replace(node, [payload])

    def fold(self, node: Node) -> bool:
        """Folds a node if that adds next to nothing. Returns whether it did."""
        if node.definition.role == "constant":
            return self._fold_literal(node)
        if node in self._kept:
            return False
        if node.bodies and not node.definition.has_reference:
            return _inline_chosen_body(node)
        if not node._results or node in self._scratch.failed:
            return False
        arrays = _known_arrays(node)
        if arrays is None and not all(self._is_fixed(v) for v in node._inputs if v):
            return False
        if not self._may_replace(node) or _dequantises(node):
            return False
        if arrays is not None:
            return self._replace(node, _payloads(node, arrays))
        size, freed = results_size(node), self._freed_by(node)
        if size is None or size <= freed + FREE:
            return self._fold(node, freed + FREE)
        if size <= largest_step(node):
            self._deferred[node] = freed
        return False

    def _may_replace(self, node: Node) -> bool:
        if self._may_write and _any_written((*node._inputs, *node._results)):
            return False
        if node.bodies and (
            self._may_write or not all(map(is_constant, captures(node.bodies)))
        ):
            return False
        sources = (value.node for value in operands(node))
        if not self._fold_parameters and any(map(is_parameter, sources)):
            return False
        return is_pure(node, may_have_bodies=True) and _can_be_stored(node)

    def _is_fixed(self, value: NodeValue) -> bool:
        if not isinstance(value.node, Constant):
            return value.node in self._deferred
        payload = data_of(value.node)
        if not self._reads_weights and is_large(payload):
            self._has_passed_weights = True
            return False
        return payload.is_dense

    def _freed_by(self, node: Node) -> int:
        freed = 0
        for value in set(filter(None, node._inputs)):
            source = value.node
            uses = sum(result.num_uses for result in source._results if result)
            if uses == node._inputs.count(value):
                freed += self._deferred.get(source, byte_size(value.type) or 0)
        return freed

    def _fold(self, node: Node, most: int | None) -> bool:
        with suppress(NoValue):
            arrays = self._scratch.compute(node)
            size = sum(array.nbytes for array in arrays if array is not None)
            if most is None or size <= most:
                if self._has_bodies:
                    # With these numbers, the next sweep may find that a body fails.
                    self._kept.update(node.users)
                self._replace(node, _payloads(node, arrays))
                self._free_operands(node)
                return True
        self._scratch.failed.add(node)
        return False

    def _free_operands(self, folded: Node) -> None:
        """Frees the arrays that nothing reads now, since an erased node still refers to them."""
        erased = depth_first([folded], _erased_sources)
        for value in (value for node in erased for value in node._inputs):
            if value is not None and not value._uses:
                self._scratch.drop(value)
                if constant := self._made.pop(value, None):
                    self.module.erase(constant)
                    data_of(constant).release(for_good=True)

    def _replace(self, node: Node, payloads: Sequence[Payload | None]) -> bool:
        is_computed = node.definition.role != "constant"
        for value, payload in zip(node._results, payloads, strict=True):
            if value is not None and payload is not None and value._uses:
                constant = self.pool.put(value, payload)
                if is_computed and is_large(payload):
                    self._made[constant.result] = constant
        sources = [value.node for value in operands(node)]
        home(node).erase(node)
        erase_unused(sources)
        return True


def _erased_sources(node: Node) -> list[Node]:
    return [v.node for v in node._inputs if v and v.node._function is None]


def _payloads(node: Node, arrays: Arrays) -> list[Payload | None]:
    pairs = zip(node._results, arrays, strict=True)
    return [_payload(v, array) if v else None for v, array in pairs]


def _payload(value: NodeValue, array: Array | None) -> Payload:
    assert array is not None
    if is_number(value):
        return as_payload(array.item())
    kind = value.elem_kind or elem_kind_of(array.dtype)
    # The copy keeps the order of the dims, and lets go of what the array is a view of.
    type = TensorType(kind, array.shape, value.scale, value.offset)
    return Payload(type, array.copy(order="K"))


def _is_narrow(value: NodeValue) -> bool:
    kind = value.elem_kind
    if kind in (None, ElemKind.BOOL):
        return False
    return value.scale is not None or dtype_of(kind).itemsize == 1


def _is_several(value: NodeValue) -> bool:
    return value.dims is None or any(dim != 1 for dim in value.dims)


def _dequantises(node: Node) -> bool:
    """Whether it widens a tensor of 8 bits or fewer, or one with a scale."""
    if not any(_is_narrow(v) and _is_several(v) for v in node._inputs if v):
        return False
    results = filter(None, node._results)
    return not all(_is_narrow(v) or v.elem_kind is ElemKind.BOOL for v in results)


def _any_written(values: Iterable[NodeValue | None]) -> bool:
    """Whether a node writes to one of them, or to a view of it."""
    return any(is_written(value) for value in values if value is not None)


def is_pure(node: Node, may_have_bodies: bool = False) -> bool:
    """Whether its results matter, and follow from its inputs and its definition alone."""
    if not is_used(node) or must_stay(node):
        return False
    if node._extra is not None and (node.predicate or unknown_meaning(node)):
        return False
    return not (is_random(node) or (node.bodies and not may_have_bodies))


def is_number(value: NodeValue) -> bool:
    """Whether its format holds it as a Python number, and not as a tensor."""
    return provider_for(value.node, home(value.node).module).is_number(value)


def _can_be_stored(node: Node) -> bool:
    """Whether its format can hold constants for its results, where the node is."""
    function = home(node)
    if function.owner is None:
        return True
    if not provider_for(node, function.module).has_closed_bodies:
        return True
    return all(map(is_number, filter(None, node._results)))


def _weights_size(function: Function) -> int:
    nodes = (node for f in nested_functions(function) for node in f)
    read = {value.node for node in nodes for value in node._inputs if value}
    weights = (node for node in read if isinstance(node, Constant))
    return sum(byte_size(data_of(weight).type) or 0 for weight in weights)


def _weights_of(node: Node) -> Iterator[Node]:
    for value in filter(None, node._inputs):
        if isinstance(value.node, Constant) and (byte_size(value.type) or 0) > FREE:
            yield value.node


def _connected_groups(deferred: Sequence[Node]) -> Iterator[list[Node]]:
    """Groups the nodes that read each other or one weight, with those weights."""
    left = set(deferred)
    seen: set[Node] = set()
    for first in deferred:
        if first in seen:
            continue
        group = [first]
        seen.add(first)
        for node in group:
            near = [*node.users, *(value.node for value in node._inputs if value)]
            found = {n: None for n in near if n in left}
            found.update(dict.fromkeys(_weights_of(node)))
            group += [n for n in found if n not in seen]
            seen.update(found)
        yield group


def _ends_and_growth(group: Sequence[Node]) -> tuple[list[Node], int]:
    """The nodes that others read, and what constants in their place would add."""
    inside = set(group)
    ends, growth = [], 0
    for node in group:
        is_read_outside = not inside.issuperset(node.users)
        if isinstance(node, Constant):
            if not is_read_outside:
                growth -= results_size(node) or 0
        elif is_read_outside:
            ends.append(node)
            growth += results_size(node) or 0
    return ends, growth


def _chosen_body(node: Node) -> Function | None:
    if node.predicate is not None or unknown_meaning(node):
        return None
    body = provider_for(node, home(node).module).chosen_body(node)
    if body is None or len(body.saves) != len(node.results) or noted_names(body):
        return None
    if not all(isinstance(storage, Constant) for storage in local_storage(body)):
        return None
    # Its results are copies, which a write could tell from the values themselves.
    returned = [save.input for save in body.saves]
    if may_write(body) or _any_written([*node.results, *returned]):
        return None
    return body


def _inline_chosen_body(node: Node) -> bool:
    """Replaces a branch by the body that is sure to run. Returns whether there was one."""
    body, function = _chosen_body(node), home(node)
    if body is None:
        return False
    with noting_inlined() as inlined:
        outputs = inline_body(body, [])
    for constant in inlined.constants:
        add_constant(function, constant)
        claim(constant)
    for copy in inlined.nodes:
        function.add(copy, node)
    for result, output in zip(node.results, outputs, strict=True):
        if result is not None:
            substitute(result, output)
    function.erase(node)
    return True


def _fails(node: Node) -> bool:
    try:
        node.verify()
    except VerificationError:
        return True
    return False


def sources_of_failures(function: Function) -> set[Node]:
    """The nodes that lead to an invalid node in a body. Simplifying must leave them.

    Such a body may never run, as a branch for other sizes does not. But a runtime refuses
    the whole model if constants let it see the failure in advance.
    """
    bodies = [f for f in nested_functions(function) if f is not function]
    failing = [n for body in bodies for n in body if not n.bodies and _fails(n)]
    if not failing:
        return set()
    owners: dict[Node, Node | None] = {p: f.owner for f in bodies for p in f.inputs}

    def sources(node: Node) -> list[Node]:
        found = [value.node for value in (owners.get(node) or node).inputs if value]
        return found + [save for body in node.bodies for save in body.saves]

    return set(depth_first(failing, sources, cycles=[]))
