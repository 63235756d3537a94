# A literal, a repeated name, a second result, an omitted input, and members.
nodes:
  Clip:
    inputs: {X: {}, Low: {}, High: {optional: true}}
    members: {Axis: {type: int, default: 0}, Exact: {type: bool, default: true}}
    results: {Y: x.type}
  Top: {inputs: [X], members: {Axis: int}, results: [Values, Indices]}
rules:
  R:
    match: |
      _, indices = Top(Clip(x, 0, None, axis=a), axis=a)
      Clip(indices, x, ...)
    replace: x
