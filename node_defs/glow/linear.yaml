# Matrix products.

nodes:
  Gemm:
    doc: Computes Alpha * A @ B + Beta * C, with A or B transposed on request.
    inputs: [A, B, C]
    members:
      Alpha: float
      Beta: float
      TransposeA: bool
      TransposeB: bool
    results:
      Result: with_dims(a, [a.dims[int(transpose_a)], b.dims[int(not transpose_b)]])

  FullyConnected:
    doc: Multiplies the input by a weight matrix and adds a bias.
    inputs:
      Input: {shape: [n, features...]}
      Weights: {shape: [math.prod(features), m]}
      Bias: {shape: [m]}
    results:
      Result: with_dims(input, [n, m])
    gradient: true
    expand: onnx.Add(onnx.MatMul(onnx.Flatten(input), weights), bias)

  RowwiseQuantizedFullyConnected:
    doc: A fully connected layer whose weights have a scale and offset per row.
    inputs: [Input, Weights, Scales, Offsets, Bias]
    results: [Result]

  DynamicQuantizedFullyConnected:
    doc: A fully connected layer that quantises its input as it runs.
    inputs: [Input, Weights, Bias]
    members:
      IsSymmetric: bool
      IsPerBatchElement: bool
    results:
      Result: with_dims(input, [input.dims[0], weights.dims[-1]])

  DynamicRowwiseQuantizedFullyConnected:
    doc: Quantises its input as it runs, and multiplies by row-wise quantised weights.
    inputs: [Input, Weights, Bias, Scales, Offsets]
    members:
      IsSymmetric: bool
      IsPerBatchElement: bool
    results:
      Result: with_dims(input, [input.dims[0], bias.dims[0]])

  MatMul:
    doc: Multiplies two matrices.
    inputs: [LHS, RHS]
    results:
      Result: matmul(lhs, rhs)
    expand: onnx.MatMul(lhs, rhs)

  BatchMatMul:
    doc: Multiplies the matrices of two batches, pair by pair.
    inputs: [LHS, RHS]
    results:
      Result: matmul(lhs, rhs)

  BatchedPairwiseDotProduct:
    doc: For each batch item, takes the dot product of every pair of inputs.
    inputs:
      Inputs: {variadic: true}
    results:
      Result: with_dims(inputs_[0], [inputs_[0].dims[0], len(inputs_) * (len(inputs_) - 1) // 2])

  BatchedPairwiseDotProductGrad:
    doc: "Gives one extra result per original input: its gradient."
    inputs:
      OutputGrad:
      OriginalInputs: {variadic: true}
    extra_results: true
