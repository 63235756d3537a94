# The operators of no other family: text, images, optimisers and classical machine learning.

amend:
  StringNormalizer:
    doc: "Drops stop words from a list of strings, and can change the case of the rest."
    results:
      Y:
        infer: with_dims(x, [*x.dims[:-1], None])

  Adagrad: {doc: "Takes one Adagrad step, giving new weights and sums of squared gradients."}
  Adam: {doc: "Takes one Adam step, giving new weights and both running moments."}
  ArrayFeatureExtractor: {doc: "Picks the elements at the given indices along the last axis."}
  Binarizer: {doc: "Gives 1 where an element is above `threshold`, and 0 elsewhere."}
  CastMap: {doc: "Turns a map with integer keys into a tensor of its values, ordered by key."}
  CategoryMapper: {doc: "Translates strings to integers, or integers to strings, by two paired lists."}
  DictVectorizer: {doc: "Turns a map into a row, with each value at its key's place in a vocabulary."}
  FeatureVectorizer: {doc: "Joins several feature tensors side by side into one float matrix."}
  Gradient: {doc: "Differentiates one named value of the graph with respect to others."}
  ImageDecoder: {doc: "Decodes the bytes of an image file, such as a JPEG or PNG, into pixels."}
  Imputer: {doc: "Fills in missing features, which are marked by a chosen value or NaN."}
  LabelEncoder: {doc: "Looks each element up in a table of keys and values, with a default."}
  LinearClassifier: {doc: "Scores each class with a linear model, and gives the best label and the scores."}
  LinearRegressor: {doc: "Predicts targets as a weighted sum of the features plus an intercept."}
  Momentum: {doc: "Takes one step of gradient descent with plain or Nesterov momentum."}
  NonMaxSuppression: {doc: "Picks the best-scoring boxes, and drops those that overlap them too much."}
  Normalizer: {doc: "Divides each row by its maximum, its L1 norm or its L2 norm."}
  OneHotEncoder: {doc: "Turns each category into a vector with a 1 at its place in a given list."}
  RegexFullMatch: {doc: "Tests whether each whole string matches a regular expression."}
  SVMClassifier: {doc: "Predicts labels and scores with a support vector machine."}
  SVMRegressor: {doc: "Predicts a number, or flags outliers, with a support vector machine."}
  Scaler: {doc: "Computes `(x - offset) * scale` for each feature."}
  StringConcat: {doc: "Joins the strings of two tensors element by element, with broadcasting."}
  StringSplit: {doc: "Splits each string at a delimiter, and gives the pieces and their number."}
  TfIdfVectorizer: {doc: "Counts the listed n-grams in a sequence of tokens, and can weight the counts."}
  TreeEnsemble: {doc: "Evaluates a set of decision trees, and combines their leaves for each target."}
  TreeEnsembleClassifier: {doc: "Predicts labels and class scores with a set of decision trees."}
  TreeEnsembleRegressor: {doc: "Predicts numbers with a set of decision trees."}
  ZipMap: {doc: "Pairs each row of scores with the class labels, giving a sequence of maps."}
