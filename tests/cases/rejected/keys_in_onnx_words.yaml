nodes:
  Scale:
    inputs: [X]
    attributes: {Factor: float}
    outputs: [Y]
