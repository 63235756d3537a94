# A commutative node matches with its operands swapped.
dialect: {uses: [onnx]}
rules:
  AddOfNeg:
    match: onnx.Add(x, onnx.Neg(y))
    replace: onnx.Sub(x, y)
