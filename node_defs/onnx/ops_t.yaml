# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Tan:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Tan-22
    since: 7
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Tanh:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Tanh-13
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      output: {type: unknown(), type_var: T}
  TensorScatter:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#TensorScatter-24
    since: 24
    inputs:
      past_cache: {type_var: T}
      update: {type_var: T}
      write_indices: {optional: true, elem_kinds: [int64]}
    members:
      axis: {type: int, default: -2, setter: true}
      mode: {type: str, default: linear, setter: true}
    results:
      present_cache: {type: unknown(), type_var: T}
  TfIdfVectorizer:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#TfIdfVectorizer-9
    since: 9
    inputs:
      X: {elem_kinds: [string, int32, int64]}
    members:
      max_gram_length: {type: int, setter: true}
      max_skip_count: {type: int, setter: true}
      min_gram_length: {type: int, setter: true}
      mode: {type: str, setter: true}
      ngram_counts: {type: ints, setter: true}
      ngram_indexes: {type: ints, setter: true}
      pool_int64s: {type: ints, optional: true, setter: true}
      pool_strings: {type: strs, optional: true, setter: true}
      weights: {type: floats, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  ThresholdedRelu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ThresholdedRelu-22
    since: 10
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 1.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  Tile:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Tile-13
    since: 6
    inputs:
      input: {type_var: T}
      repeats: {elem_kinds: [int64]}
    results:
      output: {type: unknown(), type_var: T}
  TileV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Tile-1
    op: Tile
    until: 6
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64]}
      tiles: {type_var: T, elem_kinds: [float16, float32, float64]}
      axis: {type_var: T, elem_kinds: [float16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  TopK:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#TopK-24
    since: 10
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      K: {elem_kinds: [int64]}
    members:
      axis: {type: int, default: -1, setter: true}
      largest: {type: int, default: 1, setter: true, since: 11}
      sorted: {type: int, default: 1, setter: true, since: 11}
    results:
      Values: {type: unknown(), type_var: T}
      Indices: {type: unknown()}
  TopKV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#TopK-1
    op: TopK
    until: 10
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, default: -1, setter: true}
      k: {type: int, setter: true}
    results:
      Values: {type: unknown(), type_var: T}
      Indices: {type: unknown()}
  Transpose:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Transpose-25
    inputs:
      data: {type_var: T}
    members:
      perm: {type: ints, optional: true, setter: true}
    results:
      transposed: {type: unknown(), type_var: T}
  Trilu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Trilu-14
    since: 14
    inputs:
      input: {type_var: T}
      k: {optional: true, elem_kinds: [int64]}
    members:
      upper: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
