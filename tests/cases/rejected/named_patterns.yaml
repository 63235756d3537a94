dialect: {uses: [onnx]}

nodes:
  Taken: {inputs: [X], results: {Y: x.type}}

patterns:
  Taken: {args: [x], match: onnx.Relu(x)}
  Even: {args: [x], match: [onnx.Relu(x), onnx.Neg(Odd(x))]}
  Odd: {args: [x], match: onnx.Neg(Even(x))}
  Unbound: {args: [x, y], match: onnx.Relu(x)}
  Repeated: {args: [x, x], match: onnx.Relu(x)}
  Pair: {args: [x], match: "onnx.Relu(x), onnx.Neg(x)"}
  Misspelt: {args: [x], match: onnx.Relu(x), where: is_constant(z), examples: [{z: "float32[2]"}]}
  Clipped: {args: [x], match: ["onnx.Clip(x, _, max)", onnx.Relu(x)], where: is_constant(max)}
  Maybe: {args: [x], match: [onnx.Relu(x), onnx.Neg(x), onnx.Abs(x), x]}
  Empty: {args: [x]}

rules:
  TooFew: {match: Maybe(), replace: x}
  NoNode: {match: Maybe(x), replace: x}
  Built: {match: onnx.Relu(x), replace: Maybe(x)}
  Private: {match: onnx.Neg(Clipped(x)), replace: onnx.Neg(onnx.Clip(x)), where: nothing}
  Product: {match: onnx.Exp(Maybe(Maybe(Maybe(Maybe(Maybe(x)))))), replace: x}
