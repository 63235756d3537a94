nodes:
  Clip:
    inputs: {X: {}, Low: {optional: true}}
    members: {Axis: {type: int, default: 0}, Slope: {type: float, default: 1}}
    results: {Y: x.type}
rules:
  R:
    match: Clip(x, approx(1e-999999999))
    replace: x
