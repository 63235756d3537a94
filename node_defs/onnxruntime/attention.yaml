# Attention and rotary embeddings.

nodes:
  Attention:
    doc: Projects its input to queries, keys and values, and attends with several heads.
    inputs:
      input: {<<: &float {type_var: T, elem_kinds: [float16, bfloat16, float32]}, shape: [batch, length, depth]}
      weights: {<<: *float, shape: [depth, width]}
      bias: {<<: &maybe {<<: *float, optional: true}, shape: [width]}
      mask_index: &counts {optional: true, elem_kinds: [int32]}
      past: {<<: *maybe, shape: [2, batch, num_heads, _, _]}
      attention_bias: &scores {<<: *maybe, shape: [_, _, _, _]}
      past_sequence_length: *counts
    members:
      num_heads: &count {type: int, setter: true}
      unidirectional: &flag {type: int, optional: true, implied: "0", setter: true}
      scale: &number {type: float, optional: true, setter: true}
      mask_filter_value: *number
      do_rotary: *flag
      past_present_share_buffer: *flag
      rotary_embedding_dim: *flag
      qkv_hidden_sizes: {type: ints, optional: true, implied: "[width // 3] * 3", setter: true}
    results:
      output: {type: unknown(), type_var: T, infer: "with_dims(input, [batch, length, qkv_hidden_sizes[2]])"}
      present:
        optional: true
        type_var: T
        infer: >-
          past.type if past and past_present_share_buffer else
          attention.packed_present(input, input, past, num_heads, qkv_hidden_sizes[1])
    verify:
      - num_heads > 0
      - "{unidirectional, do_rotary, past_present_share_buffer} <= {0, 1}"
      - self.present is None or qkv_hidden_sizes[1] == qkv_hidden_sizes[2]
    expand: attention.expand_attention(self)
    examples:
      - &packed {input: "float32[2, 3, 4]", weights: "float32[4, 12]", bias: "float32[12]", num_heads: 2}
      - {<<: *packed, mask_index: "int32[2] = [3, 1]", mask_filter_value: -1.0e+30}
      - {<<: *packed, mask_index: "int32[2, 3] = [[1, 1, 1], [0, 1, 1]]", attention_bias: "float32[1, 2, 3, 3]", scale: 0.25}
      - {<<: *packed, past: "float32[2, 2, 2, 5, 2]", unidirectional: 1, present: "?"}
      - {<<: *packed, qkv_hidden_sizes: [2, 2, 8]}

  MultiHeadAttention:
    doc: Attends with several heads, to keys and values that may follow those of a cache.
    inputs:
      query: *float
      key: *maybe
      value: *maybe
      bias: {<<: *maybe, shape: [_]}
      key_padding_mask: *counts
      attention_bias: *scores
      past_key: &cache {<<: *maybe, shape: [_, _, _, _]}
      past_value: *cache
      past_sequence_length: *counts
      cache_indirection: *counts
    members: {num_heads: *count, unidirectional: *flag, scale: *number, mask_filter_value: *number}
    results:
      output: {type: unknown(), type_var: T, infer: "attention.multi_head_output(query, value)"}
      present_key:
        optional: true
        type_var: T
        infer: None if past_sequence_length else attention.multi_head_present(key, past_key, num_heads)
      present_value:
        optional: true
        type_var: T
        infer: None if past_sequence_length else attention.multi_head_present(value, past_value, num_heads)
    verify:
      - num_heads > 0 and unidirectional in (0, 1)
      - (self.present_key is None) == (self.present_value is None)
      - past_key is None or self.present_key is not None
    expand: attention.expand_multi_head(self)
    examples:
      - &cross {query: "float32[2, 3, 4]", key: "float32[2, 5, 4]", value: "float32[2, 5, 6]", num_heads: 2}
      - {<<: *cross, unidirectional: 1}
      - {<<: *cross, bias: "float32[14]", key_padding_mask: "int32[2] = [5, 2]"}
      - {<<: *cross, key: "float32[2, 2, 5, 2]", value: "float32[2, 2, 5, 2]", attention_bias: "float32[2, 1, 3, 5]"}
      - {<<: *cross, key: &new "float32[2, 3, 4]", value: *new, past_key: &old "float32[2, 2, 4, 2]", past_value: *old, unidirectional: 1, present_key: "?", present_value: "?"}

  GroupQueryAttention:
    doc: Attends causally, with groups of heads that share their keys and values, and a cache.
    inputs:
      query: {<<: *float, shape: [batch, length, _]}
      key: &shared {<<: *maybe, shape: [batch, _, _]}
      value: *shared
      past_key: *cache
      past_value: *cache
      seqlens_k: {elem_kinds: [int32], doc: "Each sequence's length with its past, less one."}
      total_sequence_length: {elem_kinds: [int32]}
      cos_cache: &angles {<<: *maybe, shape: [_, half]}
      sin_cache: *angles
      position_ids: {optional: true, elem_kinds: [int64]}
      attention_bias: *scores
      head_sink: *maybe
    members:
      num_heads: *count
      kv_num_heads: *count
      scale: *number
      softcap: *number
      do_rotary: *flag
      rotary_interleaved: *flag
      causal: {<<: *flag, implied: "1"}
      local_window_size: &unset {<<: *flag, implied: "-1"}
      smooth_softmax: *unset
      sliding_window_cache: *flag
      qk_output: *flag
      # onnxruntime writes the defaults of these, which matter only with further inputs.
      k_quant_type: &text {type: str, optional: true}
      v_quant_type: *text
      qk_norm_epsilon: *number
    results:
      output:
        type: unknown()
        type_var: T
        infer: with_dims(query, [batch, length, num_heads * attention.group_head_size(self)])
      present_key:
        optional: true
        infer: past_key.type if past_key and sliding_window_cache else attention.group_present(self, past_key)
      present_value:
        optional: true
        infer: past_value.type if past_value and sliding_window_cache else attention.group_present(self, past_value)
    verify:
      - num_heads > 0 and kv_num_heads > 0
      - softcap is None or softcap >= 0
      - "{do_rotary, rotary_interleaved, sliding_window_cache} <= {0, 1}"
    expand: attention.expand_group_query(self)
    examples:
      - &prompt
        query: float32[2, 3, 32]
        key: &keys float32[2, 3, 16]
        value: *keys
        seqlens_k: constant int32[2] = [2, 2]
        total_sequence_length: constant int32[] = 3
        num_heads: 2
        kv_num_heads: 1
        present_key: "?"
        present_value: "?"
      - &step
        <<: *prompt
        query: float32[2, 1, 64]
        key: null
        value: null
        past_key: &past float32[2, 1, 4, 16]
        past_value: *past
        seqlens_k: constant int32[2] = [4, 2]
        total_sequence_length: constant int32[] = 5
      - {<<: *step, do_rotary: 1, cos_cache: &table "float32[6, 8]", sin_cache: *table, softcap: 2.0}

  RotaryEmbedding:
    doc: Encodes each token's position by rotating pairs of its features.
    inputs:
      input: *float
      position_ids: {elem_kinds: [int64], doc: "Each token's position, or that of the first."}
      cos_cache: &rotations {<<: *float, shape: [rows, half]}
      sin_cache: *rotations
    members:
      interleaved: *flag
      num_heads: *flag
      rotary_embedding_dim: *flag
      is_packed_batching: *flag
      scale: *number
    results:
      output: {type: unknown(), type_var: T, infer: input.type}
    verify:
      - input.type.rank in (3, 4) and num_heads >= 0 and interleaved in (0, 1)
      - 0 < 2 * half <= input.dims[-1] and rotary_embedding_dim in (0, 2 * half)
      - rotary_embedding_dim or input.type.rank == 3 or input.dims[3] == 2 * half
      - rotary_embedding_dim or input.type.rank == 4 or input.dims[2] % (2 * half) == 0
      - rotary_embedding_dim or input.type.rank == 4 or num_heads in (0, input.dims[2] // (2 * half))
    expand: attention.expand_rotary(self)
    examples:
      - &turn {input: "float32[2, 3, 8]", position_ids: "int64[1] = [1]", cos_cache: &turns "float32[5, 2]", sin_cache: *turns}
      - {<<: *turn, input: "float32[2, 2, 3, 4]", position_ids: "int64[2, 3] = [[0, 1, 2], [4, 2, 3]]", interleaved: 1}
      - {<<: *turn, input: "float32[2, 3, 12]", num_heads: 2, rotary_embedding_dim: 4}
