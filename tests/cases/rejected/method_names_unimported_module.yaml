nodes:
  A: {methods: 'def f(self): return numpy.pi'}
