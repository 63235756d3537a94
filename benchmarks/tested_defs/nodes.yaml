# Twelve nodes, each with a reference, an expansion and a derivative, and twenty rules.
dialect:
  name: tested
  uses: [onnx]
  imports: [math, nodegen.support]

nodes:
  Unary:
    abstract: true
    inputs: {X: &floats {type_var: T, elem_kinds: [float32, float64]}}
    results: {Y: x.type}

  Binary:
    abstract: true
    inputs: {A: *floats, B: *floats}
    results:
      Y: broadcast(a, b)

  Square:
    extends: Unary
    reference: x * x
    expand: onnx.Mul(x, x)
    derivative:
      X: onnx.Mul(grad, onnx.Add(x, x))
  Leaky:
    extends: Unary
    members: {Alpha: {type: float, default: 0.01}}
    reference: numpy.where(x > 0, x, alpha * x)
    expand: onnx.LeakyRelu(x, alpha=alpha)
    derivative:
      X: onnx.Where(onnx.Greater(x, 0), grad, onnx.Mul(grad, alpha))
  Silu:
    extends: Unary
    reference: x / (1 + numpy.exp(-x))
    expand: onnx.Mul(x, onnx.Sigmoid(x))
    derivative:
      X: |
        gate = onnx.Sigmoid(x)
        onnx.Mul(grad, onnx.Add(gate, onnx.Mul(y, onnx.Sub(1, gate))))
  Relu6:
    extends: Unary
    reference: numpy.clip(x, 0, 6)
    expand: onnx.Clip(x, 0, 6)
    derivative:
      X: onnx.Where(onnx.And(onnx.Greater(x, 0), onnx.Less(x, 6)), grad, 0)
  Rsqrt:
    extends: Unary
    reference: 1 / numpy.sqrt(x)
    expand: onnx.Reciprocal(onnx.Sqrt(x))
    derivative:
      X: onnx.Mul(grad, onnx.Div(onnx.Mul(y, -0.5), x))
  Softmax:
    extends: Unary
    members: {Axis: {type: int, default: -1}}
    verify: [-x.type.rank <= axis < x.type.rank]
    reference: |
      e = numpy.exp(x - x.max(axis, keepdims=True))
      e / e.sum(axis, keepdims=True)
    expand: onnx.Softmax(x, axis=axis)
    derivative:
      X: onnx.Mul(y, onnx.Sub(grad, onnx.ReduceSum(onnx.Mul(grad, y), [axis])))
  Centre:
    extends: Unary
    verify: [x.type.rank > 0]
    reference: x - x.mean(-1, keepdims=True)
    expand: onnx.Sub(x, onnx.ReduceMean(x, [-1]))
    derivative:
      X: Centre(grad)
  RmsNorm:
    extends: Unary
    members: {Epsilon: {type: float, default: 1e-5}}
    verify: [x.type.rank > 0]
    reference: x / numpy.sqrt((x * x).mean(-1, keepdims=True) + epsilon)
    expand: onnx.Mul(x, Rsqrt(onnx.Add(onnx.ReduceMean(Square(x), [-1]), epsilon)))
    derivative:
      X: |
        scale = Rsqrt(onnx.Add(onnx.ReduceMean(Square(x), [-1]), epsilon))
        along = onnx.ReduceMean(onnx.Mul(grad, y), [-1])
        onnx.Mul(scale, onnx.Sub(grad, onnx.Mul(y, along)))
  SquaredDifference:
    extends: Binary
    commutative: true
    reference: (a - b) ** 2
    expand: Square(onnx.Sub(a, b))
    derivative:
      A: support.unbroadcast(onnx.Mul(grad, onnx.Mul(onnx.Sub(a, b), 2)), a)
      B: support.unbroadcast(onnx.Mul(grad, onnx.Mul(onnx.Sub(b, a), 2)), b)
  Gate:
    extends: Binary
    reference: a / (1 + numpy.exp(-b))
    expand: onnx.Mul(a, onnx.Sigmoid(b))
    derivative:
      A: support.unbroadcast(onnx.Mul(grad, onnx.Sigmoid(b)), a)
      B: support.unbroadcast(onnx.Mul(onnx.Mul(grad, y), onnx.Sigmoid(onnx.Neg(b))), b)
  Dense:
    inputs: {X: *floats, W: *floats, B: *floats}
    verify:
      - x.type.rank == w.type.rank == 2 and b.dims == w.dims[1:]
    results:
      Y: matmul(x, w)
    reference: x @ w + b
    expand: onnx.Gemm(x, w, b)
    derivative:
      X: onnx.Gemm(grad, w, trans_b=1)
      W: onnx.Gemm(x, grad, trans_a=1)
      B: onnx.ReduceSum(grad, [0], keepdims=0)
  SwapLast:
    inputs: {X: *floats}
    verify: [x.type.rank >= 2]
    results:
      Y: with_dims(x, [*x.dims[:-2], x.dims[-1], x.dims[-2]])
    reference: x.swapaxes(-1, -2)
    expand: onnx.Transpose(x, perm=[*range(x.type.rank - 2), x.type.rank - 1, x.type.rank - 2])
    derivative:
      X: SwapLast(grad)

rules:
  FuseSquare:
    match: onnx.Mul(x, x)
    where: &is_float ['x.elem_kind in ("float32", "float64")']
    replace: Square(x)
  FuseSilu:
    match: onnx.Mul(x, onnx.Sigmoid(x))
    where: *is_float
    replace: Silu(x)
  FuseGate:
    match: onnx.Mul(x, onnx.Sigmoid(y))
    where: *is_float
    replace: Gate(x, y)
  FuseRelu6:
    match: onnx.Min(onnx.Relu(x), 6)
    where: *is_float
    replace: Relu6(x)
  FuseRsqrt:
    match: onnx.Div(1, onnx.Sqrt(x))
    where: *is_float
    replace: Rsqrt(x)
  FuseSquaredDifference:
    match: Square(onnx.Sub(a, b))
    replace: SquaredDifference(a, b)
  FuseCentre:
    match: onnx.Sub(x, onnx.ReduceMean(x, [-1]))
    where: *is_float
    replace: Centre(x)
  FuseDense:
    match: onnx.Add(onnx.MatMul(x, w), b)
    where:
      - x.elem_kind in ("float32", "float64") and is_constant(w)
      - x.type.rank == w.type.rank == 2 and b.dims == w.dims[1:]
    replace: Dense(x, w, b)
  SwapTwice:
    match: SwapLast(SwapLast(x))
    replace: x
  CentreTwice:
    match: Centre(Centre(x))
    replace: Centre(x)
  ShiftedSoftmax:
    match: Softmax(Centre(x))
    replace: Softmax(x)
  LeakyOfRelu:
    match: Leaky(onnx.Relu(x), ...)
    replace: onnx.Relu(x)
  Negations:
    match: onnx.Neg(onnx.Neg(x))
    replace: x
  AddNegative:
    match: onnx.Add(a, onnx.Neg(b))
    replace: onnx.Sub(a, b)
  TimesOne:
    match: onnx.Mul(x, one)
    where: [uniform_value(one) == 1, one.type.rank == 0]
    replace: x
  Transposes:
    match: onnx.Transpose(onnx.Transpose(x, perm=p), perm=q)
    where: [p and q]
    replace: onnx.Transpose(x, perm=[p[i] for i in q])
  Reshapes:
    match: onnx.Reshape(onnx.Reshape(x, a), b)
    where: [is_constant(b), 0 not in constant_value(b)]
    replace: onnx.Reshape(x, b)
  LogOfSoftmax:
    match: onnx.Log(onnx.Softmax(x, axis=axis))
    replace: onnx.LogSoftmax(x, axis=axis)
  NotLess:
    match: onnx.Not(onnx.Less(a, b))
    replace: onnx.GreaterOrEqual(a, b)
  Factor:
    match: onnx.Add(onnx.Mul(x, a), onnx.Mul(x, b))
    replace: onnx.Mul(x, onnx.Add(a, b))
