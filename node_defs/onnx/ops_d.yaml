# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  DFT:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#DFT-20
    since: 20
    inputs:
      input: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      dft_length: {optional: true, elem_kinds: [int32, int64]}
      axis: {optional: true, elem_kinds: [int64]}
    members:
      inverse: {type: int, default: 0, setter: true}
      onesided: {type: int, default: 0, setter: true}
    results:
      output: {type: unknown(), type_var: T1}
  DFTV17:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#DFT-17
    op: DFT
    since: 17
    until: 20
    inputs:
      input: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      dft_length: {optional: true, elem_kinds: [int32, int64]}
    members:
      axis: {type: int, default: 1, setter: true}
      inverse: {type: int, default: 0, setter: true}
      onesided: {type: int, default: 0, setter: true}
    results:
      output: {type: unknown(), type_var: T1}
  DeformConv:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#DeformConv-22
    since: 19
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      W: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      offset: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      mask: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      dilations: {type: ints, optional: true, setter: true}
      group: {type: int, default: 1, setter: true}
      kernel_shape: {type: ints, optional: true, setter: true}
      offset_group: {type: int, default: 1, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  DepthToSpace:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#DepthToSpace-28
    inputs:
      input: {type_var: T}
    members:
      blocksize: {type: int, setter: true}
      mode: {type: str, default: DCR, setter: true, since: 11}
    results:
      output: {type: unknown(), type_var: T}
  DequantizeLinear:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#DequantizeLinear-28
    since: 10
    inputs:
      x: {type_var: T1, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float6_e2m3fn, float6_e3m2fn, float4_e2m1fn, int2, int4, int8, int16, int32, uint2, uint4, uint8, uint16]}
      x_scale: {elem_kinds: [float16, bfloat16, float32, float8_e8m0fnu]}
      x_zero_point: {optional: true, type_var: T1, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float6_e2m3fn, float6_e3m2fn, float4_e2m1fn, int2, int4, int8, int16, int32, uint2, uint4, uint8, uint16]}
    members:
      axis: {type: int, default: 1, setter: true, since: 13}
      block_size: {type: int, default: 0, setter: true, since: 21}
      output_dtype: {type: int, default: 0, setter: true, since: 23}
    results:
      y: {type: unknown()}
  DequantizePacked:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#DequantizePacked-29
    since: 29
    inputs:
      x: {elem_kinds: [uint8]}
    members:
      format: {type: str, setter: true}
      output_dtype: {type: int, default: 1, setter: true}
      shape: {type: ints, setter: true}
    results:
      y: {type: unknown()}
  Det:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Det-22
    since: 11
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: {type: unknown(), type_var: T}
  Div:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Div-14
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown(), type_var: T}
  DivV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Div-6
    op: Div
    until: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, float32, float64, int32, int64, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      C: {type: unknown(), type_var: T}
  Dropout:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Dropout-22
    since: 12
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz]}
      ratio: {optional: true, elem_kinds: [float16, bfloat16, float32, float64, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz]}
      training_mode: {optional: true, type_var: T2, elem_kinds: [bool]}
    members:
      seed: {type: int, optional: true, setter: true}
    results:
      output: {type: unknown(), type_var: T}
      mask: {optional: true, type_var: T2}
  DropoutV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Dropout-6
    op: Dropout
    until: 7
    inputs:
      data: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
      is_test: {type: int, default: 0, setter: true}
      ratio: {type: float, default: 0.5, setter: true}
    results:
      output: {type: unknown(), type_var: T}
      mask: {optional: true, type_var: T}
  DropoutV7:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Dropout-10
    op: Dropout
    since: 7
    until: 12
    inputs:
      data: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      ratio: {type: float, default: 0.5, setter: true}
    results:
      output: {type: unknown(), type_var: T}
      mask: {optional: true}
  DynamicQuantizeLinear:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#DynamicQuantizeLinear-11
    since: 11
    inputs:
      x: {elem_kinds: [float32]}
    results:
      y: {type: unknown(), type_var: T2}
      y_scale: {type: unknown()}
      y_zero_point: {type: unknown(), type_var: T2}
