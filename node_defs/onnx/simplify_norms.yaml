# A normalisation is found bare, and then takes in the scale and the bias after it.
# The operators compute in float32, so float64 is left as it is.

rules:
  DivideByRoot:
    group: simplify
    match:
      - root = Sqrt(_); inverse = Reciprocal(root); Mul(x, inverse)
      - root = Sqrt(_); inverse = Div(1, root); Mul(x, inverse)
    where: facts.is_read_once(inverse)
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
      - axis = extents.first_of_last(x, axes, axes2)
      - least = facts.epsilon(epsilon, x)
    replace: LayerNormalization(x, Expand(literal(1, x), x.dims[axis:]), axis=axis, epsilon=least)
    examples:
      - {x: &rows "float32[n, 2, 3]", axes: [-1], axes2: [2], epsilon: &epsilon "constant float32[] = 0.25"}

  ScaleIntoLayerNormalization:
    group: simplify
    match: y = LayerNormalization(x, one, None, ..., axis=axis); Mul(y, scale)
    where:
      - facts.is_only_use(y)
      - facts.is_weight(scale) and facts.same_dims(scale, one) and facts.filler(one) == 1
    replace: terms.rewired(y, x, scale)
    examples: &scaled [{x: *rows, one: "constant float32[3] = [1, 1, 1]", scale: &row "constant float32[3]", axis: -1}]

  BiasIntoLayerNormalization:
    group: simplify
    match: y = LayerNormalization(x, scale, None, ...); Add(y, bias)
    where: facts.is_only_use(y) and facts.is_weight(bias) and facts.same_dims(bias, scale)
    replace: terms.rewired(y, x, scale, bias)
    examples: [{x: *rows, scale: *row, bias: *row}]

  FuseRMSNormalization:
    group: simplify
    match:
      - Div(x, Sqrt(Add(ReduceMean(Pow(x, 2), axes), epsilon)))
      - Div(x, Sqrt(Add(ReduceMean(Mul(x, x), axes), epsilon)))
    where:
      - x.elem_kind in ("float16", "float32")
      - axis = extents.first_of_last(x, axes)
      - least = facts.epsilon(epsilon, x)
    replace: RMSNormalization(x, Expand(literal(1, x), x.dims[axis:]), axis=axis, epsilon=least)
    examples: [{x: *rows, axes: [-1], epsilon: *epsilon}]

  ScaleIntoRMSNormalization:
    group: simplify
    match: y = RMSNormalization(x, one, ..., axis=axis); Mul(y, scale)
    where:
      - facts.is_read_once(y)
      - facts.is_weight(scale) and facts.same_dims(scale, one) and facts.filler(one) == 1
    replace: terms.rewired(y, x, scale)
    examples: *scaled
