# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  Adagrad:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ai.onnx.preview.training.Adagrad-1
    domain: ai.onnx.preview.training
    inputs:
      R: {elem_kinds: [float32, float64]}
      T: {elem_kinds: [int64]}
      inputs: {variadic: true, elem_kinds: [float32, float64]}
    members:
      decay_factor: {type: float, default: 0.0, setter: true}
      epsilon: {type: float, default: 1.0e-06, setter: true}
      norm_coefficient: {type: float, default: 0.0, setter: true}
    results:
      outputs: {variadic: true}
  Adam:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ai.onnx.preview.training.Adam-1
    domain: ai.onnx.preview.training
    inputs:
      R: {elem_kinds: [float32, float64]}
      T: {elem_kinds: [int64]}
      inputs: {variadic: true, elem_kinds: [float32, float64]}
    members:
      alpha: {type: float, default: 0.9, setter: true}
      beta: {type: float, default: 0.999, setter: true}
      epsilon: {type: float, default: 1.0e-06, setter: true}
      norm_coefficient: {type: float, default: 0.0, setter: true}
      norm_coefficient_post: {type: float, default: 0.0, setter: true}
    results:
      outputs: {variadic: true}
  Gradient:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ai.onnx.preview.training.Gradient-1
    domain: ai.onnx.preview.training
    inputs:
      Inputs: {variadic: true}
    members:
      xs: {type: strs, setter: true}
      y: {type: str, setter: true}
      zs: {type: strs, optional: true, setter: true}
    results:
      Outputs: {variadic: true}
  Momentum:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#ai.onnx.preview.training.Momentum-1
    domain: ai.onnx.preview.training
    inputs:
      R: {elem_kinds: [float32, float64]}
      T: {elem_kinds: [int64]}
      inputs: {variadic: true, elem_kinds: [float32, float64]}
    members:
      alpha: {type: float, setter: true}
      beta: {type: float, setter: true}
      mode: {type: str, setter: true}
      norm_coefficient: {type: float, setter: true}
    results:
      outputs: {variadic: true}
