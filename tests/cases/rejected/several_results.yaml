dialect: {uses: [onnx]}

rules:
  Apart:
    match: onnx.Relu(x), onnx.Neg(y)
    replace: x, y
  SharesOnlyAMember:
    match: onnx.Softmax(x, axis=axis), onnx.Softmax(y, axis=axis)
    replace: x, y
  NotANode:
    match: onnx.Relu(x), x
    replace: x, x
  Twice:
    match: y = onnx.Relu(x); y, y
    replace: x, x
  TooFew:
    match: onnx.Relu(x), onnx.Neg(x)
    replace: onnx.Abs(x)
  TooMany:
    match: onnx.Relu(x), onnx.Neg(x)
    replace: x, x, x
  Stray:
    match: z = onnx.Abs(x); onnx.Relu(x), onnx.Neg(x)
    replace: x, x
  Circular:
    match: a = onnx.Abs(b); b = onnx.Abs(a); a, b
    replace: a, b
