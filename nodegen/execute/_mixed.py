"""Runs a function whose nodes no one runtime has.

The nodes are gathered into segments, each of which one runtime runs at once. The steps of
a run all read and add to one table of data.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from graphlib import TopologicalSorter
from typing import NamedTuple, TypeAlias

import numpy

from .._collections import unique_name
from .._kernels import Kernel, Sizes, as_texts, constant_array, sizes_in
from ..graph import (
    Constant,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    SaveNode,
    TensorType,
    Type,
    execution_order,
    nested_functions,
)
from ..graph._internal import (
    NumberPayload,
    Payload,
    Regions,
    as_payload,
    copy_nodes,
    payload_of,
    residue,
    save_values,
    set_residue,
    storage_by_name,
)
from ..graph.helpers import is_constant
from ..graph.queries import (
    aliased,
    captures,
    elem_kind_of,
    home,
    operands,
    read_outside,
    required_order,
    written_inputs,
)
from ._backends import Backend, Engine, Feeds, Placement, Runner, as_numpy, copied
from ._capture import Frame, Probe, Probes

# How many programs are kept for one node's bodies, one for each set of sizes.
_KEPT_BODIES = 16


class _Segment(NamedTuple):
    """Nodes in their order. Without a `runtime`, it is one node that runs by itself."""

    runtime: Engine | None
    nodes: list[Node]


# Some nodes in their order, each with those that must run before it.
_Required: TypeAlias = Mapping[Node, Sequence[Node]]


def _schedule(
    required: _Required, runtimes: Mapping[Node, Engine | None]
) -> list[_Segment]:
    """Divides the nodes of `runtimes`, which are in order, into few and large segments.

    A runtime starts only when nothing else can go first, and then takes all that it can.
    """
    positions = {node: index for index, node in enumerate(runtimes)}
    sorter = TopologicalSorter({n: runtimes.keys() & required[n] for n in runtimes})
    sorter.prepare()
    # For each runtime, a heap of the nodes that wait for no other.
    ready: dict[Engine | None, list[tuple[int, Node]]] = defaultdict(list)
    segments: list[_Segment] = []
    runtime = None
    while sorter.is_active():
        for node in sorter.get_ready():
            heapq.heappush(ready[runtimes[node]], (positions[node], node))
        if runtime is None or not ready[runtime]:
            _, first = min(ready[None][:1] or [h[0] for h in ready.values() if h])
            runtime = runtimes[first]
            segments.append(_Segment(runtime, []))
        _, node = heapq.heappop(ready[runtime])
        segments[-1].nodes.append(node)
        sorter.done(node)
    return segments


def _constant_payload(value: NodeValue) -> Payload | None:
    """Returns the payload of a constant, or of a node with the role `constant`."""
    if isinstance(value.node, Constant):
        return payload_of(value.node)
    if not is_constant(value):
        return None
    return as_payload(constant_array(value))


def _payload_data(payload: Payload) -> object:
    """Returns a payload as a run holds it.

    A program may give None or a text, which is no tensor.
    """
    if isinstance(payload, NumberPayload) and not isinstance(payload.type, TensorType):
        return payload.value
    if payload.array.dtype.kind == "O":
        return as_texts(payload.array)
    return payload.array


def _function_like(source: Function) -> Function:
    """Returns an empty function in a new module with the source's opsets and local functions."""
    module = Module()
    module.opsets = dict(source.module.opsets)
    set_residue(module, residue(source.module))
    return module.create_function(source.name)


@dataclass
class Run:
    """The state of one run. Memory that some node writes to belongs to the run."""

    data: dict[NodeValue, object]
    sizes: Sizes
    # The frame of the body which is running now.
    frame: Frame = field(default_factory=Frame)

    def store(self, values: Sequence[NodeValue | None], data: Sequence[object]) -> None:
        """Enters data in the table. What is given for an omitted value is dropped."""
        pairs = zip(values, data, strict=True)
        self.data.update((value, item) for value, item in pairs if value is not None)


class _Step(NamedTuple):
    """One action of a run. `reads` has all that must be in the table for `call`."""

    call: Callable[[Run], None]
    reads: Sequence[NodeValue]


def _segment_step(nodes: Sequence[Node], backend: Backend, written: Regions) -> _Step:
    """Hands a copy of `nodes` to a runtime. A `written` constant becomes an input."""
    function, inside = _function_like(home(nodes[0])), set(nodes)
    module = function.module
    read = dict.fromkeys(value for node in nodes for value in operands(node))
    values: dict[NodeValue, NodeValue] = {}
    inputs, counters = [], dict[str, int]()
    for value in read:
        if value.node in inside:
            continue
        name = unique_name(value.name or "value", storage_by_name(module), counters)
        payload = _constant_payload(value)
        if payload is None or written.of(value):
            values[value] = function.create_input(name, value.type).result
            inputs.append(value)
        else:
            values[value] = module.create_constant(name, payload).result
    copy_nodes(nodes, function, values)
    outputs = read_outside(nodes)
    save_values(function, [values[value] for value in outputs])
    border = zip((*function.inputs, *function.outputs), inputs + outputs, strict=True)
    shared = {placeholder for placeholder, value in border if written.of(value)}
    compute = backend.prepare_segment(function, shared)

    def call(run: Run) -> None:
        run.store(outputs, compute([run.data[value] for value in inputs]))

    return _Step(call, inputs)


def _save_step(save: SaveNode, must_copy: bool) -> _Step:
    """Sets an output. With `must_copy`, later writes do not reach it."""
    input, output = save.input, save.output

    def call(run: Run) -> None:
        data = run.data[input]
        run.data[output] = copied(data) if must_copy else data

    return _Step(call, [input])


def _probe_step(probe: Probe, must_copy: bool) -> _Step:
    """Notes what a value holds now. With `must_copy`, later writes do not reach it."""
    [value] = filter(None, probe.inputs)

    def call(run: Run) -> None:
        data = run.data[value]
        run.frame.seen[probe] = copied(data) if must_copy else as_numpy(data)

    return _Step(call, [value])


def _own_memory(result: object, sources: Sequence[object]) -> object:
    """Copies a result, unless it is a view of the `sources` that its definition names."""
    if not isinstance(result, numpy.ndarray):
        return copied(result)
    arrays = (source for source in sources if isinstance(source, numpy.ndarray))
    source = next((a for a in arrays if numpy.may_share_memory(result, a)), None)
    if source is None:
        return result.copy(order="K")
    view = result.view()
    view.flags.writeable = source.flags.writeable
    return view


class BodyCalls:
    """Runs the bodies that a reference calls, each as a program of its own.

    One is prepared when it is first called, so a body that is never called need not run.
    """

    def __init__(self) -> None:
        self._prepared = lru_cache(_KEPT_BODIES)(self._prepare)

    @staticmethod
    def _prepare(body: Function, given: tuple[tuple[NodeValue, Type], ...]) -> Runner:
        # A program is made of this module's plans.
        from ._run import Program

        function = _function_like(body)
        values = {
            value: function.create_input(f"input {number}", type).result
            for number, (value, type) in enumerate(given)
        }
        nodes = [n for n in execution_order(body) if not isinstance(n, SaveNode)]
        outputs = [save.input for save in body.saves]
        for value in [*(v for node in nodes for v in operands(node)), *outputs]:
            if value not in values and isinstance(value.node, Constant):
                name, payload = f"constant {len(values)}", payload_of(value.node)
                values[value] = function.module.create_constant(name, payload).result
        copy_nodes(nodes, function, values)
        for number, value in enumerate(outputs):
            function.create_save(f"output {number}", values[value])
        program = Program(function, shares_cores=True)
        return lambda feeds: program.run(program.check(feeds))

    def __call__(
        self,
        body: Function,
        arguments: Sequence[object],
        outer: Mapping[NodeValue, object] | None = None,
    ) -> list[object]:
        """Returns a body's outputs. `outer` has the data of what it reads from around it."""
        parameters = (parameter.result for parameter in body.inputs)
        data = dict(zip(parameters, arguments, strict=True)) | dict(outer or {})
        given = tuple((value, _type_with(value, item)) for value, item in data.items())
        feeds = {f"input {number}": item for number, item in enumerate(data.values())}
        return self._prepared(body, given)(feeds)


def _type_with(value: NodeValue, data: object) -> Type:
    """Returns a value's type, with the kind and the sizes that its data has."""
    if not isinstance(data, numpy.ndarray):
        return value.type
    return TensorType(elem_kind_of(data.dtype), data.shape, value.scale, value.offset)


def _reference_step(node: Node, written: Regions) -> _Step:
    """Computes one node with numpy."""
    kernel, inputs, results = Kernel(node), node.inputs, node.results
    meets_writes = bool(written.of_all([*inputs, *results]))
    sources = [aliased(value) if value else [] for value in results]
    captured = [
        v
        for v in captures(node.bodies)
        if not isinstance(v.node, Constant) or written.of(v)
    ]
    calls = BodyCalls() if node.bodies else None

    def call(run: Run) -> None:
        arrays = {value: as_numpy(run.data[value]) for value in inputs if value}
        run_body = None
        if calls is not None:
            run_body = partial(
                calls, outer={v: as_numpy(run.data[v]) for v in captured}
            )
        given = [value and arrays[value] for value in inputs]
        found = kernel(given, run.sizes, run_body=run_body)
        if meets_writes:
            shared = ([arrays.get(value) for value in group] for group in sources)
            found = list(map(_own_memory, found, shared))
        run.store(results, found)

    return _Step(call, [*filter(None, inputs), *captured])


def _holder_step(
    node: Node, backend: Backend, bodies: Mapping[Function, Plan], written: Regions
) -> _Step:
    """Runs a node whose bodies hold nodes that its own runtime lacks."""
    compute, inputs = backend.prepare_holder(node), list(filter(None, node.inputs))
    # Unless the node says that it writes, a body's writes stay inside the body.
    private = set()
    if not written_inputs(node):
        private = {p for body in bodies for p in body.inputs if written.of(p.result)}

    def call(run: Run) -> None:
        def run_body(body: Function, arguments: Sequence[object]) -> list[object]:
            pairs = zip(body.inputs, arguments, strict=False)
            return bodies[body](
                run, [copied(a) if p in private else a for p, a in pairs]
            )

        found = compute({value: run.data[value] for value in inputs}, run_body)
        run.store(node.results, found)

    return _Step(call, inputs)


def _written_memory(function: Function) -> Regions:
    """Finds what the nodes of a function and of its bodies write to, with its views."""
    regions = Regions()
    nodes = (node for scope in nested_functions(function) for node in scope)
    for position, node in enumerate(nodes):
        if not isinstance(node, SaveNode):
            for value in written_inputs(node):
                regions.add_write(value, node, position)
    return regions


def _last_reads(segments: Sequence[_Segment]) -> list[list[NodeValue]]:
    """Lists, for each segment, the results that nothing needs after it."""
    last: dict[NodeValue, int] = {}
    for index, segment in enumerate(segments):
        for node in segment.nodes:
            last.update((value, index) for value in operands(node) if value in last)
            last.update((value, index) for value in node.results if value)
    finished: list[list[NodeValue]] = [[] for _ in segments]
    for value, index in last.items():
        finished[index].append(value)
    return finished


class Plan:
    """The steps for a function or a body, or for a `part` of its nodes.

    `reads` has all that they read, in bodies too.
    """

    def __init__(
        self,
        function: Function,
        placement: Placement,
        written: Regions,
        probes: Probes,
        part: _Required | None = None,
    ) -> None:
        self._placement, self._written, self._probes = placement, written, probes
        self._function = function
        self._parameters = [input.result for input in function.inputs]
        self._outputs = [save.output for save in function.saves]
        self.reads: list[NodeValue] = []
        required = part or required_order(function)
        order = [node for node in required if not Memory.holds(node)]
        segments = _schedule(required, {n: placement.runtime_of(n) for n in order})
        self.steps = list(map(self._step, segments))
        self.reads += [value for step in self.steps for value in step.reads]
        self._done_with = _last_reads(segments)

    def _step(self, segment: _Segment) -> _Step:
        if segment.runtime is not None:
            return _segment_step(segment.nodes, segment.runtime.backend, self._written)
        [node] = segment.nodes
        if isinstance(node, SaveNode):
            return _save_step(node, bool(self._written.of_all(node.inputs)))
        if isinstance(node, Probe):
            return _probe_step(node, bool(self._written.of_all(node.inputs)))
        engine = self._placement.engines[node]
        if engine is Engine.REFERENCE:
            return _reference_step(node, self._written)
        plans = {
            body: Plan(body, self._placement, self._written, self._probes)
            for body in node.bodies
        }
        self.reads += [value for plan in plans.values() for value in plan.reads]
        return _holder_step(node, engine.backend, plans, self._written)

    def __call__(self, run: Run, arguments: Sequence[object]) -> list[object]:
        if self._function in self._probes.bodies:
            calls, run = run.frame.calls, replace(run, frame=Frame())
            calls.setdefault(self._function, []).append(run.frame)
        run.store(self._parameters, arguments)
        for step, finished in zip(self.steps, self._done_with, strict=True):
            step.call(run)
            for value in finished:
                run.data.pop(value, None)
        return [run.data[output] for output in self._outputs]


class Memory:
    """What a function's runs start from. `written` is the memory that each run owns."""

    def __init__(self, function: Function, placement: Placement) -> None:
        self._function, self._inputs = function, function.inputs
        self._uses_torch = Engine.PYTORCH in placement.used()
        self.written = _written_memory(function)
        nodes = (node for scope in nested_functions(function) for node in scope)
        read = (value for node in nodes for value in operands(node))
        self._fixed = self.constants(filter(self.written.of, read))
        for input in self._inputs:
            payload = payload_of(input)
            self._fixed[input.result] = (
                None if payload is None else _payload_data(payload)
            )

    @staticmethod
    def holds(node: Node) -> bool:
        """Whether the node is a constant, which needs no step."""
        return len(node.results) == 1 and is_constant(node.results[0])

    @staticmethod
    def constants(values: Iterable[NodeValue]) -> dict[NodeValue, object]:
        """Returns the data of the constants among the values."""
        payloads = {value: _constant_payload(value) for value in dict.fromkeys(values)}
        return {value: _payload_data(p) for value, p in payloads.items() if p}

    def starts(self, feeds: Feeds) -> Iterator[Run]:
        """Yields a new run. PyTorch may offer a second layout of the feeds, if that fails."""
        sizes = sizes_in((p.type, feeds.get(p.name)) for p in self._inputs)
        data = self._fixed | {
            p.result: feeds[p.name] for p in self._inputs if p.name in feeds
        }
        written = [value for value in data if self.written.of(value)]
        owned: Iterator[dict[NodeValue, object]] = iter([{}])
        if self._uses_torch:
            from ._torch import own_tensors

            constants = [v.node for v in data if isinstance(v.node, Constant)]
            owned = own_tensors(self._function, feeds, constants)
        for tensors in owned:
            copies = {v: copied(data[v]) for v in written if v not in tensors}
            yield Run(data | copies | tensors, sizes)


class MixedRunner:
    """Takes checked feeds, and gives the outputs in order, then what the probes saw."""

    def __init__(self, function: Function, placement: Placement, probes: Probes):
        self._probes, self._inputs = probes, function.inputs
        self._memory = Memory(function, placement)
        self._plan = Plan(function, placement, self._memory.written, probes)
        self._constants = Memory.constants(self._plan.reads)

    def __call__(self, feeds: Feeds) -> list[object]:
        errors = []
        for run in self._memory.starts(feeds):
            run.data = self._constants | run.data
            try:
                outputs = self._plan(run, [run.data[p.result] for p in self._inputs])
            except GraphError as error:
                errors.append(error)
            else:
                numbers = range(self._probes.count)
                seen = [self._probes.take(number, run.frame) for number in numbers]
                return list(map(copied, outputs + seen))
        raise errors[0]
