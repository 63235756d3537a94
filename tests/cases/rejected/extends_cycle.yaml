nodes:
  A: {extends: B}
  B: {extends: A}
