nodes:
  A:
    members:
      Axis: {type: int, default: 0, implied: 1}
