"""How a program is called, and how much of that holds for a function made from it."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from torch._export.verifier import Verifier
from torch.export import ExportedProgram, ModuleCallEntry
from torch.utils._pytree import (
    TreeSpec,
    keystr,
    tree_leaves,
    tree_leaves_with_path,
    tree_structure,
    tree_unflatten,
    treespec_pprint,
)

from ..graph import Function, Placeholder
from ..graph._internal import residue
from ._guards import conditions_of
from ._residue import Archive, InputResidue, MainResidue, Meta, PlainResidue, residue_of

Examples = tuple[tuple[object, ...], dict[str, object]]


class Parameters(NamedTuple):
    """The structure of `(args, kwargs)`, and the conditions on their sizes."""

    structure: TreeSpec
    names: list[str] | None = None
    examples: Examples | None = None
    guards: tuple[str, ...] | None = None  # as loaded, until the parameters change

    def spans(self) -> list[range]:
        """Returns, for each argument, where its leaves lie among the flattened inputs."""
        positional, keywords = self.structure.children()
        sizes = [a.num_leaves for a in (*positional.children(), *keywords.children())]
        starts = accumulate(sizes, initial=0)
        return [range(s, s + size) for s, size in zip(starts, sizes, strict=False)]

    def paths(self) -> list[str]:
        """Returns each flattened input's key path in a guard, as in `['batch']['x']`."""
        args, kwargs = self.examples or tree_unflatten(
            range(self.structure.num_leaves), self.structure
        )
        names = self.names or [*(f"arg_{i}" for i in range(len(args))), *kwargs]
        by_name = dict(zip(names[: len(args)], args, strict=False)) | kwargs
        return [keystr(path) for path, _ in tree_leaves_with_path(by_name)]

    def with_examples(self, new: Mapping[int, object]) -> Parameters:
        """Returns a copy with other examples at these positions."""
        if not new:
            return self
        examples = self.examples
        if examples is not None:
            leaves = [new.get(i, old) for i, old in enumerate(tree_leaves(examples))]
            examples = tree_unflatten(leaves, tree_structure(examples))
        elif len(new) == self.structure.num_leaves:
            examples = tree_unflatten(new.values(), self.structure)
        return Parameters(self.structure, self.names, examples)

    def only(self, kept: list[int]) -> Parameters:
        """Drops all other arguments. Keywords are counted after the positional ones."""
        positional, keywords = self.structure.children()
        count = positional.num_children
        places = [index for index in kept if index < count]
        keyed = [index - count for index in kept if index >= count]
        keys = [keywords.context[index] for index in keyed]
        parts = [
            TreeSpec(tuple, None, [positional.child(index) for index in places]),
            TreeSpec(dict, keys, [keywords.child(index) for index in keyed]),
        ]
        names = examples = None
        if self.names is not None:
            names = [self.names[index] for index in places] + keys
        if self.examples is not None:
            args, kwargs = self.examples
            examples = tuple(args[i] for i in places), {k: kwargs[k] for k in keys}
        return Parameters(TreeSpec(tuple, None, parts), names, examples)


@dataclass(frozen=True)
class ProgramResidue:
    """What a program has beside its graph and weights. Only saving needs it."""

    parameters: Parameters
    results: TreeSpec
    submodules: tuple[ModuleCallEntry, ...]
    ranges: dict[object, object]
    verifiers: list[type[Verifier]]
    meta: Meta
    plain: PlainResidue

    @staticmethod
    def of(
        program: ExportedProgram, inputs: Sequence[object], archive: Archive
    ) -> ProgramResidue | PlainResidue:
        """Describes a program whose inputs have these example values.

        A program that does not say how it is called gets only the plain part.
        """
        root, *submodules = program.module_call_graph or [None]
        if root is None or root.signature is None:
            return PlainResidue(conditions_of(program, inputs, ()), archive)
        parameters = Parameters(
            root.signature.in_spec,
            root.signature.forward_arg_names,
            program.example_inputs,
            tuple(program._guards_code),
        )
        paths = parameters.paths() if parameters.guards else []
        return ProgramResidue(
            parameters,
            root.signature.out_spec,
            tuple(submodules),
            dict(program.range_constraints),
            list(program.verifiers),
            dict(program.graph_module.meta),
            PlainResidue(conditions_of(program, inputs, paths), archive),
        )

    def __reduce__(self) -> tuple[object, ...]:
        # It names the model's own classes, which must not be needed to open a pickle.
        return PlainResidue, tuple(self.plain)

    def calling_convention(self) -> dict[str, str]:
        """Describes how arguments and results nest, and the range of each size."""
        found = {
            "arguments": treespec_pprint(self.parameters.structure),
            "results": treespec_pprint(self.results),
        }
        return found | {f"range of {size}": str(r) for size, r in self.ranges.items()}

    def submodules_among(self, names: Container[str]) -> list[ModuleCallEntry]:
        """Returns the submodules' entries, without signatures that name a lost node."""
        entries = []
        for entry in self.submodules:
            if entry.signature is not None:
                arguments = (*entry.signature.inputs, *entry.signature.outputs)
                if any(a.name and a.name not in names for a in arguments):
                    entry = replace(entry, signature=None)
            entries.append(entry)
        return entries


def is_whole(function: Function) -> bool:
    """Whether this is the program's own function, with as many outputs as it had."""
    main = residue(function)
    return isinstance(main, MainResidue) and main.output_count == len(function.saves)


def parameters_of(
    function: Function, program: ProgramResidue | None
) -> tuple[Parameters, list[Placeholder]]:
    """Returns how to call `function`, and the inputs that those arguments flatten to.

    It takes the program's arguments of which it has an input. If it has other inputs
    too, it takes them all by position.
    """
    inputs = list(function.inputs)
    flat = Parameters(tree_structure(((0,) * len(inputs), {})))
    if program is None:
        return flat, inputs
    residues = {p: residue_of(p, InputResidue) for p in function.module.placeholders}
    loaded = {r.position: p for p, r in residues.items() if r is not None}
    own = set(inputs)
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


def result_structure(function: Function, program: ProgramResidue | None) -> TreeSpec:
    """Returns the structure of the results: the program's, or else a tuple."""
    if program is not None and is_whole(function):
        return program.results
    return tree_structure((0,) * len(function.saves))
