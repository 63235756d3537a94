nodes:
  A:
    members:
      Axis: {type: int, optional: true, implied: max(1, 2)}
