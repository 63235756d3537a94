nodes:
  A: {results: {R: helpers.tensr()}}
