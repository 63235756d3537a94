dialect: {uses: [onnx]}

patterns:
  Scaled:
    args: [x, factor]
    match: ["onnx.Mul(x, factor)", "onnx.Neg(onnx.Mul(onnx.Neg(x), factor))"]
    where: is_constant(factor)
  MaybeCopied:
    args: [x]
    match: [onnx.Identity(x), x]
  Swish:
    args: [x]
    match: onnx.Mul(x, onnx.Sigmoid(Scaled(MaybeCopied(x), 2)))
  Swapped:
    args: [x, order]
    match: onnx.Transpose(onnx.Transpose(x, perm=order), perm=order)
    where: len(order) == 2
  Clipped:
    args: [x, low]
    match: onnx.Clip(x, optional(low), high)
    where: [is_constant(high), low is None or is_constant(low)]

rules:
  # The argument is a node, which the pattern reads twice.
  NodeArgument: {match: Swish(onnx.Abs(a)), replace: onnx.Exp(a)}
  MemberValue: {match: "onnx.Sin(Swapped(a, [1, 0]))", replace: onnx.Sin(a)}
  MemberName: {match: "onnx.Cos(Swapped(a, order=p))", where: "p[0] == 1", replace: onnx.Cos(a)}
  # Each call has a `high` of its own, and neither is the rule's.
  OwnVariables:
    match: one = Clipped(high, None); onnx.Sub(one, Clipped(high, _))
    where: one.has_one_use
    replace: onnx.Tanh(high)
  Condition: {match: "onnx.Erf(Scaled(a, _))", replace: a}
