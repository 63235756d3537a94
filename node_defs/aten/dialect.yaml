dialect:
  name: aten
  domain: aten
  standard: true
  provider: nodegen.support.aten_provider.AtenProvider
  imports: [math]
