# Reductions and searches along axes.

nodes:
  BatchedReduceAdd:
    doc: Sums along an axis.
    extends: AxisReduction

  BatchedReduceSumSquare:
    doc: Sums the squares along an axis.
    extends: AxisReduction

  BatchedReduceProd:
    doc: Multiplies along an axis.
    extends: AxisReduction

  BatchedReduceMean:
    doc: Averages over the given axes.
    extends: AxesReduction

  BatchedReduceMin:
    doc: Keeps the smallest element over the given axes.
    extends: AxesReduction

  BatchedReduceMax:
    doc: Keeps the largest element over the given axes.
    extends: AxesReduction

  ArgMax:
    doc: The position of the largest element along an axis.
    extends: ArgExtremum

  ArgMin:
    doc: The position of the smallest element along an axis.
    extends: ArgExtremum

  VectorNorm:
    doc: The P-norm along an axis.
    inputs: [Input]
    members:
      Axis: uint
      P: uint
    results:
      Result: with_dims(input, input.dims[:axis] + input.dims[axis + 1:] or [1])

  CumSum:
    doc: Running totals along an axis.
    extends: Unary
    members:
      Dim: int
      Exclusive: uint
      Reverse: uint

  TopK:
    doc: The K largest elements of the last axis, and their positions.
    inputs: [Input]
    members:
      K: uint
    results:
      Values: with_dims(input, [*input.dims[:-1], k])
      Indices: tensor("int64", values.dims)
    verify:
      - k <= input.dims[-1]

  Bucketize:
    doc: The number of the bucket that each element falls in.
    inputs: [Input]
    members:
      Boundaries: floats
    results:
      Result: tensor("int32", input.dims)
