# Where `nodegen test` starts, for nodes whose operands must fit each other closely, and
# for texts that it cannot guess. A rule's pattern draws on its nodes' examples too.

amend:
  # Windows
  Conv:
    examples:
      - {x: &image "float32[2, 4, 5, 6]", w: "float32[3, 4, 2, 3]", b: "float32[3]"}
      - {x: *image, w: "float32[6, 2, 3, 2]", b: null, group: 2, strides: [2, 1], dilations: [1, 2], pads: [1, 0, 2, 1]}
      - {x: "float32[1, 2, 5]", w: "float32[2, 2, 2]", strides: [2], auto_pad: SAME_UPPER}
      - {x: *image, w: "float32[2, 4, 3, 2]", auto_pad: SAME_LOWER}
  ConvTranspose:
    examples:
      - {x: *image, w: "float32[4, 3, 2, 3]", b: "float32[3]"}
      - {x: *image, w: "float32[4, 1, 3, 2]", b: null, group: 2, strides: [2, 3], pads: [1, 0, 0, 1], output_padding: [1, 1]}
      - {x: "float32[1, 2, 3]", w: "float32[2, 2, 3]", strides: [2], auto_pad: SAME_UPPER}
  ConvInteger:
    examples:
      - {x: "uint8[1, 2, 5, 4]", w: "uint8[3, 2, 2, 3]", strides: [2, 1]}
  QLinearConv:
    examples:
      - x: uint8[1, 2, 5, 4]
        w: uint8[3, 2, 2, 3]
        x_scale: &scale 0.5
        w_scale: *scale
        y_scale: *scale
        x_zero_point: &zero_point uint8[]
        w_zero_point: *zero_point
        y_zero_point: *zero_point
  DeformConv:
    examples:
      - {x: "float32[1, 2, 4, 5]", w: "float32[3, 2, 2, 2]", offset: "float32[1, 8, 3, 4]"}
  AveragePool: &pool
    examples:
      - {x: *image, kernel_shape: [2, 3], strides: [2, 2], pads: [1, 0, 1, 2]}
      - {x: "float32[1, 2, 5]", kernel_shape: [2], strides: [2], auto_pad: SAME_UPPER}
      - {x: "float32[1, 2, 5]", kernel_shape: [2], auto_pad: SAME_LOWER}
  LpPool: *pool
  MaxPool: *pool
  MaxUnpool:
    examples:
      - {x: "float32[1, 1, 2]", i: [[[0, 2]]], kernel_shape: [2], strides: [2]}
  Col2Im:
    examples:
      - {input: "float32[1, 4, 6]", image_shape: [3, 4], block_shape: [2, 2]}
  LRN:
    examples:
      - {x: *image, size: 3}
  DepthToSpace:
    examples:
      - {input: "float32[1, 8, 2, 3]", blocksize: 2}
      - {input: "float32[2, 4, 1, 2]", blocksize: 2, mode: CRD}
  SpaceToDepth:
    examples:
      - {input: "float32[1, 3, 4, 6]", blocksize: 2}
  ResizeV10: &scaled
    examples:
      - {x: "float32[1, 2, 3, 5]", scales: [1, 1, 2, 1.5]}
  Upsample: *scaled
  UpsampleV1: *scaled

  # Layers
  Gemm:
    examples:
      - {a: "float32[2, 3]", b: "float32[3, 4]", c: "float32[4]"}
      - {a: "float32[3, 2]", b: "float32[4, 3]", trans_a: 1, trans_b: 1}
  QLinearMatMul:
    examples:
      - a: uint8[2, 3]
        b: uint8[3, 4]
        a_scale: *scale
        b_scale: *scale
        y_scale: *scale
        a_zero_point: *zero_point
        b_zero_point: *zero_point
        y_zero_point: *zero_point
  BatchNormalization:
    examples:
      - {x: *image, scale: &channels "float32[4]", b: *channels, input_mean: *channels, input_var: &variances [1, 0.5, 2, 3]}
  BatchNormalizationV7:
    examples:
      - {x: *image, scale: *channels, b: *channels, mean: *channels, var: *variances}
  InstanceNormalization:
    examples:
      - {input: *image, scale: *channels, b: *channels}
  GroupNormalization:
    examples:
      - {x: *image, scale: *channels, bias: *channels, num_groups: 2}
  MeanVarianceNormalization:
    examples:
      - {x: *image}
  RNN:
    examples:
      - {x: &steps "float32[5, 2, 3]", w: "float32[1, 4, 3]", r: "float32[1, 4, 4]", hidden_size: 4, y: "?", y_h: "?"}
      - {x: *steps, w: "float32[2, 4, 3]", r: "float32[2, 4, 4]", hidden_size: 4, direction: bidirectional, y: "?"}
  GRU:
    examples:
      - {x: *steps, w: "float32[1, 12, 3]", r: "float32[1, 12, 4]", hidden_size: 4, y: "?", y_h: "?"}
  LSTM:
    examples:
      - {x: *steps, w: "float32[1, 16, 3]", r: "float32[1, 16, 4]", hidden_size: 4, y: "?", y_h: "?", y_c: "?"}
  Attention:
    examples:
      - {q: "float32[1, 2, 3, 4]", k: "float32[1, 2, 5, 4]", v: "float32[1, 2, 5, 6]"}
      - {q: "float32[1, 3, 8]", k: "float32[1, 5, 4]", v: "float32[1, 5, 6]", q_num_heads: 2, kv_num_heads: 1}
  RotaryEmbedding:
    examples:
      - {x: "float32[1, 2, 3, 4]", cos_cache: "float32[1, 3, 2]", sin_cache: "float32[1, 3, 2]"}
  STFT:
    examples:
      - {signal: "float32[1, 9, 1]", frame_step: 2, window: "float32[4]", frame_length: 4}
  Gelu:
    examples:
      - {approximate: tanh}

  # Indices
  Pad:
    examples:
      - {data: "float32[3, 4]", pads: [1, 0, 2, 1], constant_value: "float32[]"}
      - {data: "float32[3, 4]", pads: [1, 2], axes: [-1], mode: reflect}
      - {data: "float32[3, 4]", pads: [0, 1, 2, -1], mode: edge}
      - {data: "float32[3]", pads: [1, 2], mode: wrap}
  Slice:
    examples:
      - {data: "float32[4, 5]", starts: [1, -1], ends: [3, 0], axes: [0, 1], steps: [1, -2]}
      - {data: "float32[0]", starts: [-3], ends: [5]}
  OneHot:
    examples:
      - {indices: "int64[2] = [0, 2]", depth: "constant int64[] = 3", values: "float32[2]"}
  GatherND:
    examples:
      - {data: "float32[2, 3, 4]", indices: [[1, 0], [1, 2], [1, 0]]}
      - {data: "float32[2, 3, 4]", indices: [[2], [0]], batch_dims: 1}
  ScatterND:
    examples:
      - {data: "float32[3, 2]", indices: [[2], [0]], updates: "float32[2, 2]"}
      - {data: "float32[3, 2]", indices: [[2], [2]], updates: "float32[2, 2]", reduction: add}
  ScatterElements:
    examples:
      - {data: "float32[3, 2]", indices: [[2, 0]], updates: "float32[1, 2]"}
      - {data: "float32[3]", indices: [1, 1], updates: "float32[2]", reduction: add}
  BitShift:
    examples:
      - {direction: LEFT}
      - {direction: RIGHT}
  Cast:
    examples: [{to: 1}, {to: 11}, {to: 10}, {to: 7}, {to: 6}, {to: 9}]
  CastV1:
    examples: [{to: FLOAT}]

  # Bodies and sequences
  If:
    examples:
      - cond: bool[]
        then_branch: {outputs: [[1, 2]]}
        else_branch: {outputs: [[3, 4, 5]]}
        outputs: ["?"]
  Loop:
    examples:
      - m: 3
        cond: true
        v_initial: ["float32[2]"]
        body: {parameters: ["int64[]", "bool[]", "?"], outputs: [1, 2, 0]}
        v_final_and_scan_outputs: ["?", "?"]
  Scan:
    examples:
      - initial_state_and_scan_inputs: ["float32[2]", "float32[3, 4]"]
        body: &passing {parameters: ["?", "?"], outputs: [0, 1]}
        num_scan_inputs: 1
        final_state_and_scan_outputs: ["?", "?"]
  ScanV8:
    examples:
      - initial_state_and_scan_inputs: ["float32[1, 2]", "float32[1, 3, 4]"]
        body: *passing
        num_scan_inputs: 1
        final_state_and_scan_outputs: ["?", "?"]
  SequenceAt:
    examples:
      - {input_sequence: &sequence "sequence<float32[2, 3]>", position: 1}
  SequenceMap:
    examples:
      - input_sequence: *sequence
        additional_inputs: []
        body: {parameters: ["?"], outputs: [0]}
        out_sequence: ["?"]
