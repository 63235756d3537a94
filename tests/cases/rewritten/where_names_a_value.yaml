dialect: {uses: [onnx]}
rules:
  JoinFactors:
    match: onnx.Mul(onnx.Mul(x, a), b)
    where:
      - first = uniform_value(a)
      - second = uniform_value(b)
      - first * second >= 0
    replace: onnx.Mul(x, first * second)
  NoConstant:
    match: onnx.Exp(x)
    where: data = constant_value(x)
    replace: literal(data)
  NoRank:
    match: onnx.Softmax(x)
    where: last = x.type.rank - 1
    replace: onnx.LogSoftmax(x, axis=last)
