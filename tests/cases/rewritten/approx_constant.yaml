dialect: {uses: [onnx]}
rules:
  Gelu:
    match: >-
      onnx.Mul(onnx.Mul(x, onnx.Add(onnx.Erf(onnx.Div(x, approx(1.4142))), 1)), 0.5)
    replace: onnx.Gelu(x)
  HardSwish:
    match: onnx.Mul(x, onnx.HardSigmoid(x, alpha=approx(0.1667)))
    replace: onnx.HardSwish(x)
