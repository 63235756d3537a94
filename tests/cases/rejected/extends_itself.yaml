nodes:
  A: {extends: A}
