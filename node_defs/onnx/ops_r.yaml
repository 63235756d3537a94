# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  RMSNormalization:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RMSNormalization-23
    since: 23
    inputs:
      X: {elem_kinds: [float16, bfloat16, float32, float64]}
      scale: {type_var: V, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axis: {type: int, default: -1, setter: true}
      epsilon: {type: float, default: 1.0e-05, setter: true}
      stash_type: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown(), type_var: V}
  RNN:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RNN-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      W: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      R: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      sequence_lens: {optional: true, elem_kinds: [int32]}
      initial_h: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      activation_alpha: {type: floats, optional: true, setter: true}
      activation_beta: {type: floats, optional: true, setter: true}
      activations: {type: strs, default: [Tanh, Tanh], setter: true}
      clip: {type: float, optional: true, setter: true}
      direction: {type: str, default: forward, setter: true}
      hidden_size: {type: int, optional: true, setter: true}
      layout: {type: int, default: 0, setter: true, since: 14}
      output_sequence: {type: int, default: 0, setter: true, until: 7}
    results:
      Y: {optional: true, type_var: T}
      Y_h: {optional: true, type_var: T}
  RandomNormal:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RandomNormal-22
    members:
      dtype: {type: int, default: 1, setter: true}
      mean: {type: float, default: 0.0, setter: true}
      scale: {type: float, default: 1.0, setter: true}
      seed: {type: float, optional: true, setter: true}
      shape: {type: ints, setter: true}
    results:
      output: {type: unknown()}
  RandomNormalLike:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RandomNormalLike-22
    inputs:
      input: {}
    members:
      dtype: {type: int, optional: true, setter: true}
      mean: {type: float, default: 0.0, setter: true}
      scale: {type: float, default: 1.0, setter: true}
      seed: {type: float, optional: true, setter: true}
    results:
      output: {type: unknown()}
  RandomUniform:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RandomUniform-22
    members:
      dtype: {type: int, default: 1, setter: true}
      high: {type: float, default: 1.0, setter: true}
      low: {type: float, default: 0.0, setter: true}
      seed: {type: float, optional: true, setter: true}
      shape: {type: ints, setter: true}
    results:
      output: {type: unknown()}
  RandomUniformLike:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RandomUniformLike-22
    inputs:
      input: {}
    members:
      dtype: {type: int, optional: true, setter: true}
      high: {type: float, default: 1.0, setter: true}
      low: {type: float, default: 0.0, setter: true}
      seed: {type: float, optional: true, setter: true}
    results:
      output: {type: unknown()}
  Range:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Range-27
    since: 11
    inputs:
      start: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int16, int32, int64]}
      limit: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int16, int32, int64]}
      delta: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int16, int32, int64]}
    members:
      stash_type: {type: int, default: 1, setter: true, since: 27}
    results:
      output: {type: unknown(), type_var: T}
  Reciprocal:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Reciprocal-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  ReduceL1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceL1-18
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceL1V1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceL1-13
    op: ReduceL1
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceL2:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceL2-18
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceL2V1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceL2-13
    op: ReduceL2
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceLogSum:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceLogSum-28
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceLogSumExp:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceLogSumExp-28
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceLogSumExpV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceLogSumExp-13
    op: ReduceLogSumExp
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceLogSumV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceLogSum-13
    op: ReduceLogSum
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceMax:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceMax-20
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [bool, float16, bfloat16, float32, float64, int8, int32, int64, uint8, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceMaxV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceMax-13
    op: ReduceMax
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int32, int64, uint8, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceMean:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceMean-18
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceMeanV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceMean-13
    op: ReduceMean
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceMin:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceMin-20
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [bool, float16, bfloat16, float32, float64, int8, int32, int64, uint8, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceMinV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceMin-13
    op: ReduceMin
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int32, int64, uint8, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceProd:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceProd-18
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceProdV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceProd-13
    op: ReduceProd
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceSum:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceSum-13
    since: 13
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceSumSquare:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceSumSquare-18
    since: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      axes: {optional: true, elem_kinds: [int64]}
    members:
      keepdims: {type: int, default: 1, setter: true}
      noop_with_empty_axes: {type: int, default: 0, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceSumSquareV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceSumSquare-13
    op: ReduceSumSquare
    until: 18
    inputs:
      data: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  ReduceSumV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReduceSum-11
    op: ReduceSum
    until: 13
    inputs:
      data: {type_var: T, elem_kinds: [float16, float32, float64, int32, int64, uint32, uint64]}
    members:
      axes: {type: ints, optional: true, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      reduced: {type: unknown(), type_var: T}
  RegexFullMatch:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RegexFullMatch-20
    since: 20
    inputs:
      X: {elem_kinds: [string]}
    members:
      pattern: {type: str, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  Relu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Relu-14
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Reshape:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Reshape-25
    since: 5
    inputs:
      data: {type_var: T}
      shape: {elem_kinds: [int64]}
    members:
      allowzero: {type: int, default: 0, setter: true, since: 14}
    results:
      reshaped: {type: unknown(), type_var: T}
  ReshapeV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Reshape-1
    op: Reshape
    until: 5
    inputs:
      data: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true}
      shape: {type: ints, optional: true, setter: true}
    results:
      reshaped: {type: unknown(), type_var: T}
  Resize:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Resize-19
    since: 11
    inputs:
      X: {type_var: T1}
      roi: {optional: true, elem_kinds: [float16, float32, float64]}
      scales: {optional: true, elem_kinds: [float32]}
      sizes: {optional: true, elem_kinds: [int64]}
    members:
      antialias: {type: int, default: 0, setter: true, since: 18}
      axes: {type: ints, optional: true, setter: true, since: 18}
      coordinate_transformation_mode: {type: str, default: half_pixel, setter: true}
      cubic_coeff_a: {type: float, default: -0.75, setter: true}
      exclude_outside: {type: int, default: 0, setter: true}
      extrapolation_value: {type: float, default: 0.0, setter: true}
      keep_aspect_ratio_policy: {type: str, default: stretch, setter: true, since: 18}
      mode: {type: str, default: nearest, setter: true}
      nearest_mode: {type: str, default: round_prefer_floor, setter: true}
    results:
      Y: {type: unknown(), type_var: T1}
  ResizeV10:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Resize-10
    op: Resize
    since: 10
    until: 11
    inputs:
      X: {type_var: T}
      scales: {elem_kinds: [float32]}
    members:
      mode: {type: str, default: nearest, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  ReverseSequence:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ReverseSequence-28
    since: 10
    inputs:
      input: {type_var: T}
      sequence_lens: {elem_kinds: [int64]}
    members:
      batch_axis: {type: int, default: 1, setter: true}
      time_axis: {type: int, default: 0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  RoiAlign:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RoiAlign-22
    since: 16
    inputs:
      X: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      rois: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      batch_indices: {elem_kinds: [int64]}
    members:
      coordinate_transformation_mode: {type: str, default: half_pixel, setter: true}
      mode: {type: str, default: avg, setter: true}
      output_height: {type: int, default: 1, setter: true}
      output_width: {type: int, default: 1, setter: true}
      sampling_ratio: {type: int, default: 0, setter: true}
      spatial_scale: {type: float, default: 1.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T1}
  RoiAlignV10:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RoiAlign-10
    op: RoiAlign
    since: 10
    until: 16
    inputs:
      X: {type_var: T1, elem_kinds: [float16, float32, float64]}
      rois: {type_var: T1, elem_kinds: [float16, float32, float64]}
      batch_indices: {elem_kinds: [int64]}
    members:
      mode: {type: str, default: avg, setter: true}
      output_height: {type: int, default: 1, setter: true}
      output_width: {type: int, default: 1, setter: true}
      sampling_ratio: {type: int, default: 0, setter: true}
      spatial_scale: {type: float, default: 1.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T1}
  RotaryEmbedding:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#RotaryEmbedding-23
    since: 23
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      cos_cache: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      sin_cache: {type_var: T, elem_kinds: [float16, bfloat16, float32]}
      position_ids: {optional: true, elem_kinds: [int64]}
    members:
      interleaved: {type: int, default: 0, setter: true}
      num_heads: {type: int, optional: true, setter: true}
      rotary_embedding_dim: {type: int, default: 0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  Round:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Round-22
    since: 11
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: {type: unknown(), type_var: T}
