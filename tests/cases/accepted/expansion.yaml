# Assignments hold values, numbers become literals, and text names a case or a kind.
nodes:
  Pool: {inputs: [X], modes: [Max, Avg], results: [Values, Indices]}
  Cast: {inputs: [X], members: {To: elem_kind}, results: [Y]}
  Mul: {inputs: [A, B], results: {Y: a.type}}
  Twice:
    inputs: [X]
    results: {Y: x.type}
    expand: |
      values, _ = Pool(x, mode="Max")
      Mul(Cast(values, to="float32"), 2)
