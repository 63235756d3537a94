# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Cast:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Cast-28
    since: 6
    inputs:
      input: {}
    members:
      round_mode: {type: str, default: up, setter: true, since: 24}
      saturate: {type: int, default: 1, setter: true, since: 19}
      to: {type: int, setter: true}
    results:
      output: {type: unknown()}
  CastLike:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#CastLike-25
    since: 15
    inputs:
      input: {}
      target_type: {type_var: T2}
    members:
      round_mode: {type: str, default: up, setter: true, since: 24}
      saturate: {type: int, default: 1, setter: true, since: 19}
    results:
      output: {type: unknown(), type_var: T2}
  CastV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Cast-1
    op: Cast
    until: 6
    inputs:
      input: {elem_kinds: [bool, float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      to: {type: str, setter: true}
    results:
      output: {type: unknown()}
  CausalConvWithState:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#CausalConvWithState-29
    since: 27
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      weight: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      bias: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32]}
      past_state: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32]}
    members:
      activation: {type: str, default: none, setter: true}
      dilation: {type: int, default: 1, setter: true, since: 29}
    results:
      output: {type: unknown(), type_var: T}
      present_state: {type: unknown(), type_var: T}
  Ceil:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Ceil-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Celu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Celu-28
    since: 12
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 1.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  CenterCropPad:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#CenterCropPad-18
    since: 18
    inputs:
      input_data: {type_var: T}
      shape: {elem_kinds: [int32, int64]}
    members:
      axes: {type: ints, optional: true, setter: true}
    results:
      output_data: {type: unknown(), type_var: T}
  Clip:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Clip-13
    since: 11
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      min: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      max: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      output: {type: unknown(), type_var: T}
  ClipV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Clip-1
    op: Clip
    until: 6
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true}
      max: {type: float, optional: true, setter: true}
      min: {type: float, optional: true, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  ClipV6:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Clip-6
    op: Clip
    since: 6
    until: 11
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      max: {type: float, default: 3.4028235e+38, setter: true}
      min: {type: float, default: -3.4028235e+38, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Col2Im:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Col2Im-18
    since: 18
    inputs:
      input: {type_var: T}
      image_shape: {elem_kinds: [int64]}
      block_shape: {elem_kinds: [int64]}
    members:
      dilations: {type: ints, optional: true, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Compress:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Compress-28
    since: 9
    inputs:
      input: {type_var: T}
      condition: {elem_kinds: [bool]}
    members:
      axis: {type: int, optional: true, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Concat:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Concat-13
    since: 4
    inputs:
      inputs: {variadic: true, type_var: T}
    members:
      axis: {type: int, setter: true}
    results:
      concat_result: {type: unknown(), type_var: T}
  ConcatFromSequence:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ConcatFromSequence-11
    since: 11
    inputs:
      input_sequence: {}
    members:
      axis: {type: int, setter: true}
      new_axis: {type: int, default: 0, setter: true}
    results:
      concat_result: {type: unknown()}
  ConcatV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Concat-1
    op: Concat
    until: 4
    inputs:
      inputs: {variadic: true, type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, optional: true, setter: true}
    results:
      concat_result: {type: unknown(), type_var: T}
  Constant:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Constant-25
    since: 11
    members:
      sparse_value: {type: sparse_tensor, optional: true, setter: true}
      value: {type: tensor, optional: true, setter: true}
      value_float: {type: float, optional: true, setter: true, since: 12}
      value_floats: {type: floats, optional: true, setter: true, since: 12}
      value_int: {type: int, optional: true, setter: true, since: 12}
      value_ints: {type: ints, optional: true, setter: true, since: 12}
      value_string: {type: str, optional: true, setter: true, since: 12}
      value_strings: {type: strs, optional: true, setter: true, since: 12}
    results:
      output: {type: unknown()}
  ConstantOfShape:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ConstantOfShape-25
    since: 9
    inputs:
      input: {elem_kinds: [int64]}
    members:
      value: {type: tensor, optional: true, setter: true}
    results:
      output: {type: unknown()}
  ConstantV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Constant-9
    op: Constant
    until: 11
    members:
      value: {type: tensor, setter: true}
    results:
      output: {type: unknown()}
  Conv:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Conv-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      W: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      dilations: {type: ints, optional: true, setter: true}
      group: {type: int, default: 1, setter: true}
      kernel_shape: {type: ints, optional: true, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  ConvInteger:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ConvInteger-10
    since: 10
    inputs:
      x: {type_var: T1, elem_kinds: [int8, uint8]}
      w: {type_var: T2, elem_kinds: [int8, uint8]}
      x_zero_point: {optional: true, type_var: T1, elem_kinds: [int8, uint8]}
      w_zero_point: {optional: true, type_var: T2, elem_kinds: [int8, uint8]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      dilations: {type: ints, optional: true, setter: true}
      group: {type: int, default: 1, setter: true}
      kernel_shape: {type: ints, optional: true, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      y: {type: unknown()}
  ConvTranspose:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ConvTranspose-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      W: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      dilations: {type: ints, optional: true, setter: true}
      group: {type: int, default: 1, setter: true}
      kernel_shape: {type: ints, optional: true, setter: true}
      output_padding: {type: ints, optional: true, setter: true}
      output_shape: {type: ints, optional: true, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  Cos:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Cos-22
    since: 7
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Cosh:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Cosh-22
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  CumProd:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#CumProd-26
    since: 26
    inputs:
      x: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axis: {elem_kinds: [int32, int64]}
    members:
      exclusive: {type: int, default: 0, setter: true}
      reverse: {type: int, default: 0, setter: true}
    results:
      y: {type: unknown(), type_var: T}
  CumSum:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#CumSum-14
    since: 11
    inputs:
      x: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axis: {elem_kinds: [int32, int64]}
    members:
      exclusive: {type: int, default: 0, setter: true}
      reverse: {type: int, default: 0, setter: true}
    results:
      y: {type: unknown(), type_var: T}
