dialect: {uses: [onnx]}
rules:
  R:
    match: onnx.ReLU(x)
    replace: x
