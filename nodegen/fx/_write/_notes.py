"""What the writer knows of the FX nodes that it makes, for working out their `meta`."""

from __future__ import annotations

from dataclasses import dataclass, field

import torch

from .._residue import Origin, OutputResidue


@dataclass
class Notes:
    """One record for a graph and all its bodies."""

    # For each node that comes from a loaded one.
    origins: dict[torch.fx.Node, Origin] = field(default_factory=dict)
    # For each graph, its outputs as they were loaded. Mutations may come before them.
    outputs: dict[torch.fx.Graph, list[OutputResidue | None]] = field(
        default_factory=dict
    )
    # The calls that must not be given a copy, since their operand is yet to be written.
    pinned: set[torch.fx.Node] = field(default_factory=set)
