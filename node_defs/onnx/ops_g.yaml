# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  GRU:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GRU-22
    since: 3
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
      activations: {type: strs, optional: true, setter: true}
      clip: {type: float, optional: true, setter: true}
      direction: {type: str, default: forward, setter: true}
      hidden_size: {type: int, optional: true, setter: true}
      layout: {type: int, default: 0, setter: true, since: 14}
      linear_before_reset: {type: int, default: 0, setter: true}
      output_sequence: {type: int, default: 0, setter: true, until: 7}
    results:
      Y: {optional: true, type_var: T}
      Y_h: {optional: true, type_var: T}
  GRUV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GRU-1
    op: GRU
    until: 3
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
      W: {type_var: T, elem_kinds: [float16, float32, float64]}
      R: {type_var: T, elem_kinds: [float16, float32, float64]}
      B: {optional: true, type_var: T, elem_kinds: [float16, float32, float64]}
      sequence_lens: {optional: true, elem_kinds: [int32]}
      initial_h: {optional: true, type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      activation_alpha: {type: floats, optional: true, setter: true}
      activation_beta: {type: floats, optional: true, setter: true}
      activations: {type: strs, optional: true, setter: true}
      clip: {type: float, optional: true, setter: true}
      direction: {type: str, default: foward, setter: true}
      hidden_size: {type: int, optional: true, setter: true}
      output_sequence: {type: int, default: 0, setter: true}
    results:
      Y: {optional: true, type_var: T}
      Y_h: {type: unknown(), type_var: T}
  Gather:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Gather-13
    inputs:
      data: {type_var: T}
      indices: {elem_kinds: [int32, int64]}
    members:
      axis: {type: int, default: 0, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  GatherElements:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GatherElements-13
    since: 11
    inputs:
      data: {type_var: T}
      indices: {elem_kinds: [int32, int64]}
    members:
      axis: {type: int, default: 0, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  GatherND:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GatherND-29
    since: 11
    inputs:
      data: {type_var: T}
      indices: {elem_kinds: [int32, int64]}
    members:
      batch_dims: {type: int, default: 0, setter: true, since: 12}
    results:
      output: {type: unknown(), type_var: T}
  GeGLU:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GeGLU-29
    since: 29
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      approximate: {type: str, default: none, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  Gelu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Gelu-20
    since: 20
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      approximate: {type: str, default: none, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  Gemm:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Gemm-29
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      C: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    members:
      alpha: {type: float, default: 1.0, setter: true}
      beta: {type: float, default: 1.0, setter: true}
      broadcast: {type: int, default: 0, setter: true, until: 7}
      transA: {type: int, default: 0, setter: true}
      transB: {type: int, default: 0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  GlobalAveragePool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GlobalAveragePool-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: {type: unknown(), type_var: T}
  GlobalLpPool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GlobalLpPool-22
    since: 2
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      p: {type: int, default: 2, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  GlobalLpPoolV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GlobalLpPool-1
    op: GlobalLpPool
    until: 2
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      p: {type: float, default: 2.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  GlobalMaxPool:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GlobalMaxPool-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: {type: unknown(), type_var: T}
  Greater:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Greater-13
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown()}
  GreaterOrEqual:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GreaterOrEqual-16
    since: 12
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown()}
  GreaterV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Greater-1
    op: Greater
    until: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, float32, float64]}
      B: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
    results:
      C: {type: unknown()}
  GridSample:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GridSample-22
    since: 20
    inputs:
      X: {type_var: T1}
      grid: {elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      align_corners: {type: int, default: 0, setter: true}
      mode: {type: str, default: linear, setter: true}
      padding_mode: {type: str, default: zeros, setter: true}
    results:
      Y: {type: unknown(), type_var: T1}
  GridSampleV16:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GridSample-16
    op: GridSample
    since: 16
    until: 20
    inputs:
      X: {type_var: T1}
      grid: {elem_kinds: [float16, float32, float64]}
    members:
      align_corners: {type: int, default: 0, setter: true}
      mode: {type: str, default: bilinear, setter: true}
      padding_mode: {type: str, default: zeros, setter: true}
    results:
      Y: {type: unknown(), type_var: T1}
  GroupNormalization:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GroupNormalization-21
    since: 21
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      scale: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      bias: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      epsilon: {type: float, default: 1.0e-05, setter: true}
      num_groups: {type: int, setter: true}
      stash_type: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  GroupNormalizationV18:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GroupNormalization-18
    op: GroupNormalization
    since: 18
    until: 21
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      scale: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      bias: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      epsilon: {type: float, default: 1.0e-05, setter: true}
      num_groups: {type: int, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  GroupedMatMul:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#GroupedMatMul-29
    since: 29
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      weights: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      group_indices: {elem_kinds: [int32, int64]}
      bias: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      transB: {type: int, default: 0, setter: true}
    results:
      output: {type: unknown(), type_var: T}
