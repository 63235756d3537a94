nodes:
  Foo: {inputs: [X], results: [Y], gradient: true}
  FooGrad: {}
