nodes:
  A: {inputs: [X], methods: 'def x(self): pass'}
