# Arithmetic, comparisons and logic, element by element.

amend:
  Add:
    doc: "Adds two tensors element by element, with broadcasting."
    commutative: true
    results:
      C:
        infer: broadcast(a, b)
        content: elementwise.each(operator.add, c, a, b)
    derivative:
      A: terms.unbroadcast(grad, a, c)
      B: terms.unbroadcast(grad, b, c)

  AddV1:
    doc: "Add before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: a.type}}

  Sub:
    doc: "Subtracts one tensor from another element by element, with broadcasting."
    results:
      C:
        infer: broadcast(a, b)
        content: elementwise.each(operator.sub, c, a, b)
    derivative:
      A: terms.unbroadcast(grad, a, c)
      B: terms.unbroadcast(Neg(grad), b, c)

  SubV1:
    doc: "Sub before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: a.type}}

  Mul:
    doc: "Multiplies two tensors element by element, with broadcasting."
    commutative: true
    results:
      C:
        infer: broadcast(a, b)
        content: elementwise.each(operator.mul, c, a, b)
    derivative:
      A: terms.unbroadcast(Mul(grad, b), a, c)
      B: terms.unbroadcast(Mul(grad, a), b, c)

  MulV1:
    doc: "Mul before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: a.type}}

  Div:
    doc: "Divides one tensor by another element by element, with broadcasting."
    results:
      C:
        infer: broadcast(a, b)
        content: elementwise.div_content(c, a, b)
    derivative:
      A: terms.unbroadcast(Div(grad, b), a, c)
      B: terms.unbroadcast(Neg(Mul(grad, Div(c, b))), b, c)

  DivV1:
    doc: "Div before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: a.type}}

  Mod:
    doc: "Takes the remainder of a division, signed as the divisor or, with `fmod`, the dividend."
    results:
      C:
        infer: broadcast(a, b)
        content: elementwise.each(elementwise.truncated_remainder if fmod else operator.mod, c, a, b)
    derivative:
      A: terms.unbroadcast(grad, a, c)
      B: |
        # Flooring a / b could give one more than the remainder was taken with.
        quotient = Round(Div(Sub(a, c), b))
        terms.unbroadcast(Neg(Mul(grad, quotient)), b, c)

  Pow:
    doc: "Raises one tensor to the power of another element by element, with broadcasting."
    results:
      Z:
        infer: with_dims(x, broadcast(x, y).dims)
        content: elementwise.each(elementwise.power, z, x, y)
    derivative:
      X: |
        power = CastLike(y, x)
        slope = Mul(power, Pow(x, Sub(power, 1)))
        terms.unbroadcast(Where(Equal(power, 0), 0, Mul(grad, slope)), x, z)
      Y: |
        slope = Mul(z, Log(Where(Equal(x, 0), 1, x)))
        CastLike(terms.unbroadcast(Mul(grad, slope), y, z), y)

  PowV1:
    doc: "Pow before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members:
      axis: {implied: x.type.rank - y.type.rank}
    results:
      Z:
        infer: x.type

  Sum:
    doc: "Adds any number of tensors element by element, with broadcasting."
    results:
      sum:
        infer: broadcast(*data_0)
    derivative:
      data_0: "[terms.unbroadcast(grad, x, sum) for x in data_0]"

  Mean:
    doc: "Averages several tensors element by element, with broadcasting."
    results:
      mean:
        infer: broadcast(*data_0)
    derivative:
      data_0: "[terms.unbroadcast(Div(grad, len(data_0)), x, mean) for x in data_0]"

  Max:
    doc: "Takes the largest of several tensors element by element, with broadcasting."
    commutative: true
    results:
      max:
        infer: broadcast(*data_0)
        content: elementwise.each(elementwise.greatest, max, *data_0)
    derivative:
      data_0: elementwise.extremum_grads(data_0, max, grad)

  Min:
    doc: "Takes the smallest of several tensors element by element, with broadcasting."
    commutative: true
    results:
      min:
        infer: broadcast(*data_0)
        content: elementwise.each(elementwise.least, min, *data_0)
    derivative:
      data_0: elementwise.extremum_grads(data_0, min, grad)

  Abs:
    doc: "Takes the absolute value of each element."
    results:
      Y:
        infer: x.type
        content: elementwise.each(abs, y, x)
    derivative:
      X: Mul(grad, Sign(x))

  Neg:
    doc: "Changes the sign of each element."
    results:
      Y:
        infer: x.type
        content: elementwise.each(operator.neg, y, x)
    derivative:
      X: Neg(grad)

  Sign:
    doc: "Gives -1, 0 or 1 for each element, as it is negative, zero or positive."
    results: {output: {infer: input.type}}
    derivative: {input: None}

  Reciprocal:
    doc: "Gives `1 / x` for each element."
    results: {Y: {infer: x.type}}
    derivative:
      X: Neg(Mul(grad, Mul(y, y)))

  Sqrt:
    doc: "Takes the square root of each element."
    results:
      Y:
        infer: x.type
        content: elementwise.each(elementwise.sqrt, y, x)
    derivative:
      X: Div(grad, Add(y, y))

  Exp:
    doc: "Raises e to the power of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Mul(grad, output)

  Expm1:
    doc: "Gives `exp(x) - 1` for each element, without losing accuracy near zero."
    results: {output: {infer: input.type}}

  Log:
    doc: "Takes the natural logarithm of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Div(grad, input)

  Log1p:
    doc: "Gives `log(1 + x)` for each element, without losing accuracy near zero."
    results: {output: {infer: input.type}}

  Erf:
    doc: "Applies the Gauss error function to each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Mul(grad, Mul(Exp(Neg(Mul(input, input))), 2 / math.sqrt(math.pi)))

  Ceil:
    doc: "Rounds each element up to a whole number."
    results:
      Y:
        infer: x.type
        content: elementwise.each(math.ceil, y, x)
    derivative: {X: None}

  Floor:
    doc: "Rounds each element down to a whole number."
    results:
      Y:
        infer: x.type
        content: elementwise.each(math.floor, y, x)
    derivative: {X: None}

  Round:
    doc: "Rounds each element to the nearest whole number, and halves to the even one."
    results:
      Y:
        infer: x.type
        content: elementwise.each(elementwise.round_half_even, y, x)
    derivative: {X: None}

  Sin:
    doc: "Takes the sine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Mul(grad, Cos(input))

  Cos:
    doc: "Takes the cosine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Neg(Mul(grad, Sin(input)))

  Tan:
    doc: "Takes the tangent of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Mul(grad, Add(Mul(output, output), 1))

  Asin:
    doc: "Takes the inverse sine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Div(grad, Sqrt(Mul(Sub(1, input), Add(1, input))))

  Acos:
    doc: "Takes the inverse cosine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Neg(Div(grad, Sqrt(Mul(Sub(1, input), Add(1, input)))))

  Atan:
    doc: "Takes the inverse tangent of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Div(grad, Add(Mul(input, input), 1))

  Sinh:
    doc: "Takes the hyperbolic sine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Mul(grad, Cosh(input))

  Cosh:
    doc: "Takes the hyperbolic cosine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Mul(grad, Sinh(input))

  Asinh:
    doc: "Takes the inverse hyperbolic sine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Div(grad, Sqrt(Add(Mul(input, input), 1)))

  Acosh:
    doc: "Takes the inverse hyperbolic cosine of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Div(grad, Sqrt(Mul(Sub(input, 1), Add(input, 1))))

  Atanh:
    doc: "Takes the inverse hyperbolic tangent of each element."
    results: {output: {infer: input.type}}
    derivative:
      input: Div(grad, Mul(Sub(1, input), Add(1, input)))

  Equal:
    doc: "Tests `a == b` element by element, with broadcasting."
    commutative: true
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(operator.eq, c, a, b)
    derivative: {A: None, B: None}

  EqualV1:
    doc: "Equal before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: 'tensor("bool", a.dims)'}}

  Greater:
    doc: "Tests `a > b` element by element, with broadcasting."
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(operator.gt, c, a, b)
    derivative: {A: None, B: None}

  GreaterV1:
    doc: "Greater before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: 'tensor("bool", a.dims)'}}

  GreaterOrEqual:
    doc: "Tests `a >= b` element by element, with broadcasting."
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(operator.ge, c, a, b)
    derivative: {A: None, B: None}

  Less:
    doc: "Tests `a < b` element by element, with broadcasting."
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(operator.lt, c, a, b)
    derivative: {A: None, B: None}

  LessV1:
    doc: "Less before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: 'tensor("bool", a.dims)'}}

  LessOrEqual:
    doc: "Tests `a <= b` element by element, with broadcasting."
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(operator.le, c, a, b)
    derivative: {A: None, B: None}

  IsInf:
    doc: "Tests whether each element is infinite, with a chosen sign or either."
    results: {Y: {infer: 'tensor("bool", x.dims)'}}
    derivative: {X: None}

  IsNaN:
    doc: "Tests whether each element is NaN."
    results: {Y: {infer: 'tensor("bool", x.dims)'}}
    derivative: {X: None}

  And:
    doc: "Takes the logical and of two boolean tensors, with broadcasting."
    commutative: true
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(elementwise.least, c, a, b)

  AndV1:
    doc: "And before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: 'tensor("bool", a.dims)'}}

  Or:
    doc: "Takes the logical or of two boolean tensors, with broadcasting."
    commutative: true
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(elementwise.greatest, c, a, b)

  OrV1:
    doc: "Or before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: 'tensor("bool", a.dims)'}}

  Xor:
    doc: "Takes the exclusive or of two boolean tensors, with broadcasting."
    commutative: true
    results:
      C:
        infer: tensor("bool", broadcast(a, b).dims)
        content: elementwise.each(operator.ne, c, a, b)

  XorV1:
    doc: "Xor before opset 7, where only the second input is broadcast, if `broadcast` is set."
    members: {axis: {implied: a.type.rank - b.type.rank}}
    results: {C: {infer: 'tensor("bool", a.dims)'}}

  Not:
    doc: "Inverts each boolean."
    results:
      Y:
        infer: x.type
        content: elementwise.each(operator.not_, y, x)

  Where:
    doc: "Takes elements from `x` where a condition is true, and from `y` elsewhere."
    results:
      output:
        infer: with_dims(x, broadcast(condition, x, y).dims)
        content: elementwise.each(elementwise.select, output, condition, x, y)
    derivative:
      X: terms.unbroadcast(Where(condition, grad, 0), x, output)
      Y: terms.unbroadcast(Where(condition, 0, grad), y, output)

  Identity:
    doc: "Gives its input unchanged."
    results:
      output:
        infer: input.type
        content: operands.content_of(input)
    derivative:
      input: grad

  BitwiseAnd:
    doc: "Takes the and of two integer tensors bit by bit, with broadcasting."
    commutative: true
    results: {C: {infer: "broadcast(a, b)"}}

  BitwiseOr:
    doc: "Takes the or of two integer tensors bit by bit, with broadcasting."
    commutative: true
    results: {C: {infer: "broadcast(a, b)"}}

  BitwiseXor:
    doc: "Takes the exclusive or of two integer tensors bit by bit, with broadcasting."
    commutative: true
    results: {C: {infer: "broadcast(a, b)"}}

  BitwiseNot:
    doc: "Flips every bit of each integer."
    results: {Y: {infer: x.type}}

  BitShift:
    doc: "Shifts the bits of each integer left or right, with broadcasting."
    results:
      Z:
        infer: broadcast(x, y)
    examples:
      - {direction: LEFT}
      - {direction: RIGHT}

rules:
  DropIdentity:
    group: simplify
    match: y = Identity(x); y
    where: not elementwise.renames_for_output(x, y)
    replace: x

  DropZero:
    group: simplify
    match:
      - Add(x, zero)
      - Sub(x, zero)
      - Or(x, zero)
    where:
      - operands.fill_value(zero) == 0
      - operands.fits_into(zero, x)
    replace: x
    examples:
      - {x: "float32[n, 2]", zero: "constant float32[2] = [0, 0]"}
      - {x: "bool[n, 2]", zero: "constant bool[] = false"}

  DropOne:
    group: simplify
    match:
      - Mul(x, one)
      - Div(x, one)
      - Pow(x, one)
      - And(x, one)
    where:
      - operands.fill_value(one) == 1
      - operands.fits_into(one, x)
    replace: x
    examples:
      - {x: "float32[n, 2]", one: "constant float32[2] = [1, 1]"}
      - {x: "bool[n, 2]", one: "constant bool[] = true"}

  DropWhere:
    group: simplify
    match: Where(condition, a, b)
    where:
      - operands.fill_value(condition) is not None
      - all(operands.fits_into(v, a if operands.fill_value(condition) else b) for v in (condition, a, b))
    replace: a if operands.fill_value(condition) else b
    examples: [{condition: "constant bool[] = true", a: "float32[n, 2]", b: "float32[2]"}]

  SwapWhere:
    group: simplify
    match: Where(Not(condition), a, b)
    replace: Where(condition, b, a)

  UndoNegation:
    group: simplify
    match:
      - Not(Not(x))
      - Neg(Neg(x))
    replace: x
