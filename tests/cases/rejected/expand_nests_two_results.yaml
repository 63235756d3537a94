nodes:
  Relu: {inputs: [X], results: {Y: x.type}}
  Top: {inputs: [X], members: {K: uint}, results: [Values, Indices]}
  Mine:
    inputs: [X]
    members: {Scale: float}
    results: {Y: x.type}
    expand: Relu(Top(x, k=1))
