# Nodes whose operands must fit each other closely, with no example to start from.
dialect: {name: shaped, uses: [onnx]}

nodes:
  Conv:
    inputs:
      X: {elem_kinds: [float32], shape: [n, c, h, w]}
      Weight: {elem_kinds: [float32], shape: [oc, c // groups, kh, kw]}
      Bias: {elem_kinds: [float32], shape: [oc], optional: true}
    members: {Stride: uint, Groups: uint}
    verify:
      - stride >= 1 and groups >= 1 and c % groups == 0 and oc % groups == 0
      - 1 <= kh <= h and 1 <= kw <= w and min(n, c, oc) >= 1
    results:
      Y: with_dims(x, [n, oc, (h - kh) // stride + 1, (w - kw) // stride + 1])
    reference: |
      windows = numpy.lib.stride_tricks.sliding_window_view(x, (kh, kw), (2, 3))
      windows = windows[:, :, ::stride, ::stride]
      windows = windows.reshape(n, groups, c // groups, *windows.shape[2:])
      filters = weight.reshape(groups, oc // groups, c // groups, kh, kw)
      y = numpy.einsum("ngchwij,gocij->ngohw", windows, filters).reshape(self.y.dims)
      y if bias is None else y + bias[:, None, None]
    expand: onnx.Conv(x, weight, bias, strides=[stride, stride], group=groups)

  GroupedAttention:
    inputs:
      Q: {elem_kinds: [float32], shape: [b, s, width]}
      K: {elem_kinds: [float32], shape: [b, t, width // heads * kv_heads]}
      V: {elem_kinds: [float32], shape: [b, t, width // heads * kv_heads]}
      Mask: {elem_kinds: [float32], shape: [b, 1, s, t]}
    members: {Heads: uint, KvHeads: uint}
    verify:
      - min(b, s, t, width, heads, kv_heads) >= 1
      - heads % kv_heads == 0 and width % heads == 0
    results: {Y: q.type}
    reference: |
      queries = q.reshape(b, s, heads, -1)
      keys = k.reshape(b, t, kv_heads, -1).repeat(heads // kv_heads, 2)
      values = v.reshape(b, t, kv_heads, -1).repeat(heads // kv_heads, 2)
      scores = numpy.einsum("bshd,bthd->bhst", queries, keys) + mask
      e = numpy.exp(scores - scores.max(-1, keepdims=True))
      numpy.einsum("bhst,bthd->bshd", e / e.sum(-1, keepdims=True), values).reshape(q.shape)
    expand: |
      queries = onnx.Reshape(q, [0, 0, kv_heads, heads // kv_heads, -1])
      keys = onnx.Transpose(onnx.Reshape(k, [0, 0, kv_heads, 1, -1]), perm=[0, 2, 3, 4, 1])
      values = onnx.Transpose(onnx.Reshape(v, [0, 0, kv_heads, 1, -1]), perm=[0, 2, 3, 1, 4])
      scores = onnx.MatMul(onnx.Transpose(queries, perm=[0, 2, 3, 1, 4]), keys)
      y = onnx.MatMul(onnx.Softmax(onnx.Add(scores, onnx.Unsqueeze(mask, [1]))), values)
      onnx.Reshape(onnx.Transpose(y, perm=[0, 3, 1, 2, 4]), [0, 0, -1])

  Rotary:
    inputs:
      X: {elem_kinds: [float32], shape: [batch..., s, 2 * half]}
      Cos: {elem_kinds: [float32], shape: [s, half]}
      Sin: {elem_kinds: [float32], shape: [s, half]}
    verify: [half >= 1]
    results: {Y: x.type}
    reference: |
      a, b = x[..., :half], x[..., half:]
      numpy.concatenate([a * cos - b * sin, b * cos + a * sin], -1)
    expand: |
      a, b = onnx.Split(x, axis=-1, num_outputs=2)
      first = onnx.Sub(onnx.Mul(a, cos), onnx.Mul(b, sin))
      onnx.Concat([first, onnx.Add(onnx.Mul(b, cos), onnx.Mul(a, sin))], axis=-1)

rules:
  JoinRotations:
    match: Rotary(Rotary(x, cos, sin), cos2, sin2)
    replace: |
      joined_cos = onnx.Sub(onnx.Mul(cos, cos2), onnx.Mul(sin, sin2))
      Rotary(x, joined_cos, onnx.Add(onnx.Mul(sin, cos2), onnx.Mul(cos, sin2)))

  NegateWeights:
    match: Conv(onnx.Neg(x), w, optional(b), stride=stride, groups=groups)
    replace: Conv(x, onnx.Neg(w), b, stride=stride, groups=groups)
