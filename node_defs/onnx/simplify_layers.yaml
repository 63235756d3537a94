# A convolution or a product takes over the work of its neighbours.

rules:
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
      - facts.is_read_once(y) and facts.is_sole_result(z)
      - after = fusing.normalising(scale, shift, mean, var, epsilon)
      - layer = fusing.absorbing(w, b, after)
    replace: terms.rewired(y, x, layer.weights, layer.bias)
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
      - facts.is_read_once(y) and facts.is_sole_result(z)
      - after = fusing.normalising(scale, shift, mean, var, epsilon)
      - layer = fusing.absorbing(w, b, after, 1, group)
    replace: terms.rewired(y, x, layer.weights, layer.bias)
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

  NormalisationIntoGemm:
    group: simplify
    match:
      - |
        y = Gemm(x, w, optional(b), alpha=_, trans_a=_, trans_b=turned)
        z = BatchNormalization(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
      - |
        y = Gemm(x, w, b, alpha=_, trans_a=_, trans_b=turned)
        z = BatchNormalizationV7(y, scale, shift, mean, var, epsilon=epsilon, momentum=_)
        z
    where:
      # Since opset 29 the product may have more axes, and then its columns are no channels.
      - y.type.rank == 2
      - facts.is_read_once(y) and facts.is_sole_result(z)
      - after = fusing.normalising(scale, shift, mean, var, epsilon)
      - layer = fusing.absorbing(w, b, after, int(not turned))
    replace: terms.rewired(y, x, layer.weights, layer.bias)
    examples:
      - {x: "float32[n, 3]", w: "constant float32[3, 2]", b: *channels, scale: *channels, shift: *channels, mean: *channels, var: *variances}

  ScaleIntoConv:
    group: simplify
    match: y = Conv(x, w, optional(b), ...); Mul(y, factor)
    where:
      - facts.is_read_once(y)
      - after = fusing.scaling(factor, y)
      - layer = fusing.absorbing(w, b, after)
    replace: terms.rewired(y, x, layer.weights, layer.bias)
    examples: [{x: *signal, w: *filters, b: *channels, factor: &column "constant float32[2, 1]"}]

  ShiftIntoConv:
    group: simplify
    match: y = Conv(x, w, optional(b), ...); Add(y, shift)
    where:
      - facts.is_read_once(y)
      - after = fusing.shifting(shift, y)
      - layer = fusing.absorbing(w, b, after)
    replace: terms.rewired(y, x, layer.weights, layer.bias)
    examples: [{x: *signal, w: *filters, b: *channels, shift: *column}]

  PadIntoConv:
    group: simplify
    match: |
      wide = Pad(x, amounts, optional(value), optional(axes))
      y = Conv(wide, w, optional(b), ..., pads=optional(pads), auto_pad=auto_pad)
      y
    where:
      - facts.is_read_once(wide) and auto_pad in ("NOTSET", "VALID")
      - value is None or facts.number(value) == 0
      - joined = extents.conv_pads(amounts, axes, pads)
    replace: terms.rewired(y, x, w, b, pads=joined, auto_pad="NOTSET")
    examples: [{x: *signal, amounts: [0, 0, 1, 0, 0, 2], value: null, axes: null, w: *filters, b: null}]

  PadV2IntoConv:
    group: simplify
    match: |
      wide = PadV2(x, pads=amounts)
      y = Conv(wide, w, optional(b), ..., pads=optional(pads), auto_pad=auto_pad)
      y
    where:
      - facts.is_read_once(wide) and auto_pad in ("NOTSET", "VALID")
      - joined = extents.conv_pads(amounts, None, pads)
    replace: terms.rewired(y, x, w, b, pads=joined, auto_pad="NOTSET")
    examples: [{x: *signal, amounts: [0, 0, 1, 0, 0, 2], w: *filters, b: null}]

  AddIntoMatMul:
    group: simplify
    match: y = MatMul(x, w); Add(y, b)
    where:
      - x.type.rank == w.type.rank == 2 and x.elem_kind in facts.FLOATS
      - facts.is_read_once(y) and facts.is_weight(b) and facts.fits_into(b, y)
      - not facts.is_dequantised(w)
    replace: Gemm(x, w, b)
    examples: [{x: "float32[n, 3]", w: "float32[3, 2]", b: *channels}]

  AddIntoGemm:
    group: simplify
    match: y = Gemm(x, w, None, ...); Add(y, b)
    where:
      - facts.is_read_once(y) and facts.is_weight(b) and facts.fits_into(b, y)
      - not facts.is_dequantised(w)
    replace: terms.rewired(y, x, w, b, beta=1.0)
    examples: [{x: "float32[n, 3]", w: "float32[3, 2]", b: *channels}]

  TransposeIntoGemmA:
    group: simplify
    match: y = Gemm(Transpose(x, perm=[1, 0]), w, optional(b), ..., trans_a=turned); y
    replace: terms.rewired(y, x, w, b, trans_a=int(not turned))
    examples: [{x: "float32[3, n]", w: "float32[3, 2]", b: null, turned: 0}]

  TransposeIntoGemmB:
    group: simplify
    match: y = Gemm(x, Transpose(w, perm=[1, 0]), optional(b), ..., trans_b=turned); y
    replace: terms.rewired(y, x, w, b, trans_b=int(not turned))
    examples: [{x: "float32[n, 3]", w: "float32[2, 3]", b: null, turned: 0}]
