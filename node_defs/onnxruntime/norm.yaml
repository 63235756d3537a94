# Layer norms, and what is fused into them.

nodes:
  SimplifiedLayerNormalization:
    doc: Divides by the root mean square over the last axes, and scales.
    domain: ''
    inputs:
      X: {elem_kinds: &floats [float16, bfloat16, float32, float64]}
      scale: {type_var: V, elem_kinds: *floats}
    members:
      axis: {type: int, default: -1, setter: true}
      epsilon: {type: float, default: 1.0e-05, setter: true}
      stash_type: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown(), type_var: V, infer: "with_dims(scale, x.dims)"}
    expand: terms.normalised(self, x, scale, epsilon, False, axis).output
    examples:
      - {x: "float32[2, 3, 4]", scale: "float32[4]"}
      - {x: "float32[2, 3, 4]", scale: "float32[3, 4]", axis: 1}

  SkipLayerNormalization:
    doc: Adds a residual and a bias to its input, and applies a layer norm to the sum.
    inputs:
      input: &input {<<: &float {type_var: T, elem_kinds: [float16, bfloat16, float32]}, shape: [..., length, hidden]}
      skip: *input
      gamma: &row {<<: *float, shape: [hidden]}
      beta: &maybe_row {<<: *row, optional: true}
      bias: *maybe_row
    members: &epsilon
      epsilon: {type: float, default: 1.0e-12, setter: true}
    results: &skip_results
      output: {type: unknown(), type_var: T, infer: input.type}
      mean: &statistic {optional: true, infer: "tensor('float32', [*input.dims[:-1], 1])"}
      inv_std_var: *statistic
      input_skip_bias_sum: {optional: true, type_var: T, infer: input.type}
    verify: &skip_fits
      - skip.type.rank <= input.type.rank <= 3
      - skip.type.rank == 2 or skip.dims[0] in (1, input.dims[0])
    expand: |
      total = terms.plus(input, skip, bias)
      norm = terms.normalised(self, total, gamma, epsilon, True)
      terms.plus(norm.output, beta), self.mean and norm.mean, self.inv_std_var and norm.inverse, total
    examples:
      - &skip {input: "float32[2, 3, 4]", skip: "float32[2, 3, 4]", gamma: "float32[4]", epsilon: 0.01}
      - &summed {<<: *skip, skip: "float32[3, 4]", bias: "float32[4]", input_skip_bias_sum: "?"}
      - {<<: *summed, beta: "float32[4]"}

  SkipSimplifiedLayerNormalization:
    doc: Adds a residual and a bias to its input, and applies an RMS norm to the sum.
    inputs: {input: *input, skip: *input, gamma: *row, bias: *maybe_row}
    members: *epsilon
    results: *skip_results
    verify: *skip_fits
    expand: |
      total = terms.plus(input, skip, bias)
      norm = terms.normalised(self, total, gamma, epsilon, False)
      norm.output, self.mean and norm.mean, self.inv_std_var and norm.inverse, total
    examples: [*skip, *summed]

  EmbedLayerNormalization:
    doc: Sums the embeddings of words, positions and segments, and applies a layer norm.
    inputs:
      input_ids: &ids {elem_kinds: [int32], shape: [batch, length]}
      segment_ids: &maybe_ids {<<: *ids, optional: true}
      word_embedding: &table {<<: *float, shape: [_, hidden]}
      position_embedding: {<<: *float, shape: [rows, hidden]}
      segment_embedding: {<<: *table, optional: true}
      gamma: *row
      beta: *row
      mask: *maybe_ids
      position_ids: {<<: *maybe_ids, shape: [_, length]}
    members:
      <<: *epsilon
      mask_index_type: {type: int, optional: true, setter: true, python_name: mask_index_form}
    results:
      output: {type: unknown(), type_var: T, infer: "with_dims(gamma, [batch, length, hidden])"}
      mask_index: {optional: true, infer: "tensor('int32', [batch])", doc: The number of ones in each row of the mask.}
      embedding_sum: {optional: true, type_var: T, infer: output.type}
    verify: [position_ids is not None or length <= rows]
    expand: |
      positions = position_ids or terms.count_to(terms.size(input_ids, 1))
      words = onnx.Gather(word_embedding, input_ids)
      segments = onnx.Gather(segment_embedding, segment_ids or literal(0, input_ids)) if segment_embedding else None
      total = terms.plus(words, onnx.Gather(position_embedding, positions), segments)
      ones = terms.cast(onnx.Equal(mask, 1), ElemKind.INT32) if mask else onnx.Mul(input_ids, 0)
      norm = terms.normalised(self, total, gamma, epsilon, True)
      onnx.Add(norm.output, beta), self.mask_index and terms.row_sums(self, ones), total
    examples:
      - &words
        input_ids: int32[2, 3] = [[0, 4, 1], [2, 2, 3]]
        word_embedding: float32[5, 4]
        position_embedding: float32[6, 4]
        gamma: float32[4]
        beta: float32[4]
        epsilon: 0.01
        mask_index: "?"
      - <<: *words
        segment_ids: int32[2, 3] = [[0, 0, 1], [0, 1, 1]]
        segment_embedding: float32[2, 4]
        mask: int32[2, 3] = [[1, 1, 1], [1, 1, 0]]
        position_ids: int32[1, 3] = [[2, 3, 4]]
        embedding_sum: "?"
