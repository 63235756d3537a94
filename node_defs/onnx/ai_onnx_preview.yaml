# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  FlexAttention:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ai.onnx.preview.FlexAttention-1
    domain: ai.onnx.preview
    inputs:
      Q: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      K: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
      V: {type_var: T1, elem_kinds: [float16, bfloat16, float32, float64]}
    members:
      prob_mod: {type: function, optional: true, setter: true}
      scale: {type: float, optional: true, setter: true}
      score_mod: {type: function, optional: true, setter: true}
      softmax_precision: {type: int, optional: true, setter: true}
    results:
      Y: {type: unknown(), type_var: T1}
