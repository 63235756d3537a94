"""Carries gradients backwards through a set of nodes."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence

from .._collections import items
from .._spec import is_real
from ..graph import ElemKind, Function, GraphError, GraphGradMapper, Node, NodeValue
from ..graph._internal import Derivative, find_dialects, keep_type, provider_for
from ..graph.abi import Dialect
from ..graph.queries import captures, field_inputs, field_results, unknown_meaning
from ._expand import check_built, expand
from ._opsets import version_of
from ._splice import Splicer, Values, run_definition_code


def is_continuous(kind: ElemKind | None) -> bool:
    """Whether values of this kind can have a gradient; an unknown one may."""
    return kind is None or is_real(kind) or "complex" in kind.value


def _derivatives(node: Node) -> Mapping[int, Derivative]:
    """Returns the node's derivatives, by input field."""
    definition = node.definition
    if (
        definition.dialect is None
        or not definition.has_derivative
        or unknown_meaning(node)
    ):
        return {}
    return definition.dialect.derivatives[node.kind]


def _differentiable_inputs(node: Node) -> Iterator[tuple[int, NodeValue]]:
    """The inputs that a gradient could flow to, each with its field."""
    derivatives = _derivatives(node)
    for index, group in enumerate(field_inputs(node)):
        if index in derivatives and derivatives[index].code is None:
            continue
        kinds = node.definition.inputs[index].elem_kinds
        if kinds and not any(map(is_real, kinds)):
            continue
        for value in filter(None, items(group)):
            if is_continuous(value.elem_kind):
                yield index, value


def _no_derivative(node: Node, field: int) -> GraphError:
    definition = node.definition
    message = f"{node._label} has no derivative"
    if definition.has_derivative:
        return GraphError(f"{message} for its input {definition.inputs[field].name}")
    versions = (
        definition.dialect.by_wire_name[definition.domain, definition.op]
        if definition.dialect
        else []
    )
    if later := [other.since or 1 for other in versions if other.has_derivative]:
        message += f" at this opset; load the model with opset={max(later)} or later"
    return GraphError(message)


class Backprop(GraphGradMapper):
    """Adds the nodes that compute gradients, ahead of `before` or at the end.

    The dialects of `origins` say how gradients are summed.
    """

    def __init__(
        self,
        function: Function,
        splicer: Splicer,
        origins: Sequence[Node],
        before: Node | None = None,
        use_grad_classes: bool = True,
    ) -> None:
        super().__init__(function, Node)
        self.splicer = splicer
        self.before = before
        self.use_grad_classes = use_grad_classes
        # The values that depend on what is asked for.
        self.active: set[NodeValue] = set()
        self.added: list[Node] = []
        self._dialects = dict.fromkeys(node.definition.dialect for node in origins)

    def _summing_dialect(self, first: Dialect | None) -> Dialect:
        own = filter(None, dict.fromkeys([first, *self._dialects]))
        for dialect in find_dialects([d.package for d in own], installed=False):
            if dialect.gradients_since:
                self._check_version(dialect)
                return dialect
        raise GraphError(
            "no dialect of the graph, and none that they use, sets 'gradients'"
        )

    def _basic(self, key: str, *values: NodeValue) -> NodeValue:
        """Adds `add`, `ones_like` or `zeros_like`, as the graph's dialects define it."""
        source = values[0].node
        code = self._summing_dialect(source.definition.dialect).gradients[key]
        [result] = self._place(
            run_definition_code("gradient", source, code, *values), values[:1], source
        )
        assert result is not None
        return result

    def _check_version(self, dialect: Dialect) -> None:
        version = version_of(self.function.module, dialect.domain, dialect)
        least = dialect.gradients_since or 1
        if version < least:
            raise GraphError(
                f"the derivatives of {dialect.name} need opset {least}, but the "
                f"module has {version}; load the model with opset={least} or later"
            )

    def _place(self, values: Values, likes: Values, source: Node) -> Values:
        check_built("derivative", source, values, self.function.module)
        values, nodes = self.splicer.settle(values, likes, source)
        self.splicer.add(nodes, self.function, f"{source.name}_grad", self.before)
        self.added += nodes
        new = set(nodes)
        for value, like in zip(values, likes, strict=True):
            # Later derivatives may need the rank.
            if value and like and value.node in new and like.dims is not None:
                keep_type(value, like.type)
        return values

    def _sum(self, a: NodeValue, b: NodeValue) -> NodeValue:
        return self._basic("add", a, b)

    def ones_like(self, value: NodeValue) -> NodeValue:
        """Adds the nodes that give ones in the shape of `value`."""
        return self._basic("ones_like", value)

    def zeros_like(self, value: NodeValue) -> NodeValue:
        """Adds the nodes that give zeros in the shape of `value`."""
        return self._basic("zeros_like", value)

    def gradient_or_zeros(self, value: NodeValue) -> NodeValue:
        """The gradient of `value`; zeros if none has reached it."""
        return self._gradients.get(value) or self.zeros_like(value)

    def mark_active(
        self, nodes: Sequence[Node], sources: Collection[NodeValue]
    ) -> None:
        """Marks `sources`, and the results of `nodes` that depend on a marked value."""
        self.active |= set(sources)
        for node in nodes:
            read = (
                *(value for _, value in _differentiable_inputs(node)),
                *captures(node.bodies),
            )
            if not self.active.isdisjoint(read):
                results = filter(None, node.results)
                self.active.update(r for r in results if is_continuous(r.elem_kind))

    def _has_flow(self, value: NodeValue | None) -> bool:
        return value in self._gradients and value in self.active

    def run(self, nodes: Sequence[Node]) -> None:
        """Goes back through `nodes`, which are in execution order, after `mark_active`."""
        pending = list(nodes)
        while pending:
            node = pending.pop()
            if not any(map(self._has_flow, node.results)):
                continue
            fields = {
                index
                for index, value in _differentiable_inputs(node)
                if value in self.active
            }
            reads_in_bodies = not self.active.isdisjoint(captures(node.bodies))
            if reads_in_bodies and not node.definition.expands:
                raise GraphError(
                    f"{node._label} has no derivative for what its bodies read"
                )
            if fields or reads_in_bodies:
                pending += self._step(node, fields)

    def _step(self, node: Node, fields: set[int]) -> Sequence[Node]:
        """Passes gradients through a node. Returns its expansion, if that must be gone through."""
        if name := unknown_meaning(node):
            raise GraphError(
                f"{node._label} has the attribute {name}, which its definition lacks"
            )
        missing = fields - _derivatives(node).keys()
        if self.use_grad_classes and hasattr(node, "get_grad"):
            node.get_grad(self)
        elif not missing:
            self._derive(node, sorted(fields))
        elif node.definition.expands:
            return self._expand(node)
        else:
            raise _no_derivative(node, min(missing))
        return ()

    def _result_gradients(self, node: Node) -> list[object]:
        """Returns each result field's gradient, as the node's derivatives see it."""
        read = {field for d in _derivatives(node).values() for field in d.reads}
        grads: list[object] = []
        for index, group in enumerate(field_results(node)):
            if index in read:
                filled = [
                    self.gradient_or_zeros(v) if v else None for v in items(group)
                ]
                grads.append(filled if isinstance(group, tuple) else filled[0])
            elif any(map(self._has_flow, items(group))):
                name = node.definition.results[index].name
                raise GraphError(
                    f"{node._label} has no derivative for its result {name}"
                )
            else:
                grads.append(None)
        return grads

    def _derive(self, node: Node, fields: Sequence[int]) -> None:
        assert node.definition.dialect is not None
        self._check_version(node.definition.dialect)
        grads, groups = self._result_gradients(node), field_inputs(node)
        wide = provider_for(node, self.function.module).widened(node, grads)
        for field in fields:
            code, inputs = _derivatives(node)[field].code, items(groups[field])
            assert code is not None
            if wide is None:
                values = run_definition_code("derivative", node, code, node, grads)
            else:
                values = run_definition_code("derivative", node, wide, code, inputs)
            if len(values) != len(inputs):
                raise GraphError(
                    f"the derivative of {node._label} gives {len(values)} values "
                    f"for {len(inputs)} inputs"
                )
            self._pass_on(values, inputs, node)

    def _pass_on(self, gradients: Values, inputs: Values, node: Node) -> None:
        pairs = zip(gradients, inputs, strict=True)
        wanted = [
            gradient if input in self.active else None for gradient, input in pairs
        ]
        for input, gradient in zip(
            inputs, self._place(wanted, inputs, node), strict=True
        ):
            if input is not None and gradient is not None:
                self.add_gradient(input, gradient)

    def _expand(self, node: Node) -> Sequence[Node]:
        change = expand(node, self.splicer)
        self.added += change.nodes
        self.mark_active(change.nodes, ())
        for old, new in change.pairs:
            # The old entry stays, for a caller who asked for it.
            if old in self._gradients:
                self.add_gradient(new, self._gradients[old])
        return change.nodes
