"""How onnx reports what it does not accept."""

from __future__ import annotations

from onnx import checker, shape_inference

# Its checker and its inference are C++, whose failures surface under several classes.
OBJECTIONS = (
    checker.ValidationError,
    shape_inference.InferenceError,
    RuntimeError,
    ValueError,
)


def one_line(error: Exception) -> str:
    """The message of an error, without its line breaks."""
    return " ".join(str(error).split())
