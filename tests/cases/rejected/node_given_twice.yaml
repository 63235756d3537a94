nodes:
  A:
  A:
