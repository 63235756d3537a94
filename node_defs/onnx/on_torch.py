"""The `torch` kernels that no function of PyTorch's is by itself."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .cast import kind_of_number

if TYPE_CHECKING:
    import torch


def div(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    """Divides. Integers round towards zero."""
    return a / b if a.is_floating_point() else a.div(b, rounding_mode="trunc")


def _converted(input: torch.Tensor, dtype: torch.dtype | None) -> torch.Tensor:
    # ONNX has rules of its own for the floats of 8 bits and fewer.
    if dtype is None or "_" in str(dtype) or "int4" in str(dtype):
        raise NotImplementedError(f"Cast is not implemented for '{dtype}'")
    return input.to(dtype)


def cast(input: torch.Tensor, *, to: int, **rounding: object) -> torch.Tensor:
    """Converts to the element kind with the number `to`."""
    import torch

    kind = kind_of_number(to)
    return _converted(input, getattr(torch, kind.value, None) if kind else None)


def cast_like(
    input: torch.Tensor, like: torch.Tensor, **rounding: object
) -> torch.Tensor:
    """Converts to the element kind of another tensor."""
    return _converted(input, like.dtype)
