# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Identity:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Identity-25
    inputs:
      input: {type_var: V}
    results:
      output: {type: unknown(), type_var: V}
  If:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#If-25
    inputs:
      cond: {elem_kinds: [bool]}
    members:
      else_branch: {type: function, setter: true}
      then_branch: {type: function, setter: true}
    results:
      outputs: {variadic: true}
  ImageDecoder:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ImageDecoder-20
    since: 20
    inputs:
      encoded_stream: {elem_kinds: [uint8]}
    members:
      pixel_format: {type: str, default: RGB, setter: true}
    results:
      image: {type: unknown()}
  InstanceNormalization:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#InstanceNormalization-22
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      scale: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      B: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
      epsilon: {type: float, default: 1.0e-05, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  IsInf:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#IsInf-20
    since: 10
    inputs:
      X: {elem_kinds: [float16, bfloat16, float32, float64, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz]}
    members:
      detect_negative: {type: int, default: 1, setter: true}
      detect_positive: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown()}
  IsNaN:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#IsNaN-20
    since: 9
    inputs:
      X: {elem_kinds: [float16, bfloat16, float32, float64, float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz]}
    results:
      Y: {type: unknown()}
