nodes:
  Neg: {inputs: [X], results: {Y: x.type}}
  Max: {inputs: [A, B], results: {Y: a.type}}
rules:
  R:
    match:
      - Neg(x, y)
      - |
        n = Neg(x)
        Mux(n, x)
    replace: x
