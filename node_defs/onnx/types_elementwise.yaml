# The types of nodes that work element by element, and the elements of small results.

amend:
  # One operand
  Celu: &like_x
    results:
      Y:
        infer: x.type
  Elu: *like_x
  Gelu: *like_x
  HardSigmoid: *like_x
  HardSwish: *like_x
  LeakyRelu: *like_x
  Mish: *like_x
  PRelu: *like_x
  PReluV1: *like_x
  Reciprocal: *like_x
  Selu: *like_x
  SeluV1: *like_x
  Sigmoid: *like_x
  Softplus: *like_x
  Swish: *like_x
  ThresholdedRelu: *like_x
  BitwiseNot: *like_x

  Acos: &like_input
    results:
      output:
        infer: input.type
  Acosh: *like_input
  Asin: *like_input
  Asinh: *like_input
  Atan: *like_input
  Atanh: *like_input
  ClipV6: *like_input
  Cos: *like_input
  Cosh: *like_input
  Erf: *like_input
  Exp: *like_input
  Expm1: *like_input
  Log: *like_input
  Log1p: *like_input
  Shrink: *like_input
  Sign: *like_input
  Sin: *like_input
  Sinh: *like_input
  Softsign: *like_input
  Tan: *like_input
  Tanh: *like_input

  Abs:
    results:
      Y:
        infer: x.type
        content: numbers.each(abs, y, x)
  Ceil:
    results:
      Y:
        infer: x.type
        content: numbers.each(math.ceil, y, x)
  Floor:
    results:
      Y:
        infer: x.type
        content: numbers.each(math.floor, y, x)
  Neg:
    results:
      Y:
        infer: x.type
        content: numbers.each(operator.neg, y, x)
  Not:
    results:
      Y:
        infer: x.type
        content: numbers.each(operator.not_, y, x)
  Relu:
    results:
      Y:
        infer: x.type
        content: numbers.each(numbers.rectified, y, x)
  Round:
    results:
      Y:
        infer: x.type
        content: numbers.each(numbers.rounded, y, x)
  Sqrt:
    results:
      Y:
        infer: x.type
        content: numbers.each(numbers.root, y, x)
  Identity:
    results:
      output:
        infer: input.type
        content: operands.content_of(input)
  Clip:
    results:
      output:
        infer: input.type
        content: numbers.clipped(output, input, min, max)
  ClipV1:
    members:
      min: {implied: "-3.4028235e38"}
      max: {implied: "3.4028235e38"}
    results:
      output:
        infer: input.type
  IsInf: &test
    results:
      Y:
        infer: tensor("bool", x.dims)
  IsNaN: *test
  Dropout:
    results:
      output: {infer: data.type}
      mask: {infer: "tensor('bool', data.dims)"}
  DropoutV1:
    results:
      output: {infer: data.type}
      mask: {infer: data.type}
  # The kind of its mask depends on the opset.
  DropoutV7:
    results:
      output: {infer: data.type}

  # Arithmetic
  Add:
    results:
      C:
        infer: broadcast(a, b)
        content: numbers.each(operator.add, c, a, b)
  Sub:
    results:
      C:
        infer: broadcast(a, b)
        content: numbers.each(operator.sub, c, a, b)
  Mul:
    results:
      C:
        infer: broadcast(a, b)
        content: numbers.each(operator.mul, c, a, b)
  Div:
    results:
      C:
        infer: broadcast(a, b)
        content: numbers.quotients(c, a, b)
  Mod:
    results:
      C:
        infer: broadcast(a, b)
        content: numbers.each(numbers.truncated_remainder if fmod else operator.mod, c, a, b)
  Pow:
    results:
      Z:
        infer: with_dims(x, broadcast(x, y).dims)
        content: numbers.each(numbers.power, z, x, y)
  Max:
    results:
      max:
        infer: broadcast(*data_0)
        content: numbers.each(numbers.greatest, max, *data_0)
  Min:
    results:
      min:
        infer: broadcast(*data_0)
        content: numbers.each(numbers.least, min, *data_0)
  Sum:
    results:
      sum:
        infer: broadcast(*data_0)
  Mean:
    results:
      mean:
        infer: broadcast(*data_0)
  BitwiseAnd: &bitwise
    results:
      C:
        infer: broadcast(a, b)
  BitwiseOr: *bitwise
  BitwiseXor: *bitwise
  BitShift:
    results:
      Z:
        infer: broadcast(x, y)

  # Comparisons and logic
  Equal:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(operator.eq, c, a, b)
  Greater:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(operator.gt, c, a, b)
  GreaterOrEqual:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(operator.ge, c, a, b)
  Less:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(operator.lt, c, a, b)
  LessOrEqual:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(operator.le, c, a, b)
  And:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(numbers.least, c, a, b)
  Or:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(numbers.greatest, c, a, b)
  Xor:
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: numbers.each(operator.ne, c, a, b)
  Where:
    results:
      output:
        infer: with_dims(x, broadcast(condition, x, y).dims)
        content: numbers.each(numbers.chosen, output, condition, x, y)

  # Before opset 7, only the second operand is broadcast.
  AddV1: &old_arithmetic
    members:
      axis: {implied: a.type.rank - b.type.rank}
    results:
      C:
        infer: a.type
  DivV1: *old_arithmetic
  MulV1: *old_arithmetic
  SubV1: *old_arithmetic
  AndV1: &old_comparison
    members:
      axis: {implied: a.type.rank - b.type.rank}
    results:
      C:
        infer: tensor("bool", a.dims)
  EqualV1: *old_comparison
  GreaterV1: *old_comparison
  LessV1: *old_comparison
  OrV1: *old_comparison
  XorV1: *old_comparison
  PowV1:
    members:
      axis: {implied: x.type.rank - y.type.rank}
    results:
      Z:
        infer: x.type

  # Conversion
  Cast:
    results:
      output:
        infer: tensor(kinds.numbered(to), input.dims)
        content: numbers.converted(input, output)
  CastV1:
    results:
      output:
        infer: tensor(kinds.named(to), input.dims)
  CastLike:
    results:
      output:
        infer: tensor(target_type.elem_kind, input.dims)
        content: numbers.converted(input, output)
  QuantizeLinear:
    results:
      y:
        infer: tensor(kinds.quantised(y_zero_point, output_dtype), x.dims)
  DequantizeLinear:
    results:
      y:
        infer: tensor(kinds.numbered(output_dtype or kinds.number_of(x_scale)), x.dims)
  DynamicQuantizeLinear:
    results:
      y: {infer: "tensor('uint8', x.dims)"}
      y_scale: {infer: "tensor('float32', [])"}
      y_zero_point: {infer: "tensor('uint8', [])"}
  Bernoulli: &like_in_dtype
    members:
      dtype: {implied: kinds.number_of(input)}
    results:
      output:
        infer: tensor(kinds.numbered(dtype), input.dims)
  RandomNormalLike: *like_in_dtype
  RandomUniformLike: *like_in_dtype
  EyeLike:
    members:
      dtype: {implied: kinds.number_of(input)}
    results:
      output:
        infer: tensor(kinds.numbered(dtype), operands.sizes_of(input, 2))
