# The types of nodes that pick, join, divide or pad, and the elements of small results.

amend:
  Gather:
    results:
      output:
        infer: indexing.gathered(data, indices, axis)
        content: contents.gathered(data, indices, axis)
  GatherElements:
    results:
      output:
        infer: with_dims(data, indices.dims)
  GatherND:
    results:
      output:
        infer: indexing.gathered_nd(data, indices, batch_dims)
  Scatter: &scatter
    results:
      output:
        infer: data.type
  ScatterElements: *scatter
  ScatterND: *scatter
  Trilu:
    results:
      output:
        infer: operands.ranked(input, 2)

  Slice:
    results:
      output:
        infer: indexing.sliced(data, starts, ends, axes, steps)
        content: contents.sliced(data, starts, ends, axes, steps)
  SliceV1:
    members:
      axes: {implied: range(len(starts))}
    results:
      output:
        infer: indexing.sliced(data, starts, ends, axes)
        content: contents.sliced(data, starts, ends, axes)

  Concat:
    results: &joined
      concat_result:
        infer: indexing.joined(inputs_, axis)
        content: contents.joined(inputs_, axis)
  ConcatV1:
    members:
      axis: {implied: 1}
    results: *joined

  Split:
    results:
      outputs:
        infer: indexing.parts(input, axis, len(self.outputs), split, num_outputs)
        content: contents.parts(input, axis, outputs)
  SplitV2:
    members:
      split: {implied: "indexing.equal_parts(input, axis, len(self.outputs))"}
    results:
      outputs:
        infer: indexing.parts(input, axis, len(self.outputs), self.split)
        content: contents.parts(input, axis, outputs)
  SplitV1:
    results:
      outputs...:
        infer: indexing.parts(input, axis or 0, len(self.outputs), split or split_attr)

  Pad:
    results:
      output:
        infer: indexing.padded(data, pads, axes)
  PadV2:
    results:
      output:
        infer: indexing.padded(data, pads)
  PadV1:
    results:
      output:
        infer: indexing.padded(data, paddings)

  TopK:
    results:
      Values:
        infer: indexing.top(x, axis, k)
      Indices: &top_indices
        infer: tensor("int64", values.dims)
  TopKV1:
    results:
      Values:
        infer: indexing.top(x, axis, k)
      Indices: *top_indices
  OneHot:
    results:
      output:
        infer: indexing.one_hot(indices, depth, values, axis)
  StringNormalizer:
    results:
      Y:
        infer: with_dims(x, [*x.dims[:-1], None])
  # Runtimes differ on the first dim for a scalar.
  NonZero:
    results:
      Y:
        infer: tensor("int64", [x.type.rank or None, None])
