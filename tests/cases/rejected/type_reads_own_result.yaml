nodes:
  A: {results: {R: r.type}}
