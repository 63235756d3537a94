# Scaffolded by nodegen from the schemas of onnx. To add to a node, use `amend` in another file.
nodes:
  ArrayFeatureExtractor:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.ArrayFeatureExtractor-1
    domain: ai.onnx.ml
    inputs:
      X: {type_var: T, elem_kinds: [string, float32, float64, int32, int64]}
      Y: {elem_kinds: [int64]}
    results:
      Z: {type: unknown(), type_var: T}
  Binarizer:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.Binarizer-1
    domain: ai.onnx.ml
    inputs:
      X: {type_var: T, elem_kinds: [float32, float64, int32, int64]}
    members:
      threshold: {type: float, default: 0.0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  CastMap:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.CastMap-1
    domain: ai.onnx.ml
    inputs:
      X: {}
    members:
      cast_to: {type: str, default: TO_FLOAT, setter: true}
      map_form: {type: str, default: DENSE, setter: true}
      max_map: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown()}
  CategoryMapper:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.CategoryMapper-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [string, int64]}
    members:
      cats_int64s: {type: ints, optional: true, setter: true}
      cats_strings: {type: strs, optional: true, setter: true}
      default_int64: {type: int, default: -1, setter: true}
      default_string: {type: str, default: _Unused, setter: true}
    results:
      Y: {type: unknown()}
  DictVectorizer:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.DictVectorizer-1
    domain: ai.onnx.ml
    inputs:
      X: {}
    members:
      int64_vocabulary: {type: ints, optional: true, setter: true}
      string_vocabulary: {type: strs, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  FeatureVectorizer:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.FeatureVectorizer-1
    domain: ai.onnx.ml
    inputs:
      X: {variadic: true, type_var: T1, elem_kinds: [float32, float64, int32, int64]}
    members:
      inputdimensions: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  Imputer:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.Imputer-1
    domain: ai.onnx.ml
    inputs:
      X: {type_var: T, elem_kinds: [float32, float64, int32, int64]}
    members:
      imputed_value_floats: {type: floats, optional: true, setter: true}
      imputed_value_int64s: {type: ints, optional: true, setter: true}
      replaced_value_float: {type: float, default: 0.0, setter: true}
      replaced_value_int64: {type: int, default: 0, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  LabelEncoder:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.LabelEncoder-4
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [string, float32, float64, int16, int32, int64]}
    members:
      classes_strings: {type: strs, optional: true, setter: true, until: 2}
      default_float: {type: float, default: -0.0, setter: true, since: 2}
      default_int64: {type: int, default: -1, setter: true}
      default_string: {type: str, default: _Unused, setter: true}
      default_tensor: {type: tensor, optional: true, setter: true, since: 4}
      keys_floats: {type: floats, optional: true, setter: true, since: 2}
      keys_int64s: {type: ints, optional: true, setter: true, since: 2}
      keys_strings: {type: strs, optional: true, setter: true, since: 2}
      keys_tensor: {type: tensor, optional: true, setter: true, since: 4}
      values_floats: {type: floats, optional: true, setter: true, since: 2}
      values_int64s: {type: ints, optional: true, setter: true, since: 2}
      values_strings: {type: strs, optional: true, setter: true, since: 2}
      values_tensor: {type: tensor, optional: true, setter: true, since: 4}
    results:
      Y: {type: unknown()}
  LinearClassifier:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.LinearClassifier-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      classlabels_ints: {type: ints, optional: true, setter: true}
      classlabels_strings: {type: strs, optional: true, setter: true}
      coefficients: {type: floats, setter: true}
      intercepts: {type: floats, optional: true, setter: true}
      multi_class: {type: int, default: 0, setter: true}
      post_transform: {type: str, default: NONE, setter: true}
    results:
      Y: {type: unknown()}
      Z: {type: unknown()}
  LinearRegressor:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.LinearRegressor-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      coefficients: {type: floats, optional: true, setter: true}
      intercepts: {type: floats, optional: true, setter: true}
      post_transform: {type: str, default: NONE, setter: true}
      targets: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown()}
  Normalizer:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.Normalizer-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      norm: {type: str, default: MAX, setter: true}
    results:
      Y: {type: unknown()}
  OneHotEncoder:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.OneHotEncoder-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [string, float32, float64, int32, int64]}
    members:
      cats_int64s: {type: ints, optional: true, setter: true}
      cats_strings: {type: strs, optional: true, setter: true}
      zeros: {type: int, default: 1, setter: true}
    results:
      Y: {type: unknown()}
  SVMClassifier:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.SVMClassifier-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      classlabels_ints: {type: ints, optional: true, setter: true}
      classlabels_strings: {type: strs, optional: true, setter: true}
      coefficients: {type: floats, optional: true, setter: true}
      kernel_params: {type: floats, optional: true, setter: true}
      kernel_type: {type: str, default: LINEAR, setter: true}
      post_transform: {type: str, default: NONE, setter: true}
      prob_a: {type: floats, optional: true, setter: true}
      prob_b: {type: floats, optional: true, setter: true}
      rho: {type: floats, optional: true, setter: true}
      support_vectors: {type: floats, optional: true, setter: true}
      vectors_per_class: {type: ints, optional: true, setter: true}
    results:
      Y: {type: unknown()}
      Z: {type: unknown()}
  SVMRegressor:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.SVMRegressor-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      coefficients: {type: floats, optional: true, setter: true}
      kernel_params: {type: floats, optional: true, setter: true}
      kernel_type: {type: str, default: LINEAR, setter: true}
      n_supports: {type: int, default: 0, setter: true}
      one_class: {type: int, default: 0, setter: true}
      post_transform: {type: str, default: NONE, setter: true}
      rho: {type: floats, optional: true, setter: true}
      support_vectors: {type: floats, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  Scaler:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.Scaler-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      offset: {type: floats, optional: true, setter: true}
      scale: {type: floats, optional: true, setter: true}
    results:
      Y: {type: unknown()}
  TreeEnsemble:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.TreeEnsemble-5
    domain: ai.onnx.ml
    since: 5
    inputs:
      X: {type_var: T, elem_kinds: [float16, float32, float64]}
    members:
      aggregate_function: {type: int, default: 1, setter: true}
      leaf_targetids: {type: ints, setter: true}
      leaf_weights: {type: tensor, setter: true}
      membership_values: {type: tensor, optional: true, setter: true}
      n_targets: {type: int, optional: true, setter: true}
      nodes_falseleafs: {type: ints, setter: true}
      nodes_falsenodeids: {type: ints, setter: true}
      nodes_featureids: {type: ints, setter: true}
      nodes_hitrates: {type: tensor, optional: true, setter: true}
      nodes_missing_value_tracks_true: {type: ints, optional: true, setter: true}
      nodes_modes: {type: tensor, setter: true}
      nodes_splits: {type: tensor, setter: true}
      nodes_trueleafs: {type: ints, setter: true}
      nodes_truenodeids: {type: ints, setter: true}
      post_transform: {type: int, default: 0, setter: true}
      tree_roots: {type: ints, setter: true}
    results:
      Y: {type: unknown(), type_var: T}
  TreeEnsembleClassifier:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.TreeEnsembleClassifier-5
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      base_values: {type: floats, optional: true, setter: true}
      base_values_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
      class_ids: {type: ints, optional: true, setter: true}
      class_nodeids: {type: ints, optional: true, setter: true}
      class_treeids: {type: ints, optional: true, setter: true}
      class_weights: {type: floats, optional: true, setter: true}
      class_weights_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
      classlabels_int64s: {type: ints, optional: true, setter: true}
      classlabels_strings: {type: strs, optional: true, setter: true}
      nodes_falsenodeids: {type: ints, optional: true, setter: true}
      nodes_featureids: {type: ints, optional: true, setter: true}
      nodes_hitrates: {type: floats, optional: true, setter: true}
      nodes_hitrates_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
      nodes_missing_value_tracks_true: {type: ints, optional: true, setter: true}
      nodes_modes: {type: strs, optional: true, setter: true}
      nodes_nodeids: {type: ints, optional: true, setter: true}
      nodes_treeids: {type: ints, optional: true, setter: true}
      nodes_truenodeids: {type: ints, optional: true, setter: true}
      nodes_values: {type: floats, optional: true, setter: true}
      nodes_values_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
      post_transform: {type: str, default: NONE, setter: true}
    results:
      Y: {type: unknown()}
      Z: {type: unknown()}
  TreeEnsembleRegressor:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.TreeEnsembleRegressor-5
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32, float64, int32, int64]}
    members:
      aggregate_function: {type: str, default: SUM, setter: true}
      base_values: {type: floats, optional: true, setter: true}
      base_values_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
      n_targets: {type: int, optional: true, setter: true}
      nodes_falsenodeids: {type: ints, optional: true, setter: true}
      nodes_featureids: {type: ints, optional: true, setter: true}
      nodes_hitrates: {type: floats, optional: true, setter: true}
      nodes_hitrates_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
      nodes_missing_value_tracks_true: {type: ints, optional: true, setter: true}
      nodes_modes: {type: strs, optional: true, setter: true}
      nodes_nodeids: {type: ints, optional: true, setter: true}
      nodes_treeids: {type: ints, optional: true, setter: true}
      nodes_truenodeids: {type: ints, optional: true, setter: true}
      nodes_values: {type: floats, optional: true, setter: true}
      nodes_values_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
      post_transform: {type: str, default: NONE, setter: true}
      target_ids: {type: ints, optional: true, setter: true}
      target_nodeids: {type: ints, optional: true, setter: true}
      target_treeids: {type: ints, optional: true, setter: true}
      target_weights: {type: floats, optional: true, setter: true}
      target_weights_as_tensor: {type: tensor, optional: true, setter: true, since: 3}
    results:
      Y: {type: unknown()}
  ZipMap:
    doc: See https://github.com/onnx/onnx/blob/main/docs/Changelog-ml.md#ai.onnx.ml.ZipMap-1
    domain: ai.onnx.ml
    inputs:
      X: {elem_kinds: [float32]}
    members:
      classlabels_int64s: {type: ints, optional: true, setter: true}
      classlabels_strings: {type: strs, optional: true, setter: true}
    results:
      Z: {type: unknown()}
