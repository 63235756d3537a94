"""Adds the detached nodes that a rule, an expansion or a derivative has built."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ..graph import Function, GraphError, Module, Node, NodeValue
from ..graph._internal import (
    UNKNOWN,
    Literal,
    NotKnown,
    depth_first,
    literal,
    move_uses,
    operands,
    results_of,
)
from ._literals import Literals

# What a definition's code raises when it does not fit the node that it is given.
MISTAKES = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)

Values = list[Any]  # NodeValue, or None where there is no result


def as_values(built: Any) -> Values:
    """What generated code returned, as a flat list."""
    if isinstance(built, Node):
        return list(built._results if all(built._results) else results_of(built))
    if isinstance(built, list | tuple):
        return [
            v
            for item in built
            for v in (
                as_values(item) if isinstance(item, list | tuple) else [literal(item)]
            )
        ]
    return [literal(built)]


def evaluate(
    what: str, node: Node, code: Callable[..., Any], *arguments: Any
) -> Values:
    """Runs generated code, and says whose it was if it fails."""
    try:
        return as_values(code(*arguments))
    except NotKnown:
        raise GraphError(
            f"the {what} of {node._label} needs a type that is not known; call infer_types first"
        ) from None
    except MISTAKES as error:
        raise GraphError(f"the {what} of {node._label} failed: {error}") from error


def _new_among(values: Iterable[NodeValue | None]) -> list[Node]:
    return [
        v.node
        for v in values
        if v is not None and v.node._function is None and not v.node._is_storage
    ]


def _new_producers(node: Node) -> list[Node]:
    return _new_among(node._inputs if node._extra is None else operands(node))


def new_nodes(values: Iterable[NodeValue | None]) -> list[Node]:
    """The detached nodes behind `values`, each after those that it reads."""
    roots = _new_among(values)
    if len(roots) == 1 and not _new_producers(roots[0]):
        return roots
    return depth_first(roots, _new_producers)


def merge_metadata(target: Node, source: Node) -> None:
    """What `target` says stands; `source` fills in the rest."""
    if source._extra and source._extra.metadata:
        target.metadata.update(source.metadata | target.metadata)


class Splicer:
    def __init__(self, module: Module, generic: bool = False) -> None:
        self.module = module
        self.literals = Literals(module, generic)

    def settle(
        self, values: Values, likes: Sequence[NodeValue | None], source: Node
    ) -> tuple[Values, list[Node]]:
        """Resolves the literals. Gives the values, and the nodes that must be added for them."""
        values = [
            (
                self.literals.resolve(value, [like] if like else [], (), source)
                if value and isinstance(value.node, Literal)
                else value
            )
            for value, like in zip(values, likes, strict=True)
        ]
        nodes = new_nodes(values)
        if not any(isinstance(node, Literal) for node in nodes):
            return values, nodes
        for node in nodes:
            for index, value in () if isinstance(node, Literal) else node._slots():
                if isinstance(value.node, Literal):
                    node._store(index, self.literals.for_input(node, index))
        return values, new_nodes(values)

    def add(
        self,
        nodes: Sequence[Node],
        function: Function,
        prefix: str,
        before: Node | None = None,
    ) -> None:
        for node in nodes:
            node._name = node._name or f"{prefix}_{node._default_name}"
            function.add(node, before)

    def replace(
        self, root: Node, values: Values, nodes: Sequence[Node], sources: Sequence[Node]
    ) -> None:
        """Puts `nodes` in the place of `root`. Its names and known types pass to them."""
        function, name = root._function, root._name
        self.add(nodes, function, name, before=root)
        added = set(nodes)
        for source in sources:
            extra = source._extra
            for node in nodes if extra and (extra.metadata or extra.predicate) else ():
                merge_metadata(node, source)
                node.predicate = root.predicate
        for old, new in zip(root._results, values):  # noqa: B905
            if old is not None and new is not None:
                if new.node in added:
                    new._name = new._name or old._name
                    if new._type.dims is None and (
                        new._type is UNKNOWN or old._type.dims is not None
                    ):
                        new._type = old._type
                move_uses(old, new)
        function.erase(root)
        if values and values[0] is not None and values[0].node in added:
            function._nodes.rename(values[0].node, name)


def count_problem(root: Node, values: Values) -> str | None:
    """Why `values` cannot stand for the results of `root`, if they cannot."""
    if len(values) == len(root._results) and None not in values:
        return None
    given = len(values) - (values == [None])
    lost = [
        r
        for r in root._results
        if r is not None and r._uses and not any(values[r.index : r.index + 1])
    ]
    if lost:
        return f"gives nothing for the result {root.result_name(lost[0].index)} of {root._label}"
    return (
        f"gives {given} results, but {root._label} has {len(root._results)}"
        if given > len(root._results)
        else None
    )
