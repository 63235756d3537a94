# The nodes that make a tensor: constants, ranges and random numbers.

amend:
  Constant:
    doc: "Gives the fixed value that one of its members holds."
    role: constant
    results: {output: {infer: constants.constant_type(self)}}

  ConstantV1:
    doc: "Constant before opset 11, whose only member is the dense tensor `value`."
    role: constant
    results: {output: {infer: constants.constant_type(self)}}

  ConstantOfShape:
    doc: "Makes a tensor of the given shape, filled with one value."
    members:
      value: {implied: constants.default_fill()}
    results:
      output:
        infer: tensor(queries.elem_kind_of(value.dtype), operands.integers_of(input))
        content: constants.fill_content(value, output)

  Range:
    doc: "Counts from `start` towards `limit`, which is left out, in steps of `delta`."
    results:
      output:
        infer: with_dims(start, [constants.range_length(start, limit, delta)])
        content: constants.range_content(start, delta, output)

  EyeLike:
    doc: "Makes a matrix of the input's shape, with ones on one diagonal and zeros elsewhere."
    members:
      dtype: {implied: cast.number_of(input)}
    results:
      output:
        infer: tensor(cast.kind_of_number(dtype), operands.sizes_of(input, 2))
    derivative: {input: None}

  RandomNormal:
    doc: "Draws a tensor of the given shape from a normal distribution."
    random: true
    results: {output: {infer: "tensor(cast.kind_of_number(dtype), shape)"}}

  RandomUniform:
    doc: "Draws a tensor of the given shape evenly between `low` and `high`."
    random: true
    results: {output: {infer: "tensor(cast.kind_of_number(dtype), shape)"}}

  Bernoulli:
    doc: "Draws 0 or 1 for each element, taking that element as the chance of a 1."
    random: true
    members: {dtype: {implied: cast.number_of(input)}}
    results: &like_in_dtype
      output:
        infer: tensor(cast.kind_of_number(dtype), input.dims)

  RandomNormalLike:
    doc: "Draws a tensor of the input's shape from a normal distribution."
    random: true
    members: {dtype: {implied: cast.number_of(input)}}
    results: *like_in_dtype
    derivative: {input: None}
    # Finite differences of random numbers say nothing.
    tolerance: {derivative: .inf}

  RandomUniformLike:
    doc: "Draws a tensor of the input's shape evenly between `low` and `high`."
    random: true
    members: {dtype: {implied: cast.number_of(input)}}
    results: *like_in_dtype
    derivative: {input: None}
    # Finite differences of random numbers say nothing.
    tolerance: {derivative: .inf}

  Multinomial:
    doc: "Draws class indices at random from rows of unnormalised log-probabilities."
    random: true
