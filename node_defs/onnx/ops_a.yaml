# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Abs:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Abs-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Acos:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Acos-22
    since: 7
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Acosh:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Acosh-22
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Add:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Add-14
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown(), type_var: T}
  AddV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Add-6
    op: Add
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
  AffineGrid:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#AffineGrid-20
    since: 20
    inputs:
      theta: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      size: {elem_kinds: [int64]}
    members:
      align_corners: {type: int, default: 0, setter: true}
    results:
      grid: {type: unknown(), type_var: T1}
  And:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#And-7
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [bool]}
      B: {type_var: T, elem_kinds: [bool]}
    results:
      C: {type: unknown()}
  AndV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#And-1
    op: And
    until: 7
    inputs:
      A: {type_var: T, elem_kinds: [bool]}
      B: {type_var: T, elem_kinds: [bool]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
    results:
      C: {type: unknown()}
  ArgMax:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ArgMax-13
    inputs:
      data: {elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      axis: {type: int, default: 0, setter: true}
      keepdims: {type: int, default: 1, setter: true}
      select_last_index: {type: int, default: 0, setter: true, since: 12}
    results:
      reduced: {type: unknown()}
  ArgMin:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ArgMin-13
    inputs:
      data: {elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      axis: {type: int, default: 0, setter: true}
      keepdims: {type: int, default: 1, setter: true}
      select_last_index: {type: int, default: 0, setter: true, since: 12}
    results:
      reduced: {type: unknown()}
  Asin:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Asin-22
    since: 7
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Asinh:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Asinh-22
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Atan:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Atan-22
    since: 7
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Atanh:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Atanh-22
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Attention:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Attention-25
    since: 23
    inputs:
      Q: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      K: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      V: {type_var: T2, elem_kinds: [float16, bfloat16, float32, float64]}
      attn_mask: {optional: true, elem_kinds: [bool, float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      past_key: {optional: true, type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      past_value: {optional: true, type_var: T2, elem_kinds: [float16, bfloat16, float32, float64]}
      nonpad_kv_seqlen: {optional: true, elem_kinds: [int64], since: 24}
    members:
      is_causal: {type: int, default: 0, setter: true}
      kv_num_heads: {type: int, optional: true, setter: true}
      left_window_size: {type: int, default: -1, setter: true, since: 25}
      q_num_heads: {type: int, optional: true, setter: true}
      qk_matmul_output_mode: {type: int, default: 0, setter: true}
      right_window_size: {type: int, default: -1, setter: true, since: 25}
      scale: {type: float, optional: true, setter: true}
      softcap: {type: float, default: 0.0, setter: true}
      softmax_precision: {type: int, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T1}
      present_key: {optional: true, type_var: T1}
      present_value: {optional: true, type_var: T2}
      qk_matmul_output: {optional: true, type_var: T1}
  AveragePool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#AveragePool-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      ceil_mode: {type: int, default: 0, setter: true, since: 10}
      count_include_pad: {type: int, default: 0, setter: true, since: 7}
      dilations: {type: ints, optional: true, setter: true, since: 19}
      kernel_shape: {type: ints, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
