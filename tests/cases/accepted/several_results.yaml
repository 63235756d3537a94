dialect: {uses: [onnx]}

patterns:
  Linear:
    args: [x, w]
    match: onnx.Add(onnx.MatMul(x, w), 1)
    where: is_constant(w)

rules:
  Join:
    match: Linear(x, a), Linear(x, b)
    where: a.dims == b.dims
    replace: onnx.Split(onnx.Add(onnx.MatMul(x, onnx.Concat(a, b, axis=1)), 1), axis=-1, num_outputs=2)
