"""What the code of a rule, an expansion or a derivative has built: detached nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

from ..graph import GraphError, Node, NodeValue, Storage
from ..graph._internal import (
    NotKnown,
    depth_first,
    literal,
    noting_inlined,
    operands,
    results_of,
)

# What a definition's code raises when it does not fit the node that it is given.
MISTAKES = (ValueError, TypeError, LookupError, ArithmeticError, AttributeError)

# A build rules out an expansion that reaches itself, but not through imported functions.
DEEPEST_EXPANSION = 100
# None stands where there is no result.
Values = Sequence[NodeValue | None]


def as_values(built: object) -> list[NodeValue | None]:
    """What generated code returned, as a flat list."""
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


def evaluate(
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


def expand_code(node: Node) -> Callable[[Node], object]:
    """The compiled `expand` of a node that has one."""
    dialect = node.definition.dialect
    assert dialect is not None
    return dialect.expansions[node.kind]


def expansion_of(node: Node) -> Values:
    """What the node's `expand` builds for its results."""
    with noting_inlined():
        return evaluate("expansion", node, expand_code(node), node)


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
    """`first` and the detached nodes behind `values`, each after those that it reads."""
    roots = _new_among(values)
    if first:
        roots[:0] = first
    if len(roots) == 1 and not _new_producers(roots[0]):
        return roots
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
