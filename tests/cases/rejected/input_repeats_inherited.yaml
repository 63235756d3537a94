nodes:
  A: {abstract: true, inputs: [X]}
  B: {extends: A, inputs: [X]}
