"""Gives FX nodes their `meta` back, and works out the example values that edits changed.

The examples also show where an edit has changed strides that matter. A dense copy then
gives the value its loaded strides back, and where none can, the graph is refused.
"""

from __future__ import annotations

import contextlib
import copy
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import torch
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode
from torch.fx.experimental.symbolic_shapes import (
    compute_unbacked_bindings,
    rebind_unbacked,
)
from torch.fx.node import Argument, map_aggregate, map_arg
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from ..graph import GraphError
from ..graph._internal import plain_key
from ._memory import Layout
from ._overlap import gives_view
from ._residue import VALUE_KEYS, Origin, OutputResidue, Target
from ._schema import (
    CLONE,
    PERMUTE,
    copies_by_strides,
    is_operator,
    may_give_view,
    reads_strides,
)
from ._tensors import example_of, unguarded

T = TypeVar("T")
_Call = tuple[tuple[Argument, ...], dict[str, Argument]]
# Dims, from the outermost in memory to the innermost.
_Order = tuple[int, ...]


@dataclass
class Notes:
    """What the writer knows of the FX nodes that it made, in a graph and its bodies."""

    # For each node that comes from a loaded one.
    origins: dict[torch.fx.Node, Origin] = field(default_factory=dict)
    # For each graph, its outputs as they were loaded. Mutations may come before them.
    outputs: dict[torch.fx.Graph, list[OutputResidue | None]] = field(
        default_factory=dict
    )
    # The calls that must not be given a copy, since their operand is yet to be written.
    pinned: set[torch.fx.Node] = field(default_factory=set)


def _key(example: object) -> object:
    """Returns a key that is equal for example values that an operator cannot tell apart."""
    if isinstance(example, torch.Tensor):
        kind = example.dtype, example.device, example.layout, _key(example.shape)
        if example.layout is not torch.strided:
            return kind
        return kind, _key(example.stride()), _key(example.storage_offset())
    if isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool):
        return int, example.node.expr
    if isinstance(example, list | tuple):
        return tuple(map(_key, example))
    if isinstance(example, Mapping):
        return {name: _key(item) for name, item in example.items()}
    return plain_key(example)


def _detached(example: T) -> T | torch.Tensor:
    """Detaches an operand, so that other nodes do not see it reshaped in place."""
    if isinstance(example, torch.Tensor):
        return example.detach()
    return example


def _example_call(node: torch.fx.Node) -> _Call:
    return map_arg((node.args, node.kwargs), example_of)


def _attribute(node: torch.fx.Node) -> object:
    return operator.attrgetter(str(node.target))(node.graph.owning_module)


def _bodies(node: torch.fx.Node) -> dict[torch.fx.Node, torch.fx.GraphModule]:
    held = {n: _attribute(n) for n in node.all_input_nodes if n.op == "get_attr"}
    return {n: m for n, m in held.items() if isinstance(m, torch.fx.GraphModule)}


def _operand_layouts(
    node: torch.fx.Node, origin: Origin
) -> tuple[Layout | None, Layout | None]:
    """Returns the layout that a call's first argument had when loaded, and has now."""
    loaded = now = None
    if isinstance(origin.call, tuple) and origin.call[0]:
        loaded = origin.call[0][0]
    if node.args and isinstance(node.args[0], torch.fx.Node):
        now = example_of(node.args[0])
    return Layout.of(loaded), Layout.of(now)


def _keeps_layout(node: torch.fx.Node, origin: Origin) -> bool:
    """Whether a call's first argument is known to lie in memory as it did when loaded."""
    loaded, now = _operand_layouts(node, origin)
    return loaded is not None and now is not None and loaded.is_like(now)


def _lost_order(node: torch.fx.Node, origin: Origin) -> _Order | None:
    """Returns the dense order that a call's first argument had, if an edit changed it."""
    loaded, now = _operand_layouts(node, origin)
    if loaded is None or now is None or loaded.shape != now.shape:
        return None
    if loaded.is_like(now) or loaded.offset or not loaded.is_dense(loaded.order()):
        return None
    return loaded.order()


def _order_to_view(node: torch.fx.Node, origin: Origin) -> _Order | None:
    """Suggests an order for the operand of a view that PyTorch has refused."""
    if not may_give_view(node.target):
        return None
    loaded, now = _operand_layouts(node, origin)
    if now is None:
        return None
    if loaded is not None and loaded.shape == now.shape:
        return loaded.order()
    return tuple(range(len(now.shape)))


def _order_to_give(result: torch.fx.Node, output: OutputResidue) -> _Order | None:
    loaded, now = Layout.of(output.origin.meta.get("val")), Layout.of(
        example_of(result)
    )
    if loaded is None or now is None or loaded.shape != now.shape:
        return None
    order = loaded.order()
    if now.is_dense(order) or not loaded.is_dense(order):
        return None
    return order


def _inverse(order: _Order) -> list[int]:
    return [order.index(dim) for dim in range(len(order))]


def _arranged(example: torch.Tensor, order: _Order) -> torch.Tensor:
    """Returns an example of what `_Copies.of` would give."""
    return example.new_empty([example.shape[dim] for dim in order]).permute(
        _inverse(order)
    )


class _Copies:
    """Adds dense copies of values to their graphs. `fill` gives a new node its example."""

    def __init__(self, fill: Callable[[torch.fx.Node], None]) -> None:
        self._fill = fill
        self._made: dict[tuple[torch.fx.Node, _Order], torch.fx.Node] = {}
        # How many times an argument has been replaced by its copy.
        self.changes = 0

    def rearrange_operand(self, node: torch.fx.Node, order: _Order) -> None:
        """Hands a call a copy of its first argument."""
        source = node.args[0]
        assert isinstance(source, torch.fx.Node)
        node.update_arg(0, self.of(source, order, before=node))
        self.changes += 1

    def rearrange_result(self, node: torch.fx.Node, order: _Order) -> None:
        """Hands all users of a call a copy of its result, so that they still share it."""
        users = set(node.users)
        copy = self.of(node, order, before=node.next)
        node.replace_all_uses_with(copy, users.__contains__)
        self.changes += 1

    def rearrange_outputs(
        self, node: torch.fx.Node, outputs: Sequence[OutputResidue | None]
    ) -> None:
        """Has the output node give dense tensors with the strides that they had."""
        results, structure = tree_flatten(node.args)
        tensors = []
        groups = defaultdict(set)
        for index, output in enumerate(outputs, start=len(results) - len(outputs)):
            result = results[index]
            if output is not None and isinstance(result, torch.fx.Node):
                tensors.append((index, result, output))
                groups[output.group].add(result)
        for index, result, output in tensors:
            order = _order_to_give(result, output)
            if order is None or not output.is_private:
                continue
            # A new copy would part it from its views. They may be views of an old one.
            if len(groups[output.group]) == 1 or (result, order) in self._made:
                results[index] = self.of(result, order, before=node)
                self.changes += 1
        node.args = tree_unflatten(results, structure)

    def of(
        self, source: torch.fx.Node, order: _Order, before: torch.fx.Node
    ) -> torch.fx.Node:
        """Returns a copy whose dims lie in that order. It is made once."""
        if (source, order) not in self._made:
            with source.graph.inserting_before(before):
                copy = self._permuted(source, order)
                copy = self._add(CLONE, copy, memory_format=torch.contiguous_format)
                self._made[source, order] = self._permuted(copy, _inverse(order))
        return self._made[source, order]

    def _permuted(self, source: torch.fx.Node, dims: Sequence[int]) -> torch.fx.Node:
        if list(dims) == sorted(dims):
            return source
        return self._add(PERMUTE, source, list(dims))

    def _add(
        self, target: Target, source: torch.fx.Node, *args: Argument, **kwargs: Argument
    ) -> torch.fx.Node:
        node = source.graph.call_function(target, (source, *args), kwargs)
        self._fill(node)
        return node


def _makes_memory(node: torch.fx.Node) -> bool:
    """Whether no other node's result is known to share the memory of this one's."""
    if node.target is operator.getitem:
        node = node.all_input_nodes[0]
    return is_operator(node.target) and not may_give_view(node.target)


def _refuse_other_strides(graph: torch.fx.Graph, notes: Notes) -> None:
    """Refuses a loaded call whose meaning may have changed with its operand's strides.

    Without examples to tell, any new call upstream may have changed them.
    """
    after_new: set[torch.fx.Node] = set()
    for node in graph.nodes:
        origin = notes.origins.get(node)
        is_new = origin is None and is_operator(node.target)
        if is_new or not after_new.isdisjoint(node.all_input_nodes):
            after_new.add(node)
        may_miss_write = node in notes.pinned and copies_by_strides(node.target)
        if origin is None or not (may_miss_write or reads_strides(node.target)):
            continue
        if _keeps_layout(node, origin):
            continue
        if origin.call is None or not all(
            "val" in n.meta for n in node.all_input_nodes
        ):
            is_safe = node not in after_new
        else:
            is_safe = may_miss_write and (
                gives_view(node.target, _example_call(node))
                == gives_view(node.target, origin.call)
            )
        if not is_safe:
            raise GraphError(
                f"what '{node.name}' gives depends on the strides of its operand, and "
                "an edit may have changed them"
            )


def fake_mode_of(origins: Iterable[Origin]) -> FakeTensorMode | None:
    """Finds the tracing state that the loaded example values belong to."""
    examples = (e for origin in origins for e in tree_leaves(origin.meta.get("val")))
    modes = {e.fake_mode: None for e in examples if isinstance(e, FakeTensor)}
    # Constants may have one of their own, which knows no symbolic sizes.
    return max(modes, key=lambda mode: mode.shape_env is not None, default=None)


class _Examples:
    """Fills in example values. A node is run only if its arguments have changed."""

    def __init__(self, mode: FakeTensorMode, notes: Notes) -> None:
        self.mode = mode
        self.notes = notes
        self.copies = _Copies(self._run)
        self.failures: dict[torch.fx.Node, Exception] = {}

    def fill(
        self, owner: torch.fx.GraphModule, arguments: Sequence[object] = ()
    ) -> bool:
        """Fills a graph, and says whether all is as loaded.

        `arguments` stand in for the loaded inputs.
        """
        inputs = owner.graph.find_nodes(op="placeholder")
        given = dict(zip(inputs, arguments, strict=False))
        is_as_loaded = True
        changes = self.copies.changes
        for node in owner.graph.nodes:
            for key in VALUE_KEYS:
                node.meta.pop(key, None)
            if node.op == "output":
                self.copies.rearrange_outputs(node, self.notes.outputs[owner.graph])
            if node in given:
                self._set(node, _detached(given[node]))
            elif node.op == "placeholder":
                self._keep(node)
            elif node.op == "get_attr":
                self._fill_attribute(node)
            elif self._is_as_loaded(node):
                self._keep(node)
            else:
                is_as_loaded &= node.target is operator.getitem
                self._run_edited(node)
        if self.copies.changes != changes:
            owner.recompile()
        return is_as_loaded

    def _loaded(self, node: torch.fx.Node) -> Origin:
        return self.notes.origins.get(node) or Origin({})

    def _keep(self, node: torch.fx.Node) -> None:
        meta = self._loaded(node).meta
        node.meta.update({key: meta[key] for key in meta if key in VALUE_KEYS})

    def _set(self, node: torch.fx.Node, example: object) -> None:
        meta = self._loaded(node).meta
        if "val" in meta and _key(meta["val"]) == _key(example):
            self._keep(node)
        else:
            node.meta["val"] = example

    def _fill_attribute(self, node: torch.fx.Node) -> None:
        content = _attribute(node)
        if not isinstance(content, torch.Tensor):
            return
        if _key(self._loaded(node).meta.get("val")) == _key(content):
            self._keep(node)
        else:
            node.meta["val"] = self.mode.from_tensor(content, static_shapes=True)

    def _is_as_loaded(self, node: torch.fx.Node) -> bool:
        call = self._loaded(node).call
        if call is None:
            return False
        if _key(call) != _key(_example_call(node)):
            return False
        return all(map(self.fill, _bodies(node).values()))

    def _run_edited(self, node: torch.fx.Node) -> None:
        """Runs a call, on a copy of its operand if it needs other strides."""
        may_copy = node not in self.notes.pinned
        needs_layout = may_copy and reads_strides(node.target)
        if needs_layout and (order := _lost_order(node, self._loaded(node))):
            self.copies.rearrange_operand(node, order)
        changes = self.copies.changes
        self._run(node)
        if may_copy and node in self.failures:
            self._fix_view(node)
        # That may also be a change in a body, whose old code has run.
        if self.copies.changes != changes:
            self.failures.pop(node, None)
            self._run(node)
        self._fix_written(node)

    def _fix_written(self, node: torch.fx.Node) -> None:
        """Lays out anew, where it is made, memory that is written later."""
        if not _makes_memory(node):
            return
        for user in list(node.users):
            if user in self.notes.pinned and user.args[:1] == (node,):
                order = _lost_order(user, self._loaded(user))
                if order is not None and may_give_view(user.target):
                    self.copies.rearrange_result(node, order)
                    return

    def _fix_view(self, node: torch.fx.Node) -> None:
        """Gives a refused view a copy of its operand, if other strides would do."""
        order = _order_to_view(node, self._loaded(node))
        if order is None:
            return
        (source, *args), kwargs = _example_call(node)
        assert isinstance(source, torch.Tensor)
        try:
            with self.mode:
                trial = _arranged(source, order)
            self._call(node, ((trial, *args), kwargs))
        except Exception:
            return  # The strides are not what is wrong.
        self.copies.rearrange_operand(node, order)

    def _run(self, node: torch.fx.Node) -> None:
        bodies = _bodies(node)
        operands = [n for n in node.all_input_nodes if n not in bodies]
        if node.op == "output" or not all("val" in n.meta for n in operands):
            return
        try:
            with self._watching(list(bodies.values())):
                self._set_result(node, self._result(node, bodies))
        except Exception as error:
            self.failures[node] = error

    @contextlib.contextmanager
    def _watching(self, bodies: list[torch.fx.GraphModule]) -> Iterator[None]:
        """Fills bodies as they are called: only their operator knows what it hands them."""
        given: dict[torch.fx.GraphModule, Sequence[object]] = {}

        def enter(body: torch.fx.GraphModule, arguments: Sequence[object]) -> None:
            given[body] = arguments
            self.fill(body, arguments)

        with contextlib.ExitStack() as hooks:
            for body in bodies:
                hooks.enter_context(body.register_forward_pre_hook(enter))
            yield
        # A loop's condition is not called for examples. It takes what the step takes.
        for body in bodies:
            if given and body not in given:
                self.fill(body, next(iter(given.values())))

    def _result(
        self, node: torch.fx.Node, bodies: Mapping[torch.fx.Node, torch.fx.GraphModule]
    ) -> object:
        call = map_arg((node.args, node.kwargs), lambda n: bodies.get(n, example_of(n)))  # type: ignore[arg-type, return-value]
        if node.target is operator.getitem:
            return operator.getitem(*call[0])
        return self._call(node, call)

    def _call(self, node: torch.fx.Node, call: _Call) -> object:
        args, kwargs = map_aggregate(call, self._operand)
        assert callable(node.target)
        with self.mode, torch.no_grad():
            return node.target(*args, **kwargs)

    def _operand(self, example: Argument) -> Argument:
        if isinstance(example, FakeTensor) and example.fake_mode is not self.mode:
            example = self.mode.from_tensor(example, static_shapes=True)
        return _detached(example)

    def _set_result(self, node: torch.fx.Node, example: object) -> None:
        """Sets an example. Sizes that depend on the data keep their loaded symbols."""
        sizes = self.mode.shape_env
        bindings = compute_unbacked_bindings(sizes, example)
        loaded = self._loaded(node).meta.get("unbacked_bindings")
        if bindings and loaded:
            bindings = node.meta["unbacked_bindings"] = loaded
            rebind_unbacked(sizes, node, example)  # type: ignore[arg-type]
        if bindings:
            node.meta["unbacked_bindings"] = bindings
        self._set(node, example)


def restore_meta(
    root: torch.fx.GraphModule, notes: Notes
) -> dict[torch.fx.Node, Exception]:
    """Fills `meta` in `root` and its bodies. Gives the calls that PyTorch refused.

    Those, and the nodes that depend on them, are left without an example value. Where
    the examples show that an edit has changed strides which matter, a copy is added.
    Raises GraphError where none would do.
    """
    for node, origin in notes.origins.items():
        for key, value in origin.meta.items():
            if key not in VALUE_KEYS:
                if isinstance(value, dict):
                    value = copy.copy(value)
                node.meta[key] = value
    mode = fake_mode_of(notes.origins.values())
    failures: dict[torch.fx.Node, Exception] = {}
    with unguarded(mode):
        if mode is not None:
            examples = _Examples(mode, notes)
            examples.fill(root)
            failures = examples.failures
        for owner in root.modules():
            if isinstance(owner, torch.fx.GraphModule):
                _refuse_other_strides(owner.graph, notes)
    return failures
