"""Has an operator compute in float32 under `torch.autocast`.

Autocast hands on a mix of 16-bit and 32-bit tensors. A node's inputs must mostly agree,
and onnxruntime has hardly any kernels for bfloat16.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from ..graph import ElemKind, InputDef, NodeDef

_KEYS = ("AutocastCPU", "AutocastCUDA")
_NARROW = (torch.float16, torch.bfloat16)


def _widened(field: InputDef, argument: object) -> object:
    if field.elem_kinds and ElemKind.FLOAT32 not in field.elem_kinds:
        return argument
    return tree_map_only(
        torch.Tensor, lambda t: t.float() if t.dtype in _NARROW else t, argument
    )


def register_autocast(
    library: Any,
    operator: torch._ops.OpOverload,
    definition: Callable[[], NodeDef],
) -> None:
    """PyTorch's own `register_autocast` refuses keyword arguments."""

    def kernel(*args: Any, **kwargs: object) -> object:
        # A write must reach the caller's tensor, and not a copy.
        if not definition().overwrites:
            args = tuple(map(_widened, definition().inputs, args))
        with torch._C._DisableAutocast():
            return operator(*args, **kwargs)

    for key in _KEYS:
        library.impl(operator, kernel, key)
