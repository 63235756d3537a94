# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  LRN:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LRN-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 0.0001, setter: true}
      beta: {type: float, default: 0.75, setter: true}
      bias: {type: float, default: 1.0, setter: true}
      size: {type: int, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  LSTM:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LSTM-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      W: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      R: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      sequence_lens: {optional: true, elem_kinds: [int32]}
      initial_h: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      initial_c: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      P: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      activation_alpha: {type: floats, optional: true, setter: true}
      activation_beta: {type: floats, optional: true, setter: true}
      activations: {type: strs, optional: true, setter: true}
      clip: {type: float, optional: true, setter: true}
      direction: {type: str, default: forward, setter: true}
      hidden_size: {type: int, optional: true, setter: true}
      input_forget: {type: int, default: 0, setter: true}
      layout: {type: int, default: 0, setter: true, since: 14}
      output_sequence: {type: int, default: 0, setter: true, until: 7}
    results:
      Y: {optional: true, type_var: T}
      Y_h: {optional: true, type_var: T}
      Y_c: {optional: true, type_var: T}
  LayerNormalization:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LayerNormalization-17
    since: 17
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      Scale: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axis: {type: int, default: -1, setter: true}
      epsilon: {type: float, default: 1.0e-05, setter: true}
      stash_type: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
      Mean: {optional: true, type_var: U}
      InvStdDev: {optional: true, type_var: U}
  LeakyRelu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LeakyRelu-16
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 0.01, setter: true}
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Less:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Less-13
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown()}
  LessOrEqual:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LessOrEqual-16
    since: 12
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown()}
  LessV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Less-1
    op: Less
    until: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, float32, float64]}
      B: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
    results:
      C: {type: unknown()}
  LinearAttention:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LinearAttention-29
    since: 27
    inputs:
      query: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      key: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      value: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      past_state: {optional: true, type_var: S, elem_kinds: [float16, bfloat16, float32]}
      decay: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32]}
      beta: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32]}
    members:
      chunk_size: {type: int, default: 64, setter: true}
      kv_num_heads: {type: int, setter: true}
      q_num_heads: {type: int, setter: true}
      scale: {type: float, default: 0.0, setter: true}
      update_rule: {type: str, default: gated_delta, setter: true}
      v_num_heads: {type: int, default: 0, setter: true, since: 29}
    results:
      output: {type: unknown(), type_var: T}
      present_state: {type: unknown(), type_var: S}
      states: {optional: true, type_var: S, since: 29}
  Log:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Log-13
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      output: {type: unknown(), type_var: T}
  Log1p:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Log1p-29
    since: 29
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  LogCumSumExp:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LogCumSumExp-29
    since: 29
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axis: {type: int, default: 0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  LogSoftmax:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LogSoftmax-13
    since: 13
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axis: {type: int, default: -1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  LogSoftmaxV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LogSoftmax-11
    op: LogSoftmax
    until: 13
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Loop:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Loop-25
    inputs:
      M: {optional: true, elem_kinds: [int64]}
      cond: {optional: true, elem_kinds: [bool]}
      v_initial: {variadic: true}
    members:
      body: {type: function, setter: true}
    results:
      v_final_and_scan_outputs: {variadic: true}
  LpNormalization:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LpNormalization-22
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axis: {type: int, default: -1, setter: true}
      p: {type: int, default: 2, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  LpPool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LpPool-22
    since: 2
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      ceil_mode: {type: int, default: 0, setter: true, since: 18}
      dilations: {type: ints, optional: true, setter: true, since: 18}
      kernel_shape: {type: ints, setter: true}
      p: {type: int, default: 2, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  LpPoolV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#LpPool-1
    op: LpPool
    until: 2
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      kernel_shape: {type: ints, optional: true, setter: true}
      p: {type: float, default: 2.0, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
