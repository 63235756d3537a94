"""A call target of nodegen's own. Graphs name it by this module's path."""

from __future__ import annotations

import torch


def overlap(*tensors: torch.Tensor) -> tuple[torch.Tensor, ...]:
    """The target of a node each of whose results may share memory with any operand."""
    return tensors
