# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Flatten:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Flatten-25
    inputs:
      input: {type_var: T}
    members:
      axis: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Floor:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Floor-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
