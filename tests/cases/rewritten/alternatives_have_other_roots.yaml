dialect: {uses: [onnx]}
rules:
  Square:
    match:
      - onnx.Pow(x, 2)
      - onnx.Abs(onnx.Mul(x, x))
    replace: onnx.Mul(x, x)
  Unseen:
    match: [onnx.Sin(x), onnx.Cos(x)]
    replace: x
