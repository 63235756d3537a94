# Activations, and the products and convolutions into which onnxruntime fuses its neighbours.

nodes:
  Gelu:
    doc: Weights each element by the normal distribution's share below it.
    data_parallel: true
    inputs:
      X: &float {type_var: T, elem_kinds: [float16, bfloat16, float32, float64]}
    results:
      Y: &same {type: unknown(), type_var: T, infer: x.type}
    expand: onnx.Mul(onnx.Mul(x, onnx.Add(onnx.Erf(onnx.Div(x, 2**0.5)), 1.0)), 0.5)

  BiasGelu:
    doc: Adds a bias, and applies Gelu.
    inputs:
      A: {<<: *float, shape: [..., hidden]}
      B: {<<: *float, shape: [hidden]}
    results:
      C: {<<: *same, infer: a.type}
    expand: Gelu(onnx.Add(a, b))

  FastGelu:
    doc: Adds an optional bias, and applies Gelu's approximation by tanh.
    inputs:
      X: *float
      bias: {<<: *float, optional: true, shape: [_]}
    results: {Y: *same}
    expand: |
      z = terms.plus(x, bias)
      cubic = onnx.Add(z, onnx.Mul(onnx.Pow(z, literal(3.0, z)), 0.044715))
      onnx.Mul(onnx.Mul(z, 0.5), onnx.Add(onnx.Tanh(onnx.Mul(cubic, 0.7978845608028654)), 1.0))
    examples: [{x: "float32[2, 3]", bias: "float32[3]"}]

  QuickGelu:
    doc: Computes `x * sigmoid(alpha * x)`.
    data_parallel: true
    inputs: {X: *float}
    members:
      alpha: {type: float, default: 1.702, setter: true}
    results: {Y: *same}
    expand: onnx.Mul(x, onnx.Sigmoid(x if alpha == 1 else onnx.Mul(x, alpha)))

  FusedMatMul:
    doc: Multiplies matrices that may be transposed first, and scales the product.
    inputs: {A: *float, B: *float}
    members:
      alpha: &one {type: float, default: 1.0, setter: true}
      transA: &flag {type: int, default: 0, setter: true}
      transB: *flag
      transBatchA: *flag
      transBatchB: *flag
    results:
      Y:
        <<: *same
        infer: >-
          matmul(
          with_dims(a, [a.dims[i] for i in terms.factor_axes(a, trans_a, trans_batch_a)]),
          with_dims(b, [b.dims[i] for i in terms.factor_axes(b, trans_b, trans_batch_b)]))
    # With a vector, onnxruntime ignores what the other factor's flags say.
    verify: ["min(a.type.rank, b.type.rank) > 1 or not (trans_a or trans_b)"]
    expand: |
      product = onnx.MatMul(terms.factor(a, trans_a, trans_batch_a), terms.factor(b, trans_b, trans_batch_b))
      product if alpha == 1 else onnx.Mul(product, alpha)
    examples:
      - {a: "float32[2, 4, 3]", b: "float32[5, 4]", trans_a: 1, trans_b: 1, alpha: 0.5}
      - {a: "float32[3, 2, 6, 4]", b: "float32[5, 2, 6, 4]", trans_batch_a: 1, trans_batch_b: 1, trans_b: 1}

  FusedGemm:
    doc: Computes Gemm, and applies an activation.
    inputs:
      A: *float
      B: *float
      C: &maybe {<<: *float, optional: true}
    members:
      alpha: *one
      beta: *one
      transA: *flag
      transB: *flag
      activation: &name {type: str, optional: true, setter: true}
      activation_alpha: &number {type: float, optional: true, setter: true}
      activation_beta: *number
      activation_gamma: *number
    results:
      Y: {<<: *same, infer: "linear.gemm_type(a, b, c, trans_a, trans_b)"}
    examples: [{a: "float32[2, 3]", b: "float32[4, 3]", c: "float32[4]", trans_b: 1, activation: Relu}]

  FusedConv:
    doc: Computes Conv, adds Z, and applies an activation.
    inputs: {X: *float, W: *float, B: *maybe, Z: *maybe}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      group: {type: int, default: 1, setter: true}
      pads: &ints {type: ints, optional: true, setter: true}
      kernel_shape: {<<: *ints, implied: "w.dims[2:]"}
      strides: &ones {<<: *ints, implied: "[1] * len(kernel_shape)"}
      dilations: *ones
      activation: *name
      activation_params: {type: floats, optional: true, setter: true}
    results:
      Y:
        <<: *same
        infer: with_dims(x, conv.conv_dims(x, w, conv.Window(kernel_shape, strides, dilations, pads, auto_pad), group))
    examples: [{x: "float32[1, 2, 5, 6]", w: "float32[3, 2, 2, 3]", strides: [2, 1], pads: [1, 0, 1, 0], activation: Relu}]
