nodes:
  A: {extends: Bse}
  Base: {abstract: true}
