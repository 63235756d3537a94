# One line for each operator. It goes above the link that the scaffolded node has for a doc.

amend:
  Abs: {doc: "Takes the absolute value of each element."}
  Acos: {doc: "Takes the inverse cosine of each element."}
  Acosh: {doc: "Takes the inverse hyperbolic cosine of each element."}
  Adagrad: {doc: "Takes one Adagrad step, giving new weights and sums of squared gradients."}
  Adam: {doc: "Takes one Adam step, giving new weights and both running moments."}
  Add: {doc: "Adds two tensors element by element, with broadcasting."}
  AddV1: {doc: "Add before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  AffineGrid: {doc: "Turns a batch of affine matrices into sampling coordinates for GridSample."}
  And: {doc: "Takes the logical and of two boolean tensors, with broadcasting."}
  AndV1: {doc: "And before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  ArgMax: {doc: "Finds the index of the largest element along an axis."}
  ArgMin: {doc: "Finds the index of the smallest element along an axis."}
  ArrayFeatureExtractor: {doc: "Picks the elements at the given indices along the last axis."}
  Asin: {doc: "Takes the inverse sine of each element."}
  Asinh: {doc: "Takes the inverse hyperbolic sine of each element."}
  Atan: {doc: "Takes the inverse tangent of each element."}
  Atanh: {doc: "Takes the inverse hyperbolic tangent of each element."}
  Attention: {doc: "Weights values by the softmax of query-key products, with optional mask and cache."}
  AveragePool: {doc: "Takes the mean of each sliding window over the spatial axes."}
  BatchNormalization: {doc: "Normalises each channel by a mean and a variance, then scales and shifts it."}
  BatchNormalizationV1: {doc: "BatchNormalization before opset 7, where `is_test` chooses inference."}
  BatchNormalizationV7: {doc: "BatchNormalization in opsets 7 to 13, which trains if it has further results."}
  Bernoulli: {doc: "Draws 0 or 1 for each element, taking that element as the chance of a 1."}
  Binarizer: {doc: "Gives 1 where an element is above `threshold`, and 0 elsewhere."}
  BitCast: {doc: "Reads each element's bits as another element type of the same width."}
  BitShift: {doc: "Shifts the bits of each integer left or right, with broadcasting."}
  BitwiseAnd: {doc: "Takes the and of two integer tensors bit by bit, with broadcasting."}
  BitwiseNot: {doc: "Flips every bit of each integer."}
  BitwiseOr: {doc: "Takes the or of two integer tensors bit by bit, with broadcasting."}
  BitwiseXor: {doc: "Takes the exclusive or of two integer tensors bit by bit, with broadcasting."}
  BlackmanWindow: {doc: "Makes a Blackman window of the given length, for signal processing."}
  Cast: {doc: "Converts each element to the element type `to`."}
  CastLike: {doc: "Converts the first input to the element type of the second."}
  CastMap: {doc: "Turns a map with integer keys into a tensor of its values, ordered by key."}
  CastV1: {doc: "Cast before opset 6, where `to` is the name of a type and not its number."}
  CategoryMapper: {doc: "Translates strings to integers, or integers to strings, by two paired lists."}
  CausalConvWithState: {doc: "Convolves each channel over its present and past, carrying state between calls."}
  Ceil: {doc: "Rounds each element up to a whole number."}
  Celu: {doc: "Keeps positive elements, and maps the others to `alpha * (exp(x / alpha) - 1)`."}
  CenterCropPad: {doc: "Crops or zero-pads a tensor around its centre to the given sizes."}
  Clip: {doc: "Limits each element to the range from `min` to `max`."}
  ClipV1: {doc: "Clip before opset 6, where the bounds are members that have no defaults."}
  ClipV6: {doc: "Clip in opsets 6 to 10, where the bounds are members and not inputs."}
  Col2Im: {doc: "Folds columns of sliding blocks back into an image, summing where they overlap."}
  Compress: {doc: "Keeps the slices along an axis for which a boolean vector is true."}
  Concat: {doc: "Joins tensors along an existing axis."}
  ConcatFromSequence: {doc: "Joins the tensors of a sequence along an existing axis, or stacks them on a new one."}
  ConcatV1: {doc: "Concat before opset 4, where `axis` may be omitted and then means 1."}
  Constant: {doc: "Gives the fixed value that one of its members holds."}
  ConstantOfShape: {doc: "Makes a tensor of the given shape, filled with one value."}
  ConstantV1: {doc: "Constant before opset 11, whose only member is the dense tensor `value`."}
  Conv: {doc: "Convolves the input with filters over its spatial axes, and adds an optional bias."}
  ConvInteger: {doc: "Convolves 8-bit integers, less their zero points, into 32-bit sums."}
  ConvTranspose: {doc: "Applies the transpose of a convolution, usually to enlarge the spatial axes."}
  Cos: {doc: "Takes the cosine of each element."}
  Cosh: {doc: "Takes the hyperbolic cosine of each element."}
  CumProd: {doc: "Gives the running product along an axis."}
  CumSum: {doc: "Gives the running sum along an axis."}
  DFT: {doc: "Takes the discrete Fourier transform along an axis, or its inverse."}
  DFTV17: {doc: "DFT in opsets 17 to 19, where `axis` is a member and defaults to 1."}
  DeformConv: {doc: "Convolves with sampling points that are moved by an input of offsets."}
  DepthToSpace: {doc: "Moves channels into spatial blocks, which makes an image higher and wider."}
  DequantizeLinear: {doc: "Turns quantised numbers into floats, as `(x - zero_point) * scale`."}
  DequantizePacked: {doc: "Decodes the bytes of a block-quantised tensor, such as a GGUF one, into floats."}
  Det: {doc: "Takes the determinant of each square matrix in the last two axes."}
  DictVectorizer: {doc: "Turns a map into a row, with each value at its key's place in a vocabulary."}
  Div: {doc: "Divides one tensor by another element by element, with broadcasting."}
  DivV1: {doc: "Div before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  Dropout: {doc: "In training, zeroes random elements and scales up the rest; otherwise copies."}
  DropoutV1: {doc: "Dropout before opset 7, where `ratio` and `is_test` are members."}
  DropoutV7: {doc: "Dropout in opsets 7 to 11, with `ratio` as a member and no switch for training."}
  DynamicQuantizeLinear: {doc: "Quantises to uint8, with a scale and zero point found from the data's range."}
  Einsum: {doc: "Multiplies and sums tensors as an equation in Einstein notation says."}
  Elu: {doc: "Keeps positive elements, and maps the others to `alpha * (exp(x) - 1)`."}
  Equal: {doc: "Tests `a == b` element by element, with broadcasting."}
  EqualV1: {doc: "Equal before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  Erf: {doc: "Applies the Gauss error function to each element."}
  Exp: {doc: "Raises e to the power of each element."}
  Expand: {doc: "Broadcasts a tensor against the given shape."}
  Expm1: {doc: "Gives `exp(x) - 1` for each element, without losing accuracy near zero."}
  EyeLike: {doc: "Makes a matrix of the input's shape, with ones on one diagonal and zeros elsewhere."}
  FeatureVectorizer: {doc: "Joins several feature tensors side by side into one float matrix."}
  Flatten: {doc: "Reshapes to a matrix, with the axes before `axis` as rows and the rest as columns."}
  FlexAttention: {doc: "Computes attention, with optional bodies that alter its scores and probabilities."}
  Floor: {doc: "Rounds each element down to a whole number."}
  GRU: {doc: "Runs one layer of gated recurrent units over a sequence."}
  GRUV1: {doc: "GRU before opset 3, which has no `linear_before_reset`."}
  Gather: {doc: "Picks whole slices along an axis by their indices, as `numpy.take` does."}
  GatherElements: {doc: "Picks one element along an axis for each index, as `numpy.take_along_axis` does."}
  GatherND: {doc: "Picks elements or slices by tuples of indices."}
  GeGLU: {doc: "Multiplies the Gelu of the first input by the second."}
  Gelu: {doc: "Multiplies each element by the normal distribution's CDF at it, or a tanh estimate."}
  Gemm: {doc: "Computes `alpha * A @ B + beta * C`, where A and B may be transposed first."}
  GlobalAveragePool: {doc: "Takes the mean of each channel over all spatial axes."}
  GlobalLpPool: {doc: "Takes the p-norm of each channel over all spatial axes."}
  GlobalLpPoolV1: {doc: "GlobalLpPool in opset 1, where `p` is a float."}
  GlobalMaxPool: {doc: "Takes the maximum of each channel over all spatial axes."}
  Gradient: {doc: "Differentiates one named value of the graph with respect to others."}
  Greater: {doc: "Tests `a > b` element by element, with broadcasting."}
  GreaterOrEqual: {doc: "Tests `a >= b` element by element, with broadcasting."}
  GreaterV1: {doc: "Greater before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  GridSample: {doc: "Interpolates the input at the coordinates that a grid holds."}
  GridSampleV16: {doc: "GridSample in opsets 16 to 19, for 2-D images, by `bilinear`, `nearest` or `bicubic`."}
  GroupNormalization: {doc: "Normalises each sample's groups of channels, then scales and shifts each channel."}
  GroupNormalizationV18: {doc: "GroupNormalization in opsets 18 to 20, with one scale and bias for each group."}
  GroupedMatMul: {doc: "Multiplies each row by the weight matrices of the experts chosen for it."}
  HammingWindow: {doc: "Makes a Hamming window of the given length, for signal processing."}
  HannWindow: {doc: "Makes a Hann window of the given length, for signal processing."}
  HardSigmoid: {doc: "Limits `alpha * x + beta` to the range from 0 to 1, for each element."}
  HardSwish: {doc: "Gives `x * clip(x / 6 + 0.5, 0, 1)` for each element."}
  Hardmax: {doc: "Gives 1 for the first largest element along an axis, and 0 for the others."}
  HardmaxV1: {doc: "Hardmax before opset 13, which treats all the axes from `axis` on as one."}
  Identity: {doc: "Gives its input unchanged."}
  If: {doc: "Runs one of two bodies, as a boolean says, and gives that body's outputs."}
  ImageDecoder: {doc: "Decodes the bytes of an image file, such as a JPEG or PNG, into pixels."}
  Imputer: {doc: "Fills in missing features, which are marked by a chosen value or NaN."}
  InstanceNormalization: {doc: "Normalises each channel of each sample on its own, then scales and shifts it."}
  IsInf: {doc: "Tests whether each element is infinite, with a chosen sign or either."}
  IsNaN: {doc: "Tests whether each element is NaN."}
  LRN: {doc: "Divides each element by a power of `bias` plus the scaled squares in nearby channels."}
  LSTM: {doc: "Runs one layer of long short-term memory cells over a sequence."}
  LabelEncoder: {doc: "Looks each element up in a table of keys and values, with a default."}
  LayerNormalization: {doc: "Normalises over the axes from `axis` on, then scales and shifts."}
  LeakyRelu: {doc: "Multiplies the negative elements by `alpha`, and keeps the others."}
  Less: {doc: "Tests `a < b` element by element, with broadcasting."}
  LessOrEqual: {doc: "Tests `a <= b` element by element, with broadcasting."}
  LessV1: {doc: "Less before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  LinearAttention: {doc: "Computes attention from a state of fixed size that is updated token by token."}
  LinearClassifier: {doc: "Scores each class with a linear model, and gives the best label and the scores."}
  LinearRegressor: {doc: "Predicts targets as a weighted sum of the features plus an intercept."}
  Log: {doc: "Takes the natural logarithm of each element."}
  Log1p: {doc: "Gives `log(1 + x)` for each element, without losing accuracy near zero."}
  LogCumSumExp: {doc: "Gives the logarithm of the running sum of exponentials along an axis."}
  LogSoftmax: {doc: "Takes the logarithm of the softmax along an axis."}
  LogSoftmaxV1: {doc: "LogSoftmax before opset 13, which treats all the axes from `axis` on as one."}
  Loop: {doc: "Repeats a body up to a count or while a condition holds, carrying values along."}
  LpNormalization: {doc: "Divides by the L1 or L2 norm along an axis."}
  LpPool: {doc: "Takes the p-norm of each sliding window over the spatial axes."}
  LpPoolV1: {doc: "LpPool in opset 1, where `p` is a float."}
  MatMul: {doc: "Multiplies matrices, with broadcasting over the leading axes."}
  MatMulInteger: {doc: "Multiplies 8-bit integer matrices, less their zero points, into 32-bit sums."}
  Max: {doc: "Takes the largest of several tensors element by element, with broadcasting."}
  MaxPool: {doc: "Takes the maximum of each sliding window, and optionally gives its index."}
  MaxRoiPool: {doc: "Max-pools each region of interest to a fixed height and width."}
  MaxUnpool: {doc: "Puts pooled values back at the indices that MaxPool gave, with zeros elsewhere."}
  Mean: {doc: "Averages several tensors element by element, with broadcasting."}
  MeanVarianceNormalization: {doc: "Subtracts the mean over `axes`, and divides by the standard deviation."}
  MelWeightMatrix: {doc: "Makes the matrix that maps the bins of a spectrum to bands on the mel scale."}
  Min: {doc: "Takes the smallest of several tensors element by element, with broadcasting."}
  Mish: {doc: "Gives `x * tanh(softplus(x))` for each element."}
  Mod: {doc: "Takes the remainder of a division, signed as the divisor or, with `fmod`, the dividend."}
  Momentum: {doc: "Takes one step of gradient descent with plain or Nesterov momentum."}
  Mul: {doc: "Multiplies two tensors element by element, with broadcasting."}
  MulV1: {doc: "Mul before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  Multinomial: {doc: "Draws class indices at random from rows of unnormalised log-probabilities."}
  Neg: {doc: "Changes the sign of each element."}
  NegativeLogLikelihoodLoss: {doc: "Gives as a loss the negated log-probability of each target class."}
  NonMaxSuppression: {doc: "Picks the best-scoring boxes, and drops those that overlap them too much."}
  NonZero: {doc: "Lists the indices of the elements that are not zero, with one row for each axis."}
  Normalizer: {doc: "Divides each row by its maximum, its L1 norm or its L2 norm."}
  Not: {doc: "Inverts each boolean."}
  OneHot: {doc: "Turns each index into a vector with one value at that place and another elsewhere."}
  OneHotEncoder: {doc: "Turns each category into a vector with a 1 at its place in a given list."}
  Optional: {doc: "Wraps a value as an optional, or makes an empty optional of a given type."}
  OptionalGetElement: {doc: "Unwraps an optional, which must not be empty."}
  OptionalHasElement: {doc: "Tests whether an optional holds a value."}
  Or: {doc: "Takes the logical or of two boolean tensors, with broadcasting."}
  OrV1: {doc: "Or before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  PRelu: {doc: "Multiplies the negative elements by the tensor `slope`, and keeps the others."}
  PReluV1: {doc: "PRelu before opset 7, where `slope` is not broadcast by numpy's rule."}
  Pack: {doc: "Stores small unsigned codes densely in 8-bit or 32-bit words along an axis."}
  Pad: {doc: "Extends the edges of a tensor with a constant, a reflection, the edge or a wrap."}
  PadV1: {doc: "Pad in opset 1, where the amounts are the member `paddings`."}
  PadV2: {doc: "Pad in opsets 2 to 10, where `pads` and `value` are members and not inputs."}
  Pow: {doc: "Raises one tensor to the power of another element by element, with broadcasting."}
  PowV1: {doc: "Pow before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  QLinearConv: {doc: "Convolves quantised data with quantised filters, and quantises the result."}
  QLinearMatMul: {doc: "Multiplies two quantised matrices, and quantises the result."}
  QuantizeLinear: {doc: "Quantises as `round(x / scale) + zero_point`, limited to the result type's range."}
  RMSNormalization: {doc: "Divides by the root mean square over the axes from `axis` on, then scales."}
  RNN: {doc: "Runs one plain recurrent layer over a sequence."}
  RandomNormal: {doc: "Draws a tensor of the given shape from a normal distribution."}
  RandomNormalLike: {doc: "Draws a tensor of the input's shape from a normal distribution."}
  RandomUniform: {doc: "Draws a tensor of the given shape evenly between `low` and `high`."}
  RandomUniformLike: {doc: "Draws a tensor of the input's shape evenly between `low` and `high`."}
  Range: {doc: "Counts from `start` towards `limit`, which is left out, in steps of `delta`."}
  Reciprocal: {doc: "Gives `1 / x` for each element."}
  ReduceL1: {doc: "Sums the absolute values over the given axes."}
  ReduceL1V1: {doc: "ReduceL1 before opset 18, where `axes` is a member and not an input."}
  ReduceL2: {doc: "Takes the square root of the sum of squares over the given axes."}
  ReduceL2V1: {doc: "ReduceL2 before opset 18, where `axes` is a member and not an input."}
  ReduceLogSum: {doc: "Takes the logarithm of the sum over the given axes."}
  ReduceLogSumExp: {doc: "Takes the logarithm of the sum of exponentials over the given axes."}
  ReduceLogSumExpV1: {doc: "ReduceLogSumExp before opset 18, where `axes` is a member and not an input."}
  ReduceLogSumV1: {doc: "ReduceLogSum before opset 18, where `axes` is a member and not an input."}
  ReduceMax: {doc: "Takes the maximum over the given axes."}
  ReduceMaxV1: {doc: "ReduceMax before opset 18, where `axes` is a member and not an input."}
  ReduceMean: {doc: "Takes the mean over the given axes."}
  ReduceMeanV1: {doc: "ReduceMean before opset 18, where `axes` is a member and not an input."}
  ReduceMin: {doc: "Takes the minimum over the given axes."}
  ReduceMinV1: {doc: "ReduceMin before opset 18, where `axes` is a member and not an input."}
  ReduceProd: {doc: "Multiplies the elements over the given axes."}
  ReduceProdV1: {doc: "ReduceProd before opset 18, where `axes` is a member and not an input."}
  ReduceSum: {doc: "Sums the elements over the given axes."}
  ReduceSumSquare: {doc: "Sums the squares over the given axes."}
  ReduceSumSquareV1: {doc: "ReduceSumSquare before opset 18, where `axes` is a member and not an input."}
  ReduceSumV1: {doc: "ReduceSum before opset 13, where `axes` is a member and not an input."}
  RegexFullMatch: {doc: "Tests whether each whole string matches a regular expression."}
  Relu: {doc: "Replaces the negative elements by zero."}
  Reshape: {doc: "Gives the same elements a new shape, in which one size may be -1 to be worked out."}
  ReshapeV1: {doc: "Reshape before opset 5, where `shape` is a member and not an input."}
  Resize: {doc: "Resamples a tensor to new sizes, by nearest, linear or cubic interpolation."}
  ResizeV10: {doc: "Resize in opset 10, which takes only `scales`, and is nearest or linear."}
  ReverseSequence: {doc: "Reverses the start of each sequence in a batch, up to its own length."}
  RoiAlign: {doc: "Pools each region of interest to a fixed size, from interpolated samples."}
  RoiAlignV10: {doc: "RoiAlign in opsets 10 to 15, which does not shift coordinates by half a pixel."}
  RotaryEmbedding: {doc: "Encodes each token's position by rotating pairs of its features."}
  Round: {doc: "Rounds each element to the nearest whole number, and halves to the even one."}
  STFT: {doc: "Takes the Fourier transform of each sliding, windowed frame of a signal."}
  SVMClassifier: {doc: "Predicts labels and scores with a support vector machine."}
  SVMRegressor: {doc: "Predicts a number, or flags outliers, with a support vector machine."}
  Scaler: {doc: "Computes `(x - offset) * scale` for each feature."}
  Scan: {doc: "Runs a body on each slice of its inputs, carrying state and stacking the outputs."}
  ScanV8: {doc: "Scan in opset 8, which has a batch axis first and takes `sequence_lens`."}
  Scatter: {doc: "Writes single elements into a copy. ScatterElements replaces it from opset 11."}
  ScatterElements: {doc: "Copies a tensor, and writes or combines single elements at indices along an axis."}
  ScatterND: {doc: "Copies a tensor, and writes or combines elements or slices at tuples of indices."}
  Selu: {doc: "Applies Elu with `alpha`, and multiplies the result by `gamma`."}
  SeluV1: {doc: "Selu before opset 6, whose defaults for `alpha` and `gamma` have fewer digits."}
  SequenceAt: {doc: "Gives the tensor at one position of a sequence."}
  SequenceConstruct: {doc: "Makes a sequence of its input tensors."}
  SequenceEmpty: {doc: "Makes a sequence that holds no tensors yet."}
  SequenceErase: {doc: "Copies a sequence without the tensor at one position, by default the last."}
  SequenceInsert: {doc: "Copies a sequence with one more tensor at a position, by default the end."}
  SequenceLength: {doc: "Counts the tensors in a sequence."}
  SequenceMap: {doc: "Runs a body on each tensor of a sequence, and gathers the outputs in sequences."}
  Shape: {doc: "Gives a tensor's sizes, or a range of them, as a vector of int64."}
  Shrink: {doc: "Zeroes the elements within `lambd` of zero, and moves the rest inwards by `bias`."}
  Sigmoid: {doc: "Gives `1 / (1 + exp(-x))` for each element."}
  Sign: {doc: "Gives -1, 0 or 1 for each element, as it is negative, zero or positive."}
  Sin: {doc: "Takes the sine of each element."}
  Sinh: {doc: "Takes the hyperbolic sine of each element."}
  Size: {doc: "Counts a tensor's elements."}
  Slice: {doc: "Cuts out a range along each of some axes, with optional steps."}
  SliceV1: {doc: "Slice before opset 10, where the ranges are members and there are no steps."}
  Softmax: {doc: "Turns the elements along an axis into probabilities, in ratio to `exp(x)`."}
  SoftmaxCrossEntropyLoss: {doc: "Gives the cross-entropy loss between the softmax of scores and class labels."}
  SoftmaxV1: {doc: "Softmax before opset 13, which treats all the axes from `axis` on as one."}
  Softplus: {doc: "Gives `log(1 + exp(x))` for each element."}
  Softsign: {doc: "Gives `x / (1 + abs(x))` for each element."}
  SpaceToDepth: {doc: "Moves spatial blocks into channels, which makes an image lower and narrower."}
  Split: {doc: "Cuts a tensor along an axis into parts of given or equal sizes."}
  SplitToSequence: {doc: "Cuts a tensor along an axis, and gives the parts as one sequence."}
  SplitV1: {doc: "Split in opset 1, where the sizes may be either an input or a member."}
  SplitV2: {doc: "Split in opsets 2 to 12, where the sizes are a member and not an input."}
  Sqrt: {doc: "Takes the square root of each element."}
  Squeeze: {doc: "Removes the given axes of size 1, or all of them."}
  SqueezeV1: {doc: "Squeeze before opset 13, where `axes` is a member and not an input."}
  StringConcat: {doc: "Joins the strings of two tensors element by element, with broadcasting."}
  StringNormalizer: {doc: "Drops stop words from a list of strings, and can change the case of the rest."}
  StringSplit: {doc: "Splits each string at a delimiter, and gives the pieces and their number."}
  Sub: {doc: "Subtracts one tensor from another element by element, with broadcasting."}
  SubV1: {doc: "Sub before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  Sum: {doc: "Adds any number of tensors element by element, with broadcasting."}
  SwiGLU: {doc: "Multiplies the Swish of the first input by the second."}
  Swish: {doc: "Gives `x * sigmoid(alpha * x)` for each element."}
  Tan: {doc: "Takes the tangent of each element."}
  Tanh: {doc: "Takes the hyperbolic tangent of each element."}
  TensorScatter: {doc: "Copies a key or value cache, with new entries written at each sample's position."}
  TfIdfVectorizer: {doc: "Counts the listed n-grams in a sequence of tokens, and can weight the counts."}
  ThresholdedRelu: {doc: "Keeps the elements above `alpha`, and replaces the others by zero."}
  Tile: {doc: "Repeats a tensor a given number of times along each axis."}
  TileV1: {doc: "Tile before opset 6, which repeats along one axis only."}
  TopK: {doc: "Finds the k largest or smallest elements along an axis, and their indices."}
  TopKV1: {doc: "TopK before opset 10, where `k` is a member and only the largest can be found."}
  Transpose: {doc: "Reorders the axes as `perm` says, or reverses them."}
  TreeEnsemble: {doc: "Evaluates a set of decision trees, and combines their leaves for each target."}
  TreeEnsembleClassifier: {doc: "Predicts labels and class scores with a set of decision trees."}
  TreeEnsembleRegressor: {doc: "Predicts numbers with a set of decision trees."}
  Trilu: {doc: "Keeps the upper or lower triangle of each matrix, and zeroes the rest."}
  Unique: {doc: "Finds the distinct elements or slices, with their indices and counts."}
  Unpack: {doc: "Undoes Pack, giving each of the small codes a byte of its own."}
  Unsqueeze: {doc: "Inserts axes of size 1 at the given places."}
  UnsqueezeV1: {doc: "Unsqueeze before opset 13, where `axes` is a member and not an input."}
  Upsample: {doc: "Enlarges a tensor by a factor for each axis. Resize replaces it from opset 10."}
  UpsampleV1: {doc: "Upsample before opset 9, where the factors are members and not an input."}
  Where: {doc: "Takes elements from `x` where a condition is true, and from `y` elsewhere."}
  Xor: {doc: "Takes the exclusive or of two boolean tensors, with broadcasting."}
  XorV1: {doc: "Xor before opset 7, where only the second input is broadcast, if `broadcast` is set."}
  ZipMap: {doc: "Pairs each row of scores with the class labels, giving a sequence of maps."}
