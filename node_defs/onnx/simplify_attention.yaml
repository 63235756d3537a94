# Brings the scores of attention to one form: Mul(MatMul(q, k), scale).

rules:
  # Only before a Softmax: elsewhere, as before a Floor, one rounding may matter.
  ScaleMaskedScores:
    group: simplify
    match: |
      product = MatMul(_, _)
      scores = Div(product, divisor)
      masked = Add(scores, mask)
      Softmax(masked, axis=axis)
    where:
      - facts.is_read_once(scores, masked)
      - scale = fusing.inverse(divisor)
    replace: Softmax(Add(Mul(product, scale), mask), axis=axis)
    examples:
      - {a: "float32[n, 2, 3]", b: "float32[3, 2]", divisor: "constant float32[] = 3", mask: "float32[2]", axis: -1}

  ScaleScores:
    group: simplify
    match: product = MatMul(_, _); scores = Div(product, divisor); Softmax(scores, axis=axis)
    where:
      - facts.is_read_once(scores)
      - scale = fusing.inverse(divisor)
    replace: Softmax(Mul(product, scale), axis=axis)
    examples: [{a: "float32[n, 2, 3]", b: "float32[3, 2]", divisor: "constant float32[] = 3", axis: -1}]

  # PyTorch scales both sides so that 16 bits do not overflow.
  JoinScales:
    group: simplify
    match: left = Mul(q, a); right = Mul(k, b); MatMul(left, right)
    where:
      - q.elem_kind in ("float32", "float64") and facts.is_read_once(left, right)
      - first = fusing.fraction(a)
      - second = fusing.fraction(b)
    replace: Mul(MatMul(q, k), first * second)
    examples: [{q: "float32[n, 2, 3]", k: "float32[3, 2]", a: &half "constant float32[] = 0.5", b: *half}]

  SwapLastAxes:
    group: simplify
    match: flat = Reshape(x, _, ...); y = Reshape(Transpose(flat, perm=[0, 2, 1]), _, ...); y
    where: order = extents.swapped_last(x, flat, y)
    replace: Transpose(x, perm=order)
    examples: [{x: "float32[n=2, 2, 3, 4]", shape: [-1, 3, 4], shape_2: [-1, 2, 4, 3]}]
