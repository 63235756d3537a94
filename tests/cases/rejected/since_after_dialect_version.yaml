nodes:
  A: {since: 2}
