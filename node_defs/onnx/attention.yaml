# Attention and rotary embeddings.

amend:
  Attention:
    doc: "Weights values by the softmax of query-key products, with optional mask and cache."
    members:
      q_num_heads: {implied: "attention.heads(q, None).number"}
      kv_num_heads: {implied: "attention.heads(k, None).number"}
      scale: {implied: "attention.default_scale(attention.heads(q, q_num_heads))"}
      softmax_precision: {implied: cast.number_of(q)}
    results:
      Y:
        infer: >-
          None if attention.is_rank_disputed(q, self.q_num_heads) else
          attention.attention_type(q, attention.heads(q, q_num_heads), attention.heads(v, kv_num_heads))
      present_key:
        infer: with_dims(k, attention.with_past(attention.heads(k, kv_num_heads), past_key))
      present_value:
        infer: with_dims(v, attention.with_past(attention.heads(v, kv_num_heads), past_value))
      qk_matmul_output:
        infer: >-
          with_dims(q, [
          *attention.heads(q, q_num_heads)[:3],
          attention.with_past(attention.heads(k, kv_num_heads), past_key).length])
    # onnxruntime runs more than the specification allows.
    verify: [q.type.rank == k.type.rank == v.type.rank]
    examples:
      - {q: "float32[1, 2, 3, 4]", k: "float32[1, 2, 5, 4]", v: "float32[1, 2, 5, 6]"}
      - {q: "float32[1, 3, 8]", k: "float32[1, 5, 4]", v: "float32[1, 5, 6]", q_num_heads: 2, kv_num_heads: 1}

  FlexAttention: {doc: "Computes attention, with optional bodies that alter its scores and probabilities."}
  LinearAttention: {doc: "Computes attention from a state of fixed size that is updated token by token."}

  RotaryEmbedding:
    doc: "Encodes each token's position by rotating pairs of its features."
    members:
      num_heads: {implied: "attention.heads(x, None).number"}
    results:
      Y: {infer: "attention.rotary_type(x, self.num_heads)"}
    examples:
      - {x: "float32[1, 2, 3, 4]", cos_cache: "float32[1, 3, 2]", sin_cache: "float32[1, 3, 2]"}

# These bring the scores of attention to one form: Mul(MatMul(q, k), scale).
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
      - operands.is_read_once(scores, masked)
      - scale = attention.inverse_of(divisor)
    replace: Softmax(Add(Mul(product, scale), mask), axis=axis)
    examples:
      - {a: "float32[n, 2, 3]", b: "float32[3, 2]", divisor: "constant float32[] = 3", mask: "float32[2]", axis: -1}

  ScaleScores:
    group: simplify
    match: product = MatMul(_, _); scores = Div(product, divisor); Softmax(scores, axis=axis)
    where:
      - operands.is_read_once(scores)
      - scale = attention.inverse_of(divisor)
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
      - q.elem_kind in ("float32", "float64") and operands.is_read_once(left, right, scores, masked)
      - scale = attention.joined_scale(a, b)
    replace: Softmax(Add(Mul(MatMul(q, k), scale), mask), axis=axis)
    examples:
      - {q: &queries "float32[n, 2, 3]", k: &keys "float32[3, 2]", a: &half "constant float32[] = 0.5", b: *half, mask: "float32[2]", axis: -1}

  JoinScales:
    group: simplify
    match: left = Mul(q, a); right = Mul(k, b); scores = MatMul(left, right); Softmax(scores, axis=axis)
    where:
      - q.elem_kind in ("float32", "float64") and operands.is_read_once(left, right, scores)
      - scale = attention.joined_scale(a, b)
    replace: Softmax(Mul(MatMul(q, k), scale), axis=axis)
    examples: [{q: *queries, k: *keys, a: *half, b: *half, axis: -1}]
