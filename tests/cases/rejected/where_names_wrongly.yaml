rules:
  Compare:
    match: onnx.Softmax(x, axis=axis)
    where:
      - axis = 1
      - y = onnx.Relu(x)
      - z = missing(x)
      - z > 0
    replace: x
dialect: {uses: [onnx]}
