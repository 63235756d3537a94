# The operators that onnxruntime's transformer optimiser and quantisers write. See
# https://github.com/microsoft/onnxruntime/blob/main/docs/ContribOperators.md
#
# They gain attributes without a new version, and an older onnxruntime refuses those. So a
# later attribute is optional, with an implied value: a new node then leaves it out.

dialect:
  name: onnxruntime
  domain: com.microsoft
  version: 1
  versions: {'': 1}
  native: true
  # ONNX's provider would take some of these for its operators of the same name.
  provider: nodegen.graph.Provider
  uses: [onnx]
  imports:
    - nodegen_ops.onnx.helpers.conv
    - nodegen_ops.onnx.helpers.linear
    - nodegen_ops.onnx.helpers.pool
    - nodegen_ops.onnx.helpers.slicing
    - nodegen_ops.onnx.helpers.time_series
    - .attention
    - .terms
