nodes:
  A:
    members:
      Low: {type: int, optional: true, implied: high - 1}
      High: {type: int, optional: true, implied: low + 1}
