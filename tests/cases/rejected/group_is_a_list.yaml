nodes:
  Neg: {inputs: [X], results: {Y: x.type}}
  Max: {inputs: [A, B], results: {Y: a.type}}
rules:
  R:
    match: Neg(x)
    replace: x
    group: [a, b]
