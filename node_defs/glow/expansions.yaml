# What nodes mean in ONNX operators. Their Grad nodes lower through these too.

amend:
  Add: {expand: "onnx.Add(lhs, rhs)"}
  Sub: {expand: "onnx.Sub(lhs, rhs)"}
  Mul: {expand: "onnx.Mul(lhs, rhs)"}
  Div: {expand: "onnx.Div(lhs, rhs)"}
  MatMul: {expand: "onnx.MatMul(lhs, rhs)"}

  Relu: {expand: onnx.Relu(input)}
  Sigmoid: {expand: onnx.Sigmoid(input)}
  Tanh: {expand: onnx.Tanh(input)}
  SoftMax: {expand: onnx.Softmax(input)}
  LogSoftMax: {expand: onnx.LogSoftmax(input)}

  Convolution: {expand: glow_expansions.convolution(self)}
  AvgPool: {expand: glow_expansions.average_pool(self)}
  SGD: {expand: glow_expansions.sgd(self)}

  MaxPool:
    expand: glow_expansions.max_pool(self)
    derivative:
      Input: glow_expansions.max_pool_input(self, grad)

  BatchNormalization:
    expand: glow_expansions.batch_normalization(self)
    derivative:
      # Mean and Var count as the batch's own statistics, so their share goes to Input.
      Input: glow_expansions.batch_normalization_input(self, grad)
      Scale: glow_expansions.batch_normalization_scale(self, grad)
      Bias: glow_expansions.channel_sums(self, grad)
      Mean: None
      Var: None
    # On purpose it is not the derivative of what the node computes from its inputs.
    tolerance: &own_gradient {derivative: .inf}

  FullyConnected:
    expand: onnx.Add(onnx.MatMul(onnx.Flatten(input), weights), bias)

  CrossEntropyLoss:
    expand: |
      chosen = onnx.GatherElements(p, onnx.Reshape(labels, [-1, 1]), axis=1)
      onnx.Neg(onnx.ReduceSum(onnx.Log(chosen), [0], keepdims=0))

  Regression:
    expand: input
    derivative:
      # That of half the squared error, although the node passes its input on.
      Input: onnx.Mul(grad, onnx.Sub(input, expected))
      Expected: None
    tolerance: *own_gradient

  Reshape:
    expand: onnx.Reshape(input, dims, allowzero=1)
  Transpose:
    expand: onnx.Transpose(input, perm=shuffle)
  Concat:
    expand: onnx.Concat(inputs_, axis=dim)
  Splat:
    expand: onnx.Expand(literal(value, result.elem_kind), [int(d) for d in result.dims])
