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

  # PyTorch scales both sides so that 16 bits do not overflow. The product is larger without
  # the scales, so they are joined only for attention, whose scores are nowhere near 1e37.
  JoinMaskedScales:
    group: simplify
    match: |
      left = Mul(q, a)
      right = Mul(k, b)
      scores = MatMul(left, right)
      masked = Add(scores, mask)
      Softmax(masked, axis=axis)
    where:
      - q.elem_kind in ("float32", "float64") and facts.is_read_once(left, right, scores, masked)
      - scale = fusing.joined_scale(a, b)
    replace: Softmax(Add(Mul(MatMul(q, k), scale), mask), axis=axis)
    examples:
      - {q: &queries "float32[n, 2, 3]", k: &keys "float32[3, 2]", a: &half "constant float32[] = 0.5", b: *half, mask: "float32[2]", axis: -1}

  JoinScales:
    group: simplify
    match: left = Mul(q, a); right = Mul(k, b); scores = MatMul(left, right); Softmax(scores, axis=axis)
    where:
      - q.elem_kind in ("float32", "float64") and facts.is_read_once(left, right, scores)
      - scale = fusing.joined_scale(a, b)
    replace: Softmax(Mul(MatMul(q, k), scale), axis=axis)
    examples: [{q: *queries, k: *keys, a: *half, b: *half, axis: -1}]

  SwapLastAxes:
    group: simplify
    match: flat = Reshape(x, _, ...); y = Reshape(Transpose(flat, perm=[0, 2, 1]), _, ...); y
    where: order = extents.swapped_last(x, flat, y)
    replace: Transpose(x, perm=order)
    examples: [{x: "float32[n=2, 2, 3, 4]", shape: [-1, 3, 4], shape_2: [-1, 2, 4, 3]}]
