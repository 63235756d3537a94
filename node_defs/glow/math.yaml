# Functions of one element.

nodes:
  Neg:
    doc: Changes the sign.
    extends: Unary

  Abs:
    doc: Drops the sign.
    extends: Unary

  Sign:
    doc: Gives -1, 0 or 1, by the sign.
    extends: Unary

  Floor:
    doc: Rounds down.
    extends: Unary

  Ceil:
    doc: Rounds up.
    extends: Unary

  Round:
    doc: Rounds to the nearest whole number.
    extends: Unary

  Truncate:
    doc: Rounds towards zero.
    extends: Unary

  Sqrt:
    doc: The square root.
    extends: Unary

  Rsqrt:
    doc: One over the square root.
    extends: Unary

  Reciprocal:
    doc: One over the input.
    extends: Unary

  Sin:
    doc: The sine.
    extends: Unary

  Cos:
    doc: The cosine.
    extends: Unary

  Asin:
    doc: The inverse sine.
    extends: Unary

  Acos:
    doc: The inverse cosine.
    extends: Unary

  Atan:
    doc: The inverse tangent.
    extends: Unary

  Exp:
    doc: Raises e to the power of the input.
    extends: Unary

  Log:
    doc: The natural logarithm.
    extends: Unary

  Erf:
    doc: The Gauss error function.
    extends: Unary

  Logit:
    doc: The log odds of a probability, kept Epsilon away from 0 and 1.
    extends: Unary
    members:
      Epsilon: float
