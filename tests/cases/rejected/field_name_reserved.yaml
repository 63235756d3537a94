nodes:
  A: {inputs: {X: {python_name: name}}}
