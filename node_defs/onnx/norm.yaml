# Normalisations.

amend:
  BatchNormalization:
    doc: "Normalises each channel by a mean and a variance, then scales and shifts it."
    results:
      Y: {infer: "norm.per_channel_type(x, scale, b, input_mean, input_var)"}
      running_mean: {infer: input_mean.type}
      running_var: {infer: input_var.type}
    derivative:
      X: norm.batch_input_grad(self, grad)
      scale: terms.channel_sums(Mul(grad, norm.batch_standardised(self)))
      B: terms.channel_sums(grad)
      input_mean: |
        sums = terms.channel_sums(grad)
        None if training_mode else Neg(Div(Mul(sums, scale), norm.batch_deviation(self)))
      input_var: |
        sums = terms.channel_sums(Mul(grad, norm.batch_standardised(self)))
        None if training_mode else Mul(sums, Div(Mul(scale, -0.5), Add(input_var, epsilon)))
    examples:
      - {x: &image "float32[2, 4, 5, 6]", scale: &channels "float32[4]", b: *channels, input_mean: *channels, input_var: &variances [1, 0.5, 2, 3]}

  BatchNormalizationV1:
    doc: "BatchNormalization before opset 7, where `is_test` chooses inference."
    results: &old_batch
      Y: {infer: x.type}
      mean: {infer: mean.type}
      var: {infer: var.type}
      saved_mean: {infer: mean.type}
      saved_var: {infer: var.type}

  BatchNormalizationV7:
    doc: "BatchNormalization in opsets 7 to 13, which trains if it has further results."
    results: *old_batch
    examples:
      - {x: *image, scale: *channels, b: *channels, mean: *channels, var: *variances}

  InstanceNormalization:
    doc: "Normalises each channel of each sample on its own, then scales and shifts it."
    results:
      output: {infer: input.type}
    derivative:
      input: |
        scaled = Mul(grad, norm.per_channel(scale, input))
        norm.standardised_grad(scaled, input, terms.axes_from(2, input), epsilon)
      scale: |
        unit = norm.standardised(input, terms.axes_from(2, input), epsilon)
        terms.channel_sums(Mul(grad, unit))
      B: terms.channel_sums(grad)
    examples:
      - {input: *image, scale: *channels, b: *channels}

  GroupNormalization:
    doc: "Normalises each sample's groups of channels, then scales and shifts each channel."
    results:
      Y: {infer: "norm.per_channel_type(x, scale, bias, groups=num_groups)"}
    derivative:
      X: norm.group_input_grad(self, grad)
      scale: terms.channel_sums(Mul(grad, norm.group_standardised(self)))
      bias: terms.channel_sums(grad)
    examples:
      - {x: *image, scale: *channels, bias: *channels, num_groups: 2}

  GroupNormalizationV18:
    doc: "GroupNormalization in opsets 18 to 20, with one scale and bias for each group."
    results: {Y: {infer: x.type}}

  LayerNormalization:
    doc: "Normalises over the axes from `axis` on, then scales and shifts."
    results:
      Y:
        infer: operands.check_axis(x, axis)
      Mean: &statistic
        infer: tensor(cast.kind_of_number(stash_type), norm.statistics_dims(x, axis))
      InvStdDev: *statistic
    derivative:
      X: norm.standardised_grad(Mul(grad, scale), x, terms.axes_from(axis, x), epsilon)
      Scale: |
        unit = norm.standardised(x, terms.axes_from(axis, x), epsilon)
        terms.unbroadcast(Mul(grad, unit), scale)
      B: terms.unbroadcast(grad, b) if b else None

  RMSNormalization:
    doc: "Divides by the root mean square over the axes from `axis` on, then scales."
    results:
      Y:
        infer: with_dims(scale, operands.check_axis(x, axis).dims)
    derivative:
      X: norm.standardised_grad(Mul(grad, scale), x, terms.axes_from(axis, x), epsilon, centred=False)
      scale: |
        unit = norm.standardised(x, terms.axes_from(axis, x), epsilon, centred=False)
        terms.unbroadcast(Mul(grad, unit), scale)

  MeanVarianceNormalization:
    doc: "Subtracts the mean over `axes`, and divides by the standard deviation."
    results: {Y: {infer: x.type}}
    # onnxruntime runs more than the specification allows.
    verify: ["all(-x.type.rank <= axis < x.type.rank for axis in axes)"]
    derivative:
      X: norm.mean_variance_grad(self, grad)
    examples:
      - {x: *image}

  LpNormalization:
    doc: "Divides by the L1 or L2 norm along an axis."
    results: {output: {infer: "operands.check_axis(input, axis)"}}
    derivative:
      input: norm.lp_grad(self, grad)

  LRN:
    doc: "Divides each element by a power of `bias` plus the scaled squares in nearby channels."
    results: {Y: {infer: x.type}}
    derivative:
      X: norm.lrn_grad(self, grad)
    examples:
      - {x: *image, size: 3}

# A normalisation is found bare, and then takes in the scale and the bias after it.
# The operators compute in float32, so float64 is left as it is.
rules:
  DivideByRoot:
    group: simplify
    match:
      - root = Sqrt(_); inverse = Reciprocal(root); Mul(x, inverse)
      - root = Sqrt(_); inverse = Div(1, root); Mul(x, inverse)
    where: operands.is_read_once(inverse)
    replace: Div(x, root)

  FuseLayerNormalization:
    group: simplify
    priority: 1
    match:
      - |
        centred = Sub(x, ReduceMean(x, axes))
        Div(centred, Sqrt(Add(ReduceMean(Pow(centred, 2), axes2), epsilon)))
      - |
        centred = Sub(x, ReduceMean(x, axes))
        Div(centred, Sqrt(Add(ReduceMean(Mul(centred, centred), axes2), epsilon)))
      - |
        centred = Sub(x, ReduceMeanV1(x, axes=axes))
        Div(centred, Sqrt(Add(ReduceMeanV1(Pow(centred, 2), axes=axes2), epsilon)))
      - |
        centred = Sub(x, ReduceMeanV1(x, axes=axes))
        Div(centred, Sqrt(Add(ReduceMeanV1(Mul(centred, centred), axes=axes2), epsilon)))
    where:
      - x.elem_kind in ("float16", "float32")
      - axis = norm.first_trailing_axis(x, axes, axes2)
      - least = norm.epsilon_of(epsilon, x)
    replace: LayerNormalization(x, Expand(literal(1, x), x.dims[axis:]), axis=axis, epsilon=least)
    examples:
      - {x: &rows "float32[n, 2, 3]", axes: [-1], axes2: [2], epsilon: &epsilon "constant float32[] = 0.25"}

  ScaleIntoLayerNormalization:
    group: simplify
    match: y = LayerNormalization(x, one, None, ..., axis=axis); Mul(y, scale)
    where:
      - operands.is_only_use(y)
      - queries.is_weight(scale) and operands.same_dims(scale, one) and operands.fill_value(one) == 1
    replace: terms.rebuild(y, x, scale)
    examples: &scaled [{x: *rows, one: "constant float32[3] = [1, 1, 1]", scale: &row "constant float32[3]", axis: -1}]

  BiasIntoLayerNormalization:
    group: simplify
    match: y = LayerNormalization(x, scale, None, ...); Add(y, bias)
    where: operands.is_only_use(y) and queries.is_weight(bias) and operands.same_dims(bias, scale)
    replace: terms.rebuild(y, x, scale, bias)
    examples: [{x: *rows, scale: *row, bias: *row}]

  FuseRMSNormalization:
    group: simplify
    match:
      - Div(x, Sqrt(Add(ReduceMean(Pow(x, 2), axes), epsilon)))
      - Div(x, Sqrt(Add(ReduceMean(Mul(x, x), axes), epsilon)))
    where:
      - x.elem_kind in ("float16", "float32")
      - axis = norm.first_trailing_axis(x, axes)
      - least = norm.epsilon_of(epsilon, x)
    replace: RMSNormalization(x, Expand(literal(1, x), x.dims[axis:]), axis=axis, epsilon=least)
    examples: [{x: *rows, axes: [-1], epsilon: *epsilon}]

  ScaleIntoRMSNormalization:
    group: simplify
    match: y = RMSNormalization(x, one, ..., axis=axis); Mul(y, scale)
    where:
      - operands.is_read_once(y)
      - queries.is_weight(scale) and operands.same_dims(scale, one) and operands.fill_value(one) == 1
    replace: terms.rebuild(y, x, scale)
    examples: *scaled
