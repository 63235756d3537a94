# The derivatives of layers and losses, in the notation of derivatives.yaml.

amend:
  # Products, convolutions and pools
  MatMul:
    derivative:
      A: derive.matmul_a(self, grad)
      B: derive.matmul_b(self, grad)
  Gemm:
    derivative:
      A: derive.gemm_a(self, grad)
      B: derive.gemm_b(self, grad)
      C: derive.unbroadcast(Mul(grad, beta), c) if c else None
  Einsum:
    derivative:
      Inputs: einsum.operands(self, grad)
    examples:
      - {inputs_: ["float32[n, 2, 3]", "float32[3, 4]", "float32[1, 4]"], equation: "bij,jk,bk->ib"}
      - {inputs_: ["float32[3, 2, 3]", "float32[2, 4]"], equation: "i...i,...j"}
  Conv:
    derivative:
      X: windows.conv_input(self, grad)
      W: windows.conv_weights(self, grad)
      B: norms.channel_sums(grad)
  ConvTranspose:
    derivative:
      X: transposed.of_input(self, grad)
      W: transposed.of_weights(self, grad)
      B: norms.channel_sums(grad)
  MaxPool:
    derivative:
      X: windows.max_pool(self, grad)
  AveragePool:
    derivative:
      X: windows.average_pool(self, grad)
  LpPool:
    derivative:
      X: windows.lp_pool(self, grad)
  GlobalAveragePool:
    derivative:
      X: derive.spread_mean(grad, x)
  GlobalMaxPool:
    derivative:
      X: windows.global_max_pool(self, grad)
  GlobalLpPool:
    derivative:
      X: Mul(grad, reducing.norm_slope(x, y, p))
  Resize:
    derivative:
      X: resampling.resize(self, grad)
    examples:
      - {x: "float32[n, 2, 5, 3]", roi: null, scales: [1, 1, 0.6, 2.5], sizes: null, mode: linear}
      - {x: "float32[5, 3]", roi: null, scales: null, sizes: [2, 7], mode: cubic}

  # Normalisations
  BatchNormalization:
    derivative:
      X: norms.batch_input(self, grad)
      scale: norms.channel_sums(Mul(grad, norms.batch_unit(self)))
      B: norms.channel_sums(grad)
      input_mean: |
        sums = norms.channel_sums(grad)
        None if training_mode else Neg(Div(Mul(sums, scale), norms.batch_deviation(self)))
      input_var: |
        sums = norms.channel_sums(Mul(grad, norms.batch_unit(self)))
        None if training_mode else Mul(sums, Div(Mul(scale, -0.5), Add(input_var, epsilon)))
  InstanceNormalization:
    derivative:
      input: |
        scaled = Mul(grad, norms.per_channel(scale, input))
        norms.through(scaled, input, terms.axes_from(2, input), epsilon)
      scale: |
        unit = norms.standardised(input, terms.axes_from(2, input), epsilon)
        norms.channel_sums(Mul(grad, unit))
      B: norms.channel_sums(grad)
  GroupNormalization:
    derivative:
      X: norms.group_input(self, grad)
      scale: norms.channel_sums(Mul(grad, norms.group_unit(self)))
      bias: norms.channel_sums(grad)
  LayerNormalization:
    derivative:
      X: norms.through(Mul(grad, scale), x, terms.axes_from(axis, x), epsilon)
      Scale: |
        unit = norms.standardised(x, terms.axes_from(axis, x), epsilon)
        derive.unbroadcast(Mul(grad, unit), scale)
      B: derive.unbroadcast(grad, b) if b else None
  RMSNormalization:
    derivative:
      X: norms.through(Mul(grad, scale), x, terms.axes_from(axis, x), epsilon, centred=False)
      scale: |
        unit = norms.standardised(x, terms.axes_from(axis, x), epsilon, centred=False)
        derive.unbroadcast(Mul(grad, unit), scale)
  MeanVarianceNormalization:
    derivative:
      X: norms.mean_variance_input(self, grad)
  LpNormalization:
    derivative:
      input: norms.lp_input(self, grad)
  LRN:
    derivative:
      X: windows.lrn(self, grad)

  # Losses
  NegativeLogLikelihoodLoss:
    derivative:
      input: losses.Likelihood(self, input, target, weight, grad).of_log_prob()
      weight: losses.Likelihood(self, input, target, weight, grad).of_weights(loss)
  SoftmaxCrossEntropyLoss:
    derivative:
      scores: |
        logs = LogSoftmax(scores, axis=1)
        picked = losses.Likelihood(self, logs, labels, weights, grad).of_log_prob()
        both = Add(picked, grad_log_prob) if grad_log_prob else picked
        Sub(both, Mul(Exp(logs), ReduceSum(both, [1])))
      weights: |
        logs = LogSoftmax(scores, axis=1)
        losses.Likelihood(self, logs, labels, weights, grad).of_weights(output)
    examples:
      - {scores: "float32[3, 4]", labels: [1, 3, 0], weights: "float32[4]", ignore_index: 3}
