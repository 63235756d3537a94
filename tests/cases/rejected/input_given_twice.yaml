nodes:
  A:
    inputs: [X, X]
