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
  Tan:
    derivative:
      input: Mul(grad, Add(Mul(output, output), 1))
  Asin:
    derivative:
      input: Div(grad, Sqrt(Mul(Sub(1, input), Add(1, input))))
  Acos:
    derivative:
      input: Neg(Div(grad, Sqrt(Mul(Sub(1, input), Add(1, input)))))
  Atan:
    derivative:
      input: Div(grad, Add(Mul(input, input), 1))
  Sinh:
    derivative:
      input: Mul(grad, Cosh(input))
  Cosh:
    derivative:
      input: Mul(grad, Sinh(input))
  Asinh:
    derivative:
      input: Div(grad, Sqrt(Add(Mul(input, input), 1)))
  Acosh:
    derivative:
      input: Div(grad, Sqrt(Mul(Sub(input, 1), Add(input, 1))))
  Atanh:
    derivative:
      input: Div(grad, Mul(Sub(1, input), Add(1, input)))
  Mod:
    derivative:
      A: derive.unbroadcast(grad, a, c)
      B: |
        # Flooring a / b could give one more than the remainder was taken with.
        quotient = Round(Div(Sub(a, c), b))
        derive.unbroadcast(Neg(Mul(grad, quotient)), b, c)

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
  Shrink:
    derivative:
      input: derive.masked(grad, Greater(Abs(input), lambd))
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

  # These are constant between their steps.
  Ceil: &steps
    derivative: {X: None}
  Floor: *steps
  Round: *steps
  Sign: &flat
    derivative: {input: None}
  Hardmax: *flat

  # These read only a shape and an element kind.
  EyeLike: *flat
  RandomNormalLike: &noise
    <<: *flat
    # Finite differences of random numbers say nothing.
    tolerance: {derivative: .inf}
  RandomUniformLike: *noise
