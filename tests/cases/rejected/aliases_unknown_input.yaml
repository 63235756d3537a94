nodes:
  A: {results: {R: {aliases: X}}}
