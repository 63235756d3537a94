nodes:
  foo: {}
  Foo: {}
