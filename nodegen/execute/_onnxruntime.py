"""ONNX files, and onnxruntime as their runner."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .. import onnx
from ..graph import (
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    OpaqueNode,
    Placeholder,
    Storage,
)
from ..graph._internal import home, provider_for
from ..graph.helpers import is_constant
from ..onnx._internal import (
    ModelResidue,
    ModelWriter,
    drop_origin,
    extent,
    external_tensors,
    import_onnxruntime,
    load_file,
    residue_of,
    spilled_tensors,
    write_file,
)
from ._backends import Feeds, HolderRunner, RunBody, Runner, StretchRunner
from ._data import as_numpy, copied
from ._ort_stretch import OpenSession
from ._ort_values import session_runner

if TYPE_CHECKING:
    from onnx import TensorProto
    from onnxruntime import SessionOptions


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


def _options(runtime: ModuleType) -> SessionOptions:
    options = runtime.SessionOptions()
    # Fusions would change the very values that are being looked at.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    # It would take two dims of one name for equal, but exporters write "?" for any size.
    options.enable_mem_reuse = False
    # Its errors come back as exceptions.
    options.log_severity_level = 4
    return options


def _point_at(tensor: TensorProto, file: Path) -> None:
    """Makes an external tensor name its file from within that file's folder."""
    drop_origin(tensor)
    location = next(entry for entry in tensor.external_data if entry.key == "location")
    location.value = file.name


def _source(
    function: Function, options: SessionOptions, scratch: Callable[[], Path]
) -> str | bytes:
    """The model's bytes, with its weights left where they lie; or else a copy's path."""
    model = ModelWriter(function).write()
    external = external_tensors(model)
    files = [extent(tensor).file.resolve() for tensor in external]
    if len({file.parent for file in files}) > 1 or spilled_tensors(model):
        copy = scratch() / "model.onnx"
        write_file(model, function, copy)
        return str(copy)
    for tensor, file in zip(external, files, strict=True):
        _point_at(tensor, file)
    if files:
        key = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(key, str(files[0].parent))
    return model.SerializeToString()


def _refusal(error: Exception) -> Exception:
    """Its exceptions have no common base."""
    if isinstance(error, GraphError | MemoryError):
        return error
    reason = " ".join(str(error).split())
    if "is not a registered function/op" in reason:
        reason += (
            "; to run a custom node, give it an expansion or a reference, "
            "and load it with its dialect"
        )
    return GraphError(f"onnxruntime: {reason}")


class Prepared:
    """A session for a function. Raises GraphError for whatever onnxruntime refuses."""

    def __init__(self, function: Function, is_part: bool = False) -> None:
        runtime = import_onnxruntime()
        options = _options(runtime)
        if is_part:
            # Its idle threads would take the cores from the next step.
            options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            source = _source(function, options, self._scratch)
            providers = ["CPUExecutionProvider"]
            session = runtime.InferenceSession(source, options, providers=providers)
        except Exception as error:
            raise _refusal(error) from None
        # These may come back as the caller's memory, or as the session's own.
        self._shared = [
            index
            for index, save in enumerate(function.saves)
            if isinstance(save.input.node, Storage) or is_constant(save.input)
        ]
        self._run = session_runner(session, gives_constants=bool(self._shared))

    def _scratch(self) -> Path:
        """A folder that lasts as long as the session, which may map files in it."""
        folder = tempfile.mkdtemp()
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return Path(folder)

    def run(self, feeds: Feeds) -> list[object]:
        """The outputs in order."""
        try:
            outputs = self._run(feeds)
        except Exception as error:
            raise _refusal(error) from None
        for index in self._shared:
            outputs[index] = copied(outputs[index])
        return outputs


def prepare(function: Function, shares_cores: bool = False) -> Runner:
    """The model lacks the inputs that nothing reads, so that they need no feed."""
    unread = {input.name for input in function.inputs if not input.result.num_uses}
    function.inputs = [input for input in function.inputs if input.name not in unread]
    run = Prepared(function, is_part=shares_cores).run
    if not unread:
        return run
    return lambda feeds: run({k: v for k, v in feeds.items() if k not in unread})


def prepare_stretch(
    function: Function, written: Collection[Placeholder]
) -> StretchRunner:
    """No operator writes in place or gives a view, so no memory may be shared."""
    if not function.saves:
        return lambda inputs: []
    run = OpenSession(function, lambda typed: Prepared(typed, is_part=True).run).run
    if not written:
        return run
    return lambda inputs: list(map(copied, run(inputs)))


def prepare_holder(node: Node) -> HolderRunner:
    """The provider of the node's dialect knows its control flow."""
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
