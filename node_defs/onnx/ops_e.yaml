# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Einsum:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Einsum-28
    since: 12
    inputs:
      Inputs: {variadic: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      equation: {type: str, setter: true}
    results:
      Output: {type: unknown(), type_var: T}
  Elu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Elu-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 1.0, setter: true}
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Equal:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Equal-19
    since: 7
    inputs:
      A: {type_var: T}
      B: {type_var: T}
    results:
      C: {type: unknown()}
  EqualV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Equal-1
    op: Equal
    until: 7
    inputs:
      A: {type_var: T, elem_kinds: [bool, int32, int64]}
      B: {type_var: T, elem_kinds: [bool, int32, int64]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
    results:
      C: {type: unknown()}
  Erf:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Erf-13
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      output: {type: unknown(), type_var: T}
  Exp:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Exp-13
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      output: {type: unknown(), type_var: T}
  Expand:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Expand-13
    since: 8
    inputs:
      input: {type_var: T}
      shape: {elem_kinds: [int64]}
    results:
      output: {type: unknown(), type_var: T}
  Expm1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Expm1-29
    since: 29
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  EyeLike:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#EyeLike-22
    since: 9
    inputs:
      input: {elem_kinds: [bool, float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      dtype: {type: int, optional: true, setter: true}
      k: {type: int, default: 0, setter: true}
    results:
      output: {type: unknown()}
