# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  HammingWindow:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#HammingWindow-29
    since: 17
    inputs:
      size: {elem_kinds: [int32, int64]}
    members:
      alpha: {type: float, default: 0.54, setter: true, since: 29}
      beta: {type: float, default: 0.46, setter: true, since: 29}
      output_datatype: {type: int, default: 1, setter: true}
      periodic: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown()}
  HannWindow:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#HannWindow-17
    since: 17
    inputs:
      size: {elem_kinds: [int32, int64]}
    members:
      output_datatype: {type: int, default: 1, setter: true}
      periodic: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown()}
  HardSigmoid:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#HardSigmoid-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 0.2, setter: true}
      beta: {type: float, default: 0.5, setter: true}
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  HardSwish:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#HardSwish-22
    since: 14
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: {type: unknown(), type_var: T}
  Hardmax:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Hardmax-13
    since: 13
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axis: {type: int, default: -1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  HardmaxV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Hardmax-11
    op: Hardmax
    until: 13
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
