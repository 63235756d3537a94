# The derivatives of reductions, in the notation of derivatives.yaml.

amend:
  ReduceSum:
    derivative:
      data: derive.spread(derive.with_reduced_axes(self, grad), data)
  ReduceMean:
    derivative:
      data: derive.spread_mean(derive.with_reduced_axes(self, grad), data)
  ReduceMax:
    derivative:
      data: derive.reduce_extremum(self, grad)
  ReduceMin:
    derivative:
      data: derive.reduce_extremum(self, grad)
  ReduceL2:
    derivative:
      data: |
        ratio = terms.ratio_or_zero(grad, reduced)
        Mul(data, derive.with_reduced_axes(self, ratio))
  ReduceL1:
    derivative:
      data: Mul(Sign(data), derive.with_reduced_axes(self, grad))
  ReduceSumSquare:
    derivative:
      data: Mul(data, derive.with_reduced_axes(self, Add(grad, grad)))
  ReduceLogSum:
    derivative:
      data: |
        ratio = Div(derive.with_reduced_axes(self, grad), derive.sums(self, data))
        derive.spread(ratio, data)
  ReduceLogSumExp:
    derivative:
      data: |
        shares = Exp(Sub(data, derive.with_reduced_axes(self, reduced)))
        Mul(shares, derive.with_reduced_axes(self, grad))
  ReduceProd:
    derivative:
      data: reducing.product(self, grad)

  # Running totals
  CumSum:
    derivative:
      x: reducing.sums_backwards(self, grad)
  CumProd:
    derivative:
      x: reducing.running_product(self, grad)
