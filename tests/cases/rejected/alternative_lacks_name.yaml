nodes:
  Neg: {inputs: [X], results: {Y: x.type}}
  Max: {inputs: [A, B], results: {Y: a.type}}
rules:
  R:
    match:
      - Max(x, y)
      - Neg(x)
    where: is_constant(y)
    replace: x
