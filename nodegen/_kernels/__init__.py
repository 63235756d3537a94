"""What passes and runs share: computing a node by its `reference`, and handling arrays."""

from ._arrays import DType, as_array, as_texts, converted, is_float, is_narrow, widened
from ._fixed_sizes import kernel_for_fixed_sizes
from ._reference import (
    FloatErrors,
    Kernel,
    evaluate_reference,
    reference_function,
    reference_values,
)
from ._reference_results import fits
from ._sizes import Sizes, sized, sizes_in

__all__ = [
    "DType",
    "FloatErrors",
    "Kernel",
    "Sizes",
    "as_array",
    "as_texts",
    "converted",
    "evaluate_reference",
    "fits",
    "is_float",
    "is_narrow",
    "kernel_for_fixed_sizes",
    "reference_function",
    "reference_values",
    "sized",
    "sizes_in",
    "widened",
]
