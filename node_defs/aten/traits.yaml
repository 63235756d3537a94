# What the schemas do not say.

amend:
  MulTensor: {commutative: true}
  Maximum: {commutative: true}
  Minimum: {commutative: true}

  # These hand back their input's memory, always or when there is nothing to do.
  BroadcastTensors: {results: {Result: {aliases: tensors}}}
  Dropout: {results: {Result: {aliases: input}}}
  Einsum: {results: {Result: {aliases: tensors}}}
  FeatureDropout: {results: {Result: {aliases: input}}}
  Meshgrid: {results: {Result: {aliases: tensors}}}
  MeshgridIndexing: {results: {Result: {aliases: tensors}}}
  PrivateUnsafeView: {results: {Result: {aliases: self}}}
  TypeAs: {results: {Result: {aliases: self}}}

  # In training, these update their running statistics.
  BatchNorm: {overwrites: [running_mean, running_var]}
  InstanceNorm: {overwrites: [running_mean, running_var]}
  NativeBatchNorm: {overwrites: [running_mean, running_var]}
