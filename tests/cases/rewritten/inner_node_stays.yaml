# A matched node that has another user stays for it.
dialect: {uses: [onnx]}
rules:
  DoubleNeg:
    match: onnx.Neg(onnx.Neg(x))
    replace: x
