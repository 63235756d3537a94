# First stage: the accelerator's nodes for ONNX's. A node that wants its channels last
# gets a Transpose on either side.

patterns:
  Fixed: {args: [w], match: w, where: is_constant(w)}
  Image: {args: [x], match: x, where: x.type.rank == 4, examples: [{x: "float32[n, 3, 7, 6]"}]}
  Heads:
    args: [x, split, zero, order]
    match: onnx.Transpose(onnx.Reshape(x, split, allowzero=zero), perm=order)
    examples: [{x: "float32[n=2, 3, 8]", split: [0, 0, 2, 4]}]
  SpatialMean:
    args: [x, keep]
    match:
      - onnx.ReduceMean(Image(x), [2, 3], keepdims=keep)
      - onnx.ReduceMean(Image(x), [-1, -2], keepdims=keep)

rules:
  SelectAttention:
    # With `verify`, a node beyond the accelerator's limits stays as it is.
    <<: &select {group: select, verify: true}
    priority: 2
    match: |
      queries = Heads(q, split, zero, [0, 2, 1, 3])
      keys = Heads(k, split, zero, [0, 2, 3, 1])
      values = Heads(v, split, zero, [0, 2, 1, 3])
      scores = onnx.Add(onnx.Mul(onnx.MatMul(queries, keys), scale), mask)
      mixed = onnx.MatMul(onnx.Softmax(scores, axis=-1), values)
      y = onnx.Reshape(onnx.Transpose(mixed, perm=[0, 2, 1, 3]), _, allowzero=_)
      y
    where:
      - y.dims == q.dims and queries.dims[::2] == q.dims[:2]
      - is_constant(scale) and scale.type.rank == 0
    replace: Attention(q, k, v, mask, heads=queries.dims[1], scale=uniform_value(scale))
    examples: [{scale: "constant float32[] = 0.5", mask: "float32[n=2, 1, 1, 3]", shape: [0, 0, 8]}]

  SelectDense:
    <<: *select
    priority: 1
    match:
      - onnx.Add(onnx.MatMul(x, Fixed(w)), Fixed(b))
      - onnx.Gemm(x, Fixed(w), Fixed(b))
    replace: Dense(x, w, b)
    examples: [{x: "float32[n, 3]", w: "constant float32[3, 2]", b: "constant float32[2]"}]

  SelectDenseWithoutBias:
    <<: *select
    match: onnx.MatMul(x, Fixed(w))
    replace: Dense(x, w)
    examples: [{x: "float32[n, 3]", w: "constant float32[3, 2]"}]

  SelectTransposedDense:
    <<: *select
    match: onnx.Gemm(x, Fixed(w), Fixed(b), trans_b=1)
    replace: Dense(x, literal(constant_value(w).T, w), b)
    examples: [{x: "float32[n, 3]", w: "constant float32[2, 3]", b: "constant float32[2]"}]

  SelectConv:
    <<: *select
    match: onnx.Conv(Image(x), Fixed(w), optional(b), strides=optional(strides), pads=optional(pads))
    replace: |
      weights = literal(constant_value(w).transpose(0, 2, 3, 1), w)
      y = Conv(onnx.Transpose(x, perm=[0, 2, 3, 1]), weights, b, strides=strides, pads=pads)
      onnx.Transpose(y, perm=[0, 3, 1, 2])
    examples: [{w: "constant float32[4, 3, 3, 2]", strides: [2, 1]}]

  SelectMaxPool:
    <<: *select
    match: onnx.MaxPool(Image(x), kernel_shape=window, strides=optional(strides), pads=optional(pads))
    replace: |
      image = onnx.Transpose(x, perm=[0, 2, 3, 1])
      y = MaxPool(image, window=window, strides=strides, pads=pads)
      onnx.Transpose(y, perm=[0, 3, 1, 2])
    examples: [{window: [3, 2], strides: [2, 1]}]

  SelectGlobalPool:
    <<: *select
    match: [onnx.GlobalAveragePool(Image(x)), "SpatialMean(x, keep=1)"]
    replace: onnx.Reshape(GlobalPool(onnx.Transpose(x, perm=[0, 2, 3, 1])), [0, 0, 1, 1])

  SelectFlatGlobalPool:
    <<: *select
    match: SpatialMean(x, keep=0)
    replace: GlobalPool(onnx.Transpose(x, perm=[0, 2, 3, 1]))

  SelectLayerNorm:
    <<: *select
    match: onnx.LayerNormalization(x, scale, shift, epsilon=epsilon)
    replace: LayerNorm(x, scale, shift, epsilon=epsilon)
    examples: [{x: "float32[n, 4]", scale: "float32[4]", shift: "float32[4]"}]

  SelectSoftmax:
    <<: *select
    match: onnx.Softmax(x, axis=axis)
    where: axis in (-1, x.type.rank - 1)
    replace: Softmax(x)

  SelectAdd: {<<: *select, match: "onnx.Add(a, b)", replace: "Add(a, b)"}
  SelectMul: {<<: *select, match: "onnx.Mul(a, b)", replace: "Mul(a, b)"}
  SelectRelu: {<<: *select, match: onnx.Relu(x), replace: 'Activate(x, activation="Relu")'}
  SelectGelu: {<<: *select, match: onnx.Gelu(x), replace: 'Activate(x, activation="Gelu")'}
