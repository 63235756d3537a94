dialect:
  name: fused
  domain: com.example.fused
  uses: [onnx]

nodes:
  Dense:
    doc: A matrix product with constant weights, and a constant bias.
    inputs: [Input, Weights, Bias]
    results:
      Result: broadcast(matmul(input, weights), bias)
    expand: onnx.Add(onnx.MatMul(input, weights), bias)

rules:
  FuseDense:
    match: onnx.Add(onnx.MatMul(x, w), b)
    where:
      - is_constant(w) and is_constant(b) and b.type.rank == 1
    replace: Dense(x, w, b)
