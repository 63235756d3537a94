# Activations, Clip and Dropout. Their Python is in elementwise.py.

amend:
  Relu:
    doc: "Replaces the negative elements by zero."
    results:
      Y:
        infer: x.type
        content: "elementwise.each(lambda item: max(item, 0), y, x)"
    derivative:
      X: terms.masked(grad, Greater(x, 0))

  LeakyRelu:
    doc: "Multiplies the negative elements by `alpha`, and keeps the others."
    results: {Y: {infer: x.type}}
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, alpha))

  PRelu:
    doc: "Multiplies the negative elements by the tensor `slope`, and keeps the others."
    results: {Y: {infer: x.type}}
    # onnxruntime runs more than the specification allows.
    verify: ["broadcast(x, slope).dims == x.dims"]
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, slope))
      slope: terms.unbroadcast(Where(Greater(x, 0), 0, Mul(grad, x)), slope)

  PReluV1:
    doc: "PRelu before opset 7, where `slope` is not broadcast by numpy's rule."
    results: {Y: {infer: x.type}}

  ThresholdedRelu:
    doc: "Keeps the elements above `alpha`, and replaces the others by zero."
    results: {Y: {infer: x.type}}
    derivative:
      X: terms.masked(grad, Greater(x, alpha))

  Shrink:
    doc: "Zeroes the elements within `lambd` of zero, and moves the rest inwards by `bias`."
    results: {output: {infer: input.type}}
    derivative:
      input: terms.masked(grad, Greater(Abs(input), lambd))

  Elu:
    doc: "Keeps positive elements, and maps the others to `alpha * (exp(x) - 1)`."
    results: {Y: {infer: x.type}}
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, Add(y, alpha)))

  Selu:
    doc: "Applies Elu with `alpha`, and multiplies the result by `gamma`."
    results: {Y: {infer: x.type}}
    derivative:
      X: Mul(grad, Where(Greater(x, 0), gamma, Add(y, alpha * gamma)))

  SeluV1:
    doc: "Selu before opset 6, whose defaults for `alpha` and `gamma` have fewer digits."
    results: {Y: {infer: x.type}}

  Celu:
    doc: "Keeps positive elements, and maps the others to `alpha * (exp(x / alpha) - 1)`."
    results: {Y: {infer: x.type}}
    derivative:
      X: Where(Greater(x, 0), grad, Mul(grad, Exp(Div(x, alpha))))

  Sigmoid:
    doc: "Gives `1 / (1 + exp(-x))` for each element."
    results: {Y: {infer: x.type}}
    derivative:
      X: Mul(grad, Mul(y, Sub(1, y)))

  HardSigmoid:
    doc: "Limits `alpha * x + beta` to the range from 0 to 1, for each element."
    results: {Y: {infer: x.type}}
    derivative:
      X: terms.masked(Mul(grad, alpha), And(Greater(y, 0), Less(y, 1)))

  HardSwish:
    doc: "Gives `x * clip(x / 6 + 0.5, 0, 1)` for each element."
    results: {Y: {infer: x.type}}
    derivative:
      X: |
        between = Mul(grad, Add(Div(x, 3), 0.5))
        terms.masked(Where(Less(x, 3), between, grad), Greater(x, -3))

  Swish:
    doc: "Gives `x * sigmoid(alpha * x)` for each element."
    results: {Y: {infer: x.type}}
    derivative:
      X: |
        gate = Sigmoid(Mul(x, alpha))
        Mul(grad, Add(gate, Mul(Mul(y, alpha), Sub(1, gate))))

  Tanh:
    doc: "Takes the hyperbolic tangent of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Mul(grad, Sub(1, Mul(output, output)))

  Softplus:
    doc: "Gives `log(1 + exp(x))` for each element."
    results: {Y: {infer: x.type}}
    derivative:
      X: Mul(grad, Sigmoid(x))

  Softsign:
    doc: "Gives `x / (1 + abs(x))` for each element."
    results: {output: {infer: input.type}}
    derivative:
      input: |
        divisor = Add(Abs(input), 1)
        Div(grad, Mul(divisor, divisor))

  Mish:
    doc: "Gives `x * tanh(softplus(x))` for each element."
    results: {Y: {infer: x.type}}
    derivative:
      X: |
        gate = Tanh(Softplus(x))
        Mul(grad, Add(gate, Mul(Mul(x, Sigmoid(x)), Sub(1, Mul(gate, gate)))))

  Gelu:
    doc: "Multiplies each element by the normal distribution's CDF at it, or a tanh estimate."
    results: {Y: {infer: x.type}}
    derivative:
      X: |
        square = Mul(x, x)
        root = math.sqrt(2 / math.pi)
        inner = Tanh(Mul(Mul(x, root), Add(Mul(square, 0.044715), 1)))
        inner_slope = Mul(Sub(1, Mul(inner, inner)), Add(Mul(square, 0.134145), 1))
        gate = inner if approximate == "tanh" else Erf(Mul(x, math.sqrt(0.5)))
        slope = inner_slope if approximate == "tanh" else Exp(Mul(square, -0.5))
        Mul(Mul(grad, 0.5), Add(Add(gate, 1), Mul(Mul(x, root), slope)))
    examples:
      - {approximate: tanh}

  GeGLU: {doc: "Multiplies the Gelu of the first input by the second."}
  SwiGLU: {doc: "Multiplies the Swish of the first input by the second."}

  Clip:
    doc: "Limits each element to the range from `min` to `max`."
    results:
      output:
        infer: input.type
        content: elementwise.clip_content(output, input, min, max)
    derivative:
      input: elementwise.clip_input_grad(self, grad)
      min: elementwise.clip_min_grad(self, grad)
      max: elementwise.clip_max_grad(self, grad)

  ClipV1:
    doc: "Clip before opset 6, where the bounds are members that have no defaults."
    members:
      min: {implied: "-3.4028235e38"}
      max: {implied: "3.4028235e38"}
    results:
      output:
        infer: input.type

  ClipV6:
    doc: "Clip in opsets 6 to 10, where the bounds are members and not inputs."
    results: {output: {infer: input.type}}

  Dropout:
    doc: "In training, zeroes random elements and scales up the rest; otherwise copies."
    random: true
    results:
      output: {infer: data.type}
      mask: {infer: "tensor('bool', data.dims)"}
    derivative:
      data: elementwise.dropout_grad(self, grad)

  DropoutV1:
    doc: "Dropout before opset 7, where `ratio` and `is_test` are members."
    random: true
    results:
      output: {infer: data.type}
      mask: {infer: data.type}

  DropoutV7:
    doc: "Dropout in opsets 7 to 11, with `ratio` as a member and no switch for training."
    random: true
    # The kind of its mask depends on the opset.
    results:
      output: {infer: data.type}

# The fusions go before the rules that would take a part of their patterns.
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

  JoinRelus:
    group: simplify
    match: y = Relu(_); Relu(y)
    replace: y

  JoinClips:
    group: simplify
    match: Clip(Clip(x, optional(a), optional(b)), optional(c), optional(d))
    where:
      - x.elem_kind in operands.FLOATS
      - bounds = elementwise.joined_bounds((a, b), (c, d))
    replace: Clip(x, bounds.low, bounds.high)
    examples: [{x: "float32[4]", a: &low "constant float32[] = -1", b: &high "constant float32[] = 2", c: "constant float32[] = 0.5", d: null}]

  JoinReluAndClip:
    group: simplify
    match:
      - Clip(Relu(x), optional(low), optional(high))
      - Relu(Clip(x, optional(low), optional(high)))
    where:
      - x.elem_kind in operands.FLOATS
      - bounds = elementwise.joined_bounds((0, None), (low, high))
    replace: Clip(x, bounds.low, bounds.high)
    examples: [{x: "float32[4]", low: *low, high: *high}]

  # Neither fires if the mask is read.
  DropDropout:
    group: simplify
    match: Dropout(x, _, optional(training), ...)
    where: training is None or operands.number(training) == 0
    replace: x

  DropDropoutV7:
    group: simplify
    match: DropoutV7(x, ...)
    replace: x
