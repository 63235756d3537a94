nodes:
  Add:
    input: [LHS]
    members:
      Alpha: flaot
    results:
      Result: broadcast(alpha, alpah)
