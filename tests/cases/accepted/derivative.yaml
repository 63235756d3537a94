# A derivative unpacks only the gradients that it reads. None blocks the gradient.
dialect:
  gradients: {add: "Mul(a, b)", ones_like: x, zeros_like: "Mul(x, 0)"}
nodes:
  Mul: {inputs: [A, B], results: {Y: a.type}}
  Pick:
    inputs: [X, Mask]
    results: {First: x.type, Second: x.type}
    derivative:
      X: Mul(grad_second, mask)
      Mask: None
