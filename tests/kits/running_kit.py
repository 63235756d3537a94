"""Small ONNX models for the tests of running and comparing."""

import onnx as reference

from nodegen import onnx


def proto(text, opset=21, ir=10):
    header = (
        f'<ir_version: {ir}, opset_import: ["": {opset}, "ai.onnx.ml": 1, "own": 1]>'
    )
    return reference.parser.parse_model(f"{header} {text}")


def loaded(text, **versions):
    return onnx.load(proto(text, **versions)).main


def saved(path, text, **versions):
    reference.save(proto(text, **versions), path)
