# What the accelerator can do. Its limits stand under `verify`, and nowhere else.

dialect:
  name: npu
  domain: com.example.npu
  uses: [onnx]
  annotations: {revision: 3}

enums:
  Activation: [Identity, Relu, Gelu]

nodes:
  Fusing:
    doc: Applies an activation to its result, at no cost.
    abstract: true
    members:
      Activation: {type: Activation, default: Identity}

  Activate:
    doc: An activation that had no layer to go into.
    extends: Fusing
    annotations: {opcode: 0x01, unit: vector}
    inputs: {X: &float {elem_kinds: [float32]}}
    results: {Y: x.type}
    expand: >-
      onnx.Relu(x) if activation == "Relu" else onnx.Gelu(x) if activation == "Gelu" else x

  Elementwise:
    abstract: true
    extends: Fusing
    annotations: {unit: vector}
    inputs: {A: *float, B: *float}
    results: {Y: "broadcast(a, b)"}
    commutative: true

  Add:
    doc: The sum of two tensors, which broadcast.
    extends: Elementwise
    annotations: {opcode: 0x02}
    expand: Activate(onnx.Add(a, b), activation=activation)

  Mul:
    doc: The product of two tensors, which broadcast.
    extends: Elementwise
    annotations: {opcode: 0x03}
    expand: Activate(onnx.Mul(a, b), activation=activation)

  Conv:
    doc: Convolves an NHWC image with OHWI weights.
    extends: Fusing
    annotations: {opcode: 0x10, unit: matrix}
    inputs: {X: *float, Weights: *float, Bias: {<<: *float, optional: true}}
    members: {Strides: uints, Pads: uints}
    verify:
      - x.type.rank == weights.type.rank == 4 and x.dims[3] == weights.dims[3]
      - bias is None or bias.dims == weights.dims[:1]
      - len(strides) == 2 and len(pads) == 4
      - 1 <= min(strides) and max(strides) <= 2
      - max(weights.dims[1:3]) <= 7
    results:
      Y: >-
        with_dims(x, [x.dims[0], *[(x.dims[1 + i] + pads[i] + pads[2 + i] - weights.dims[1 + i])
        // strides[i] + 1 for i in (0, 1)], weights.dims[0]])
    expand: |
      image = onnx.Transpose(x, perm=[0, 3, 1, 2])
      filters = onnx.Transpose(weights, perm=[0, 3, 1, 2])
      y = onnx.Conv(image, filters, bias, strides=strides, pads=pads)
      Activate(onnx.Transpose(y, perm=[0, 2, 3, 1]), activation=activation)
    examples:
      - x: float32[n, 7, 6, 3]
        weights: constant float32[4, 3, 2, 3]
        bias: constant float32[4]
        strides: [2, 1]
        pads: [1, 0, 1, 1]

  Dense:
    doc: Multiplies the last axis by a matrix, and may add a bias.
    extends: Fusing
    annotations: {opcode: 0x11, unit: matrix}
    inputs: {X: *float, Weights: *float, Bias: {<<: *float, optional: true}}
    verify:
      - weights.type.rank == 2
      - bias is None or bias.dims == weights.dims[1:]
    results: {Y: "matmul(x, weights)"}
    expand: |
      y = onnx.MatMul(x, weights)
      Activate(y if bias is None else onnx.Add(y, bias), activation=activation)
    examples: [{x: "float32[n, 3]", weights: "float32[3, 2]", bias: "float32[2]"}]

  Attention:
    doc: Attention over [batch, sequence, width] tensors, whose width the heads share.
    annotations: {opcode: 0x12, unit: matrix}
    inputs: {Q: *float, K: *float, V: *float, Mask: *float}
    members: {Heads: uint, Scale: float}
    verify:
      - q.type.rank == 3 and q.dims == k.dims == v.dims
      - heads > 0 and q.dims[2] % heads == 0
      - mask.dims in [(q.dims[0], 1, rows, q.dims[1]) for rows in (1, q.dims[1])]
    results: {Y: q.type}
    reference: |
      q, k, v = (t.reshape(*t.shape[:2], heads, -1) for t in (q, k, v))
      scores = numpy.einsum("bqhd,bkhd->bhqk", q, k) * scale + mask
      e = numpy.exp(scores - scores.max(-1, keepdims=True))
      y = numpy.einsum("bhqk,bkhd->bqhd", e / e.sum(-1, keepdims=True), v)
      y.reshape(*y.shape[:2], -1)
    expand: |
      split = [0, 0, heads, -1]
      queries = onnx.Transpose(onnx.Reshape(q, split), perm=[0, 2, 1, 3])
      keys = onnx.Transpose(onnx.Reshape(k, split), perm=[0, 2, 3, 1])
      values = onnx.Transpose(onnx.Reshape(v, split), perm=[0, 2, 1, 3])
      scores = onnx.Add(onnx.Mul(onnx.MatMul(queries, keys), scale), mask)
      y = onnx.MatMul(onnx.Softmax(scores), values)
      onnx.Reshape(onnx.Transpose(y, perm=[0, 2, 1, 3]), [0, 0, -1])
    examples:
      - {q: &tokens "float32[n=2, 3, 8]", k: *tokens, v: *tokens, mask: "float32[n=2, 1, 1, 3]", heads: 2}

  MaxPool:
    doc: The largest element of each window of an NHWC image.
    annotations: {opcode: 0x20, unit: vector}
    inputs: {X: *float}
    members: {Window: uints, Strides: uints, Pads: uints}
    verify:
      - x.type.rank == 4 and len(window) == len(strides) == 2 and len(pads) == 4
      - 1 <= min(strides) and max(pads) < min(window) and max(window) <= 3
    results: {Y: unknown()}
    expand: |
      image = onnx.Transpose(x, perm=[0, 3, 1, 2])
      y = onnx.MaxPool(image, kernel_shape=window, strides=strides, pads=pads)
      onnx.Transpose(y, perm=[0, 2, 3, 1])
    examples: [{x: "float32[n, 7, 6, 3]", window: [3, 2], strides: [2, 1], pads: [1, 0, 1, 1]}]

  GlobalPool:
    doc: The mean of each channel of an NHWC image, as [batch, channels].
    annotations: {opcode: 0x21, unit: vector}
    inputs: {X: *float}
    verify: [x.type.rank == 4]
    results: {Y: "with_dims(x, [x.dims[0], x.dims[3]])"}
    expand: onnx.ReduceMean(x, [1, 2], keepdims=0)

  LayerNorm:
    doc: Normalises the last axis, then scales and shifts it.
    annotations: {opcode: 0x30, unit: vector}
    inputs: {X: *float, Scale: *float, Shift: *float}
    members: {Epsilon: float}
    verify:
      - x.type.rank >= 1 and scale.dims == shift.dims == x.dims[-1:]
    results: {Y: x.type}
    expand: onnx.LayerNormalization(x, scale, shift, epsilon=epsilon)
    examples: [{x: "float32[n, 4]", scale: "float32[4]", shift: "float32[4]"}]

  Softmax:
    doc: Softmax over the last axis. Only a reference says what it computes.
    annotations: {opcode: 0x31, unit: vector}
    inputs: {X: *float}
    verify: [x.type.rank >= 1]
    results: {Y: x.type}
    reference: |
      e = numpy.exp(x - x.max(-1, keepdims=True, initial=-numpy.inf))
      e / e.sum(-1, keepdims=True)

  Group:
    doc: One call of the accelerator, which runs the nodes of its body.
    inputs: {Args: {variadic: true}}
    members:
      Body: {type: function, parameters: "[arg.type for arg in args]"}
    verify: [len(args) == len(body.inputs)]
    results:
      Results: {variadic: true, type: "[output.type for output in body.outputs]"}
    expand: inline_body(body, args)
