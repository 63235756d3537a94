# What the accelerator can do. Its limits stand under `shape` and `verify`, and nowhere else.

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
    inputs:
      X: &image {<<: *float, shape: [n, h, w, c]}
      Weights: {<<: *float, shape: [oc, kh, kw, c]}
      Bias: {<<: *float, shape: [oc], optional: true}
    members: {Strides: uints, Pads: uints}
    verify:
      - len(strides) == 2 and len(pads) == 4
      - 1 <= min(strides) and max(strides) <= 2
      - kh <= 7 and kw <= 7
    results:
      Y: >-
        with_dims(x, [n, (h + pads[0] + pads[2] - kh) // strides[0] + 1,
        (w + pads[1] + pads[3] - kw) // strides[1] + 1, oc])
    expand: |
      image = onnx.Transpose(x, perm=[0, 3, 1, 2])
      filters = onnx.Transpose(weights, perm=[0, 3, 1, 2])
      y = onnx.Conv(image, filters, bias, strides=strides, pads=pads)
      Activate(onnx.Transpose(y, perm=[0, 2, 3, 1]), activation=activation)
    examples: [{strides: [2, 1], pads: [1, 0, 1, 1]}]

  Dense:
    doc: Multiplies the last axis by a matrix, and may add a bias.
    extends: Fusing
    annotations: {opcode: 0x11, unit: matrix}
    inputs:
      X: {<<: *float, shape: [batch..., k]}
      Weights: {<<: *float, shape: [k, n]}
      Bias: {<<: *float, shape: [n], optional: true}
    results: {Y: "with_dims(x, [*batch, n])"}
    expand: |
      y = onnx.MatMul(x, weights)
      Activate(y if bias is None else onnx.Add(y, bias), activation=activation)

  Attention:
    doc: Attention over tokens, whose width the heads share.
    annotations: {opcode: 0x12, unit: matrix}
    inputs:
      Q: &tokens {<<: *float, shape: [batch, length, width]}
      K: *tokens
      V: *tokens
      Mask: {<<: *float, shape: [batch, 1, rows, length]}
    members: {Heads: uint, Scale: float}
    verify:
      - heads > 0 and width % heads == 0
      - rows in (1, length)
    results: {Y: q.type}
    reference: |
      q, k, v = (t.reshape(batch, length, heads, -1) for t in (q, k, v))
      scores = numpy.einsum("bqhd,bkhd->bhqk", q, k) * scale + mask
      e = numpy.exp(scores - scores.max(-1, keepdims=True))
      y = numpy.einsum("bhqk,bkhd->bqhd", e / e.sum(-1, keepdims=True), v)
      y.reshape(batch, length, width)
    expand: |
      split = [0, 0, heads, -1]
      queries = onnx.Transpose(onnx.Reshape(q, split), perm=[0, 2, 1, 3])
      keys = onnx.Transpose(onnx.Reshape(k, split), perm=[0, 2, 3, 1])
      values = onnx.Transpose(onnx.Reshape(v, split), perm=[0, 2, 1, 3])
      scores = onnx.Add(onnx.Mul(onnx.MatMul(queries, keys), scale), mask)
      y = onnx.MatMul(onnx.Softmax(scores), values)
      onnx.Reshape(onnx.Transpose(y, perm=[0, 2, 1, 3]), [0, 0, -1])

  MaxPool:
    doc: The largest element of each window of an NHWC image.
    annotations: {opcode: 0x20, unit: vector}
    inputs: {X: *image}
    members: {Window: uints, Strides: uints, Pads: uints}
    verify:
      - len(window) == len(strides) == 2 and len(pads) == 4
      - 1 <= min(strides) and max(pads) < min(window) and max(window) <= 3
    results: {Y: unknown()}
    expand: |
      image = onnx.Transpose(x, perm=[0, 3, 1, 2])
      y = onnx.MaxPool(image, kernel_shape=window, strides=strides, pads=pads)
      onnx.Transpose(y, perm=[0, 2, 3, 1])
    examples: [{window: [3, 2], strides: [2, 1], pads: [1, 0, 1, 1]}]

  GlobalPool:
    doc: The mean of each channel of an NHWC image.
    annotations: {opcode: 0x21, unit: vector}
    inputs: {X: *image}
    results: {Y: "with_dims(x, [n, c])"}
    expand: onnx.ReduceMean(x, [1, 2], keepdims=0)

  LayerNorm:
    doc: Normalises the last axis, then scales and shifts it.
    annotations: {opcode: 0x30, unit: vector}
    inputs:
      X: &rows {<<: *float, shape: [..., c]}
      Scale: {<<: *float, shape: [c]}
      Shift: {<<: *float, shape: [c]}
    members: {Epsilon: float}
    results: {Y: x.type}
    expand: onnx.LayerNormalization(x, scale, shift, epsilon=epsilon)

  Softmax:
    doc: Softmax over the last axis. Only a reference says what it computes.
    annotations: {opcode: 0x31, unit: vector}
    inputs: {X: *rows}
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
