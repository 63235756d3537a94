"""Reads the sizes for which a PyTorch program was exported."""

from __future__ import annotations

import sys

from torch.utils._sympy.value_ranges import ValueRanges

from ..fx._internal import ProgramResidue
from ..graph import Module
from ..graph._internal import residue
from ._open_dims import Ranges


def dim_ranges(module: Module) -> Ranges:
    """The range of each symbolic dim of the program that `module` was loaded from."""
    program = residue(module)
    if not isinstance(program, ProgramResidue):
        return {}
    # A bound may be infinite.
    return {
        str(dim): (int(max(bounds.lower, 0)), int(min(bounds.upper, sys.maxsize)))
        for dim, bounds in program.ranges.items()
        if isinstance(bounds, ValueRanges)
    }
