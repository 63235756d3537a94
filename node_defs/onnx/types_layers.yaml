# The types of products, normalisations, recurrent layers and attention.

amend:
  # Products
  MatMul:
    results:
      Y:
        infer: matmul(a, b)
  MatMulInteger:
    results:
      Y:
        infer: tensor("int32", matmul(a, b).dims)
  QLinearMatMul:
    results:
      y:
        infer: with_dims(y_zero_point, matmul(a, b).dims)
  Gemm:
    results:
      Y:
        infer: layers.gemm(a, b, c, trans_a, trans_b)
  Einsum:
    results:
      Output:
        infer: layers.einsum(inputs_, equation)
  STFT:
    results:
      output:
        infer: layers.frames(signal, frame_step, window, frame_length, onesided)

  # Normalisations
  BatchNormalization:
    results:
      Y: {infer: "layers.per_channel(x, scale, b, input_mean, input_var)"}
      running_mean: {infer: input_mean.type}
      running_var: {infer: input_var.type}
  BatchNormalizationV1: &old_batch
    results:
      Y: {infer: x.type}
      mean: {infer: mean.type}
      var: {infer: var.type}
      saved_mean: {infer: mean.type}
      saved_var: {infer: var.type}
  BatchNormalizationV7: *old_batch
  GroupNormalization:
    results:
      Y: {infer: "layers.per_channel(x, scale, bias, groups=num_groups)"}
  GroupNormalizationV18: &like_x
    results:
      Y: {infer: x.type}
  LRN: *like_x
  MeanVarianceNormalization: *like_x
  InstanceNormalization:
    results:
      output: {infer: input.type}
  LayerNormalization:
    results:
      Y:
        infer: operands.along(x, axis)
      Mean: &statistic
        infer: tensor(kinds.numbered(stash_type), layers.statistics(x, axis))
      InvStdDev: *statistic
  RMSNormalization:
    results:
      Y:
        infer: with_dims(scale, operands.along(x, axis).dims)

  # Recurrent layers
  RNN:
    members:
      hidden_size: &hidden {implied: "r.dims[2]"}
    results: &recurrent
      Y:
        infer: layers.states(x, direction, hidden_size, layout)
      Y_h: &last
        infer: layers.last_state(x, direction, hidden_size, layout)
  GRU:
    members: &gates
      hidden_size: *hidden
      activations: {implied: "['Sigmoid', 'Tanh'] * layers.directions(direction)"}
    results: *recurrent
  GRUV1:
    members: *gates
    results:
      Y:
        infer: layers.states(x, direction, hidden_size)
      Y_h:
        infer: layers.last_state(x, direction, hidden_size)
  LSTM:
    members:
      hidden_size: *hidden
      activations: {implied: "['Sigmoid', 'Tanh', 'Tanh'] * layers.directions(direction)"}
    results:
      <<: *recurrent
      Y_c: *last

  # Attention
  Attention:
    members:
      q_num_heads: {implied: "layers.heads(q, None).number"}
      kv_num_heads: {implied: "layers.heads(k, None).number"}
      scale: {implied: "layers.attention_scale(layers.heads(q, q_num_heads))"}
      softmax_precision: {implied: kinds.number_of(q)}
    results:
      Y:
        infer: >-
          None if layers.is_rank_disputed(q, self.q_num_heads) else
          layers.attended(q, layers.heads(q, q_num_heads), layers.heads(v, kv_num_heads))
      present_key:
        infer: with_dims(k, layers.cached(layers.heads(k, kv_num_heads), past_key))
      present_value:
        infer: with_dims(v, layers.cached(layers.heads(v, kv_num_heads), past_value))
      qk_matmul_output:
        infer: >-
          with_dims(q, [
          *layers.heads(q, q_num_heads)[:3],
          layers.cached(layers.heads(k, kv_num_heads), past_key).length])
  RotaryEmbedding:
    members:
      num_heads: {implied: "layers.heads(x, None).number"}
    results:
      Y: {infer: "layers.rotated(x, self.num_heads)"}
