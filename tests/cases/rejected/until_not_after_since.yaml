nodes:
  A: {since: 1, until: 1}
