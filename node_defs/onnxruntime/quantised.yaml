# What onnxruntime's quantisers write. These have types, and no expansions.

nodes:
  QuantizeLinear:
    doc: Quantises as ONNX's operator does, to 4 or 16 bits in any opset.
    inputs:
      x: &real {type_var: R, elem_kinds: [float16, bfloat16, float32]}
      y_scale: *real
      y_zero_point: {optional: true, elem_kinds: [int4, int8, int16, uint4, uint8, uint16]}
    members:
      axis: &maybe_int {type: int, optional: true, setter: true}
    results:
      y: {type: unknown(), infer: "tensor(y_zero_point.elem_kind if y_zero_point else 'uint8', x.dims)"}
    examples: [{x: "float32[2, 3]", y_scale: &s "float32[] = 0.5", y_zero_point: "int16[]"}]

  DequantizeLinear:
    doc: Dequantises as ONNX's operator does, from 4 or 16 bits in any opset.
    inputs:
      x: &stored {type_var: Q, elem_kinds: [int4, int8, int16, int32, uint4, uint8, uint16]}
      x_scale: *real
      x_zero_point: {<<: *stored, optional: true}
    members: {axis: *maybe_int}
    results:
      y: {<<: &real_result {type: unknown(), type_var: R}, infer: "with_dims(x_scale, x.dims)"}
    examples: [{x: "int16[2, 3]", x_scale: *s}]

  # Quantised weights

  MatMulNBits:
    doc: Multiplies by a matrix of K rows and N columns that is quantised in blocks of a few bits.
    inputs:
      A: {<<: *real, shape: [rows..., k]}
      B: {elem_kinds: [uint8]}
      scales: *real
      zero_points: {optional: true, elem_kinds: [float16, bfloat16, float32, uint8]}
      g_idx: &maybe_counts {optional: true, elem_kinds: [int32]}
      bias: &maybe_real {<<: *real, optional: true}
    members:
      K: &int {type: int, setter: true}
      N: *int
      block_size: *int
      bits: {type: int, default: 4, setter: true}
      accuracy_level: *maybe_int
      weight_prepacked: *maybe_int
    results:
      Y: {<<: *real_result, infer: "with_dims(a, [*rows, n])"}
    examples: [{a: "float32[2, 3, 32]", b: "uint8[5, 2, 8]", scales: "float32[5, 2]", k: 32, n: 5, block_size: 16}]

  MatMulBnb4:
    doc: Multiplies by a matrix of K rows and N columns that is quantised to FP4 or NF4.
    inputs:
      A: {<<: *real, shape: [rows..., _]}
      B: {elem_kinds: [uint8]}
      absmax: *real
    members:
      K: *int
      N: *int
      block_size: *int
      quant_type: *int
      training_mode: *maybe_int
      transB: {<<: *maybe_int, implied: "1"}
    results:
      Y: {<<: *real_result, infer: "with_dims(a, [*rows, n if trans_b else k])"}
    examples: [{a: "float32[3, 16]", b: "uint8[16]", absmax: "float32[2]", k: 16, n: 2, block_size: 16, quant_type: 1}]

  GatherBlockQuantized:
    doc: Gathers from a table that is quantised in blocks, and dequantises what it took.
    inputs:
      data: {type_var: Q}
      indices: {elem_kinds: [int32, int64]}
      scales: *real
      zero_points: {optional: true, type_var: Q}
    members:
      gather_axis: &zero {type: int, default: 0, setter: true}
      quantize_axis: {type: int, default: 1, setter: true}
      block_size: {type: int, default: 128, setter: true}
      bits: {<<: *maybe_int, implied: "4", doc: "The bits of each element that is packed into uint8 data."}
    results:
      output:
        <<: *real_result
        infer: >-
          with_dims(scales, [
          *data.dims[:gather_axis], *indices.dims, *data.dims[gather_axis:][1:]
          ] if data.elem_kind != "uint8" else [
          *indices.dims, *data.dims[1:-1], data.dims[-1] * (8 // bits)])
    examples: [{data: "uint8[5, 16]", indices: "int64[1, 3] = [[0, 4, 2]]", scales: "float32[5, 2]", block_size: 16}]

  # Dynamic quantisation

  DynamicQuantizeMatMul:
    doc: Quantises A as it runs, and multiplies it by quantised B.
    inputs:
      A: &float {elem_kinds: [float32]}
      B: &other {type_var: B, elem_kinds: &bytes [int8, uint8]}
      b_scale: *float
      b_zero_point: &maybe_other {<<: *other, optional: true}
      bias: &maybe_float {<<: *float, optional: true}
    results:
      Y: {type: unknown(), infer: "tensor('float32', matmul(a, b).dims)"}
    examples: [{a: "float32[2, 3, 4]", b: "int8[4, 5]", b_scale: *s}]

  MatMulIntegerToFloat:
    doc: Multiplies quantised matrices, and dequantises the product.
    inputs:
      A: &byte {type_var: Q, elem_kinds: *bytes}
      B: *other
      a_scale: *real
      b_scale: *real
      a_zero_point: &maybe_byte {<<: *byte, optional: true}
      b_zero_point: *maybe_other
      bias: *maybe_real
    results:
      Y: {<<: *real_result, infer: "with_dims(a_scale, matmul(a, b).dims)"}
    examples: [{a: "uint8[2, 3, 4]", b: "int8[4, 5]", a_scale: *s, b_scale: *s}]

  DynamicQuantizeLSTM:
    doc: Runs an LSTM whose weights are quantised and transposed.
    inputs:
      X: *float
      W: *other
      R: {<<: *other, shape: [_, hidden, _]}
      B: *maybe_float
      sequence_lens: *maybe_counts
      initial_h: *maybe_float
      initial_c: *maybe_float
      P: *maybe_float
      W_scale: *float
      W_zero_point: *other
      R_scale: *float
      R_zero_point: *other
    members:
      hidden_size: {<<: *maybe_int, implied: hidden}
      direction: {type: str, default: forward, setter: true}
      input_forget: *zero
      clip: &number {type: float, optional: true, setter: true}
      activations: {type: strs, optional: true, setter: true}
      activation_alpha: &numbers {type: floats, optional: true, setter: true}
      activation_beta: *numbers
    results:
      Y: {optional: true, infer: "time_series.states_type(x, direction, hidden_size)"}
      Y_h: &last {optional: true, infer: "time_series.last_state_type(x, direction, hidden_size)"}
      Y_c: *last
    examples:
      - {x: "float32[5, 2, 3]", w: "int8[2, 3, 16]", r: "int8[2, 4, 16]", w_scale: &both "float32[2]", r_scale: *both,
         w_zero_point: &zeros "int8[2] = [0, 0]", r_zero_point: *zeros, hidden_size: 4, direction: bidirectional, y: "?", y_h: "?", y_c: "?"}

  QAttention:
    doc: Computes Attention from a quantised input and quantised weights.
    inputs:
      input: {<<: *byte, shape: [batch, length, depth]}
      weight: {<<: *other, shape: [depth, width]}
      bias: {<<: *real, shape: [width]}
      input_scale: *real
      weight_scale: *real
      mask_index: *maybe_counts
      input_zero_point: *maybe_byte
      weight_zero_point: *maybe_other
      past: *maybe_real
    members:
      num_heads: *int
      unidirectional: *zero
      scale: *number
      mask_filter_value: *number
      do_rotary: *maybe_int
      past_present_share_buffer: *maybe_int
    results:
      output: {<<: *real_result, infer: "with_dims(bias, [batch, length, width // 3])"}
      present:
        optional: true
        type_var: R
        infer: None if past_present_share_buffer else attention.packed_present(bias, input, past, num_heads, width // 3)
    verify: [num_heads > 0]
    examples:
      - {input: "uint8[2, 3, 4]", weight: "int8[4, 12]", bias: "float32[12]", input_scale: *s, weight_scale: *s,
         num_heads: 2, past: "float32[2, 2, 2, 5, 2]", present: "?"}

  QEmbedLayerNormalization:
    doc: Computes EmbedLayerNormalization from quantised tables.
    inputs:
      input_ids: {elem_kinds: [int32], shape: [batch, length]}
      segment_ids: *maybe_counts
      word_embedding_quant: {<<: *byte, shape: [_, hidden]}
      position_embedding_quant: *byte
      segment_embedding: *maybe_byte
      gamma_quant: *byte
      beta_quant: *byte
      mask: *maybe_counts
      word_embedding_scale: *float
      position_embedding_scale: *float
      segment_embedding_scale: *maybe_float
      gamma_scale: *float
      beta_scale: *float
      word_embedding_zero_point: *byte
      position_embedding_zero_point: *byte
      segment_embedding_zero_point: *maybe_byte
      gamma_zero_point: *byte
      beta_zero_point: *byte
    members:
      epsilon: {type: float, default: 1.0e-12, setter: true}
    results:
      layernorm_out: {type: unknown(), infer: "tensor('float32', [batch, length, hidden])"}
      mask_index_out: {type: unknown(), infer: "tensor('int32', [batch])"}
    examples:
      - {input_ids: "int32[1, 2] = [[0, 2]]", word_embedding_quant: &table "uint8[3, 4]", position_embedding_quant: *table,
         gamma_quant: "uint8[4]", beta_quant: "uint8[4]", segment_ids: null, segment_embedding: null, mask: null,
         word_embedding_scale: *s, position_embedding_scale: *s, gamma_scale: *s, beta_scale: *s,
         word_embedding_zero_point: &z "uint8[]", position_embedding_zero_point: *z, gamma_zero_point: *z, beta_zero_point: *z}

  # Static quantisation

  QGemm:
    doc: Computes Gemm on quantised matrices. Without `y_zero_point`, the result is not quantised.
    inputs:
      A: *byte
      a_scale: *float
      a_zero_point: *byte
      B: *other
      b_scale: *float
      b_zero_point: *other
      C: *maybe_counts
      y_scale: *maybe_float
      y_zero_point: {optional: true, elem_kinds: *bytes}
    members:
      alpha: {type: float, default: 1.0, setter: true}
      transA: *zero
      transB: *zero
    results:
      Y:
        type: unknown()
        infer: tensor(y_zero_point.elem_kind if y_zero_point else "float32", linear.gemm_type(a, b, c, trans_a, trans_b).dims)
    examples:
      - &gemm {a: "uint8[2, 3]", a_scale: *s, a_zero_point: *z, b: "uint8[4, 3]", b_scale: *s, b_zero_point: *z, trans_b: 1}
      - {<<: *gemm, y_scale: *s, y_zero_point: *z}

  QLinearBinary:
    abstract: true
    inputs:
      A: *byte
      A_scale: *float
      A_zero_point: *maybe_byte
      B: *byte
      B_scale: *float
      B_zero_point: *maybe_byte
      C_scale: *float
      C_zero_point: *maybe_byte
    results:
      C: {<<: &quantised {type: unknown(), type_var: Q}, infer: "broadcast(a, b)"}
    examples: [{a: "uint8[2, 1]", a_scale: *s, b: "uint8[3]", b_scale: *s, c_scale: *s}]

  QLinearAdd: {extends: QLinearBinary, doc: Adds quantised tensors.}
  QLinearMul: {extends: QLinearBinary, doc: Multiplies quantised tensors.}

  QLinearSigmoid:
    doc: Computes Sigmoid on a quantised tensor.
    inputs: &activation {X: *byte, X_scale: *float, X_zero_point: *maybe_byte, Y_scale: *float, Y_zero_point: *maybe_byte}
    results: &same
      Y: {<<: *quantised, infer: x.type}
    examples: [&unary {x: "uint8[1, 2, 5, 4]", x_scale: *s, x_zero_point: *z, y_scale: *s, y_zero_point: *z}]

  QLinearLeakyRelu:
    doc: Computes LeakyRelu on a quantised tensor.
    inputs: *activation
    members:
      alpha: {type: float, default: 0.01, setter: true}
    results: *same
    examples: [*unary]

  QLinearSoftmax:
    doc: Computes Softmax on a quantised tensor, as ONNX's `opset` defines it.
    inputs: *activation
    members:
      opset: *int
      axis: {type: int, default: -1, setter: true}
    results: *same
    examples: [{<<: *unary, opset: 13}]

  QLinearGlobalAveragePool:
    doc: Computes GlobalAveragePool on a quantised tensor.
    inputs: *activation
    members: {channels_last: *zero}
    results:
      Y:
        <<: *quantised
        infer: >-
          with_dims(x, [x.dims[0], *[1] * (x.type.rank - 2), x.dims[-1]] if channels_last
          else [*x.dims[:2], *[1] * (x.type.rank - 2)])
    examples: [*unary, {<<: *unary, channels_last: 1}]

  QLinearAveragePool:
    doc: Computes AveragePool on a quantised tensor.
    inputs: *activation
    members:
      kernel_shape: {type: ints, setter: true}
      pads: &ints {type: ints, optional: true, setter: true}
      strides: {<<: *ints, implied: "[1] * len(kernel_shape)"}
      auto_pad: {type: str, default: NOTSET, setter: true}
      ceil_mode: *zero
      count_include_pad: *zero
      channels_last: *zero
    results:
      Y:
        <<: *quantised
        infer: >-
          None if channels_last else
          pool.pool_type(x, conv.Window(kernel_shape, strides, None, pads, auto_pad), ceil_mode)
    examples: [{<<: *unary, kernel_shape: [2, 2], strides: [2, 1], ceil_mode: 1}]

  QLinearConcat:
    doc: Joins quantised tensors. Each is followed in `inputs` by its scale and its zero point.
    inputs:
      Y_scale: *float
      Y_zero_point: *byte
      inputs: {variadic: true, elem_kinds: [float32, int8, uint8]}
    members: {axis: *int}
    results:
      Y: {<<: *quantised, infer: "slicing.concat_type(inputs_[::3], axis)"}
    examples: [{y_scale: *s, y_zero_point: *z, inputs_: ["uint8[2, 3]", *s, *z, "uint8[2, 1]", *s, *z], axis: 1}]

  QLinearWhere:
    doc: Chooses between quantised tensors.
    inputs:
      condition: {elem_kinds: [bool]}
      X: *byte
      x_scale: *float
      x_zero_point: *byte
      Y: *byte
      y_scale: *float
      y_zero_point: *byte
      z_scale: *float
      z_zero_point: *byte
    results:
      Z: {<<: *quantised, infer: "broadcast(x, y, condition)"}
    examples: [{<<: *unary, condition: "bool[4]", y: "uint8[5, 1]", z_scale: *s, z_zero_point: *z}]
