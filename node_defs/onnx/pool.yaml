# Pools. `self.pads` is None where `pads` is worked out from `auto_pad`.

amend:
  AveragePool:
    doc: "Takes the mean of each sliding window over the spatial axes."
    members: &pool_members
      strides: {implied: "[1] * len(kernel_shape)"}
      dilations: {implied: "[1] * len(kernel_shape)"}
      pads:
        implied: >-
          conv.padding(x, conv.Window(kernel_shape, strides, dilations, None, auto_pad))
    results: &pool
      Y: &pooled
        infer: >-
          pool.pool_type(
          x, conv.Window(kernel_shape, strides, dilations, self.pads, auto_pad), ceil_mode)
    derivative:
      X: pool.average_pool_grad(self, grad)
    examples: &pool_examples
      - {x: "float32[2, 4, 5, 6]", kernel_shape: [2, 3], strides: [2, 2], pads: [1, 0, 1, 2]}
      - {x: "float32[1, 2, 5]", kernel_shape: [2], strides: [2], auto_pad: SAME_UPPER}
      - {x: "float32[1, 2, 5]", kernel_shape: [2], auto_pad: SAME_LOWER}

  LpPool:
    doc: "Takes the p-norm of each sliding window over the spatial axes."
    members: *pool_members
    results: *pool
    derivative:
      X: pool.lp_pool_grad(self, grad)
    examples: *pool_examples

  LpPoolV1: {doc: "LpPool in opset 1, where `p` is a float."}

  MaxPool:
    doc: "Takes the maximum of each sliding window, and optionally gives its index."
    members: *pool_members
    results:
      Y: *pooled
      Indices:
        infer: tensor("int64", y.dims)
    derivative:
      X: pool.max_pool_grad(self, grad)
    examples: *pool_examples

  MaxUnpool:
    doc: "Puts pooled values back at the indices that MaxPool gave, with zeros elsewhere."
    members:
      strides: {implied: "[1] * len(kernel_shape)"}
      pads: {implied: "[0, 0] * len(kernel_shape)"}
    results:
      output:
        infer: pool.unpool_type(x, conv.Window(kernel_shape, strides, None, pads), output_shape)
    examples:
      - {x: "float32[1, 1, 2]", i: [[[0, 2]]], kernel_shape: [2], strides: [2]}

  GlobalAveragePool:
    doc: "Takes the mean of each channel over all spatial axes."
    results: &global
      Y:
        infer: with_dims(x, [*x.dims[:2], *[1] * (x.type.rank - 2)])
    derivative:
      X: reduce.mean_grad(grad, x)

  GlobalLpPool:
    doc: "Takes the p-norm of each channel over all spatial axes."
    results: *global
    derivative:
      X: Mul(grad, reduce.norm_slope(x, y, p))

  GlobalLpPoolV1:
    doc: "GlobalLpPool in opset 1, where `p` is a float."
    results: *global

  GlobalMaxPool:
    doc: "Takes the maximum of each channel over all spatial axes."
    results: *global
    derivative:
      X: pool.global_max_pool_grad(self, grad)

  MaxRoiPool: {doc: "Max-pools each region of interest to a fixed height and width."}
  RoiAlign: {doc: "Pools each region of interest to a fixed size, from interpolated samples."}
  RoiAlignV10: {doc: "RoiAlign in opsets 10 to 15, which does not shift coordinates by half a pixel."}
