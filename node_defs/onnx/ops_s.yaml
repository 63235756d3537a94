# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  STFT:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#STFT-17
    since: 17
    inputs:
      signal: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      frame_step: {type_var: T2, elem_kinds: [int32, int64]}
      window: {optional: true, type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      frame_length: {optional: true, type_var: T2, elem_kinds: [int32, int64]}
    members:
      onesided: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown(), type_var: T1}
  Scan:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Scan-25
    since: 9
    inputs:
      initial_state_and_scan_inputs: {variadic: true}
    members:
      body: {type: function, setter: true}
      num_scan_inputs: {type: int, setter: true}
      scan_input_axes: {type: ints, optional: true, setter: true}
      scan_input_directions: {type: ints, optional: true, setter: true}
      scan_output_axes: {type: ints, optional: true, setter: true}
      scan_output_directions: {type: ints, optional: true, setter: true}
    results:
      final_state_and_scan_outputs: {variadic: true}
  ScanV8:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Scan-8
    op: Scan
    since: 8
    until: 9
    inputs:
      sequence_lens: {optional: true, elem_kinds: [int64]}
      initial_state_and_scan_inputs: {variadic: true}
    members:
      body: {type: function, setter: true}
      directions: {type: ints, optional: true, setter: true}
      num_scan_inputs: {type: int, setter: true}
    results:
      final_state_and_scan_outputs: {variadic: true}
  Scatter:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Scatter-11
    since: 9
    inputs:
      data: {type_var: T}
      indices: {elem_kinds: [int32, int64]}
      updates: {type_var: T}
    members:
      axis: {type: int, default: 0, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  ScatterElements:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ScatterElements-29
    since: 11
    inputs:
      data: {type_var: T}
      indices: {elem_kinds: [int32, int64]}
      updates: {type_var: T}
    members:
      axis: {type: int, default: 0, setter: true}
      reduction: {type: str, default: none, setter: true, since: 16}
    results:
      output: {type: unknown(), type_var: T}
  ScatterND:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ScatterND-29
    since: 11
    inputs:
      data: {type_var: T}
      indices: {elem_kinds: [int32, int64]}
      updates: {type_var: T}
    members:
      reduction: {type: str, default: none, setter: true, since: 16}
    results:
      output: {type: unknown(), type_var: T}
  Selu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Selu-22
    since: 6
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 1.6732632, setter: true}
      gamma: {type: float, default: 1.050701, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  SeluV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Selu-1
    op: Selu
    until: 6
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      alpha: {type: float, default: 1.6732, setter: true}
      consumed_inputs: {type: ints, optional: true, setter: true}
      gamma: {type: float, default: 1.0507, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  SequenceAt:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SequenceAt-11
    since: 11
    inputs:
      input_sequence: {}
      position: {elem_kinds: [int32, int64]}
    results:
      tensor: {type: unknown()}
  SequenceConstruct:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SequenceConstruct-11
    since: 11
    inputs:
      inputs: {variadic: true, type_var: T}
    results:
      output_sequence: {type: unknown()}
  SequenceEmpty:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SequenceEmpty-11
    since: 11
    members:
      dtype: {type: int, optional: true, setter: true}
    results:
      output: {type: unknown()}
  SequenceErase:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SequenceErase-11
    since: 11
    inputs:
      input_sequence: {type_var: S}
      position: {optional: true, elem_kinds: [int32, int64]}
    results:
      output_sequence: {type: unknown(), type_var: S}
  SequenceInsert:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SequenceInsert-11
    since: 11
    inputs:
      input_sequence: {type_var: S}
      tensor: {}
      position: {optional: true, elem_kinds: [int32, int64]}
    results:
      output_sequence: {type: unknown(), type_var: S}
  SequenceLength:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SequenceLength-11
    since: 11
    inputs:
      input_sequence: {}
    results:
      length: {type: unknown()}
  SequenceMap:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SequenceMap-17
    since: 17
    inputs:
      input_sequence: {type_var: S}
      additional_inputs: {variadic: true}
    members:
      body: {type: function, setter: true}
    results:
      out_sequence: {variadic: true}
  Shape:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Shape-25
    inputs:
      data: {}
    members:
      end: {type: int, optional: true, setter: true, since: 15}
      start: {type: int, default: 0, setter: true, since: 15}
    results:
      shape: {type: unknown()}
  Shrink:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Shrink-9
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    members:
      bias: {type: float, default: 0.0, setter: true}
      lambd: {type: float, default: 0.5, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Sigmoid:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sigmoid-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Sign:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sign-13
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      output: {type: unknown(), type_var: T}
  Sin:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sin-22
    since: 7
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Sinh:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sinh-22
    since: 9
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  Size:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Size-25
    inputs:
      data: {}
    results:
      size: {type: unknown()}
  Slice:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Slice-13
    since: 10
    inputs:
      data: {type_var: T}
      starts: {type_var: Tind, elem_kinds: [int32, int64]}
      ends: {type_var: Tind, elem_kinds: [int32, int64]}
      axes: {optional: true, type_var: Tind, elem_kinds: [int32, int64]}
      steps: {optional: true, type_var: Tind, elem_kinds: [int32, int64]}
    results:
      output: {type: unknown(), type_var: T}
  SliceV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Slice-1
    op: Slice
    until: 10
    inputs:
      data: {type_var: T}
    members:
      axes: {type: ints, optional: true, setter: true}
      ends: {type: ints, setter: true}
      starts: {type: ints, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Softmax:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Softmax-13
    since: 13
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      axis: {type: int, default: -1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  SoftmaxCrossEntropyLoss:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SoftmaxCrossEntropyLoss-13
    since: 12
    inputs:
      scores: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      labels: {elem_kinds: [int32, int64]}
      weights: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      ignore_index: {type: int, optional: true, setter: true}
      reduction: {type: str, default: mean, setter: true}
    results:
      output: {type: unknown(), type_var: T}
      log_prob: {optional: true, type_var: T}
  SoftmaxV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Softmax-11
    op: Softmax
    until: 13
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, default: 1, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Softplus:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Softplus-22
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: {type: unknown(), type_var: T}
  Softsign:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Softsign-22
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      output: {type: unknown(), type_var: T}
  SpaceToDepth:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SpaceToDepth-28
    inputs:
      input: {type_var: T}
    members:
      blocksize: {type: int, setter: true}
      mode: {type: str, default: DCR, setter: true, since: 28}
    results:
      output: {type: unknown(), type_var: T}
  Split:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Split-18
    since: 13
    inputs:
      input: {type_var: T}
      split: {optional: true, elem_kinds: [int64]}
    members:
      axis: {type: int, default: 0, setter: true}
      num_outputs: {type: int, optional: true, setter: true, since: 18}
    results:
      outputs: {variadic: true, type_var: T}
  SplitToSequence:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SplitToSequence-24
    since: 11
    inputs:
      input: {}
      split: {optional: true, elem_kinds: [int32, int64]}
    members:
      axis: {type: int, default: 0, setter: true}
      keepdims: {type: int, default: 1, setter: true}
    results:
      output_sequence: {type: unknown()}
  SplitV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Split-1
    op: Split
    until: 2
    inputs:
      input: {type_var: T, elem_kinds: [float16, float32, float64]}
      split: {optional: true, type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, optional: true, setter: true}
      split: {type: ints, optional: true, setter: true, python_name: split_attr}
    results:
      outputs...: {variadic: true, type_var: T}
  SplitV2:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Split-11
    op: Split
    since: 2
    until: 13
    inputs:
      input: {type_var: T}
    members:
      axis: {type: int, default: 0, setter: true}
      split: {type: ints, optional: true, setter: true}
    results:
      outputs: {variadic: true, type_var: T}
  Sqrt:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sqrt-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Squeeze:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Squeeze-25
    since: 13
    inputs:
      data: {type_var: T}
      axes: {optional: true, elem_kinds: [int64]}
    results:
      squeezed: {type: unknown(), type_var: T}
  SqueezeV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Squeeze-11
    op: Squeeze
    until: 13
    inputs:
      data: {type_var: T}
    members:
      axes: {type: ints, optional: true, setter: true}
    results:
      squeezed: {type: unknown(), type_var: T}
  StringConcat:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#StringConcat-20
    since: 20
    inputs:
      X: {type_var: T, elem_kinds: [string]}
      Y: {type_var: T, elem_kinds: [string]}
    results:
      Z: {type: unknown(), type_var: T}
  StringNormalizer:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#StringNormalizer-10
    since: 10
    inputs:
      X: {elem_kinds: [string]}
    members:
      case_change_action: {type: str, default: NONE, setter: true}
      is_case_sensitive: {type: int, default: 0, setter: true}
      locale: {type: str, optional: true, setter: true}
      stopwords: {type: strs, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  StringSplit:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#StringSplit-20
    since: 20
    inputs:
      X: {elem_kinds: [string]}
    members:
      delimiter: {type: str, optional: true, setter: true}
      maxsplit: {type: int, optional: true, setter: true}
    results:
      Y: {type: unknown()}
      Z: {type: unknown()}
  Sub:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sub-14
    since: 7
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      C: {type: unknown(), type_var: T}
  SubV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sub-6
    op: Sub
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
  Sum:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Sum-13
    inputs:
      data_0: {variadic: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      sum: {type: unknown(), type_var: T}
  SwiGLU:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#SwiGLU-28
    since: 28
    inputs:
      A: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 1.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  Swish:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Swish-24
    since: 24
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      alpha: {type: float, default: 1.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
