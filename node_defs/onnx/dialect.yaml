dialect:
  name: onnx
  domain: ''
  version: 29
  versions: {ai.onnx.ml: 5, ai.onnx.preview: 1, ai.onnx.preview.training: 1}
  standard: true
