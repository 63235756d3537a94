# The types of convolutions and pools, and what their omitted members mean.
# `self.pads` is None where `pads` is worked out from `auto_pad`.

amend:
  Conv:
    members: &convolution
      kernel_shape: &filter_size {implied: "w.dims[2:]"}
      strides: &ones {implied: "[1] * len(kernel_shape)"}
      dilations: *ones
      pads: &automatic
        implied: >-
          sliding.padding(x, sliding.Window(kernel_shape, strides, dilations, None, auto_pad))
    results:
      Y:
        infer: >-
          with_dims(x, sliding.convolved(
          x, w, sliding.Window(kernel_shape, strides, dilations, self.pads, auto_pad), group))
  ConvInteger:
    members: *convolution
    results:
      y:
        infer: >-
          tensor("int32", sliding.convolved(
          x, w, sliding.Window(kernel_shape, strides, dilations, self.pads, auto_pad), group))
  QLinearConv:
    members: *convolution
    results:
      y:
        infer: >-
          with_dims(y_zero_point, sliding.convolved(
          x, w, sliding.Window(kernel_shape, strides, dilations, self.pads, auto_pad), group))
  DeformConv:
    members:
      <<: *convolution
      pads: &zeros {implied: "[0, 0] * len(kernel_shape)"}
    results:
      Y:
        infer: >-
          with_dims(x, sliding.convolved(
          x, w, sliding.Window(kernel_shape, strides, dilations, pads), group))
  ConvTranspose:
    members:
      <<: *convolution
      output_padding: {implied: "[0] * len(kernel_shape)"}
      pads:
        implied: >-
          sliding.transposed_padding(
          x, sliding.Window(kernel_shape, strides, dilations, None, auto_pad),
          output_padding, output_shape)
    results:
      Y:
        infer: >-
          sliding.transposed(
          x, w, sliding.Window(kernel_shape, strides, dilations, self.pads, auto_pad),
          group, output_padding, output_shape)

  AveragePool: &pool
    members: &pool_members
      strides: *ones
      dilations: *ones
      pads: *automatic
    results:
      Y: &pooled
        infer: >-
          sliding.pooled(
          x, sliding.Window(kernel_shape, strides, dilations, self.pads, auto_pad), ceil_mode)
  LpPool: *pool
  MaxPool:
    members: *pool_members
    results:
      Y: *pooled
      Indices:
        infer: tensor("int64", y.dims)
  GlobalAveragePool: &global
    results:
      Y:
        infer: with_dims(x, [*x.dims[:2], *[1] * (x.type.rank - 2)])
  GlobalLpPool: *global
  GlobalLpPoolV1: *global
  GlobalMaxPool: *global

  MaxUnpool:
    members:
      strides: *ones
      pads: *zeros
    results:
      output:
        infer: sliding.unpooled(x, sliding.Window(kernel_shape, strides, None, pads), output_shape)
  Col2Im:
    members:
      strides: &ones_for_image {implied: "[1] * len(operands.entries(image_shape))"}
      dilations: *ones_for_image
      pads: {implied: "[0, 0] * len(strides)"}
    results:
      output:
        infer: sliding.from_columns(input, image_shape, block_shape)
