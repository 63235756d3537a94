# Members that are left out may be spelt out, if they say what omitting them would.
dialect: {name: npu, uses: [onnx]}
nodes:
  Conv:
    inputs: {X: {}, W: {}, B: {optional: true}}
    members: {Strides: uints}
    results: {Y: unknown()}
rules:
  Lower:
    match: onnx.Conv(x, w, optional(b), strides=optional(s))
    replace: Conv(x, w, b, strides=s)
