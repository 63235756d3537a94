nodes:
  A: {inputs: [transA], members: {trans_a: int}}
