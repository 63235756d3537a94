dialect:
  name: onnx
  domain: ''
  version: 29
  versions: {ai.onnx.ml: 5, ai.onnx.preview: 1, ai.onnx.preview.training: 1}
  standard: true
  imports:
    - math
    - nodegen.support.onnx_gradients as derive
    - nodegen.support.onnx_norm_gradients as norms
    - nodegen.support.onnx_terms as terms
    - nodegen.support.onnx_window_gradients as windows
  gradients:
    since: 18
    add: Add(a, b)
    ones_like: terms.filled(1.0, x)
    zeros_like: terms.filled(0.0, x)
