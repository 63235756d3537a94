"""Gives a value its loaded strides back, where an edit has changed them and it shows."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence

import torch
from torch.fx.node import Argument

from .._memory import Layout
from .._residue import Origin, OutputResidue, Target
from .._schema import CLONE, PERMUTE, is_operator, schema_of
from .._tensors import example_of

Order = tuple[int, ...]


def _layout(example: object) -> Layout | None:
    return Layout.of(example, is_assumed=False)


def _loaded_operand(origin: Origin) -> Layout | None:
    """That of the call's first argument."""
    if not isinstance(origin.call, tuple) or not origin.call[0]:
        return None
    return _layout(origin.call[0][0])


def _operand(node: torch.fx.Node) -> Layout | None:
    if not node.args or not isinstance(node.args[0], torch.fx.Node):
        return None
    return _layout(example_of(node.args[0]))


def keeps_layout(node: torch.fx.Node, origin: Origin) -> bool:
    """Whether a call's first argument is known to lie in memory as it did when loaded."""
    loaded, now = _loaded_operand(origin), _operand(node)
    return loaded is not None and now is not None and loaded.is_like(now)


def lost_order(node: torch.fx.Node, origin: Origin) -> Order | None:
    """The dense layout that a call's first argument had, if an edit has changed it."""
    loaded, now = _loaded_operand(origin), _operand(node)
    if loaded is None or now is None or loaded.shape != now.shape:
        return None
    if loaded.is_like(now) or loaded.offset or not loaded.is_dense(loaded.order()):
        return None
    return loaded.order()


def order_to_view(node: torch.fx.Node, origin: Origin) -> Order | None:
    """For a view that PyTorch has refused, a layout of its operand that is worth trying."""
    if not is_operator(node.target):
        return None
    if not any(result.aliases for result in schema_of(node.target).returns):
        return None
    loaded, now = _loaded_operand(origin), _operand(node)
    if now is None:
        return None
    if loaded is not None and loaded.shape == now.shape:
        return loaded.order()
    return tuple(range(len(now.shape)))


def _order_to_give(result: torch.fx.Node, output: OutputResidue) -> Order | None:
    loaded, now = _layout(output.origin.meta.get("val")), _layout(example_of(result))
    if loaded is None or now is None or loaded.shape != now.shape:
        return None
    order = loaded.order()
    if now.is_dense(order) or not loaded.is_dense(order):
        return None
    return order


def arranged(example: torch.Tensor, order: Order) -> torch.Tensor:
    """An example of what `Copies.of` would give."""
    return example.new_empty([example.shape[dim] for dim in order]).permute(
        _inverse(order)
    )


def _inverse(order: Order) -> list[int]:
    return [order.index(dim) for dim in range(len(order))]


class Copies:
    """Adds dense copies of values to their graphs. `fill` gives a new node its example."""

    def __init__(self, fill: Callable[[torch.fx.Node], None]) -> None:
        self._fill = fill
        self._made: dict[tuple[torch.fx.Node, Order], torch.fx.Node] = {}
        # How many times an argument has been replaced by its copy.
        self.changes = 0

    def rearrange_operand(self, node: torch.fx.Node, order: Order) -> None:
        """Hands a call a copy of its first argument."""
        source = node.args[0]
        assert isinstance(source, torch.fx.Node)
        node.update_arg(0, self.of(source, order, before=node))
        self.changes += 1

    def rearrange_result(self, node: torch.fx.Node, order: Order) -> None:
        """Hands all users of a call a copy of its result, so that they still share it."""
        users = set(node.users)
        copy = self.of(node, order, before=node.next)
        node.replace_all_uses_with(copy, users.__contains__)
        self.changes += 1

    def rearrange_outputs(
        self, node: torch.fx.Node, outputs: Sequence[OutputResidue | None]
    ) -> None:
        """Has the output node give dense tensors with the strides that they had."""
        [given] = node.args
        results: list[Argument] = [given]
        if isinstance(given, tuple):
            results = list(given)
        copies = self._output_copies(node, results, outputs)
        if not copies:
            return
        results = [copies.get(index, result) for index, result in enumerate(results)]
        if isinstance(given, tuple):
            node.args = (tuple(results),)
        else:
            node.args = tuple(results)
        self.changes += 1

    def _output_copies(
        self,
        node: torch.fx.Node,
        results: list[Argument],
        outputs: Sequence[OutputResidue | None],
    ) -> dict[int, torch.fx.Node]:
        tensors = []
        groups = defaultdict(set)
        for index, output in enumerate(outputs, start=len(results) - len(outputs)):
            result = results[index]
            if output is not None and isinstance(result, torch.fx.Node):
                tensors.append((index, result, output))
                groups[output.group].add(result)
        copies = {}
        for index, result, output in tensors:
            order = _order_to_give(result, output)
            if order is None or not output.is_private:
                continue
            # A new copy would part it from its views. They may be views of an old one.
            if len(groups[output.group]) == 1 or (result, order) in self._made:
                copies[index] = self.of(result, order, before=node)
        return copies

    def of(
        self, source: torch.fx.Node, order: Order, before: torch.fx.Node
    ) -> torch.fx.Node:
        """A copy whose dims lie in that order. It is made once."""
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
