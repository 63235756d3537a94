# The Neg comes first in the graph, but the pattern that ends below it goes first.
dialect: {uses: [onnx]}
rules:
  Alone:
    match: onnx.Neg(x)
    replace: onnx.Mul(x, -1)
  Fused:
    match: onnx.Add(a, onnx.Neg(b))
    replace: onnx.Sub(a, b)
    priority: 1
