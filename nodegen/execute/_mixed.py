"""Runs a function whose nodes no one runtime has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._kernels import sizes_in
from ..graph import (
    Constant,
    Function,
    GraphError,
    Node,
    NodeValue,
    SaveNode,
    execution_order,
    nested_functions,
)
from ..graph._internal import Regions, operands, payload_of, written_inputs
from ..graph.helpers import is_constant
from ._backends import Feeds
from ._data import constant_payload, copied, payload_data
from ._placement import Engine, Placement
from ._probes import Probe, Probes
from ._schedule import Group, schedule
from ._steps import (
    BodyRunner,
    Run,
    Step,
    holder_step,
    probe_step,
    recorded,
    reference_step,
    save_step,
    stretch_step,
)


def _written_memory(function: Function) -> Regions:
    """What the nodes of a function and of its bodies write to, with its views."""
    regions = Regions()
    nodes = (node for scope in nested_functions(function) for node in scope)
    for position, node in enumerate(nodes):
        if not isinstance(node, SaveNode):
            for value in written_inputs(node):
                regions.add_write(value, node, position)
    return regions


def _is_constant(node: Node) -> bool:
    return len(node.results) == 1 and is_constant(node.results[0])


class _Plan:
    """The steps for a function or a body. `reads` has all that they read, in bodies too."""

    def __init__(
        self, function: Function, placement: Placement, written: Regions, probes: Probes
    ) -> None:
        self._placement, self._written, self._probes = placement, written, probes
        self._parameters = [input.result for input in function.inputs]
        self._outputs = [save.output for save in function.saves]
        self.reads: list[NodeValue] = []
        order = [node for node in execution_order(function) if not _is_constant(node)]
        groups = schedule(function, {n: placement.runtime_of(n) for n in order})
        self._steps = list(map(self._step, groups))
        self.reads += [value for step in self._steps for value in step.reads]
        self._done_with = _last_reads(groups)

    def _step(self, group: Group) -> Step:
        if group.runtime is not None:
            return stretch_step(group.nodes, group.runtime.backend, self._written)
        [node] = group.nodes
        if isinstance(node, SaveNode):
            return save_step(node, bool(self._written.of_all(node.inputs)))
        if isinstance(node, Probe):
            return probe_step(node)
        engine = self._placement.engines[node]
        if engine is Engine.REFERENCE:
            return reference_step(node, self._written)
        runners = {body: self._body_runner(body) for body in node.bodies}
        return holder_step(node, engine.backend, runners, self._written)

    def _body_runner(self, body: Function) -> BodyRunner:
        plan = _Plan(body, self._placement, self._written, self._probes)
        self.reads += plan.reads
        if body in self._probes.bodies:
            return recorded(body, plan)
        return plan

    def __call__(self, run: Run, arguments: Sequence[object]) -> list[object]:
        run.store(self._parameters, arguments)
        for step, finished in zip(self._steps, self._done_with, strict=True):
            step.call(run)
            for value in finished:
                run.data.pop(value, None)
        return [run.data[output] for output in self._outputs]


def _last_reads(groups: Sequence[Group]) -> list[list[NodeValue]]:
    """For each group, the results that nothing needs after it."""
    last: dict[NodeValue, int] = {}
    for index, group in enumerate(groups):
        for node in group.nodes:
            last.update((value, index) for value in operands(node) if value in last)
            last.update((value, index) for value in node.results if value)
    finished: list[list[NodeValue]] = [[] for _ in groups]
    for value, index in last.items():
        finished[index].append(value)
    return finished


class MixedRunner:
    """Takes checked feeds, and gives the outputs in order, then what the probes saw."""

    def __init__(self, function: Function, placement: Placement, probes: Probes):
        self._probes = probes
        self._function, self._inputs = function, function.inputs
        self._uses_torch = Engine.PYTORCH in placement.used()
        self._written = _written_memory(function)
        self._plan = _Plan(function, placement, self._written, probes)
        self._fixed: dict[NodeValue, object] = {}
        for value in dict.fromkeys(self._plan.reads):
            if payload := constant_payload(value):
                self._fixed[value] = payload_data(payload)
        for input in self._inputs:
            payload = payload_of(input)
            self._fixed[input.result] = (
                None if payload is None else payload_data(payload)
            )

    def _starts(self, feeds: Feeds) -> Iterator[dict[NodeValue, object]]:
        """The data to start from. PyTorch may offer a second layout of the feeds."""
        data = self._fixed | {
            p.result: feeds[p.name] for p in self._inputs if p.name in feeds
        }
        written = [value for value in data if self._written.of(value)]
        owned: Iterator[dict[NodeValue, object]] = iter([{}])
        if self._uses_torch:
            from ._torch import own_tensors

            constants = [v.node for v in data if isinstance(v.node, Constant)]
            owned = own_tensors(self._function, feeds, constants)
        for tensors in owned:
            copies = {v: copied(data[v]) for v in written if v not in tensors}
            yield data | copies | tensors

    def __call__(self, feeds: Feeds) -> list[object]:
        sizes = sizes_in((p.type, feeds.get(p.name)) for p in self._inputs)
        errors = []
        for data in self._starts(feeds):
            arguments = [data[input.result] for input in self._inputs]
            run = Run(data, sizes)
            try:
                outputs = self._plan(run, arguments)
            except GraphError as error:
                errors.append(error)
            else:
                return [*map(copied, outputs), *self._probes.findings(run.frame)]
        raise errors[0]
