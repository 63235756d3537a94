# Only that alternative is skipped.
dialect: {uses: [onnx]}
rules:
  Log:
    match:
      - onnx.Log(onnx.SoftmaxV1(x, axis=a))
      - onnx.Log(onnx.Softmax(x, axis=a))
    replace: onnx.LogSoftmax(x, axis=a)
