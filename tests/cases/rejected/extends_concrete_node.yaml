nodes:
  A: {extends: B}
  B: {}
