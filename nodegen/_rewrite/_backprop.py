"""Carries gradients backwards through a set of nodes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from .._spec import is_real
from ..graph import ElemKind, Function, GraphError, GraphGradMapper, Node, NodeValue
from ..graph._internal import (
    Dialect,
    captures,
    field_inputs,
    field_results,
    find_dialects,
    items,
)
from ._expand import check_built, expand
from ._opsets import version_of
from ._splice import Splicer, Values, evaluate


def _derivatives(node: Node) -> dict[int, Any]:
    """Input field -> (code, the result fields whose gradients it reads). No code: none flows."""
    definition = node.definition
    return (
        definition.dialect.derivatives[node.kind]
        if definition.dialect and definition.has_derivative
        else {}
    )


def _carriers(node: Node) -> Iterator[tuple[int, NodeValue]]:
    """The inputs that a gradient could flow to, each with its field."""
    derivatives = _derivatives(node)
    for index, (field, group) in enumerate(
        zip(node.definition.inputs, field_inputs(node), strict=True)
    ):
        is_blocked = index in derivatives and derivatives[index][0] is None
        if not is_blocked and (
            not field.elem_kinds or any(map(is_real, field.elem_kinds))
        ):
            yield from (
                (index, v)
                for v in items(group)
                if v is not None and is_continuous(v.elem_kind)
            )


def is_continuous(kind: ElemKind | None) -> bool:
    """Whether values of this kind can have a gradient; an unknown one may."""
    return kind is None or is_real(kind) or "complex" in kind.value


class Backprop(GraphGradMapper):
    """New nodes go before `before`, or at the end. `origins` choose the dialect that sums."""

    def __init__(
        self,
        function: Function,
        splicer: Splicer,
        origins: Sequence[Node],
        before: Node | None = None,
        use_grad_classes: bool = True,
    ) -> None:
        super().__init__(function, Node)
        self.splicer, self.before, self.use_grad_classes = (
            splicer,
            before,
            use_grad_classes,
        )
        # The values that depend on what is asked for.
        self.active: set[NodeValue] = set()
        self.added: list[Node] = []
        self._dialects = dict.fromkeys(node.definition.dialect for node in origins)

    def _basic(self, key: str, *values: NodeValue) -> NodeValue:
        """`add`, `ones_like` or `zeros_like`, as the graph's dialects define it."""
        dialects = dict.fromkeys([values[0].node.definition.dialect, *self._dialects])
        for dialect in find_dialects(
            [d.package for d in dialects if d], installed=False
        ):
            if dialect.gradients_since:
                self._check_version(dialect)
                built = evaluate(
                    "gradient", values[0].node, dialect.gradients[key], *values
                )
                return self._place(built, values[:1], values[0].node)[0]  # type: ignore[no-any-return]
        raise GraphError(
            "no dialect of the graph, and none that they use, sets 'gradients'"
        )

    def _check_version(self, dialect: Dialect) -> None:
        version = version_of(self.function.module, dialect.domain, dialect)
        if version < (dialect.gradients_since or 1):
            raise GraphError(
                f"the derivatives of {dialect.name} need opset {dialect.gradients_since}, but the "
                f"module has {version}; load the model with opset={dialect.gradients_since} or later"
            )

    def _place(self, values: Values, likes: Sequence[Any], source: Node) -> Values:
        check_built("derivative", source, values, self.splicer)
        values, nodes = self.splicer.settle(values, likes, source)
        self.splicer.add(nodes, self.function, f"{source._name}_grad", self.before)
        self.added += nodes
        new = set(nodes)
        for value, like in zip(values, likes, strict=True):
            if (
                value is not None
                and value.node in new
                and like
                and like.dims is not None
            ):
                value._type = like._type  # later derivatives may need the rank
        return values

    def _sum(self, a: NodeValue, b: NodeValue) -> NodeValue:
        return self._basic("add", a, b)

    def filled(self, value: NodeValue, key: str) -> NodeValue:
        return self._basic(key, value)

    def gradient_or_zeros(self, value: NodeValue) -> NodeValue:
        return self._gradients.get(value) or self._basic("zeros_like", value)

    def mark_active(
        self, nodes: Sequence[Node], sources: Collection[NodeValue]
    ) -> None:
        self.active |= set(sources)
        for node in nodes:
            read = (*(value for _, value in _carriers(node)), *captures(node.bodies))
            if not self.active.isdisjoint(read):
                kinds = self.splicer.literals.kinds
                self.active.update(
                    r for r in node._results if r and is_continuous(kinds.of(r))
                )

    def run(self, nodes: Sequence[Node]) -> None:
        """`nodes` are in execution order, and the active ones are marked."""
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if not any(
                r in self._gradients and r in self.active for r in node._results
            ):
                continue
            fields = sorted(
                {index for index, value in _carriers(node) if value in self.active}
            )
            if (
                not self.active.isdisjoint(captures(node.bodies))
                and not node.definition.expands
            ):
                raise GraphError(
                    f"{node._label} has no derivative for what its bodies read"
                )
            if fields or not self.active.isdisjoint(captures(node.bodies)):
                pending += self._step(node, fields)

    def _step(self, node: Node, fields: list[int]) -> list[Node]:
        """Gives the nodes that are still to be gone through in the place of `node`."""
        derivatives = _derivatives(node)
        if self.use_grad_classes and hasattr(node, "get_grad"):
            node.get_grad(self)
        elif set(fields) <= derivatives.keys():
            self._derive(node, {index: derivatives[index] for index in fields})
        elif node.definition.expands:
            return self._expand(node)
        else:
            missing = node.definition.inputs[min(set(fields) - derivatives.keys())].name
            raise GraphError(
                f"{node._label} has no derivative"
                + (f" for its input {missing}" if derivatives else "")
                + _version_hint(node)
            )
        return []

    def _derive(self, node: Node, derivatives: dict[int, Any]) -> None:
        assert node.definition.dialect is not None
        self._check_version(node.definition.dialect)
        read = {
            position
            for _, positions in _derivatives(node).values()
            for position in positions
        }
        grads = []
        for position, group in enumerate(field_results(node)):
            if position not in read and any(
                value in self._gradients and value in self.active
                for value in items(group)
            ):
                raise GraphError(
                    f"{node._label} has no derivative for its result {node.definition.results[position].name}"
                )
            filled = [
                value and self.gradient_or_zeros(value)
                for value in items(group)
                if position in read
            ]
            grads.append(
                filled if isinstance(group, tuple) else next(iter(filled), None)
            )
        for index, (code, _) in derivatives.items():
            inputs = items(field_inputs(node)[index])
            values = evaluate("derivative", node, code, node, grads)
            if len(values) != len(inputs):
                raise GraphError(
                    f"the derivative of {node._label} gives {len(values)} values for {len(inputs)} inputs"
                )
            wanted = [
                value if input in self.active else None
                for value, input in zip(values, inputs, strict=True)
            ]
            for input, gradient in zip(
                inputs, self._place(wanted, inputs, node), strict=True
            ):
                if gradient is not None:
                    self.add_gradient(input, gradient)

    def _expand(self, node: Node) -> list[Node]:
        values, nodes = expand(node, self.splicer)
        self.added += nodes
        self.mark_active(nodes, ())
        for old, new in zip(node._results, values, strict=False):
            if old in self._gradients:  # the entry stays, for a caller who asked for it
                self.add_gradient(new, self._gradients[old])
        return nodes


def _version_hint(node: Node) -> str:
    """Names the opset of a later version of the operator that has a derivative."""
    row = node.definition
    rows = row.dialect.by_wire_name[row.domain, row.op] if row.dialect else ()
    later = [
        other.since or 1
        for other in rows
        if other.has_derivative and not row.has_derivative
    ]
    return (
        f" at this opset; load the model with opset={max(later)} or later"
        if later
        else ""
    )
