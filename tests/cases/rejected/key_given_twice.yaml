nodes:
  A:
    doc: x
    doc: y
