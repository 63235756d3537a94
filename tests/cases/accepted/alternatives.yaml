# Each alternative is a function. A name that nothing reads may be in only one.
nodes:
  Neg: {inputs: [X], results: {Y: x.type}}
  Max: {inputs: [A, B], results: {Y: a.type}}
rules:
  R:
    match:
      - Neg(Neg(x))
      - Max(x, unread)
    where: x.type.rank > 0
    replace: x
    priority: -2
    group: tidy
