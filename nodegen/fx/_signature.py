"""How a program is called."""

from __future__ import annotations

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

from torch._export.verifier import Verifier
from torch.export import ExportedProgram, ModuleCallEntry
from torch.utils._pytree import (
    TreeSpec,
    tree_leaves,
    tree_structure,
    tree_unflatten,
    treespec_pprint,
)

from ._residue import Meta

Examples = tuple[tuple[object, ...], dict[str, object]]
# A guard is Python text, in which L holds the arguments by name.
_GUARDED_NAME = re.compile(r"L\['(\w+)'\]")


class Parameters(NamedTuple):
    """The structure of `(args, kwargs)`, and the conditions on their sizes."""

    structure: TreeSpec
    names: list[str] | None = None
    examples: Examples | None = None
    guards: tuple[str, ...] = ()

    def spans(self) -> list[range]:
        """For each argument, the positions of its leaves among the flattened inputs."""
        positional, keywords = self.structure.children()
        sizes = [a.num_leaves for a in (*positional.children(), *keywords.children())]
        starts = accumulate(sizes, initial=0)
        return [range(s, s + size) for s, size in zip(starts, sizes, strict=False)]

    def with_examples(self, new: Mapping[int, object]) -> Parameters:
        """With other examples at these positions, and without the guards on them."""
        if not new:
            return self
        examples = self.examples
        if examples is not None:
            leaves = [new.get(i, old) for i, old in enumerate(tree_leaves(examples))]
            examples = tree_unflatten(leaves, tree_structure(examples))
        elif len(new) == self.structure.num_leaves:
            examples = tree_unflatten(new.values(), self.structure)
        spans = zip(self.names or (), self.spans(), strict=False)
        kept = {name for name, span in spans if new.keys().isdisjoint(span)}
        guards = [g for g in self.guards if kept.issuperset(_GUARDED_NAME.findall(g))]
        return self._replace(examples=examples, guards=tuple(guards))

    def only(self, kept: list[int]) -> Parameters:
        """Without the other arguments. Keywords are counted after the positional ones."""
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
        known = set(names or ())
        guards = [g for g in self.guards if known.issuperset(_GUARDED_NAME.findall(g))]
        return Parameters(TreeSpec(tuple, None, parts), names, examples, tuple(guards))


@dataclass(frozen=True)
class ProgramResidue:
    """What a program has beside its graph and weights. Only saving needs it."""

    parameters: Parameters
    results: TreeSpec
    submodules: tuple[ModuleCallEntry, ...]
    ranges: dict[object, object]
    verifiers: list[type[Verifier]]
    meta: Meta

    @staticmethod
    def of(program: ExportedProgram) -> ProgramResidue | None:
        """None for a program that does not say how it is called."""
        if not program.module_call_graph:
            return None
        root, *submodules = program.module_call_graph
        if root.signature is None:
            return None
        parameters = Parameters(
            root.signature.in_spec,
            root.signature.forward_arg_names,
            program.example_inputs,
            tuple(program._guards_code),
        )
        return ProgramResidue(
            parameters,
            root.signature.out_spec,
            tuple(submodules),
            dict(program.range_constraints),
            list(program.verifiers),
            dict(program.graph_module.meta),
        )

    def __reduce__(self) -> tuple[object, ...]:
        # It names the model's own classes, which must not be needed to open a pickle.
        return type(None), ()

    def calling_convention(self) -> dict[str, str]:
        """How arguments and results nest, and the range of each size, as text."""
        found = {
            "arguments": treespec_pprint(self.parameters.structure),
            "results": treespec_pprint(self.results),
        }
        return found | {f"range of {size}": str(r) for size, r in self.ranges.items()}

    def submodules_among(self, names: Container[str]) -> list[ModuleCallEntry]:
        """The submodules' entries. A signature goes if it names a node that has gone."""
        entries = []
        for entry in self.submodules:
            if entry.signature is not None:
                arguments = (*entry.signature.inputs, *entry.signature.outputs)
                if any(a.name and a.name not in names for a in arguments):
                    entry = replace(entry, signature=None)
            entries.append(entry)
        return entries
