# Activations that newer opsets have an operator for. They go before the rules that
# would take a part of their patterns.

rules:
  FuseGelu:
    group: simplify
    priority: 1
    match:
      - Mul(Mul(x, Add(Erf(Div(x, approx(1.414214))), 1)), 0.5)
      - Mul(Mul(x, 0.5), Add(Erf(Div(x, approx(1.414214))), 1))
      - Mul(x, Mul(Add(Erf(Div(x, approx(1.414214))), 1), 0.5))
      - Mul(Mul(x, Add(Erf(Mul(x, approx(0.707107))), 1)), 0.5)
      - Mul(Mul(x, 0.5), Add(Erf(Mul(x, approx(0.707107))), 1))
      - Mul(x, Mul(Add(Erf(Mul(x, approx(0.707107))), 1), 0.5))
    where: x.elem_kind in ("float16", "float32")
    replace: Gelu(x)

  FuseTanhGelu:
    group: simplify
    priority: 1
    match:
      - |
        curve = Tanh(Mul(Add(x, Mul(Pow(x, 3), approx(0.044715))), approx(0.797885)))
        Mul(Mul(x, 0.5), Add(curve, 1))
      - |
        curve = Tanh(Mul(Add(x, Mul(Pow(x, 3), approx(0.044715))), approx(0.797885)))
        Mul(x, Mul(Add(curve, 1), 0.5))
      - |
        cube = Mul(x, Mul(x, x))
        curve = Tanh(Mul(Add(x, Mul(cube, approx(0.044715))), approx(0.797885)))
        Mul(Mul(x, Add(curve, 1)), 0.5)
    where: x.elem_kind in ("float16", "float32")
    replace: Gelu(x, approximate="tanh")

  FuseHardSwish:
    group: simplify
    match: Mul(x, HardSigmoid(x, alpha=approx(0.1666667)))
    replace: HardSwish(x)

  # What a conversion from opset 12 or earlier leaves where it does not know the rank.
  UnflattenSoftmax:
    group: simplify
    priority: 1
    match:
      - y = Reshape(Softmax(Flatten(x, axis=axis), axis=inner), _, ...); y
      - y = Reshape(Expand(Reshape(Softmax(Flatten(x, axis=axis), axis=inner), [-1]), Sign(_)), _); y
    where: inner in (1, -1) and axis in (-1, x.type.rank - 1) and facts.same_dims(x, y)
    replace: Softmax(x)
    examples: &flattened [{x: "float32[n=2, 3, 2]", axis: 2, inner: -1, shape: [-1, 3, 2]}]

  UnflattenLogSoftmax:
    group: simplify
    priority: 1
    match:
      - y = Reshape(LogSoftmax(Flatten(x, axis=axis), axis=inner), _, ...); y
      - y = Reshape(Expand(Reshape(LogSoftmax(Flatten(x, axis=axis), axis=inner), [-1]), Sign(_)), _); y
    where: inner in (1, -1) and axis in (-1, x.type.rank - 1) and facts.same_dims(x, y)
    replace: LogSoftmax(x)
    examples: *flattened
