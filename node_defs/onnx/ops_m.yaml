# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  MatMul:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#MatMul-13
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    results:
      Y: {type: unknown(), type_var: T}
  MatMulInteger:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#MatMulInteger-10
    since: 10
    inputs:
      A: {type_var: T1, elem_kinds: [int8, uint8]}
      B: {type_var: T2, elem_kinds: [int8, uint8]}
      a_zero_point: {optional: true, type_var: T1, elem_kinds: [int8, uint8]}
      b_zero_point: {optional: true, type_var: T2, elem_kinds: [int8, uint8]}
    results:
      Y: {type: unknown()}
  Max:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Max-13
    inputs:
      data_0: {variadic: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      max: {type: unknown(), type_var: T}
  MaxPool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#MaxPool-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, uint8]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      ceil_mode: {type: int, default: 0, setter: true, since: 10}
      dilations: {type: ints, optional: true, setter: true, since: 10}
      kernel_shape: {type: ints, setter: true}
      pads: {type: ints, optional: true, setter: true}
      storage_order: {type: int, default: 0, setter: true, since: 8}
      strides: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
      Indices: {optional: true, since: 8}
  MaxRoiPool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#MaxRoiPool-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      rois: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      pooled_shape: {type: ints, setter: true}
      spatial_scale: {type: float, default: 1.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  MaxUnpool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#MaxUnpool-22
    since: 9
    inputs:
      X: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      I: {type_var: T2, elem_kinds: [int64]}
      output_shape: {optional: true, type_var: T2, elem_kinds: [int64]}
    members:
      kernel_shape: {type: ints, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      output: {type: unknown(), type_var: T1}
  Mean:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Mean-13
    inputs:
      data_0: {variadic: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      mean: {type: unknown(), type_var: T}
  MeanVarianceNormalization:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#MeanVarianceNormalization-29
    since: 9
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axes: {type: ints, default: [0, 2, 3], setter: true}
      epsilon: {type: float, default: 1.0e-09, setter: true, since: 29}
    results:
      Y: {type: unknown(), type_var: T}
  MelWeightMatrix:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#MelWeightMatrix-17
    since: 17
    inputs:
      num_mel_bins: {type_var: T1, elem_kinds: [int32, int64]}
      dft_length: {type_var: T1, elem_kinds: [int32, int64]}
      sample_rate: {type_var: T1, elem_kinds: [int32, int64]}
      lower_edge_hertz: {type_var: T2, elem_kinds: [float16, bfloat16, float32, float64]}
      upper_edge_hertz: {type_var: T2, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      output_datatype: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown()}
  Min:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Min-13
    inputs:
      data_0: {variadic: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      min: {type: unknown(), type_var: T}
  Mish:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Mish-22
    since: 18
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: {type: unknown(), type_var: T}
  Mod:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Mod-28
    since: 10
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      fmod: {type: int, default: 0, setter: true}
    results:
      C: {type: unknown(), type_var: T}
  Mul:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Mul-14
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown(), type_var: T}
  MulV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Mul-6
    op: Mul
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
  Multinomial:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Multinomial-22
    since: 7
    inputs:
      input: {elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      dtype: {type: int, default: 6, setter: true}
      sample_size: {type: int, default: 1, setter: true}
      seed: {type: float, optional: true, setter: true}
    results:
      output: {type: unknown()}
