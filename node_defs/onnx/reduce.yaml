# Reductions and running totals.

amend:
  ReduceSum:
    doc: "Sums the elements over the given axes."
    results:
      reduced:
        infer: reduce.reduce_type(data, axes, keepdims, noop_with_empty_axes)
        content: reduce.reduce_content(operator.add, reduced, data, axes, noop_with_empty_axes)
    derivative:
      data: terms.expand_like(reduce.with_reduced_axes(self, grad), data)

  ReduceSumV1:
    doc: "ReduceSum before opset 13, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results:
      reduced:
        infer: reduce.reduce_type(data, self.axes, keepdims)
        content: reduce.reduce_content(operator.add, reduced, data, axes)

  ReduceProd:
    doc: "Multiplies the elements over the given axes."
    results:
      reduced:
        infer: reduce.reduce_type(data, axes, keepdims, noop_with_empty_axes)
        content: reduce.reduce_content(operator.mul, reduced, data, axes, noop_with_empty_axes)
    derivative:
      data: reduce.product_grad(self, grad)

  ReduceProdV1:
    doc: "ReduceProd before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results:
      reduced:
        infer: reduce.reduce_type(data, self.axes, keepdims)
        content: reduce.reduce_content(operator.mul, reduced, data, axes)

  ReduceMax:
    doc: "Takes the maximum over the given axes."
    results:
      reduced:
        infer: reduce.reduce_type(data, axes, keepdims, noop_with_empty_axes)
        content: reduce.reduce_content(elementwise.greatest, reduced, data, axes, noop_with_empty_axes)
    derivative:
      data: reduce.extremum_grad(self, grad)

  ReduceMaxV1:
    doc: "ReduceMax before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results:
      reduced:
        infer: reduce.reduce_type(data, self.axes, keepdims)
        content: reduce.reduce_content(elementwise.greatest, reduced, data, axes)

  ReduceMin:
    doc: "Takes the minimum over the given axes."
    results:
      reduced:
        infer: reduce.reduce_type(data, axes, keepdims, noop_with_empty_axes)
        content: reduce.reduce_content(elementwise.least, reduced, data, axes, noop_with_empty_axes)
    derivative:
      data: reduce.extremum_grad(self, grad)

  ReduceMinV1:
    doc: "ReduceMin before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results:
      reduced:
        infer: reduce.reduce_type(data, self.axes, keepdims)
        content: reduce.reduce_content(elementwise.least, reduced, data, axes)

  ReduceMean:
    doc: "Takes the mean over the given axes."
    results: &reduction
      reduced:
        infer: reduce.reduce_type(data, axes, keepdims, noop_with_empty_axes)
    derivative:
      data: reduce.mean_grad(reduce.with_reduced_axes(self, grad), data)

  ReduceMeanV1:
    doc: "ReduceMean before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results: &old_reduction
      reduced:
        infer: reduce.reduce_type(data, self.axes, keepdims)

  ReduceL1:
    doc: "Sums the absolute values over the given axes."
    results: *reduction
    derivative:
      data: Mul(Sign(data), reduce.with_reduced_axes(self, grad))

  ReduceL1V1:
    doc: "ReduceL1 before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results: *old_reduction

  ReduceL2:
    doc: "Takes the square root of the sum of squares over the given axes."
    results: *reduction
    derivative:
      data: |
        ratio = terms.ratio_or_zero(grad, reduced)
        Mul(data, reduce.with_reduced_axes(self, ratio))

  ReduceL2V1:
    doc: "ReduceL2 before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results: *old_reduction

  ReduceSumSquare:
    doc: "Sums the squares over the given axes."
    results: *reduction
    derivative:
      data: Mul(data, reduce.with_reduced_axes(self, Add(grad, grad)))

  ReduceSumSquareV1:
    doc: "ReduceSumSquare before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results: *old_reduction

  ReduceLogSum:
    doc: "Takes the logarithm of the sum over the given axes."
    results: *reduction
    derivative:
      data: |
        ratio = Div(reduce.with_reduced_axes(self, grad), reduce.sums(self, data))
        terms.expand_like(ratio, data)

  ReduceLogSumV1:
    doc: "ReduceLogSum before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results: *old_reduction

  ReduceLogSumExp:
    doc: "Takes the logarithm of the sum of exponentials over the given axes."
    results: *reduction
    derivative:
      data: |
        shares = Exp(Sub(data, reduce.with_reduced_axes(self, reduced)))
        Mul(shares, reduce.with_reduced_axes(self, grad))

  ReduceLogSumExpV1:
    doc: "ReduceLogSumExp before opset 18, where `axes` is a member and not an input."
    members: {axes: {implied: range(data.type.rank)}}
    results: *old_reduction

  ArgMax:
    doc: "Finds the index of the largest element along an axis."
    results: &position
      reduced:
        infer: tensor("int64", reduce.reduce_type(data, [axis], keepdims).dims)
    derivative: {data: None}

  ArgMin:
    doc: "Finds the index of the smallest element along an axis."
    results: *position
    derivative: {data: None}

  CumSum:
    doc: "Gives the running sum along an axis."
    results: {y: {infer: x.type}}
    derivative:
      x: reduce.sums_backwards(self, grad)

  CumProd:
    doc: "Gives the running product along an axis."
    results: {y: {infer: x.type}}
    derivative:
      x: reduce.running_product_grad(self, grad)

  LogCumSumExp: {doc: "Gives the logarithm of the running sum of exponentials along an axis."}

rules:
  DropReduction:
    group: simplify
    match:
      - y = ReduceMean(x, ...); y
      - y = ReduceMeanV1(x, ...); y
      - y = ReduceSum(x, ...); y
      - y = ReduceSumV1(x, ...); y
      - y = GlobalAveragePool(x); y
    where: operands.same_dims(x, y)
    replace: x
    examples: [{x: "float32[n, 3, 1]", axes: [-1]}]
