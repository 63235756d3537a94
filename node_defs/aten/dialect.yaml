dialect:
  name: aten
  domain: aten
  standard: true
  provider: .provider.AtenProvider
  imports: [math]
