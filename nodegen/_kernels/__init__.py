"""What passes and runs share: computing a node by its `reference`, and handling arrays."""

from ._arrays import (
    as_array,
    as_texts,
    constant_array,
    converted,
    is_float,
    is_narrow,
    known_array,
    widened,
)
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
    "FloatErrors",
    "Kernel",
    "Sizes",
    "as_array",
    "as_texts",
    "constant_array",
    "converted",
    "evaluate_reference",
    "fits",
    "is_float",
    "is_narrow",
    "kernel_for_fixed_sizes",
    "known_array",
    "reference_function",
    "reference_values",
    "sized",
    "sizes_in",
    "widened",
]
