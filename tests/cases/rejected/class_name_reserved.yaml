nodes:
  A: {python_name: Kind}
