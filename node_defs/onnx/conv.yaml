# Convolutions. `self.pads` is None where `pads` is worked out from `auto_pad`.

amend:
  Conv:
    doc: "Convolves the input with filters over its spatial axes, and adds an optional bias."
    members: &convolution
      kernel_shape: {implied: "w.dims[2:]"}
      strides: {implied: "[1] * len(kernel_shape)"}
      dilations: {implied: "[1] * len(kernel_shape)"}
      pads:
        implied: >-
          conv.padding(x, conv.Window(kernel_shape, strides, dilations, None, auto_pad))
    results:
      Y:
        infer: >-
          with_dims(x, conv.conv_dims(
          x, w, conv.Window(kernel_shape, strides, dilations, self.pads, auto_pad), group))
    derivative:
      X: conv.WindowTerms(self, w).spread(grad, w, group)
      W: conv.weights_grad(self, grad)
      B: terms.channel_sums(grad)
    examples:
      - {x: &image "float32[2, 4, 5, 6]", w: "float32[3, 4, 2, 3]", b: "float32[3]"}
      - {x: *image, w: "float32[6, 2, 3, 2]", b: null, group: 2, strides: [2, 1], dilations: [1, 2], pads: [1, 0, 2, 1]}
      - {x: "float32[1, 2, 5]", w: "float32[2, 2, 2]", strides: [2], auto_pad: SAME_UPPER}
      - {x: *image, w: "float32[2, 4, 3, 2]", auto_pad: SAME_LOWER}

  ConvInteger:
    doc: "Convolves 8-bit integers, less their zero points, into 32-bit sums."
    members: *convolution
    results:
      y:
        infer: >-
          tensor("int32", conv.conv_dims(
          x, w, conv.Window(kernel_shape, strides, dilations, self.pads, auto_pad), group))
    examples:
      - {x: "uint8[1, 2, 5, 4]", w: "uint8[3, 2, 2, 3]", strides: [2, 1]}

  QLinearConv:
    doc: "Convolves quantised data with quantised filters, and quantises the result."
    members: *convolution
    results:
      y:
        infer: >-
          with_dims(y_zero_point, conv.conv_dims(
          x, w, conv.Window(kernel_shape, strides, dilations, self.pads, auto_pad), group))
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
    doc: "Convolves with sampling points that are moved by an input of offsets."
    members:
      <<: *convolution
      pads: {implied: "[0, 0] * len(kernel_shape)"}
    results:
      Y:
        infer: >-
          with_dims(x, conv.conv_dims(
          x, w, conv.Window(kernel_shape, strides, dilations, pads), group, may_be_empty=True))
    examples:
      - {x: "float32[1, 2, 4, 5]", w: "float32[3, 2, 2, 2]", offset: "float32[1, 8, 3, 4]"}

  ConvTranspose:
    doc: "Applies the transpose of a convolution, usually to enlarge the spatial axes."
    members:
      <<: *convolution
      output_padding: {implied: "[0] * len(kernel_shape)"}
      pads:
        implied: >-
          conv.transposed_padding(
          x, conv.Window(kernel_shape, strides, dilations, None, auto_pad),
          output_padding, output_shape)
    results:
      Y:
        infer: >-
          conv.transposed_type(
          x, w, conv.Window(kernel_shape, strides, dilations, self.pads, auto_pad),
          group, output_padding, output_shape)
    derivative:
      X: conv.transposed_input_grad(self, grad)
      W: conv.transposed_weights_grad(self, grad)
      B: terms.channel_sums(grad)
    examples:
      - {x: *image, w: "float32[4, 3, 2, 3]", b: "float32[3]"}
      - {x: *image, w: "float32[4, 1, 3, 2]", b: null, group: 2, strides: [2, 3], pads: [1, 0, 0, 1], output_padding: [1, 1]}
      - {x: "float32[1, 2, 3]", w: "float32[2, 2, 3]", strides: [2], auto_pad: SAME_UPPER}

  CausalConvWithState: {doc: "Convolves each channel over its present and past, carrying state between calls."}

  Col2Im:
    doc: "Folds columns of sliding blocks back into an image, summing where they overlap."
    members:
      strides: {implied: "[1] * len(operands.integers_of(image_shape))"}
      dilations: {implied: "[1] * len(operands.integers_of(image_shape))"}
      pads: {implied: "[0, 0] * len(strides)"}
    results:
      output:
        infer: conv.col2im_type(input, image_shape, block_shape)
    examples:
      - {input: "float32[1, 4, 6]", image_shape: [3, 4], block_shape: [2, 2]}

rules:
  DropZeroBias:
    group: simplify
    match: y = Conv(x, w, b, ...); y
    where: operands.fill_value(b) == 0
    replace: terms.rebuild(y, x, w, None)
    examples: [{x: "float32[1, 2, 4]", w: "float32[2, 2, 3]", b: "constant float32[2] = [0, 0]"}]

  # Before opset 14, further results are what says that a normalisation is training.
  NormalisationIntoConv:
    group: simplify
    match:
      - |
        y = Conv(x, w, optional(b), ...)
        z = BatchNormalization(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
      - |
        y = Conv(x, w, optional(b), ...)
        z = BatchNormalizationV7(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
    where:
      - operands.is_read_once(y) and operands.is_sole_result(z)
      - after = conv.batch_norm_affine(scale, shift, mean, var, epsilon)
      - layer = conv.fold_affine(w, b, after)
    replace: terms.rebuild(y, x, layer.weights, layer.bias)
    examples:
      - x: &signal float32[n, 2, 5]
        w: &filters constant float32[2, 2, 3]
        b: &channels constant float32[2]
        scale: *channels
        shift: *channels
        mean: *channels
        var: &variances constant float32[2] = [0.5, 3]

  NormalisationIntoConvTranspose:
    group: simplify
    match:
      - |
        y = ConvTranspose(x, w, optional(b), ..., group=group)
        z = BatchNormalization(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
      - |
        y = ConvTranspose(x, w, optional(b), ..., group=group)
        z = BatchNormalizationV7(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
    where:
      - operands.is_read_once(y) and operands.is_sole_result(z)
      - after = conv.batch_norm_affine(scale, shift, mean, var, epsilon)
      - layer = conv.fold_affine(w, b, after, 1, group)
    replace: terms.rebuild(y, x, layer.weights, layer.bias)
    examples:
      - {x: *signal, w: *filters, b: null, scale: *channels, shift: *channels, mean: *channels, var: *variances}
      - x: float32[1, 4, 3]
        w: constant float32[4, 2, 3]
        b: &four constant float32[4]
        group: 2
        scale: *four
        shift: *four
        mean: *four
        var: constant float32[4] = [1, 0.5, 2, 3]

  ScaleIntoConv:
    group: simplify
    match: y = Conv(x, w, optional(b), ...); Mul(y, factor)
    where:
      - operands.is_read_once(y)
      - after = conv.scale_affine(factor, y)
      - layer = conv.fold_affine(w, b, after)
    replace: terms.rebuild(y, x, layer.weights, layer.bias)
    examples: [{x: *signal, w: *filters, b: *channels, factor: &column "constant float32[2, 1]"}]

  ShiftIntoConv:
    group: simplify
    match: y = Conv(x, w, optional(b), ...); Add(y, shift)
    where:
      - operands.is_read_once(y)
      - after = conv.shift_affine(shift, y)
      - layer = conv.fold_affine(w, b, after)
    replace: terms.rebuild(y, x, layer.weights, layer.bias)
    examples: [{x: *signal, w: *filters, b: *channels, shift: *column}]

  PadIntoConv:
    group: simplify
    match: |
      wide = Pad(x, amounts, optional(value), optional(axes))
      y = Conv(wide, w, optional(b), ..., pads=optional(pads), auto_pad=auto_pad)
      y
    where:
      - operands.is_read_once(wide) and auto_pad in ("NOTSET", "VALID")
      - value is None or operands.number(value) == 0
      - joined = conv.joined_pads(amounts, axes, pads)
    replace: terms.rebuild(y, x, w, b, pads=joined, auto_pad="NOTSET")
    examples: [{x: *signal, amounts: [0, 0, 1, 0, 0, 2], value: null, axes: null, w: *filters, b: null}]

  PadV2IntoConv:
    group: simplify
    match: |
      wide = PadV2(x, pads=amounts)
      y = Conv(wide, w, optional(b), ..., pads=optional(pads), auto_pad=auto_pad)
      y
    where:
      - operands.is_read_once(wide) and auto_pad in ("NOTSET", "VALID")
      - joined = conv.joined_pads(amounts, None, pads)
    replace: terms.rebuild(y, x, w, b, pads=joined, auto_pad="NOTSET")
    examples: [{x: *signal, amounts: [0, 0, 1, 0, 0, 2], w: *filters, b: null}]
