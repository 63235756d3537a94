# Two operands try both orders. Of more, a free name waits until something reads it.
nodes:
  Neg: {inputs: [X], results: {Y: x.type}}
  Add: {inputs: [A, B], results: {Y: a.type}, commutative: true}
  Max: {inputs: {Xs: {variadic: true}}, results: [Y], commutative: true}
rules:
  Binary: {match: "Add(Neg(x), y)", replace: y}
  Wide:
    match: Max([Neg(x), a, b, unread])
    where: [is_constant(x), is_constant(a)]
    replace: b
