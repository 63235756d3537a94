"""Decides whether a match can be replaced in a function that has in-place writes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Sequence

from ..graph import Node, NodeValue, Placeholder
from ..graph._bodies import operands
from ..graph._writes import Buffers, aliased


def _views_of(value: NodeValue) -> Iterator[NodeValue]:
    for use in value.uses:
        owner = use.user._function._owner
        results = (*use.user._results, *(owner._results if owner else ()))
        yield from (result for result in results if result and value in aliased(result))


def _same_memory(values: Iterable[NodeValue]) -> list[NodeValue]:
    """`values`, and every view of the memory behind them."""
    found = list(dict.fromkeys(values))
    seen = set(found)
    for value in found:
        fresh = [v for v in (*aliased(value), *_views_of(value)) if v not in seen]
        seen.update(fresh)
        found += fresh
    return found


def _other_writers(
    values: Iterable[NodeValue], matched: Collection[Node]
) -> list[Node]:
    uses = (use for value in _same_memory(values) for use in value.uses)
    return [
        u.user
        for u in uses
        if u.user not in matched
        and u.user not in u.user._function._saves
        and u.value in u.user._written_inputs()
    ]


def _is_private(write: Node, matched: Sequence[Node]) -> bool:
    """Whether no node outside the match can see what a matched node writes."""
    behind = [
        *write._written_inputs(),
        *(() if write is matched[0] else filter(None, write._results)),
    ]
    for value in behind:
        if isinstance(value.node, Placeholder) or any(
            use.user not in matched for use in value.uses
        ):
            return False
        behind += [source for source in aliased(value) if source not in behind]
    return True


def crossed_write(
    matched: Sequence[Node],
    replacement: Sequence[NodeValue | None],
    position: dict[Node, int],
) -> Node | None:
    """A write whose effect would change if `replacement` took the root's place."""
    root, first = matched[0], min(position[node] for node in matched)
    for node in matched:
        if node._written_inputs() and not _is_private(node, matched):
            return node
    read = [value for node in matched for value in operands(node)]
    for writer in _other_writers(read, matched):
        here = next(
            (node for node in writer._enclosing() if node._function is root._function),
            None,
        )
        if here is not None and first <= position[here] <= position[root]:
            return writer
    # A later write must reach the same values as before, so views must stay views.
    for old, new in zip(root._results, replacement, strict=False):
        if old is not None and new is not None:
            before, after = (_shared_buffers(value, matched) for value in (old, new))
            if before != after and (writers := _other_writers([old, *after], matched)):
                return writers[0]
    return None


def _shared_buffers(value: NodeValue, matched: Sequence[Node]) -> list[NodeValue]:
    """The memory behind `value` that exists apart from the match and its replacement."""
    private = {
        buffer for node in matched for buffer in Buffers().of(node._written_inputs())
    }
    return [
        buffer
        for buffer in Buffers().of([value])
        if buffer not in private
        and buffer.node is not matched[0]
        and (buffer.node._function is not None or buffer.node._is_storage)
    ]
