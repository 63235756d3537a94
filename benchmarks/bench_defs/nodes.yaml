nodes:
  Add:
    inputs: [LHS, RHS]
    results:
      Result: broadcast(lhs, rhs)
  LeakyRelu:
    inputs: [Input]
    members:
      Alpha: float
    results:
      Result: input.type
