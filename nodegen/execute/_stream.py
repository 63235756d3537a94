"""Gives the values of a run one after another, and holds only a few of them at a time.

The nodes run in stages, whose results and weights have about `_STAGE_BYTES`. A stage runs
when one of its values is asked for, and a value is dropped after its last reader.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from .._kernels import Sizes, sized
from ..graph import Function, GraphError, Node, NodeValue, TensorType
from ..graph._internal import depth_first
from ..graph.helpers import is_constant
from ..graph.queries import dtype_of, operands, required_order
from ._backends import Feeds, Placement
from ._capture import Probe, Probes, Spot
from ._mixed import Memory, Plan, Run
from ._run import cut_at, feed_check, make_runnable
from ._seeds import Generators, may_draw, seed_nodes

_STAGE_BYTES = 1 << 25
# How many values of unknown size a stage may have.
_MOST_UNKNOWN = 16
# A prepared stage holds weights and threads, so only so many are kept for the next run.
_KEPT_STAGES = 4


def lean_order(
    roots: Iterable[Node], required: Mapping[Node, list[Node]]
) -> list[Node]:
    """Orders `roots` and what they need, so that few results wait long for their reader.

    The latest operand goes first, since an early one is often a weight that is prepared.
    """
    turns = {node: turn for turn, node in enumerate(required)}

    def edges(node: Node) -> list[Node]:
        return sorted(required[node], key=turns.__getitem__, reverse=True)

    return depth_first(roots, edges)


def bytes_in(data: object) -> int:
    """Counts the bytes of an array or a tensor, or of a list of them."""
    if isinstance(data, list | tuple):
        return sum(map(bytes_in, data))
    return getattr(data, "nbytes", 0)


def _bytes_by_type(value: NodeValue, sizes: Sizes) -> int | None:
    type = sized(value.type, sizes)
    if not isinstance(type, TensorType) or type.elem_kind is None:
        return None
    if type.dims is None or None in type.dims:
        return None
    return math.prod(type.dims) * dtype_of(type.elem_kind).itemsize


def _cost(node: Node, sizes: Sizes, guess: int) -> int:
    """Estimates the bytes of a node's results and weights."""
    if isinstance(node, Probe):
        return 0
    values = [*filter(None, node.results), *filter(is_constant, operands(node))]
    counts = (_bytes_by_type(value, sizes) for value in values)
    return sum(guess if count is None else count for count in counts)


class Stream:
    """Gives what is seen at each of the spots, in their order.

    Random nodes draw as in any other stream with these `seed_names`.
    """

    def __init__(
        self, function: Function, spots: Sequence[Spot], seed_names: Collection[str]
    ) -> None:
        function, spots = cut_at(function, spots)
        self._function, self._check = function, feed_check(function)
        make_runnable(function, spots)
        seed_nodes(function, seed_names)
        self._placement = Placement(function)
        self._probes = Probes(function, len(spots))
        self._memory = Memory(function, self._placement)
        self._required = required_order(function)
        # The nodes after which each spot has been seen.
        self._needs = list(map(self._probes.outermost, range(len(spots))))
        order = lean_order(itertools.chain(*self._needs), self._required)
        self._order = [node for node in order if not Memory.holds(node)]
        self._turns = {node: turn for turn, node in enumerate(self._order)}
        self._last_turns = {
            value: turn
            for turn, node in enumerate(self._order)
            for value in (*operands(node), *filter(None, node.results))
        }
        self._plans: dict[tuple[int, int], Plan] = {}
        # A kept stage would draw on, while its twin in another stream starts again.
        self._most_plans = 0 if may_draw(function) else _KEPT_STAGES

    def _end_of_stage(self, start: int, run: Run) -> int:
        """Counts a value of unknown size as large as the largest that is held now."""
        made = (data for value, data in run.data.items() if not is_constant(value))
        guess = max([_STAGE_BYTES // _MOST_UNKNOWN, *map(bytes_in, made)])
        total = 0
        for turn in range(start, len(self._order)):
            cost = _cost(self._order[turn], run.sizes, guess)
            if total and cost and total + cost > _STAGE_BYTES:
                return turn
            total += cost
        return len(self._order)

    def _plan(self, start: int, end: int) -> Plan:
        if plan := self._plans.get((start, end)):
            return plan
        required = {node: self._required[node] for node in self._order[start:end]}
        written = self._memory.written
        plan = Plan(self._function, self._placement, written, self._probes, required)
        if len(self._plans) < self._most_plans:
            self._plans[start, end] = plan
        return plan

    def _run_stage(self, start: int, run: Run) -> int:
        """Runs the stage that begins at a turn, and returns the turn after it."""
        end = self._end_of_stage(start, run)
        plan = self._plan(start, end)
        run.data |= Memory.constants(v for v in plan.reads if v not in run.data)
        for step in plan.steps:
            step.call(run)
        for value in [v for v in run.data if self._last_turns.get(v, end) < end]:
            del run.data[value]
        return end

    def _findings(self, run: Run) -> Iterator[object]:
        generators, turn = Generators(self._placement), 0
        for number, nodes in enumerate(self._needs):
            while any(self._turns[node] >= turn for node in nodes):
                with generators.in_use():
                    turn = self._run_stage(turn, run)
            yield self._probes.take(number, run.frame)

    def run(self, feeds: Feeds) -> Iterator[object]:
        """Yields what was seen, which no later write reaches. It must not be changed."""
        errors, given = [], 0
        for run in self._memory.starts(self._check(feeds)):
            try:
                for found in itertools.islice(self._findings(run), given, None):
                    given += 1
                    yield found
                return
            except GraphError as error:
                errors.append(error)
        raise errors[0]
