# Where `nodegen test` starts, for nodes whose operands must fit each other closely.

amend:
  Convolution:
    examples:
      - &convolution
        input: float32[2, 5, 6, 4]
        filter: float32[6, 3, 2, 2]
        bias: float32[6]
        kernels: [3, 2]
        strides: [2, 1]
        pads: [1, 0, 2, 1]
        group: 2
        dilation: [1, 2]
        layout: NHWC
      - {<<: *convolution, input: "float32[2, 4, 5, 6]", filter: "float32[6, 2, 3, 2]", layout: NCHW}
  Pool:
    examples:
      - {input: "float32[2, 5, 6, 3]", kernels: [3, 2], strides: [2, 1], pads: [1, 0, 2, 1], layout: NHWC}
  BatchNormalization:
    examples:
      - input: float32[2, 3, 4]
        scale: &channels float32[3]
        bias: *channels
        mean: *channels
        var: "float32[3] = [1, 0.5, 2]"
        channel_idx: 1
  FullyConnected:
    examples:
      - {input: "float32[2, 3, 2]", weights: "float32[6, 4]", bias: "float32[4]"}
  CrossEntropyLoss:
    examples:
      - {p: "float32[2, 3]", labels: [2, 0]}
