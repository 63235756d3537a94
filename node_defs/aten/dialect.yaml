dialect:
  name: aten
  domain: aten
  standard: true
