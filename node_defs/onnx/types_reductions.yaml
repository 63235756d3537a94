# The types of nodes that work along axes: reductions, running totals and softmaxes.

amend:
  ReduceL1: &reduction
    results:
      reduced:
        infer: shapes.reduced(data, axes, keepdims, noop_with_empty_axes)
  ReduceL2: *reduction
  ReduceLogSum: *reduction
  ReduceLogSumExp: *reduction
  ReduceMean: *reduction
  ReduceSumSquare: *reduction
  ReduceMax:
    results:
      reduced:
        infer: shapes.reduced(data, axes, keepdims, noop_with_empty_axes)
        content: numbers.folded(numbers.greatest, reduced, data, axes, noop_with_empty_axes)
  ReduceMin:
    results:
      reduced:
        infer: shapes.reduced(data, axes, keepdims, noop_with_empty_axes)
        content: numbers.folded(numbers.least, reduced, data, axes, noop_with_empty_axes)
  ReduceProd:
    results:
      reduced:
        infer: shapes.reduced(data, axes, keepdims, noop_with_empty_axes)
        content: numbers.folded(operator.mul, reduced, data, axes, noop_with_empty_axes)
  ReduceSum:
    results:
      reduced:
        infer: shapes.reduced(data, axes, keepdims, noop_with_empty_axes)
        content: numbers.folded(operator.add, reduced, data, axes, noop_with_empty_axes)

  # These have their axes in a member.
  ReduceL1V1: &old_reduction
    members: &every_axis
      axes: {implied: range(data.type.rank)}
    results:
      reduced:
        infer: shapes.reduced(data, self.axes, keepdims)
  ReduceL2V1: *old_reduction
  ReduceLogSumV1: *old_reduction
  ReduceLogSumExpV1: *old_reduction
  ReduceMeanV1: *old_reduction
  ReduceSumSquareV1: *old_reduction
  ReduceMaxV1:
    members: *every_axis
    results:
      reduced:
        infer: shapes.reduced(data, self.axes, keepdims)
        content: numbers.folded(numbers.greatest, reduced, data, axes)
  ReduceMinV1:
    members: *every_axis
    results:
      reduced:
        infer: shapes.reduced(data, self.axes, keepdims)
        content: numbers.folded(numbers.least, reduced, data, axes)
  ReduceProdV1:
    members: *every_axis
    results:
      reduced:
        infer: shapes.reduced(data, self.axes, keepdims)
        content: numbers.folded(operator.mul, reduced, data, axes)
  ReduceSumV1:
    members: *every_axis
    results:
      reduced:
        infer: shapes.reduced(data, self.axes, keepdims)
        content: numbers.folded(operator.add, reduced, data, axes)

  ArgMax: &position
    results:
      reduced:
        infer: tensor("int64", shapes.reduced(data, [axis], keepdims).dims)
  ArgMin: *position
  CumSum: &running
    results:
      y:
        infer: x.type
  CumProd: *running

  Softmax: &along_axis
    results:
      output:
        infer: operands.along(input, axis)
  Hardmax: *along_axis
  LogSoftmax: *along_axis
  LpNormalization: *along_axis
  # Before opset 11, the axis may equal the rank.
  SoftmaxV1: &from_axis
    results:
      output:
        infer: input.type if axis == input.type.rank else operands.along(input, axis)
  HardmaxV1: *from_axis
  LogSoftmaxV1: *from_axis
