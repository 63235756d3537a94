# The node set of Glow (github.com/pytorch/glow, Apache-2.0, by the Glow contributors).
# Names and signatures follow Glow, so that its model files load.
# An `expand` says what a node means in ONNX operators; its Grad node lowers through that too.

dialect:
  name: glow
  domain: ""
  op_prefix: Glow_
  codec: .codec.GlowCodec
  imports: [math, nodegen.graph.queries, .convolution, .training]
  uses: [onnx]

declare:
  Storage: nodegen.graph.Storage
  Constant: nodegen.graph.Constant
  Placeholder: nodegen.graph.Placeholder
  Save: nodegen.graph.SaveNode

enums:
  PaddingMode: [CONSTANT, REFLECT, EDGE]
  ConvolutionLayout: [NHWC, NCHW, NTHWC, NCTHW]
  PoolingMode: [AVG, MAX]
  LengthsMode: [Variable, AllOne]
  FusedActivation: [NONE, RELU, CLIP, TANH, SIGMOID, LEAKY_RELU]
  LUTOperator: [NONE, RELU, CLIP, TANH, SIGMOID, LEAKY_RELU, EXP]
  SplitEmbeddingPoolingMode: [EP_SUM, EP_MEAN, EP_NONE, EP_TOTAL]
  SplitEmbeddingSparseType: [EST_FLOAT, EST_FLOAT16, EST_INT8, EST_INT4, EST_INT2, EST_TOTAL]
