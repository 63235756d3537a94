# ops_*.yaml and ai_onnx_*.yaml are scaffolded from onnx's schemas. Each other YAML file
# amends one family of operators with its summaries, types, derivatives, examples and
# rules. The Python file of the same name has what those call, and the family's opset
# changes. operands.py, terms.py and opsets.py serve every family.

dialect:
  name: onnx
  domain: ''
  version: 29
  versions: {ai.onnx.ml: 5, ai.onnx.preview: 1, ai.onnx.preview.training: 1}
  standard: true
  provider: .provider.OnnxProvider
  imports:
    - math
    - operator
    - nodegen.graph.queries
    - .attention
    - .cast
    - .constants
    - .control_flow
    - .conv
    - .elementwise
    - .indexing
    - .linear
    - .norm
    - .operands
    - .pool
    - .reduce
    - .resize
    - .shapes
    - .slicing
    - .softmax
    - .terms
    - .time_series
  gradients:
    since: 18
    add: Add(a, b)
    ones_like: terms.filled(1.0, x)
    zeros_like: terms.filled(0.0, x)
