nodes:
  A:
    inputs: [A, B]
    verify: [max(1, 2) > 0]
