dialect: {name: npu, uses: [onnx]}
nodes:
  Conv:
    inputs: {X: {}, W: {}, B: {optional: true}}
    members: {Strides: uints}
    results: {Y: unknown()}
rules:
  Dense:
    match: onnx.Conv(x, w, ..., strides=[1, 1], dilations=[1, 1])
    replace: Conv(x, w, strides=[1, 1])
