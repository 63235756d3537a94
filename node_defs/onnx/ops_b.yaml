# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  BatchNormalization:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BatchNormalization-15
    since: 14
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      scale: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      input_mean: {type_var: T2, elem_kinds: [float16, bfloat16, float32, float64]}
      input_var: {type_var: T2, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      epsilon: {type: float, default: 1.0e-05, setter: true}
      momentum: {type: float, default: 0.9, setter: true}
      training_mode: {type: int, default: 0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
      running_mean: {optional: true, type_var: T2}
      running_var: {optional: true, type_var: T2}
  BatchNormalizationV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BatchNormalization-6
    op: BatchNormalization
    until: 7
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
      scale: {type_var: T, elem_kinds: [float16, float32, float64]}
      B: {type_var: T, elem_kinds: [float16, float32, float64]}
      mean: {type_var: T, elem_kinds: [float16, float32, float64]}
      var: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      consumed_inputs: {type: ints, setter: true, until: 6}
      epsilon: {type: float, default: 1.0e-05, setter: true}
      is_test: {type: int, default: 0, setter: true}
      momentum: {type: float, default: 0.9, setter: true}
      spatial: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
      mean: {optional: true, type_var: T, python_name: mean_out}
      var: {optional: true, type_var: T, python_name: var_out}
      saved_mean: {optional: true, type_var: T}
      saved_var: {optional: true, type_var: T}
  BatchNormalizationV7:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BatchNormalization-9
    op: BatchNormalization
    since: 7
    until: 14
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
      scale: {type_var: T, elem_kinds: [float16, float32, float64]}
      B: {type_var: T, elem_kinds: [float16, float32, float64]}
      mean: {type_var: T, elem_kinds: [float16, float32, float64]}
      var: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      epsilon: {type: float, default: 1.0e-05, setter: true}
      momentum: {type: float, default: 0.9, setter: true}
      spatial: {type: int, default: 1, setter: true, until: 9}
    results:
      Y: {type: unknown(), type_var: T}
      mean: {optional: true, type_var: T, python_name: mean_out}
      var: {optional: true, type_var: T, python_name: var_out}
      saved_mean: {optional: true, type_var: T}
      saved_var: {optional: true, type_var: T}
  Bernoulli:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Bernoulli-22
    since: 15
    inputs:
      input: {elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      dtype: {type: int, optional: true, setter: true}
      seed: {type: float, optional: true, setter: true}
    results:
      output: {type: unknown()}
  BitCast:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BitCast-26
    since: 26
    inputs:
      input: {elem_kinds: [bool, float16, bfloat16, float32, float64, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float8_e8m0fnu, float4_e2m1fn, complex64, complex128, int2, int4, int8, int16, int32, int64, uint2, uint4, uint8, uint16, uint32, uint64]}
    members:
      to: {type: int, setter: true}
    results:
      output: {type: unknown()}
  BitShift:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BitShift-28
    since: 11
    inputs:
      X: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      Y: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      direction: {type: str, setter: true}
    results:
      Z: {type: unknown(), type_var: T}
  BitwiseAnd:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BitwiseAnd-18
    since: 18
    inputs:
      A: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown(), type_var: T}
  BitwiseNot:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BitwiseNot-18
    since: 18
    inputs:
      X: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      Y: {type: unknown(), type_var: T}
  BitwiseOr:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BitwiseOr-18
    since: 18
    inputs:
      A: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown(), type_var: T}
  BitwiseXor:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BitwiseXor-18
    since: 18
    inputs:
      A: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown(), type_var: T}
  BlackmanWindow:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#BlackmanWindow-17
    since: 17
    inputs:
      size: {elem_kinds: [int32, int64]}
    members:
      output_datatype: {type: int, default: 1, setter: true}
      periodic: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown()}
