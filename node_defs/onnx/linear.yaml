# Products and linear algebra.

amend:
  MatMul:
    doc: "Multiplies matrices, with broadcasting over the leading axes."
    results:
      Y:
        infer: matmul(a, b)
    derivative:
      A: linear.matmul_a_grad(self, grad)
      B: linear.matmul_b_grad(self, grad)

  MatMulInteger:
    doc: "Multiplies 8-bit integer matrices, less their zero points, into 32-bit sums."
    results:
      Y:
        infer: tensor("int32", matmul(a, b).dims)

  QLinearMatMul:
    doc: "Multiplies two quantised matrices, and quantises the result."
    results:
      y:
        infer: with_dims(y_zero_point, matmul(a, b).dims)
    examples:
      - a: uint8[2, 3]
        b: uint8[3, 4]
        a_scale: &scale 0.5
        b_scale: *scale
        y_scale: *scale
        a_zero_point: &zero_point uint8[]
        b_zero_point: *zero_point
        y_zero_point: *zero_point

  GroupedMatMul: {doc: "Multiplies each row by the weight matrices of the experts chosen for it."}

  Gemm:
    doc: "Computes `alpha * A @ B + beta * C`, where A and B may be transposed first."
    results:
      Y:
        infer: linear.gemm_type(a, b, c, trans_a, trans_b)
    derivative:
      A: linear.gemm_a_grad(self, grad)
      B: linear.gemm_b_grad(self, grad)
      C: terms.unbroadcast(Mul(grad, beta), c) if c else None
    examples:
      - {a: "float32[2, 3]", b: "float32[3, 4]", c: "float32[4]"}
      - {a: "float32[3, 2]", b: "float32[4, 3]", trans_a: 1, trans_b: 1}

  Einsum:
    doc: "Multiplies and sums tensors as an equation in Einstein notation says."
    results:
      Output:
        infer: linear.einsum_type(inputs_, equation)
    derivative:
      Inputs: linear.einsum_grads(self, grad)
    examples:
      - {inputs_: ["float32[n, 2, 3]", "float32[3, 4]", "float32[1, 4]"], equation: "bij,jk,bk->ib"}
      - {inputs_: ["float32[3, 2, 3]", "float32[2, 4]"], equation: "i...i,...j"}

  Det: {doc: "Takes the determinant of each square matrix in the last two axes."}

rules:
  AddIntoMatMul:
    group: simplify
    match: y = MatMul(x, w); Add(y, b)
    where:
      - x.type.rank == w.type.rank == 2 and x.elem_kind in operands.FLOATS
      - operands.is_read_once(y) and queries.is_weight(b) and operands.fits_into(b, y)
      - not operands.is_dequantised(w)
    replace: Gemm(x, w, b)
    examples: [{x: "float32[n, 3]", w: "float32[3, 2]", b: &channels "constant float32[2]"}]

  AddIntoGemm:
    group: simplify
    match: y = Gemm(x, w, None, ...); Add(y, b)
    where:
      - operands.is_read_once(y) and queries.is_weight(b) and operands.fits_into(b, y)
      - not operands.is_dequantised(w)
    replace: terms.rebuild(y, x, w, b, beta=1.0)
    examples: [{x: "float32[n, 3]", w: "float32[3, 2]", b: *channels}]

  # A Gemm takes over a normalisation as a Conv does.
  NormalisationIntoGemm:
    group: simplify
    match:
      - |
        y = Gemm(x, w, optional(b), alpha=_, trans_a=_, trans_b=turned)
        z = BatchNormalization(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
      - |
        y = Gemm(x, w, b, alpha=_, trans_a=_, trans_b=turned)
        z = BatchNormalizationV7(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
    where:
      # Since opset 29 the product may have more axes, and then its columns are no channels.
      - y.type.rank == 2
      - operands.is_read_once(y) and operands.is_sole_result(z)
      - after = conv.batch_norm_affine(scale, shift, mean, var, epsilon)
      - layer = conv.fold_affine(w, b, after, int(not turned))
    replace: terms.rebuild(y, x, layer.weights, layer.bias)
    examples:
      - {x: "float32[n, 3]", w: "constant float32[3, 2]", b: *channels, scale: *channels, shift: *channels, mean: *channels, var: "constant float32[2] = [0.5, 3]"}

  TransposeIntoGemmA:
    group: simplify
    match: y = Gemm(Transpose(x, perm=[1, 0]), w, optional(b), ..., trans_a=turned); y
    replace: terms.rebuild(y, x, w, b, trans_a=int(not turned))
    examples: [{x: "float32[3, n]", w: "float32[3, 2]", b: null, turned: 0}]

  TransposeIntoGemmB:
    group: simplify
    match: y = Gemm(x, Transpose(w, perm=[1, 0]), optional(b), ..., trans_b=turned); y
    replace: terms.rebuild(y, x, w, b, trans_b=int(not turned))
    examples: [{x: "float32[n, 3]", w: "float32[2, 3]", b: null, turned: 0}]
