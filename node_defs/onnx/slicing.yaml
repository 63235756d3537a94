# The nodes that cut or extend axes.

amend:
  Slice:
    doc: "Cuts out a range along each of some axes, with optional steps."
    results:
      output:
        infer: slicing.slice_type(data, starts, ends, axes, steps)
        content: slicing.slice_content(data, starts, ends, axes, steps)
    derivative:
      data: terms.scatter_back(grad, Slice(terms.positions(data), starts, ends, axes, steps), data)
    examples:
      - {data: "float32[4, 5]", starts: [1, -1], ends: [3, 0], axes: [0, 1], steps: [1, -2]}
      - {data: "float32[0]", starts: [-3], ends: [5]}

  SliceV1:
    doc: "Slice before opset 10, where the ranges are members and there are no steps."
    members:
      axes: {implied: range(len(starts))}
    results:
      output:
        infer: slicing.slice_type(data, starts, ends, axes)
        content: slicing.slice_content(data, starts, ends, axes)

  Split:
    doc: "Cuts a tensor along an axis into parts of given or equal sizes."
    results:
      outputs:
        infer: slicing.split_types(input, axis, len(self.outputs), split, num_outputs)
        content: slicing.split_contents(input, axis, outputs)
    derivative:
      input: Concat(grad, axis=axis)

  SplitV1:
    doc: "Split in opset 1, where the sizes may be either an input or a member."
    results:
      outputs...:
        infer: slicing.split_types(input, axis or 0, len(self.outputs), split or split_attr)

  SplitV2:
    doc: "Split in opsets 2 to 12, where the sizes are a member and not an input."
    members:
      split: {implied: "slicing.equal_parts(input, axis, len(self.outputs))"}
    results:
      outputs:
        infer: slicing.split_types(input, axis, len(self.outputs), self.split)
        content: slicing.split_contents(input, axis, outputs)

  Concat:
    doc: "Joins tensors along an existing axis."
    results: &joined
      concat_result:
        infer: slicing.concat_type(inputs_, axis)
        content: slicing.concat_content(inputs_, axis)
    derivative:
      inputs: slicing.concat_grads(self, grad)

  ConcatV1:
    doc: "Concat before opset 4, where `axis` may be omitted and then means 1."
    members:
      axis: {implied: 1}
    results: *joined

  Pad:
    doc: "Extends the edges of a tensor with a constant, a reflection, the edge or a wrap."
    results:
      output:
        infer: slicing.pad_type(data, pads, axes)
    derivative:
      data: slicing.pad_data_grad(self, grad)
      constant_value: slicing.pad_constant_grad(self, grad)
    examples:
      - {data: "float32[3, 4]", pads: [1, 0, 2, 1], constant_value: "float32[]"}
      - {data: "float32[3, 4]", pads: [1, 2], axes: [-1], mode: reflect}
      - {data: "float32[3, 4]", pads: [0, 1, 2, -1], mode: edge}
      - {data: "float32[3]", pads: [1, 2], mode: wrap}

  PadV1:
    doc: "Pad in opset 1, where the amounts are the member `paddings`."
    results:
      output:
        infer: slicing.pad_type(data, paddings)

  PadV2:
    doc: "Pad in opsets 2 to 10, where `pads` and `value` are members and not inputs."
    results:
      output:
        infer: slicing.pad_type(data, pads)

rules:
  DropSlice:
    group: simplify
    match: y = Slice(x, starts, ends, _, optional(steps)); y
    where: slicing.takes_all(x, y, starts, ends, steps)
    replace: x
    examples: [{x: "float32[n, 3]", starts: [0], ends: [3], axes: [1]}]

  DropSliceV1:
    group: simplify
    match: y = SliceV1(x, ..., starts=starts, ends=ends); y
    where: slicing.takes_all(x, y, starts, ends, None)
    replace: x
    examples: [{x: "float32[n, 3]", starts: [0], ends: [3], axes: [1]}]

  JoinSlices:
    group: simplify
    match: |
      part = Slice(x, starts, ends, optional(axes), optional(steps))
      Slice(part, starts2, ends2, optional(axes2), optional(steps2))
    where:
      - operands.is_read_once(part)
      - first = slicing.cuts(x, starts, ends, axes, steps)
      - second = slicing.cuts(x, starts2, ends2, axes2, steps2)
      - both = slicing.joined_cuts(first, second)
    replace: Slice(x, both.starts, both.ends, both.axes, both.steps)
    examples:
      - {x: "float32[4, 5]", starts: [1], ends: [3], axes: [0], steps: [1], starts2: [-1], ends2: [0], axes2: [-1], steps2: [-2]}

  DropSplit:
    group: simplify
    match:
      - y = Split(x, ...); y
      - y = SplitV2(x, ...); y
    where: len(y.node.results) == 1
    replace: x
    examples: [{x: "float32[3, n]", split: [3], outputs: ["?"]}]

  DropConcat:
    group: simplify
    match: Concat([x])
    replace: x

  DropEmptyParts:
    group: simplify
    match: Concat(parts, axis=axis)
    where: 0 < len(slicing.nonempty_parts(parts, axis)) < len(parts)
    replace: Concat(slicing.nonempty_parts(parts, axis), axis=axis)
    examples: [{parts: ["float32[n, 3]", "float32[n, 0]", "float32[n, 2]"], axis: 1}]

  # Without a limit, a long chain would take quadratic time.
  JoinConcatInFront:
    group: simplify
    match: inner = Concat(parts, axis=axis); Concat([inner, last], axis=axis)
    where: operands.is_read_once(inner) and len(parts) < 64
    replace: Concat([*parts, last], axis=axis)

  JoinConcatBehind:
    group: simplify
    match: inner = Concat(parts, axis=axis); Concat([first, inner], axis=axis)
    where: operands.is_read_once(inner) and len(parts) < 64
    replace: Concat([first, *parts], axis=axis)

  DropPad:
    group: simplify
    match:
      - Pad(x, pads, ...)
      - PadV2(x, ..., pads=pads)
    where: set(operands.integers(pads) or [1]) == {0}
    replace: x
    examples: [{x: "float32[n, 3]", pads: [0, 0, 0, 0]}]
