"""One session of onnxruntime serves the graphs that differ only in their sizes."""

import numpy
import onnxruntime

from nodegen.graph import ElemKind, Module, TensorType
from nodegen.testing._running import sharing_sessions
from nodegen_ops.onnx import LeakyReluNode


def test_only_other_members_and_empty_inputs_need_another(monkeypatch):
    sessions, engine, usual = [], sharing_sessions(), onnxruntime.InferenceSession

    def counted(*arguments, **keywords):
        sessions.append(usual(*arguments, **keywords))
        return sessions[-1]

    def run(size, alpha):
        function = Module().create_function("main")
        x = function.create_input("x", TensorType(ElemKind.FLOAT32, (size,)))
        function.create_save("y", function.add(LeakyReluNode(x, alpha=alpha)))
        [[y]] = engine(function)([{"x": numpy.full(size, -1, "float32")}])
        return y.tolist(), len(sessions)

    monkeypatch.setattr(onnxruntime, "InferenceSession", counted)
    assert run(1, 0.5) == ([-0.5], 1)
    assert run(2, 0.5) == ([-0.5, -0.5], 1)
    assert run(2, 0.25) == ([-0.25, -0.25], 2)
    assert run(0, 0.25) == ([], 3)
