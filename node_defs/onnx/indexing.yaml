# The nodes that read or write elements by their indices.

amend:
  Gather:
    doc: "Picks whole slices along an axis by their indices, as `numpy.take` does."
    results:
      output:
        infer: indexing.gather_type(data, indices, axis)
        content: indexing.gather_content(data, indices, axis)
    derivative:
      data: indexing.gather_grad(self, grad)

  GatherElements:
    doc: "Picks one element along an axis for each index, as `numpy.take_along_axis` does."
    results:
      output:
        infer: with_dims(data, indices.dims)
    derivative:
      data: terms.scatter_back(grad, GatherElements(terms.positions(data), indices, axis=axis), data)

  GatherND:
    doc: "Picks elements or slices by tuples of indices."
    results:
      output:
        infer: indexing.gather_nd_type(data, indices, batch_dims)
    derivative:
      data: |
        places = GatherND(terms.positions(data), indices, batch_dims=batch_dims)
        terms.scatter_back(grad, places, data)
    examples:
      - {data: "float32[2, 3, 4]", indices: [[1, 0], [1, 2], [1, 0]]}
      - {data: "float32[2, 3, 4]", indices: [[2], [0]], batch_dims: 1}

  Compress:
    doc: "Keeps the slices along an axis for which a boolean vector is true."
    derivative:
      input: terms.scatter_back(grad, Compress(terms.positions(input), condition, axis=axis), input)

  Scatter:
    doc: "Writes single elements into a copy. ScatterElements replaces it from opset 11."
    results: {output: {infer: data.type}}

  ScatterElements:
    doc: "Copies a tensor, and writes or combines single elements at indices along an axis."
    results: {output: {infer: data.type}}
    derivative: &scatter
      data: indexing.scatter_grads(self, grad)[0]
      updates: indexing.scatter_grads(self, grad)[1]
    examples:
      - {data: "float32[3, 2]", indices: [[2, 0]], updates: "float32[1, 2]"}
      - {data: "float32[3]", indices: [1, 1], updates: "float32[2]", reduction: add}

  ScatterND:
    doc: "Copies a tensor, and writes or combines elements or slices at tuples of indices."
    results: {output: {infer: data.type}}
    derivative: *scatter
    examples:
      - {data: "float32[3, 2]", indices: [[2], [0]], updates: "float32[2, 2]"}
      - {data: "float32[3, 2]", indices: [[2], [2]], updates: "float32[2, 2]", reduction: add}

  TensorScatter: {doc: "Copies a key or value cache, with new entries written at each sample's position."}

  TopK:
    doc: "Finds the k largest or smallest elements along an axis, and their indices."
    results:
      Values:
        infer: indexing.top_k_type(x, axis, k)
      Indices: {infer: 'tensor("int64", values.dims)'}
    derivative:
      X: ScatterElements(terms.filled(0.0, x), indices, grad, axis=axis)

  TopKV1:
    doc: "TopK before opset 10, where `k` is a member and only the largest can be found."
    results:
      Values:
        infer: indexing.top_k_type(x, axis, k)
      Indices: {infer: 'tensor("int64", values.dims)'}

  OneHot:
    doc: "Turns each index into a vector with one value at that place and another elsewhere."
    results:
      output:
        infer: indexing.one_hot_type(indices, depth, values, axis)
    examples:
      - {indices: "int64[2] = [0, 2]", depth: "constant int64[] = 3", values: "float32[2]"}

  NonZero:
    doc: "Lists the indices of the elements that are not zero, with one row for each axis."
    # Runtimes differ on the first dim for a scalar.
    results:
      Y:
        infer: tensor("int64", [x.type.rank or None, None])
    derivative: {X: None}

  Unique: {doc: "Finds the distinct elements or slices, with their indices and counts."}

  Trilu:
    doc: "Keeps the upper or lower triangle of each matrix, and zeroes the rest."
    results:
      output:
        infer: operands.check_rank(input, 2)
    derivative:
      input: Trilu(grad, k, upper=upper)

  ReverseSequence:
    doc: "Reverses the start of each sequence in a batch, up to its own length."
    derivative:
      input: ReverseSequence(grad, sequence_lens, batch_axis=batch_axis, time_axis=time_axis)

rules:
  GatherAsList:
    group: simplify
    match:
      - Unsqueeze(Gather(items, index), [0])
      - UnsqueezeV1(Gather(items, index), axes=[0])
    where:
      - items.type.rank == 1 and index.type.rank == 0
      - indices = operands.integers(index)
    replace: Gather(items, indices)
    examples: [{items: "int64[3]", index: 1}]
