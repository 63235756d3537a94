"""The steps of a mixed run. Each reads and adds to one table of data."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy

from .._kernels import Kernel, Sizes
from ..graph import Function, Node, NodeValue, SaveNode
from ..graph._internal import Regions, aliased, written_inputs
from ._backends import Backend
from ._cutting import cut_out
from ._data import as_numpy, copied
from ._probes import Frame, Probe


@dataclass
class Run:
    """The state of one run. Memory that some node writes to belongs to the run."""

    data: dict[NodeValue, object]
    sizes: Sizes
    # That of the body which is running now.
    frame: Frame = field(default_factory=Frame)

    def store(self, values: Sequence[NodeValue | None], data: Sequence[object]) -> None:
        """What is given for an omitted value is dropped."""
        pairs = zip(values, data, strict=True)
        self.data.update((value, item) for value, item in pairs if value is not None)


class Step(NamedTuple):
    """`reads` has all that must be in the table for `call`."""

    call: Callable[[Run], None]
    reads: Sequence[NodeValue]


# Takes a body's arguments, and gives its outputs.
BodyRunner: TypeAlias = Callable[[Run, Sequence[object]], list[object]]


def stretch_step(nodes: Sequence[Node], backend: Backend, written: Regions) -> Step:
    """Hands `nodes` to a runtime."""
    function, inputs, outputs = cut_out(nodes, written)
    border = zip((*function.inputs, *function.outputs), inputs + outputs, strict=True)
    shared = {placeholder for placeholder, value in border if written.of(value)}
    compute = backend.prepare_stretch(function, shared)

    def call(run: Run) -> None:
        run.store(outputs, compute([run.data[value] for value in inputs]))

    return Step(call, inputs)


def save_step(save: SaveNode, must_copy: bool) -> Step:
    """With `must_copy`, later writes do not reach the output."""
    input, output = save.input, save.output

    def call(run: Run) -> None:
        data = run.data[input]
        run.data[output] = copied(data) if must_copy else data

    return Step(call, [input])


def probe_step(probe: Probe) -> Step:
    """Notes what a value holds now."""
    [value] = filter(None, probe.inputs)

    def call(run: Run) -> None:
        run.frame.seen[probe] = copied(run.data[value])

    return Step(call, [value])


def recorded(body: Function, runner: BodyRunner) -> BodyRunner:
    """Gives each run of a body a frame of its own."""

    def call(run: Run, arguments: Sequence[object]) -> list[object]:
        frame = Frame()
        run.frame.calls.setdefault(body, []).append(frame)
        return runner(Run(run.data, run.sizes, frame), arguments)

    return call


def _own_memory(result: object, sources: Sequence[object]) -> object:
    """A result stays a view only of the `sources` that its definition names."""
    if not isinstance(result, numpy.ndarray):
        return copied(result)
    arrays = (source for source in sources if isinstance(source, numpy.ndarray))
    source = next((a for a in arrays if numpy.may_share_memory(result, a)), None)
    if source is None:
        return result.copy(order="K")
    view = result.view()
    view.flags.writeable = source.flags.writeable
    return view


def reference_step(node: Node, written: Regions) -> Step:
    """Computes one node with numpy."""
    kernel, inputs, results = Kernel(node), node.inputs, node.results
    meets_writes = bool(written.of_all([*inputs, *results]))
    sources = [aliased(value) if value else [] for value in results]

    def call(run: Run) -> None:
        arrays = {value: as_numpy(run.data[value]) for value in inputs if value}
        found = kernel([value and arrays[value] for value in inputs], run.sizes)
        if meets_writes:
            shared = ([arrays.get(value) for value in group] for group in sources)
            found = list(map(_own_memory, found, shared))
        run.store(results, found)

    return Step(call, list(filter(None, inputs)))


def holder_step(
    node: Node,
    backend: Backend,
    bodies: Mapping[Function, BodyRunner],
    written: Regions,
) -> Step:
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

    return Step(call, inputs)
