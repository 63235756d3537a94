"""Makes the random nodes of two functions draw the same numbers."""

from __future__ import annotations

import contextlib
import random
import zlib
from collections.abc import Callable, Collection, Iterator
from copy import deepcopy
from typing import Any

import numpy
from onnx import FunctionProto, NodeProto, defs, helper

from ..graph import Function, Node, OpaqueNode, execution_order, nested_functions
from ..graph._internal import set_member, set_residue
from ..graph.queries import member_value
from ..onnx._internal import ModelResidue, NodeResidue, residue_of, with_bodies
from ._backends import Engine, Feeds, Placement, Runner

_SEED = "seed"


def _seed_for(key: str) -> int:
    """Returns a seed that is exact as a float, which most operators' seeds are."""
    return zlib.crc32(key.encode(errors="backslashreplace")) % (1 << 24)


def _seed_members(function: Function) -> Iterator[tuple[int, Node, int]]:
    """Yields each random node that has a seed, between its position and that member's index."""
    nodes = [n for f in nested_functions(function) for n in execution_order(f)]
    for position, node in enumerate(nodes):
        for index, member in enumerate(node.definition.members):
            if node.definition.random and member.name == _SEED:
                yield position, node, index


def seed_nodes(function: Function, shared: Collection[str]) -> None:
    """Gives each random node a seed. `shared` has the names that both functions use.

    The seed comes from the result's name if that is shared, and else from a count.
    """
    unshared = 0
    for _, node, index in _seed_members(function):
        if member_value(node, index) is not None:
            continue
        names = [v.name for v in node.results if v and v.name in shared]
        if names and node in function:
            key = f"name {names[0]}"
        else:
            unshared += 1
            key = f"number {unshared}"
        set_member(node, index, _seed_for(key))
    _seed_local_functions(function)


def may_draw(function: Function) -> bool:
    """Whether a run may draw random numbers, as any call of a local function may."""
    model = residue_of(function.module, ModelResidue)
    if model is not None and model.proto.functions:
        return True
    nodes = (node for scope in nested_functions(function) for node in scope)
    return any(n.definition.random or isinstance(n, OpaqueNode) for n in nodes)


def reseed(function: Function, seed: int) -> None:
    """Gives each of a runtime's random nodes a seed from `seed`, and from any that it has."""
    for position, node, index in _seed_members(function):
        if (dialect := node.definition.dialect) and dialect.has_kernels:
            key = f"{seed} {position} {member_value(node, index)}"
            set_member(node, index, random.Random(key).getrandbits(24))


def _seed_proto(node: NodeProto, seed: int) -> None:
    if not defs.has(node.op_type, node.domain):
        return
    declared = defs.get_schema(node.op_type, node.domain).attributes.get(_SEED)
    if declared is None or any(a.name == _SEED for a in node.attribute):
        return
    if declared.type == defs.OpSchema.AttrType.FLOAT:
        node.attribute.append(helper.make_attribute(_SEED, float(seed)))
    else:
        node.attribute.append(helper.make_attribute(_SEED, seed))


def _seeded_copy(function: FunctionProto) -> FunctionProto:
    copy = deepcopy(function)
    nodes = [node for graph in with_bodies([copy]) for node in graph.node]
    for index, node in enumerate(nodes):
        _seed_proto(node, _seed_for(f"{copy.name} {index}"))
    return copy


def _seed_local_functions(root: Function) -> None:
    """Seeds copies of the local functions, whose protos a module shares with its clones."""
    model = residue_of(root.module, ModelResidue)
    if model is not None and model.proto.functions:
        proto = deepcopy(model.proto)
        del proto.functions[:]
        proto.functions.extend(map(_seeded_copy, model.proto.functions))
        set_residue(root.module, model._replace(proto=proto))
    seeded: dict[int, dict[Any, FunctionProto]] = {}
    for node in (node for scope in nested_functions(root) for node in scope):
        call = residue_of(node, NodeResidue)
        if call is not None and (functions := call.functions):
            if id(functions) not in seeded:
                copies = map(_seeded_copy, functions.values())
                seeded[id(functions)] = dict(zip(functions, copies, strict=True))
            set_residue(node, call._replace(functions=seeded[id(functions)]))


class Generators:
    """The states of PyTorch's and numpy's generators in one run, which starts from seed 0."""

    def __init__(self, placement: Placement) -> None:
        # The functions that get and set each generator's state.
        self._access: list[tuple[Callable[[], Any], Callable[[Any], None]]] = []
        self._states: list[object] = []
        engines = placement.used()
        if Engine.PYTORCH in engines:
            import torch

            self._access.append((torch.get_rng_state, torch.set_rng_state))
            self._states.append(torch.Generator().manual_seed(0).get_state())
        if Engine.REFERENCE in engines:
            self._access.append((numpy.random.get_state, numpy.random.set_state))
            self._states.append(numpy.random.RandomState(0).get_state())

    def _swap(self) -> None:
        for index, (get_state, set_state) in enumerate(self._access):
            other = get_state()
            set_state(self._states[index])
            self._states[index] = other

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Puts the run's states in the place of the program's for a while."""
        self._swap()
        try:
            yield
        finally:
            self._swap()


def seeded(runner: Runner, placement: Placement) -> Runner:
    """Wraps a runner so that PyTorch's and numpy's generators are seeded, and then restored."""

    def run(feeds: Feeds) -> list[object]:
        with Generators(placement).in_use():
            return runner(feeds)

    return run
