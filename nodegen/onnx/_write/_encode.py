"""A model's bytes, in the encoding that its file's extension asks for."""

from __future__ import annotations

import warnings
from copy import deepcopy

import onnx
from google.protobuf import json_format, text_format
from google.protobuf.message import EncodeError, Message
from onnx import ModelProto, numpy_helper

from ...graph import GraphError
from .._encodings import ONNX_SYNTAX
from .._external import is_external
from .._failures import one_line
from .._protos import all_tensors

# onnx's printer and parser are C++, whose failures surface under several classes.
_FAILURES = (
    json_format.Error,
    text_format.Error,
    onnx.parser.ParseError,
    RuntimeError,
    TypeError,
    ValueError,
)


def _drop_defaults(message: Message) -> None:
    """Text does not tell a field at its default from one that is not set."""
    for field, value in message.ListFields():
        if isinstance(value, Message):
            _drop_defaults(value)
        elif field.message_type is not None:
            for item in value:
                _drop_defaults(item)
        elif field.containing_oneof is None and not value:
            message.ClearField(field.name)


def _content(model: ModelProto) -> ModelProto:
    """A copy in which equal content has one spelling."""
    copy = deepcopy(model)
    for tensor in all_tensors(copy):
        if not is_external(tensor) and tensor.data_type != tensor.STRING:
            data = numpy_helper.from_array(numpy_helper.to_array(tensor)).raw_data
            tensor.ClearField(onnx.helper.tensor_dtype_to_field(tensor.data_type))
            tensor.raw_data = data
    _drop_defaults(copy)
    return copy


def _text_and_echo(model: ModelProto, format: str) -> tuple[bytes, ModelProto]:
    """The text, and the model that it loads as."""
    serializer = onnx.serialization.registry.get(format)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # onnx calls its own syntax experimental
        text = bytes(serializer.serialize_proto(model))
        return text, serializer.deserialize_proto(text, ModelProto())


def _in_onnx_syntax(model: ModelProto) -> bytes | None:
    """None if that syntax cannot hold all of the model."""
    try:
        text, echo = _text_and_echo(model, ONNX_SYNTAX)
        is_whole = _content(echo) == _content(model)
    except (*_FAILURES, KeyError):
        return None
    if not is_whole:
        return None
    return text


def _in_text(model: ModelProto, format: str) -> bytes:
    try:
        text, echo = _text_and_echo(model, format)
    except _FAILURES as error:
        reason = one_line(error)[:200]
        raise GraphError(f"{format} cannot hold it ({reason}); use .onnx") from None
    if echo.ByteSize() != model.ByteSize():
        raise GraphError(
            f"{format} cannot hold the fields in it that this onnx does not know; "
            "use .onnx"
        )
    return text


def encoded(model: ModelProto, format: str, was_onnx_syntax: bool) -> bytes:
    """Bytes that load as `model`. Raises GraphError if the format has none."""
    if format == "protobuf":
        try:
            return bytes(model.SerializeToString())
        except (EncodeError, ValueError) as error:
            raise GraphError(f"protobuf cannot hold it: {error}") from None
    if format != ONNX_SYNTAX:
        return _in_text(model, format)
    if was_onnx_syntax and (text := _in_onnx_syntax(model)):
        return text
    return _in_text(model, "textproto")
