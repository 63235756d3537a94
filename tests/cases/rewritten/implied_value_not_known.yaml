# With SAME_UPPER and a stride of 2, the padding depends on the open dim.
dialect: {uses: [onnx]}
rules:
  Explicit:
    match: onnx.Conv(x, w, auto_pad="SAME_UPPER", strides=s, pads=optional(p))
    replace: onnx.Conv(x, w, strides=s, pads=p)
  Unpadded:
    match: onnx.Conv(x, w, auto_pad="SAME_UPPER", strides=s, pads=[0, 0])
    replace: onnx.Conv(x, w, strides=s)
