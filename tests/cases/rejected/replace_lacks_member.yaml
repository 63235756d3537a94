nodes:
  Relu: {inputs: [X], results: {Y: x.type}}
  Top: {inputs: [X], members: {K: uint}, results: [Values, Indices]}
  Mine:
    inputs: [X]
    members: {Scale: float}
    results: {Y: x.type}
rules:
  R:
    match: Relu(x)
    where: True
    replace: Mine(x)
