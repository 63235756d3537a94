"""How much of a program's signature holds for a function made from it."""

from __future__ import annotations

from torch.utils._pytree import TreeSpec, tree_structure

from ...graph import Function, Placeholder
from ...graph._internal import residue
from .._residue import InputResidue, MainResidue, residue_of
from .._signature import Parameters, ProgramResidue


def is_whole(function: Function) -> bool:
    """Whether this is the program's own function, with as many outputs as it had."""
    main = residue(function)
    return isinstance(main, MainResidue) and main.output_count == len(function.saves)


def _by_position(function: Function) -> dict[int, Placeholder]:
    residues = {p: residue_of(p, InputResidue) for p in function.module.placeholders}
    return {r.position: p for p, r in residues.items() if r is not None}


def parameters_of(
    function: Function, program: ProgramResidue | None
) -> tuple[Parameters, list[Placeholder]]:
    """How to call `function`, and the inputs that those arguments flatten to.

    It takes the program's arguments of which it has an input. If it has other inputs
    too, it takes them all by position.
    """
    inputs = list(function.inputs)
    flat = Parameters(tree_structure(((0,) * len(inputs), {})))
    if program is None:
        return flat, inputs
    loaded, own = _by_position(function), set(inputs)
    spans = program.parameters.spans()
    kept = [
        index
        for index, span in enumerate(spans)
        if any(loaded.get(position) in own for position in span)
        or (not span and is_whole(function))
    ]
    positions = [position for index in kept for position in spans[index]]
    leaves = [loaded[position] for position in positions if position in loaded]
    if len(leaves) < len(positions) or not own.issubset(leaves):
        return flat, inputs
    if len(kept) == len(spans):
        return program.parameters, leaves
    return program.parameters.only(kept), leaves


def results_of(function: Function, program: ProgramResidue | None) -> TreeSpec:
    """The structure of what `function` returns: the program's, or else a tuple."""
    if program is not None and is_whole(function):
        return program.results
    return tree_structure((0,) * len(function.saves))
