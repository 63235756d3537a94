# The higher priority goes first, and the name settles a tie.
dialect: {uses: [onnx]}
rules:
  A: {match: onnx.Neg(x), replace: onnx.Sin(x), priority: -1}
  B: {match: onnx.Neg(x), replace: onnx.Cos(x)}
  C: {match: onnx.Neg(x), replace: onnx.Tan(x)}
  Grouped: {match: onnx.Neg(x), replace: x, priority: 9, group: other}
