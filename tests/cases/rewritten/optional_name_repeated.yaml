# Both omit it, or both read the same.
dialect: {uses: [onnx]}
rules:
  Once:
    match: onnx.Clip(onnx.Clip(x, optional(low), high), optional(low), high)
    replace: onnx.Clip(x, low, high)
