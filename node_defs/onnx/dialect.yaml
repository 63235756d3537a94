dialect:
  name: onnx
  domain: ''
  version: 29
  versions: {ai.onnx.ml: 5, ai.onnx.preview: 1, ai.onnx.preview.training: 1}
  standard: true
  provider: nodegen.support.onnx_provider.OnnxProvider
  imports:
    - math
    - operator
    - nodegen.support.onnx_body_types as flow
    - nodegen.support.onnx_content_types as contents
    - nodegen.support.onnx_einsum_gradients as einsum
    - nodegen.support.onnx_gradients as derive
    - nodegen.support.onnx_index_types as indexing
    - nodegen.support.onnx_kind_types as kinds
    - nodegen.support.onnx_layer_types as layers
    - nodegen.support.onnx_loss_gradients as losses
    - nodegen.support.onnx_move_gradients as moving
    - nodegen.support.onnx_norm_gradients as norms
    - nodegen.support.onnx_number_types as numbers
    - nodegen.support.onnx_operand_types as operands
    - nodegen.support.onnx_reduction_gradients as reducing
    - nodegen.support.onnx_reshape_types as reshaping
    - nodegen.support.onnx_resize_gradients as resampling
    - nodegen.support.onnx_resize_types as resizing
    - nodegen.support.onnx_rule_facts as facts
    - nodegen.support.onnx_rule_shapes as extents
    - nodegen.support.onnx_rule_weights as fusing
    - nodegen.support.onnx_sequence_types as sequences
    - nodegen.support.onnx_shape_types as shapes
    - nodegen.support.onnx_terms as terms
    - nodegen.support.onnx_transposed_gradients as transposed
    - nodegen.support.onnx_window_gradients as windows
    - nodegen.support.onnx_window_types as sliding
  gradients:
    since: 18
    add: Add(a, b)
    ones_like: terms.filled(1.0, x)
    zeros_like: terms.filled(0.0, x)
