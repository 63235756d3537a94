# Casts and quantisation.

amend:
  Cast:
    doc: "Converts each element to the element type `to`."
    results:
      output:
        infer: tensor(cast.kind_of_number(to), input.dims)
        content: cast.cast_content(input, output)
    derivative:
      input: cast.cast_grad(self, grad)
    examples: [{to: 1}, {to: 11}, {to: 10}, {to: 7}, {to: 6}, {to: 9}]

  CastV1:
    doc: "Cast before opset 6, where `to` is the name of a type and not its number."
    results:
      output:
        infer: tensor(cast.kind_of_name(to), input.dims)
    examples: [{to: FLOAT}]

  CastLike:
    doc: "Converts the first input to the element type of the second."
    role: cast_like
    results:
      output:
        infer: tensor(target_type.elem_kind, input.dims)
        content: cast.cast_content(input, output)
    derivative:
      input: CastLike(grad, input)
      target_type: None

  BitCast: {doc: "Reads each element's bits as another element type of the same width."}

  QuantizeLinear:
    doc: "Quantises as `round(x / scale) + zero_point`, limited to the result type's range."
    results:
      y:
        infer: tensor(cast.quantised_kind(y_zero_point, output_dtype), x.dims)

  DequantizeLinear:
    doc: "Turns quantised numbers into floats, as `(x - zero_point) * scale`."
    results:
      y:
        infer: tensor(cast.kind_of_number(output_dtype or cast.number_of(x_scale)), x.dims)

  DynamicQuantizeLinear:
    doc: "Quantises to uint8, with a scale and zero point found from the data's range."
    results:
      y: {infer: "tensor('uint8', x.dims)"}
      y_scale: {infer: "tensor('float32', [])"}
      y_zero_point: {infer: "tensor('uint8', [])"}

  DequantizePacked: {doc: "Decodes the bytes of a block-quantised tensor, such as a GGUF one, into floats."}
  Pack: {doc: "Stores small unsigned codes densely in 8-bit or 32-bit words along an axis."}
  Unpack: {doc: "Undoes Pack, giving each of the small codes a byte of its own."}

rules:
  DropCast:
    group: simplify
    match: y = Cast(x, ...); y
    where: x.elem_kind == y.elem_kind
    replace: x

  JoinCasts:
    group: simplify
    match: middle = Cast(x); y = Cast(middle, to=to); y
    where: cast.may_skip_cast(x, middle, y)
    replace: Cast(x, to=to)
    examples: [{x: "float16[3]", to_2: 1, to: 11}]

  FixCastLike:
    group: simplify
    match: CastLike(x, like, saturate=saturate, round_mode=round_mode)
    replace: Cast(x, to=cast.number_of(like), saturate=saturate, round_mode=round_mode)
