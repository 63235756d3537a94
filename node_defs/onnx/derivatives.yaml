# For each input, its gradient in terms of `grad`, the gradient of the first result.
# `None` says that no gradient flows; inputs that are always integers need no entry.

amend:
  # Arithmetic
  Add:
    derivative:
      A: derive.unbroadcast(grad, a, c)
      B: derive.unbroadcast(grad, b, c)
  Sub:
    derivative:
      A: derive.unbroadcast(grad, a, c)
      B: derive.unbroadcast(Neg(grad), b, c)
  Mul:
    derivative:
      A: derive.unbroadcast(Mul(grad, b), a, c)
      B: derive.unbroadcast(Mul(grad, a), b, c)
  Div:
    derivative:
      A: derive.unbroadcast(Div(grad, b), a, c)
      B: derive.unbroadcast(Neg(Mul(grad, Div(c, b))), b, c)
  Pow:
    derivative:
      X: |
        power = CastLike(y, x)
        slope = Mul(power, Pow(x, Sub(power, 1)))
        derive.unbroadcast(Where(Equal(power, 0), 0, Mul(grad, slope)), x, z)
      Y: |
        slope = Mul(z, Log(Where(Equal(x, 0), 1, x)))
        CastLike(derive.unbroadcast(Mul(grad, slope), y, z), y)
  Sum:
    derivative:
      data_0: "[derive.unbroadcast(grad, x, sum) for x in data_0]"
  Mean:
    derivative:
      data_0: "[derive.unbroadcast(Div(grad, len(data_0)), x, mean) for x in data_0]"
  Max:
    derivative:
      data_0: derive.extremum(data_0, max, grad)
  Min:
    derivative:
      data_0: derive.extremum(data_0, min, grad)
  Neg:
    derivative:
      X: Neg(grad)
  Abs:
    derivative:
      X: Mul(grad, Sign(x))
  Reciprocal:
    derivative:
      X: Neg(Mul(grad, Mul(y, y)))
  Sqrt:
    derivative:
      X: Div(grad, Add(y, y))
  Exp:
    derivative:
      input: Mul(grad, output)
  Log:
    derivative:
      input: Div(grad, input)
  Erf:
    derivative:
      input: Mul(grad, Mul(Exp(Neg(Mul(input, input))), 2 / math.sqrt(math.pi)))
  Sin:
    derivative:
      input: Mul(grad, Cos(input))
  Cos:
    derivative:
      input: Neg(Mul(grad, Sin(input)))

  # Activations
  Relu:
    derivative:
      X: derive.masked(grad, Greater(x, 0))
  LeakyRelu:
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, alpha))
  PRelu:
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, slope))
      slope: derive.unbroadcast(Where(Greater(x, 0), 0, Mul(grad, x)), slope)
  ThresholdedRelu:
    derivative:
      X: derive.masked(grad, Greater(x, alpha))
  Elu:
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, Add(y, alpha)))
  Selu:
    derivative:
      X: Mul(grad, Where(Greater(x, 0), gamma, Add(y, alpha * gamma)))
  Celu:
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, Exp(Div(x, alpha))))
  Sigmoid:
    derivative:
      X: Mul(grad, Mul(y, Sub(1, y)))
  HardSigmoid:
    derivative:
      X: derive.masked(Mul(grad, alpha), And(Greater(y, 0), Less(y, 1)))
  HardSwish:
    derivative:
      X: |
        between = Mul(grad, Add(Div(x, 3), 0.5))
        derive.masked(Where(Less(x, 3), between, grad), Greater(x, -3))
  Swish:
    derivative:
      X: |
        gate = Sigmoid(Mul(x, alpha))
        Mul(grad, Add(gate, Mul(Mul(y, alpha), Sub(1, gate))))
  Tanh:
    derivative:
      input: Mul(grad, Sub(1, Mul(output, output)))
  Softplus:
    derivative:
      X: Mul(grad, Sigmoid(x))
  Softsign:
    derivative:
      input: |
        divisor = Add(Abs(input), 1)
        Div(grad, Mul(divisor, divisor))
  Mish:
    derivative:
      X: |
        gate = Tanh(Softplus(x))
        Mul(grad, Add(gate, Mul(Mul(x, Sigmoid(x)), Sub(1, Mul(gate, gate)))))
  Gelu:
    derivative:
      X: |
        square = Mul(x, x)
        root = math.sqrt(2 / math.pi)
        inner = Tanh(Mul(Mul(x, root), Add(Mul(square, 0.044715), 1)))
        inner_slope = Mul(Sub(1, Mul(inner, inner)), Add(Mul(square, 0.134145), 1))
        gate = inner if approximate == "tanh" else Erf(Mul(x, math.sqrt(0.5)))
        slope = inner_slope if approximate == "tanh" else Exp(Mul(square, -0.5))
        Mul(Mul(grad, 0.5), Add(Add(gate, 1), Mul(Mul(x, root), slope)))
  Softmax:
    derivative:
      input: Mul(output, Sub(grad, ReduceSum(Mul(grad, output), [axis])))
  LogSoftmax:
    derivative:
      input: Sub(grad, Mul(Exp(output), ReduceSum(grad, [axis])))

  # Selection and conversion
  Where:
    derivative:
      X: derive.unbroadcast(Where(condition, grad, 0), x, output)
      Y: derive.unbroadcast(Where(condition, 0, grad), y, output)
  Clip:
    derivative:
      input: derive.clip_input(self, grad)
      min: derive.clip_min(self, grad)
      max: derive.clip_max(self, grad)
  Cast:
    derivative:
      input: derive.cast(self, grad)
  CastLike:
    derivative:
      input: CastLike(grad, input)
      target_type: None
  Identity:
    derivative:
      input: grad
  Dropout:
    derivative:
      data: derive.dropout(self, grad)
  Trilu:
    derivative:
      input: Trilu(grad, k, upper=upper)

  # Products, convolutions and pools
  MatMul:
    derivative:
      A: derive.matmul_a(self, grad)
      B: derive.matmul_b(self, grad)
  Gemm:
    derivative:
      A: |
        straight = Gemm(grad, b, alpha=alpha, trans_b=1 - trans_b)
        Transpose(straight) if trans_a else straight
      B: |
        straight = Gemm(a, grad, alpha=alpha, trans_a=1 - trans_a)
        Transpose(straight) if trans_b else straight
      C: derive.unbroadcast(Mul(grad, beta), c) if c else None
  Conv:
    derivative:
      X: windows.conv_input(self, grad)
      W: windows.conv_weights(self, grad)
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

  # Reductions
  ReduceSum:
    derivative:
      data: derive.spread(derive.with_reduced_axes(self, grad), data)
  ReduceMean:
    derivative:
      data: derive.spread_mean(derive.with_reduced_axes(self, grad), data)
  ReduceMax:
    derivative:
      data: derive.reduce_extremum(self, grad)
  ReduceMin:
    derivative:
      data: derive.reduce_extremum(self, grad)
  ReduceL2:
    derivative:
      data: |
        ratio = terms.ratio_or_zero(grad, reduced)
        Mul(data, derive.with_reduced_axes(self, ratio))

  # Shapes
  Reshape: &same_elements
    derivative:
      data: terms.reshape_like(grad, data)
  Squeeze: *same_elements
  Unsqueeze: *same_elements
  Flatten:
    derivative:
      input: terms.reshape_like(grad, input)
  Transpose:
    derivative:
      data: Transpose(grad, perm=self.perm and sorted(range(len(perm)), key=perm.__getitem__))
  Expand:
    derivative:
      input: derive.unbroadcast(grad, input)
  Concat:
    derivative:
      inputs: derive.concat(self, grad)
  Split:
    derivative:
      input: Concat(grad, axis=axis)
  Slice:
    derivative:
      data: derive.unpick(grad, Slice(terms.positions(data), starts, ends, axes, steps), data)
  Tile:
    derivative:
      input: derive.unpick(grad, Tile(terms.positions(input), repeats), input)
  Pad:
    derivative:
      data: derive.pad_data(self, grad)
      constant_value: derive.pad_constant(self, grad)
  Gather:
    derivative:
      data: derive.gather(self, grad)
  GatherElements:
    derivative:
      data: derive.unpick(grad, GatherElements(terms.positions(data), indices, axis=axis), data)

  # These give integers or bools, whatever they read.
  Shape: &no_gradient
    derivative: {data: None}
  Size: *no_gradient
  ArgMax: *no_gradient
  ArgMin: *no_gradient
  Equal: &comparison
    derivative: {A: None, B: None}
  Greater: *comparison
  GreaterOrEqual: *comparison
  Less: *comparison
  LessOrEqual: *comparison
  IsInf: &test
    derivative: {X: None}
  IsNaN: *test
  NonZero: *test
