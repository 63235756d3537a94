# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Neg:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Neg-13
    inputs:
      X: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64, int8, int16, int32, int64]}
    members:
      consumed_inputs: {type: ints, optional: true, setter: true, until: 6}
    results:
      Y: {type: unknown(), type_var: T}
  NegativeLogLikelihoodLoss:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#NegativeLogLikelihoodLoss-22
    since: 12
    inputs:
      input: {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
      target: {elem_kinds: [int32, int64]}
      weight: {optional: true, type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      ignore_index: {type: int, optional: true, setter: true}
      reduction: {type: str, default: mean, setter: true}
    results:
      loss: {type: unknown(), type_var: T}
  NonMaxSuppression:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#NonMaxSuppression-11
    since: 10
    inputs:
      boxes: {elem_kinds: [float32]}
      scores: {elem_kinds: [float32]}
      max_output_boxes_per_class: {optional: true, elem_kinds: [int64]}
      iou_threshold: {optional: true, elem_kinds: [float32]}
      score_threshold: {optional: true, elem_kinds: [float32]}
    members:
      center_point_box: {type: int, default: 0, setter: true}
    results:
      selected_indices: {type: unknown()}
  NonZero:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#NonZero-13
    since: 9
    inputs:
      X: {}
    results:
      Y: {type: unknown()}
  Not:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#Not-1
    inputs:
      X: {type_var: T, elem_kinds: [bool]}
    results:
      Y: {type: unknown(), type_var: T}
