# A repeated name finds the two equal operands among four.
dialect: {uses: [onnx]}
rules:
  MaxOfTwins:
    match: onnx.Max([x, x, a, b])
    replace: onnx.Max([x, a, b])
