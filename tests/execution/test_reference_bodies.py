"""A reference calls its node's body: in a run, in folding and in `nodegen test`."""

import numpy
import pytest

from nodegen import testing
from nodegen.execute import run
from nodegen.graph import ElemKind, GraphError, Module, TensorType
from nodegen.passes import fold_constants
from nodegen_ops import onnx as ops

DEFS = """
    dialect: {name: acme, uses: [onnx]}
    nodes:
      Repeat:
        inputs: [X]
        members:
          Body: {type: function, parameters: "[x.type]"}
          Times: uint
        verify: ["all(output.type == x.type for output in body.outputs)"]
        results: {Y: x.type}
        reference: |
          for _ in range(times):
              [x] = body(x)
          x
        examples:
          - {x: [1, 2.5], body: {parameters: ["?"], outputs: [[7, 8.5]]}, times: 1, y: [7, 8.5]}
    """
PAIR = TensorType(ElemKind.FLOAT32, (2,))
START, STEP = numpy.float32([1, 2]), numpy.float32([10, 100])


def stepping(acme, constants, parameters=1):
    """Adds `step` to `x` three times. The body reads `step` from around it."""
    module = Module()
    function = module.create_function("main")
    x, step = (
        (
            module.create_constant(name, data)
            if name in constants
            else function.create_input(name, PAIR)
        )
        for name, data in (("x", START), ("step", STEP))
    )
    body = module.create_body("body")
    inputs = [body.create_input(f"in{number}", PAIR) for number in range(parameters)]
    body.create_save("next", body.add(ops.AddNode(inputs[0], step)))
    function.create_save("y", function.add(acme.RepeatNode(x, body=body, times=3)))
    return function


@pytest.mark.parametrize("constants", [(), ("x",), ("step",), ("x", "step")])
def test_a_body_runs_and_folds_if_all_that_it_reads_is_constant(build, constants):
    acme = build(DEFS)
    function = stepping(acme, constants)
    feeds = {k: v for k, v in (("x", START), ("step", STEP)) if k not in constants}
    assert run(function, feeds)["y"].tolist() == [31, 302]
    fold_constants(function)
    function.verify()
    is_kept = any(isinstance(node, acme.RepeatNode) for node in function)
    assert is_kept == (len(constants) < 2)
    assert run(function, feeds)["y"].tolist() == [31, 302]


def test_a_call_with_too_few_arguments_is_refused(build):
    function = stepping(build(DEFS), ("x", "step"), parameters=2)
    with pytest.raises(GraphError, match="the body takes 2 arguments, not 1"):
        run(function, {})


def test_a_body_gives_a_known_answer(defs):
    [case] = [case for case in testing.cases(defs(DEFS)) if "types" in case.name]
    assert case.run(trials=2, in_process=True)
