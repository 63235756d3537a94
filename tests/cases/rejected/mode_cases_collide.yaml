nodes:
  A: {modes: [Max, MAX]}
