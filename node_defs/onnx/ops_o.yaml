# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  OneHot:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#OneHot-28
    since: 9
    inputs:
      indices: {elem_kinds: [float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      depth: {elem_kinds: [float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      values: {type_var: T3}
    members:
      axis: {type: int, default: -1, setter: true}
    results:
      output: {type: unknown(), type_var: T3}
  Optional:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Optional-28
    since: 15
    inputs:
      input: {optional: true}
    members:
      type: {type: type, optional: true, setter: true}
    results:
      output: {type: unknown()}
  OptionalGetElement:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#OptionalGetElement-28
    since: 15
    inputs:
      input: {}
    results:
      output: {type: unknown()}
  OptionalHasElement:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#OptionalHasElement-28
    since: 15
    inputs:
      input: {optional: true}
    results:
      output: {type: unknown()}
  Or:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Or-7
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [bool]}
      B: {type_var: T, elem_kinds: [bool]}
    results:
      C: {type: unknown()}
  OrV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Or-1
    op: Or
    until: 7
    inputs:
      A: {type_var: T, elem_kinds: [bool]}
      B: {type_var: T, elem_kinds: [bool]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
    results:
      C: {type: unknown()}
