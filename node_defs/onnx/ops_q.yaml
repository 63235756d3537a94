# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  QLinearConv:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#QLinearConv-10
    since: 10
    inputs:
      x: {type_var: T1, elem_kinds: [int8, uint8]}
      x_scale: {elem_kinds: [float32]}
      x_zero_point: {type_var: T1, elem_kinds: [int8, uint8]}
      w: {type_var: T2, elem_kinds: [int8, uint8]}
      w_scale: {elem_kinds: [float32]}
      w_zero_point: {type_var: T2, elem_kinds: [int8, uint8]}
      y_scale: {elem_kinds: [float32]}
      y_zero_point: {type_var: T3, elem_kinds: [int8, uint8]}
      B: {optional: true, elem_kinds: [int32]}
    members:
      auto_pad: {type: str, default: NOTSET, setter: true}
      dilations: {type: ints, optional: true, setter: true}
      group: {type: int, default: 1, setter: true}
      kernel_shape: {type: ints, optional: true, setter: true}
      pads: {type: ints, optional: true, setter: true}
      strides: {type: ints, optional: true, setter: true}
    results:
      y: {type: unknown(), type_var: T3}
  QLinearMatMul:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#QLinearMatMul-21
    since: 10
    inputs:
      a: {type_var: T1, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, int8, uint8]}
      a_scale: {type_var: TS, elem_kinds: [float16, bfloat16, float32]}
      a_zero_point: {type_var: T1, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, int8, uint8]}
      b: {type_var: T2, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, int8, uint8]}
      b_scale: {type_var: TS, elem_kinds: [float16, bfloat16, float32]}
      b_zero_point: {type_var: T2, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, int8, uint8]}
      y_scale: {type_var: TS, elem_kinds: [float16, bfloat16, float32]}
      y_zero_point: {type_var: T3, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, int8, uint8]}
    results:
      y: {type: unknown(), type_var: T3}
  QuantizeLinear:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog.md#QuantizeLinear-28
    since: 10
    inputs:
      x: {elem_kinds: [float16, bfloat16, float32, int32]}
      y_scale: {elem_kinds: [float16, bfloat16, float32, float8_e8m0fnu, int32]}
      y_zero_point: {optional: true, type_var: T3, elem_kinds: [float8_e4m3fn, float8_e4m3fnuz, float8_e5m2, float8_e5m2fnuz, float6_e2m3fn, float6_e3m2fn, float4_e2m1fn, int2, int4, int8, int16, uint2, uint4, uint8, uint16]}
    members:
      axis: {type: int, default: 1, setter: true, since: 13}
      block_size: {type: int, default: 0, setter: true, since: 21}
      output_dtype: {type: int, default: 0, setter: true, since: 21}
      precision: {type: int, default: 0, setter: true, since: 23}
      saturate: {type: int, default: 1, setter: true, since: 19}
    results:
      y: {type: unknown(), type_var: T3}
