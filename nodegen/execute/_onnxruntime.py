"""The backend for ONNX files, with onnxruntime as their runner."""

from __future__ import annotations

import ctypes
import re
import shutil
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

import numpy
from onnx import GraphProto, ModelProto, TensorProto, helper, numpy_helper, parser

from .. import onnx
from .._kernels import is_narrow, sized
from ..graph import (
    UNKNOWN,
    ElemKind,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    OptionalType,
    Placeholder,
    SequenceType,
    Storage,
    TensorType,
    Type,
)
from ..graph._internal import find_dialects, provider_for
from ..graph.abi import Array
from ..graph.helpers import is_constant
from ..graph.queries import dims_agree, dtype_of, elem_kind_of, home
from ..onnx._internal import (
    TENSOR_KINDS,
    ModelResidue,
    ModelWriter,
    OpenFile,
    Span,
    all_tensors,
    extent,
    external_tensors,
    import_onnxruntime,
    inline_spans,
    least_bytes,
    load_file,
    point_at,
    residue_of,
    span_of,
    spilled_tensors,
    write_file,
)
from ._backends import (
    Feeds,
    HolderRunner,
    RunBody,
    Runner,
    SegmentRunner,
    as_numpy,
    copied,
    graph_session,
    is_in_library,
    session_options,
)

if TYPE_CHECKING:
    from onnxruntime import InferenceSession, OrtValue, SessionOptions

# The plain `run` knows only numpy's own dtypes, and gives some others as raw bytes. So
# the narrow kinds, which numpy has through ml_dtypes, travel as OrtValues.
_NARROW_TYPES = [name for name, k in TENSOR_KINDS.items() if is_narrow(dtype_of(k))]
# onnxruntime spells a tensor's type as in "optional(tensor(bfloat16))".
_TENSOR_TYPE = re.compile(r"\btensor\((\w+)\)")


def _has_narrow(types: str) -> bool:
    return any(name in types for name in _NARROW_TYPES)


def _session_runner(session: InferenceSession, gives_constants: bool) -> Runner:
    """Returns a runner that gives the session's outputs in order, as real numbers."""
    outputs = session.get_outputs()
    ends = [*session.get_inputs(), *session.get_overridable_initializers(), *outputs]
    types = " ".join(end.type for end in ends)
    # A constant may be sparse, whatever its type says.
    if _has_narrow(types) or gives_constants or "sparse" in types:
        return partial(_run_converting, session)
    return partial(session.run, [output.name for output in outputs])


def _run_converting(
    session: InferenceSession, feeds: Mapping[str, object]
) -> list[object]:
    feeds = {name: _as_ort_feed(feed) for name, feed in feeds.items()}
    types = [output.type for output in session.get_outputs()]
    if not _has_narrow(" ".join(types)):
        return [_dense(output) for output in session.run(None, feeds)]
    inputs = [*session.get_inputs(), *session.get_overridable_initializers()]
    values = {
        input.name: _to_ort_value(feeds[input.name], input.type)
        for input in inputs
        if feeds.get(input.name) is not None
    }
    outputs = session.run_with_ort_values(None, values)
    return list(map(_from_ort_value, outputs, types))


def _as_ort_feed(feed: object) -> object:
    """Converts a feed to a form that the plain `run` reads rightly."""
    from onnxruntime import OrtValue

    if not isinstance(feed, numpy.ndarray) or not is_narrow(feed.dtype):
        return feed
    # onnx's encoding is also onnxruntime's layout, with small kinds packed into bytes.
    proto = numpy_helper.from_array(numpy.asarray(feed, order="C"))
    value = OrtValue.ortvalue_from_shape_and_type(list(feed.shape), proto.data_type)
    if feed.size:
        _memory(value, proto)[:] = proto.raw_data
    return value


def _memory(value: OrtValue, like: TensorProto) -> memoryview:
    data = (ctypes.c_ubyte * least_bytes(like)).from_address(value.data_ptr())
    return memoryview(data).cast("B")


def _to_ort_value(feed: object, type_text: str) -> OrtValue:
    from onnxruntime import OrtValue

    if isinstance(feed, OrtValue):
        return feed
    if isinstance(feed, numpy.ndarray) and feed.dtype.kind != "O":
        return OrtValue.ortvalue_from_numpy(numpy.asarray(feed, order="C"))
    # Only a session can make the OrtValue of a text or of a sequence.
    if isinstance(feed, numpy.ndarray):
        graph = GraphProto(initializer=[numpy_helper.from_array(feed, "value")])
    elif isinstance(feed, list):
        graph = _sequence_graph(feed, type_text)
    else:
        raise GraphError(
            f"onnxruntime cannot take a {type(feed).__name__} in a run that gives "
            "an element kind which numpy lacks"
        )
    graph.output.add(name="value")
    return graph_session(graph).run_with_ort_values(None, {})[0]


def _sequence_graph(items: list[Array], type_text: str) -> GraphProto:
    if not items:
        dtype = TensorProto.DataType.Value(_TENSOR_TYPE.findall(type_text)[0].upper())
        empty = helper.make_node("SequenceEmpty", [], ["value"], dtype=dtype)
        return GraphProto(node=[empty])
    tensors = [numpy_helper.from_array(a, f"item{i}") for i, a in enumerate(items)]
    names = [tensor.name for tensor in tensors]
    node = helper.make_node("SequenceConstruct", names, ["value"])
    return GraphProto(node=[node], initializer=tensors)


def _from_ort_value(value: OrtValue, type_text: str) -> object:
    if not value.has_value():
        return None
    if value.is_sparse_tensor():
        return _dense(value.as_sparse_tensor())
    if value.is_tensor():
        return _tensor_from(value)
    # Only a session can open a sequence or a map.
    declared = _TENSOR_TYPE.sub(r"\1[]", type_text)
    graph = parser.parse_graph(f"open ({declared} value) => ({declared} value) {{}}")
    return graph_session(graph).run(None, {"value": value})[0]


def _tensor_from(value: OrtValue) -> Array:
    dtype = helper.tensor_dtype_to_np_dtype(value.element_type())
    if not is_narrow(dtype):
        return numpy.array(value.numpy())
    if 0 in value.shape():
        return numpy.empty(value.shape(), dtype)
    proto = TensorProto(data_type=value.element_type(), dims=value.shape())
    proto.raw_data = bytes(_memory(value, proto))
    return numpy_helper.to_array(proto).copy()


def _dense(output: Any) -> object:
    """Converts a sparse constant, which comes back as onnxruntime's own class, to an array."""
    if not hasattr(output, "get_coo_data"):
        return output
    values, indices = output.values(), output.get_coo_data().indices()
    dense: Array = numpy.zeros(output.dense_shape(), values.dtype)
    if indices.ndim == 1:
        dense.flat[indices] = values
    else:
        dense[tuple(indices.T)] = values
    return dense


def _spans(model: ModelProto) -> Iterator[tuple[TensorProto, Span]]:
    """Yields the large inline weights that onnxruntime can take as external data."""
    for tensor in model.graph.initializer:
        # Its shape inference may read sizes or indices, and cannot if they are external.
        is_index = tensor.data_type in (TensorProto.INT32, TensorProto.INT64)
        if not is_index and (span := span_of(tensor)):
            yield tensor, span


def _lazy_paths(model: ModelProto) -> dict[OpenFile, Path]:
    """Finds the files of lazy loads that onnxruntime can open."""
    sources = (span.source for _, span in _spans(model))
    paths = {}
    for file in {source for source in sources if isinstance(source, OpenFile)}:
        file.check()
        if file.is_at_path() and str(path := file.path.resolve()).isprintable():
            paths[file] = path
    return paths


def _lend_memory(model: ModelProto, options: SessionOptions) -> None:
    """Passes the weights that are in memory as files, which a session copies as it is made."""
    lend = getattr(options, "add_external_initializers_from_files_in_memory", None)
    if lend is None:  # an older onnxruntime
        return
    for number, (tensor, span) in enumerate(_spans(model)):
        if not isinstance(span.source, OpenFile):
            point_at(tensor, str(number), 0, span.length)
            data = numpy.frombuffer(span.source, "uint8", span.length, span.offset)
            lend([str(number)], [data], [span.length])


def _model_source(
    function: Function, options: SessionOptions, scratch: Callable[[], Path]
) -> tuple[str | bytes, Collection[OpenFile]]:
    """Returns a model's bytes or its path, and the lazy files that onnxruntime may map.

    It leaves the weights where they lie, if that is one folder, or else writes a copy.
    """
    model = ModelWriter(function, has_kernel=is_in_library).write()
    lazy, places = _lazy_paths(model), []
    for tensor in external_tensors(all_tensors(model)):
        _, file, offset, length = extent(tensor)
        places.append((tensor, file.resolve(), offset, length))
    for tensor, span in _spans(model):
        if isinstance(span.source, OpenFile) and span.source in lazy:
            places.append((tensor, lazy[span.source], span.offset, span.length))
    for tensor, file, offset, length in places:
        point_at(tensor, file.name, offset, length)
    folders = {file.parent for _, file, _, _ in places}
    if len(folders) > 1 or spilled_tensors(all_tensors(model)):
        copy = scratch() / "model.onnx"
        write_file(
            ModelWriter(function, has_kernel=is_in_library).write(), function, copy
        )
        return str(copy), ()
    if folders:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(folders.pop()))
    else:
        # It takes external data either from a folder or from memory.
        _lend_memory(model, options)
    inline_spans(model)
    return model.SerializeToString(), lazy


def _why_unknown(module: Module) -> str:
    model = residue_of(module, ModelResidue)
    for dialect in find_dialects(model.dialects if model else (), installed=False):
        version = module.opsets.get(dialect.domain, 0)
        if dialect.domain and version > dialect.version and not dialect.standard:
            return (
                f"the model has version {version} of '{dialect.domain}', which is newer "
                f"than the dialect's {dialect.version}"
            )
    return "to run a custom node, give it an expansion or a reference, and load it with its dialect"


def _refusal(error: Exception, module: Module | None = None) -> Exception:
    """Turns an exception of onnxruntime's, which have no common base, into a GraphError."""
    if isinstance(error, GraphError | MemoryError):
        return error
    reason = " ".join(str(error).split())
    if module is not None and "is not a registered function/op" in reason:
        reason += f"; {_why_unknown(module)}"
    return GraphError(f"onnxruntime: {reason}")


class _OrtSession:
    """A session for a function. Raises GraphError for whatever onnxruntime refuses.

    With `pools`, it keeps the memory of one run for the next. With `packs`, it first
    copies weights to the layout in which its kernels are fastest.
    """

    def __init__(
        self, function: Function, is_part: bool, pools: bool = True, packs: bool = True
    ) -> None:
        runtime = import_onnxruntime()
        options = session_options()
        options.enable_cpu_mem_arena = pools
        if not packs:
            options.add_session_config_entry("session.disable_prepacking", "1")
        if is_part:
            # Its idle threads would take the cores from the next step.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            source, self._lazy = _model_source(function, options, self._scratch)
            providers = ["CPUExecutionProvider"]
            session = runtime.InferenceSession(source, options, providers=providers)
        except Exception as error:
            raise _refusal(error, function.module) from None
        for file in self._lazy:
            if not file.is_at_path():
                raise GraphError(f"{file.path} was replaced while it was read")
        # These may come back as the caller's memory, or as the session's own.
        self._shared = [
            index
            for index, save in enumerate(function.saves)
            if isinstance(save.input.node, Storage) or is_constant(save.input)
        ]
        self._run = _session_runner(session, gives_constants=bool(self._shared))

    def _scratch(self) -> Path:
        """Makes a folder that lasts as long as the session, which may map files in it."""
        folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def run(self, feeds: Feeds) -> list[object]:
        """Returns the outputs in order."""
        # A write to a mapped file would change the results, or crash the process.
        for file in self._lazy:
            file.check()
        try:
            outputs = self._run(feeds)
        except Exception as error:
            raise _refusal(error) from None
        for index in self._shared:
            outputs[index] = copied(outputs[index])
        return outputs


def _without_names(type: Type) -> Type:
    """Drops the names of dims, and all dims of a sequence's items, which may have any shapes."""
    if isinstance(type, OptionalType):
        return OptionalType(_without_names(type.element))
    if isinstance(type, SequenceType):
        return SequenceType(_without_dims(type.element))
    if isinstance(type, TensorType):
        return TensorType(type.elem_kind, sized(type, {}).dims)
    return type


def _without_dims(type: Type) -> Type:
    if isinstance(type, TensorType):
        return TensorType(type.elem_kind, None)
    return type


def _input_type(array: Array, declared: Type) -> Type:
    """Keeps the declared dims if they fit.

    Some operators need them, but a file's may be wrong.
    """
    found = TensorType(elem_kind_of(array.dtype), array.shape)
    if declared.dims is not None and dims_agree(declared, found):
        return TensorType(found.elem_kind, declared.dims)
    return TensorType(found.elem_kind, [None] * array.ndim)


def _is_known(type: Type) -> bool:
    if isinstance(type, SequenceType | OptionalType):
        return _is_known(type.element)
    if isinstance(type, TensorType):
        return type.elem_kind is not None
    return type != UNKNOWN


def _type_of(data: object, declared: Type) -> Type:
    """Returns the type of the data. What that does not show comes from `declared`."""
    element = getattr(declared, "element", UNKNOWN)
    if isinstance(declared, OptionalType) or data is None:
        return OptionalType(_shown_or_declared(data, element))
    return _shown_or_declared(data, declared)


def _shown_or_declared(data: object, declared: Type) -> Type:
    if isinstance(data, numpy.ndarray):
        return _input_type(data, declared)
    if isinstance(data, list):
        element = getattr(declared, "element", UNKNOWN)
        first = _shown_or_declared(next(iter(data), None), element)
        return _without_names(SequenceType(first))
    if _is_known(declared):
        return declared
    # It holds nothing, so any kind serves.
    return TensorType(ElemKind.FLOAT32, None)


class _SegmentSessions:
    """Runs a segment, with a session for each set of input types that it meets."""

    def __init__(self, function: Function) -> None:
        self._function = function
        self._names = [input.name for input in function.inputs]
        self._declared = tuple(_without_names(input.type) for input in function.inputs)
        self._runners: dict[tuple[Type, ...], Runner] = {}
        tensors = (type for type in self._declared if isinstance(type, TensorType))
        has_ranks = all(type.dims is not None for type in tensors)
        if has_ranks and all(map(_is_known, self._declared)):
            self._runner(self._declared)

    def _prepared_for(self, types: Iterable[Type]) -> Runner:
        typed = self._function.module.clone().main
        for input, type in zip(typed.inputs, types, strict=True):
            input.result.set_type_unsafe(type)
        # Each segment's pool would keep the most memory that it has ever needed.
        return _OrtSession(typed, is_part=True, pools=False).run

    def _runner(self, types: tuple[Type, ...]) -> Runner:
        if types not in self._runners:
            try:
                self._runners[types] = self._prepared_for(types)
            except GraphError:
                # Its inference objects to some valid nodes whose dims it knows in part.
                self._runners[types] = self._prepared_for(map(_without_dims, types))
        return self._runners[types]

    def run(self, inputs: Sequence[object]) -> list[object]:
        """Returns the outputs in order."""
        data = list(map(as_numpy, inputs))
        runner = self._runner(tuple(map(_type_of, data, self._declared)))
        return runner(dict(zip(self._names, data, strict=True)))


def load(
    path: Path, dialects: Iterable[ModuleType | str], opset: int | None, trust: bool
) -> Module:
    """Reads a model, and refuses one with a name that is not UTF-8."""
    return load_file(path, dialects, opset, checks_names=True)


def save(function: Function, path: Path, feeds: Callable[[], Feeds]) -> None:
    """Writes a model. The format needs no example inputs."""
    onnx.save(function, path)


def can_run(node: Node) -> bool:
    """Whether onnxruntime may know the operator, or the model has a function for it."""
    if isinstance(node, OpaqueNode):
        return True
    definition = node.definition
    if definition.dialect is not None and definition.dialect.has_kernels:
        return True
    model = residue_of(home(node).module, ModelResidue)
    if model is None:
        return False
    operator = (definition.domain, definition.op)
    return any((f.domain, f.name) == operator for f in model.proto.functions)


def prepare(function: Function, shares_cores: bool, is_trial: bool) -> Runner:
    """Returns a runner. Its model lacks the inputs that nothing reads, so they need no feed."""
    unread = {input.name for input in function.inputs if not input.result.num_uses}
    function.inputs = [input for input in function.inputs if input.name not in unread]
    run = _OrtSession(function, is_part=shares_cores, packs=not is_trial).run
    if not unread:
        return run
    return lambda feeds: run({k: v for k, v in feeds.items() if k not in unread})


def prepare_segment(
    function: Function, written: Collection[Placeholder]
) -> SegmentRunner:
    """Returns a runner. No operator writes in place or gives a view, so it shares no memory."""
    if not function.saves:
        return lambda inputs: []
    run = _SegmentSessions(function).run
    if not written:
        return run
    return lambda inputs: list(map(copied, run(inputs)))


def prepare_holder(node: Node) -> HolderRunner:
    """Returns a runner for the node's control flow, which its dialect's provider knows."""
    flow = provider_for(node, home(node).module).flow_of(node)
    if flow is None:
        raise GraphError(
            f"cannot run {node._label}: only onnxruntime can run its bodies, "
            "and they hold nodes that it lacks or values to capture"
        )

    def run(data: Mapping[NodeValue, object], run_body: RunBody) -> list[object]:
        inputs = [value and as_numpy(data[value]) for value in node.inputs]
        try:
            results = flow(node, inputs, lambda *call: as_numpy(run_body(*call)))
            if len(results) != len(node.results):
                raise GraphError("its body does not give what its results need")
        except (ValueError, IndexError) as error:
            raise GraphError(f"{node._label}: {error}") from error.__cause__
        # They may be its inputs, or values from around it.
        return list(map(copied, results))

    return run
