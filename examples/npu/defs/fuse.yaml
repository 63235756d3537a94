# Third stage: a layer takes over the activation after it, unless others read the layer too.

rules:
  FuseIntoConv:
    group: fuse
    match: |
      y = Conv(x, weights, optional(bias), strides=strides, pads=pads)
      Activate(y, activation=activation)
    where: y.has_one_use
    replace: Conv(x, weights, bias, strides=strides, pads=pads, activation=activation)

  FuseIntoDense:
    group: fuse
    match: y = Dense(x, weights, optional(bias)); Activate(y, activation=activation)
    where: y.has_one_use
    replace: Dense(x, weights, bias, activation=activation)

  FuseIntoAdd:
    group: fuse
    match: y = Add(a, b); Activate(y, activation=activation)
    where: y.has_one_use
    replace: Add(a, b, activation=activation)
