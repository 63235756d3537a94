# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Unique:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Unique-28
    since: 11
    inputs:
      X: {type_var: T}
    members:
      axis: {type: int, optional: true, setter: true}
      sorted: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
      indices: {optional: true}
      inverse_indices: {optional: true}
      counts: {optional: true}
  Unpack:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Unpack-29
    since: 29
    inputs:
      X: {elem_kinds: [uint8, uint32]}
      count: {elem_kinds: [int64]}
    members:
      axis: {type: int, default: -1, setter: true}
      bits: {type: int, optional: true, setter: true}
      group_size: {type: int, optional: true, setter: true}
      radix: {type: int, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  Unsqueeze:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Unsqueeze-25
    since: 13
    inputs:
      data: {type_var: T}
      axes: {elem_kinds: [int64]}
    results:
      expanded: {type: unknown(), type_var: T}
  UnsqueezeV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Unsqueeze-11
    op: Unsqueeze
    until: 13
    inputs:
      data: {type_var: T}
    members:
      axes: {type: ints, setter: true}
    results:
      expanded: {type: unknown(), type_var: T}
  Upsample:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Upsample-10
    since: 9
    inputs:
      X: {type_var: T}
      scales: {elem_kinds: [float32]}
    members:
      mode: {type: str, default: nearest, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  UpsampleV1:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Upsample-7
    op: Upsample
    until: 9
    inputs:
      X: {type_var: T}
    members:
      height_scale: {type: float, setter: true, until: 7}
      mode: {type: str, default: nearest, setter: true}
      scales: {type: floats, setter: true, since: 7}
      width_scale: {type: float, setter: true, until: 7}
    results:
      Y: {type: unknown(), type_var: T}
