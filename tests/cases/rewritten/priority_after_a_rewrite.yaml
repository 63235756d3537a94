# A low rule makes a match for a high one, which goes ahead of the next low one.
dialect: {uses: [onnx]}
rules:
  Drop: {match: onnx.Identity(x), replace: x}
  Spell: {match: onnx.Abs(x), replace: "onnx.Max(x, onnx.Neg(x))"}
  Fused: {match: onnx.Abs(onnx.Relu(x)), replace: onnx.Relu(x), priority: 1}
