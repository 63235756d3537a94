# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  PRelu:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#PRelu-16
    since: 7
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
      slope: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64, uint32, uint64]}
    results:
      Y: {type: unknown(), type_var: T}
  PReluV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#PRelu-6
    op: PRelu
    until: 7
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
      slope: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  Pack:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Pack-29
    since: 29
    inputs:
      X: {elem_kinds: [uint8]}
    members:
      axis: {type: int, default: -1, setter: true}
      bits: {type: int, optional: true, setter: true}
      group_size: {type: int, optional: true, setter: true}
      output_type: {type: int, default: 2, setter: true}
      radix: {type: int, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  Pad:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Pad-25
    since: 11
    inputs:
      data: {type_var: T}
      pads: {elem_kinds: [int64]}
      constant_value: {optional: true, type_var: T}
      axes: {optional: true, elem_kinds: [int32, int64], since: 18}
    members:
      mode: {type: str, default: constant, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  PadV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Pad-1
    op: Pad
    until: 2
    inputs:
      data: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      mode: {type: str, default: constant, setter: true}
      paddings: {type: ints, setter: true}
      value: {type: float, default: 0.0, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  PadV2:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Pad-2
    op: Pad
    since: 2
    until: 11
    inputs:
      data: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      mode: {type: str, default: constant, setter: true}
      pads: {type: ints, setter: true}
      value: {type: float, default: 0.0, setter: true}
    results:
      output: {type: unknown(), type_var: T}
  Pow:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Pow-15
    since: 7
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int32, int64]}
      Y: {elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64, uint8, uint16, uint32, uint64]}
    results:
      Z: {type: unknown(), type_var: T}
  PowV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Pow-1
    op: Pow
    until: 7
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
      Y: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      axis: {type: int, optional: true, setter: true}
      broadcast: {type: int, default: 0, setter: true}
    results:
      Z: {type: unknown(), type_var: T}
