"""Reads model files, and derives the types of a whole module."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Set
from copy import deepcopy
from os import PathLike
from pathlib import Path
from types import ModuleType

import onnx
from google.protobuf import json_format, text_format
from google.protobuf.message import DecodeError, Message
from onnx import ModelProto

from .._resources import few_collections
from .._wording import printable
from ..graph import UNKNOWN, GraphError, Module, nested_functions
from ..graph._internal import (
    find_dialects,
    has_changed,
    mark_edited,
    mark_for_saving,
    set_provider,
    set_residue,
)
from ..graph.queries import declared_type
from ._changed_functions import changed_functions, expanding_functions
from ._convert_model import convert_model
from ._inline_functions import inline_in_proto
from ._opsets import PROVIDER, default_opset
from ._protos import (
    ONNX_SYNTAX,
    Callee,
    callees,
    file_format,
    one_line,
)
from ._read_graph import read_model
from ._residue import ModelResidue, NodeResidue, residue_of
from ._spans import Span, read_with_tokens

_UNREADABLE = (
    DecodeError,
    text_format.Error,
    json_format.Error,
    onnx.parser.ParseError,
    ValueError,
    RecursionError,
)
# These are only kept and written back, so they may hold any bytes.
_NOTES = ("doc_string", "metadata_props", "producer_name", "producer_version")


def load(
    path_or_proto: str | PathLike[str] | ModelProto,
    dialects: Iterable[ModuleType | str] = (),
    opset: int | None = None,
    *,
    lazy: bool = False,
) -> Module:
    """Loads an ONNX model from a path or a `ModelProto`.

    `dialects` are generated packages, which are tried before the installed ones. With
    `opset`, local functions are inlined and the model is converted to that opset.
    With `lazy`, large weights stay in the file, and each use reads them from there.
    Raises GraphError for a bad file, and for a node that the opset cannot express.
    """
    if isinstance(path_or_proto, ModelProto):
        # Reading consumes the proto, and the caller may edit theirs.
        return _read(deepcopy(path_or_proto), None, "protobuf", dialects, opset)
    path, dialects = Path(path_or_proto), list(dialects)
    try:
        return load_file(path, dialects, opset, checks_names=False, lazy=lazy)
    except (TypeError, UnicodeDecodeError):
        # The check takes time, so it is left until such a name may have been met.
        return load_file(path, dialects, opset, checks_names=True, lazy=lazy)


def infer_types(module: Module, declare_all: bool = False) -> None:
    """Derives every type now, and makes a save declare those of new and changed values.

    With `declare_all`, it declares them all. Reading a type does not need this: it is
    derived on demand.
    """
    set_provider(module, PROVIDER)
    sharper = {}
    for function in nested_functions(*module.functions):
        for node in function:
            types = {value: value.type for value in filter(None, node._results)}
            is_new = residue_of(node, NodeResidue) is None
            if declare_all or is_new or has_changed(node):
                for value, type in types.items():
                    mark_for_saving(value)
                    if declare_all and declared_type(value) not in (type, UNKNOWN):
                        sharper[value] = type
    for value, type in sharper.items():
        value.set_type_unsafe(type)


def load_file(
    path: Path,
    dialects: Iterable[ModuleType | str],
    opset: int | None,
    checks_names: bool,
    lazy: bool = True,
    keeps_nodes: bool = False,
    trusts_functions: bool = False,
) -> Module:
    """Loads a file as `load` does. With `checks_names`, it refuses a name that is not UTF-8.

    With `keeps_nodes`, `opset` inlines no function that stands for a dialect's node. With
    `trusts_functions`, which is for looking only, none is compared with its node's expansion.
    """
    try:
        # Nothing else holds the spans until the module does.
        model, format, _spans = _parse(path, lazy)
        if checks_names:
            _check_names(model)
        return _read(
            model,
            path.absolute(),
            format,
            dialects,
            opset,
            keeps_nodes,
            trusts_functions,
        )
    except GraphError as error:
        raise GraphError(f"{path}: {error}") from None


def _as_text(data: bytes, format: str) -> tuple[str, str]:
    """The text of a file, and the format that it is really in."""
    text = data.decode("utf-8-sig")
    # Glow and others use this extension for protobuf's text, which has no `<` header.
    if format == ONNX_SYNTAX and "=>" not in text.partition("{")[0]:
        return text, "textproto"
    return text, format


def _parse(path: Path, lazy: bool) -> tuple[ModelProto, str, list[Span]]:
    format = file_format(path)
    try:
        if format == "protobuf":
            data, spans = read_with_tokens(path, lazy)
            return ModelProto.FromString(data), format, spans
        text, format = _as_text(path.read_bytes(), format)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # onnx calls its own syntax experimental
            return onnx.load_model_from_string(text, format), format, []
    except _UNREADABLE as error:
        reason = one_line(error)[:200]
        raise GraphError(f"it is corrupt or not an ONNX model ({reason})") from None


@few_collections()
def _read(
    model: ModelProto,
    path: Path | None,
    format: str,
    dialects: Iterable[ModuleType | str],
    opset: int | None,
    keeps_nodes: bool = False,
    trusts_functions: bool = False,
) -> Module:
    if not model.HasField("graph"):
        raise GraphError("it is not an ONNX model: it has no graph")
    found = find_dialects(dialects)

    def read(proto: ModelProto, changed: Set[Callee] = frozenset()) -> Module:
        return read_model(proto, found, path, format == ONNX_SYNTAX, changed)

    converts = opset is not None and (
        opset != default_opset(model) or bool(model.functions)
    )
    renewed: set[Callee] = set()
    compares = keeps_nodes if converts else not trusts_functions
    if compares and (own := expanding_functions(model, found)):
        module = read(deepcopy(model))
        changed = changed_functions(module, own)
        changed |= _changed_within_functions(model, own, path, read)
        if not converts:
            _warn_of_changes(changed)
            return read(model, changed) if changed else module
        renewed = own - changed
    if opset is None or not converts:
        return read(model)
    inline_in_proto(model, path, kept=renewed)
    del model.functions[:]
    convert_model(model, opset, path, read)
    module = read(model)
    mark_edited(module)
    if residue := residue_of(module, ModelResidue):
        # An operator that the file did not have gets its function when it is saved.
        ops = residue.ops - {(domain, op) for domain, op, _ in renewed}
        set_residue(module, residue._replace(ops=ops))
    return module


def _changed_within_functions(
    model: ModelProto,
    own: set[Callee],
    path: Path | None,
    read: Callable[[ModelProto], Module],
) -> set[Callee]:
    """Compares the functions that other functions call, whose nodes appear when inlined."""
    inner = own.intersection(callees(model.functions))
    if not inner:
        return inner
    flat = deepcopy(model)
    try:
        inline_in_proto(flat, path, kept=own)
        return changed_functions(read(flat), inner)
    except GraphError:
        return inner


def _warn_of_changes(changed: Iterable[Callee]) -> None:
    for name in sorted({f"{domain}.{op}" for domain, op, _ in changed}):
        warnings.warn(
            f"the model's function for {printable(name)} differs from the dialect's `expand`, "
            "so its calls keep the model's meaning and load as opaque nodes",
            stacklevel=5,
        )


def _check_names(model: ModelProto) -> None:
    """Refuses a name that is not UTF-8, which protobuf hands over as bytes."""
    messages: list[Message] = [model]
    while messages:
        message = messages.pop()
        for field in message.DESCRIPTOR.fields:
            holds_text = field.type in (field.TYPE_STRING, field.TYPE_MESSAGE)
            if not holds_text or field.name in _NOTES:
                continue
            value = getattr(message, field.name)
            if isinstance(value, Message) and not message.HasField(field.name):
                continue
            for item in [value] if isinstance(value, str | bytes | Message) else value:
                if isinstance(item, bytes):
                    raise GraphError(f"the name {item!r} is not UTF-8")
                if isinstance(item, Message):
                    messages.append(item)
