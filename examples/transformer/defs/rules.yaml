# Takes a simplified transformer at opset 23 to onnxruntime's fused operators.
dialect: {name: transformer, uses: [onnx, onnxruntime], imports: [numpy]}

patterns:
  # [batch, position, hidden] as [batch, position, head, feature].
  Split:
    args: [x]
    match: split = onnx.Reshape(x, dims); split
    where:
      - x.type.rank == 3 and split.type.rank == 4
      - shape_value(dims)[:2] == (0, 0) and split.dims[2] * split.dims[3] == x.dims[2] > 0
  Heads:
    args: [x]
    match: onnx.Transpose(Split(x), perm=[0, 2, 1, 3])
  Biased:
    args: [x, bias]
    match: onnx.Add(x, bias)
    where: [is_constant(bias), "bias.dims == x.dims[-1:]"]
  Projected:
    args: [x, w, bias]
    match: Biased(onnx.MatMul(x, w), bias)
    where: [is_constant(w), w.type.rank == 2]
  # The keys come transposed.
  Attended:
    args: [q, keys, v, scale, mask]
    match: |
      weights = onnx.Softmax(onnx.Add(onnx.Mul(onnx.MatMul(q, keys), scale), mask))
      onnx.Reshape(onnx.Transpose(onnx.MatMul(weights, v), perm=[0, 2, 1, 3]), dims)
    where:
      - q.elem_kind in ("float16", "float32") and scale.dims == () and uniform_value(scale)
      - mask.type.rank == 4 and weights.dims[:3] == q.dims[:3]
      - keys.dims[:2] == v.dims[:2] == q.dims[:2] and v.dims[2:] == (keys.dims[3], q.dims[3])
      - shape_value(dims) == (0, 0, q.dims[1] * q.dims[3])
  Residual:
    args: [x, skip]
    match: onnx.Add(x, skip)
    where:
      - x.elem_kind in ("float16", "float32")
      - x.type.rank == 3 and x.dims == skip.dims
  # Both halves of a head have the same angles.
  Twice:
    args: [angles]
    match: onnx.Concat(angles, angles, axis=-1)

rules:
  # It rotates before the heads are split, where attention takes its queries.
  FuseRotary:
    priority: 2
    match: |
      heads = Heads(x)
      first = onnx.Slice(heads, [0], middle, [3], [1])
      second = onnx.Slice(heads, middle, [9223372036854775807], [3], [1])
      cos = onnx.Unsqueeze(onnx.Cos(Twice(angles)), [1])
      sin = onnx.Unsqueeze(onnx.Sin(Twice(angles)), [1])
      turned = onnx.Add(onnx.Mul(heads, cos), onnx.Mul(onnx.Concat(onnx.Neg(second), first, axis=-1), sin))
      turned
    where:
      - x.elem_kind in ("float16", "float32") and turned.dims == heads.dims
      - half = heads.dims[3] // 2
      - shape_value(middle) == (half,) and heads.dims[3] == 2 * half > 0
      - angles.dims[1:] == (x.dims[1], half)
    replace: |
      rows = onnx.Reshape(angles, [-1, half])
      each = onnx.Reshape(onnx.Range(0, onnx.Gather(onnx.Shape(rows), 0), 1), onnx.Shape(angles, end=2), allowzero=1)
      positions = onnx.Expand(each, onnx.Shape(x, end=2))
      rotated = onnxruntime.RotaryEmbedding(x, positions, onnx.Cos(rows), onnx.Sin(rows))
      onnx.Transpose(onnx.Reshape(rotated, [0, 0, heads.dims[1], 2 * half]), perm=[0, 2, 1, 3])
    examples:
      - &rotary {x: "float32[n=2, s=3, 8]", dims: [0, 0, 2, 4], middle: [2], angles: "float32[1, s=3, 2]"}
      - {<<: *rotary, angles: "float32[n=2, s=3, 2]"}

  # An encoder's three projections become one.
  FuseSelfAttention:
    priority: 1
    match: |
      q = Heads(Projected(x, wq, bq))
      keys = onnx.Transpose(Split(Projected(x, wk, bk)), perm=[0, 2, 3, 1])
      Attended(q, keys, Heads(Projected(x, wv, bv)), scale, mask)
    where: wq.dims == wk.dims == wv.dims
    replace: |
      weights = numpy.concatenate([constant_value(w) for w in (wq, wk, wv)], axis=1)
      bias = numpy.concatenate([constant_value(b) for b in (bq, bk, bv)])
      length = onnx.Shape(x, start=1, end=2)
      square = onnx.Expand(mask, onnx.Concat(length, length, axis=0))
      onnxruntime.Attention(x, weights, bias, None, None, square, num_heads=q.dims[1], scale=uniform_value(scale))
    examples:
      - {x: &x "float32[n=2, s=3, 8]", wq: &w "constant float32[8, 8]", wk: *w, wv: *w, bq: &b "constant float32[8]", bk: *b, bv: *b,
         dims: &split [0, 0, 2, 4], dims_2: *split, dims_3: *split, dims_4: [0, 0, 8], scale: 0.5, mask: "float32[n=2, 1, 1, s=3]"}

  # A decoder's keys and values keep their heads, after the cache and the sharing among groups.
  FuseAttention:
    match: q = Heads(x); Attended(q, onnx.Transpose(k, perm=[0, 1, 3, 2]), v, scale, mask)
    replace: |
      sizes = onnx.Concat(onnx.Shape(x, start=1, end=2), onnx.Shape(k, start=2, end=3), axis=0)
      onnxruntime.MultiHeadAttention(
        x, k, v, None, None, onnx.Expand(mask, sizes), num_heads=q.dims[1], scale=uniform_value(scale))
    examples:
      - {x: *x, k: &k "float32[n=2, 2, t=5, 4]", v: *k, dims: *split, dims_2: [0, 0, 8], scale: 0.5, mask: "float32[1, 1, s=3, t=5]"}

  FuseBiasedSkipNorm:
    priority: 1
    match: |
      total = Residual(Biased(x, bias), skip)
      onnx.LayerNormalization(total, gamma, beta, epsilon=epsilon)
    where: total.has_one_use and gamma.type == beta.type == with_dims(x, x.dims[2:])
    replace: onnxruntime.SkipLayerNormalization(x, skip, gamma, beta, bias, epsilon=epsilon)
    examples: [{x: "float32[2, 3, 8]", skip: "float32[2, 3, 8]", bias: *b, gamma: *b, beta: *b}]

  # With the norm before a block, the sum is also the next residual.
  FuseSkipNorm:
    match: |
      total = Residual(x, skip)
      onnx.LayerNormalization(total, gamma, beta, epsilon=epsilon), total
    where: gamma.type == beta.type == with_dims(x, x.dims[2:])
    replace: |
      y, _, _, new_total = onnxruntime.SkipLayerNormalization(x, skip, gamma, beta, epsilon=epsilon)
      y, new_total

  FuseSkipRmsNorm:
    match: |
      total = Residual(x, skip)
      onnx.RMSNormalization(total, gamma, epsilon=epsilon), total
    where: gamma.type == with_dims(x, x.dims[2:])
    replace: |
      y, _, _, new_total = onnxruntime.SkipSimplifiedLayerNormalization(x, skip, gamma, epsilon=epsilon)
      y, new_total

  FuseBiasGelu:
    match: onnx.Gelu(Biased(x, bias))
    where: x.elem_kind == "float32" and x.type.rank > 0
    replace: onnxruntime.BiasGelu(x, bias)
