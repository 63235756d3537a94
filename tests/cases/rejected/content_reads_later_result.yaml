nodes:
  A:
    results:
      Y: {content: z.dims}
      Z: {}
