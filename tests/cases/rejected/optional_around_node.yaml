nodes:
  Clip:
    inputs: {X: {}, Low: {optional: true}}
    members: {Axis: {type: int, default: 0}, Slope: {type: float, default: 1}}
    results: {Y: x.type}
rules:
  R:
    match: Clip(x, optional(Clip(y)))
    replace: x
