dialect: {uses: [onnx]}
rules:
  Open:
    match: onnx.Conv(x, w, group=1, ...)
    replace: x
