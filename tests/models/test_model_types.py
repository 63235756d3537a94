"""Every dim in real models, with the types that their files declare removed."""

import numpy
import onnx as reference
import pytest

from nodegen.graph import ElemKind, TensorType
from nodegen.onnx import load
from real_models import minilm, minilm_feeds, piper, quantised_minilm
from type_kit import (
    assert_all_known,
    bare,
    computed,
    is_known,
    sizes_in,
    watcher,
    wrong_claims,
)

pytestmark = pytest.mark.models


@pytest.mark.parametrize(
    ("download", "count"), [(minilm, 491), (quantised_minilm, 674)]
)
def test_every_dim_of_minilm_is_known_and_right(download, count):
    sizes = [{"batch_size": b, "sequence_length": n} for b, n in ((2, 9), (3, 1))]
    assert len(assert_all_known(reference.load(download()), sizes)) == count


def test_fixed_inputs_make_every_dim_of_minilm_a_number():
    module = load(minilm())
    values = computed(module)
    assert values["last_hidden_state"].dims[0] == "batch_size"
    for placeholder in module.main.inputs:
        placeholder.result.set_type_unsafe(TensorType(ElemKind.INT64, (2, 16)))
    found = watcher(reference.load(minilm()))(minilm_feeds(2, 16))
    for name, value in values.items():
        assert value.dims == found[name].shape, name
    assert module.main.outputs[0].type.dims == (2, 16, 384)


def piper_feeds(batch, length, scales):
    return {
        "input": numpy.random.default_rng(0).integers(1, 100, (batch, length)),
        "input_lengths": numpy.full(batch, length),
        "scales": numpy.float32(scales),
    }


def test_in_piper_only_the_dims_that_depend_on_data_are_unknown():
    model = bare(reference.load(piper()))
    values, watch = computed(load(model)), watcher(model)
    # Loud noise takes durations outside the splines' range, and the speed sets the length.
    calm, noisy = (piper_feeds(2, 40, scales) for scales in ([0, 3, 0], [0, 1e-9, 5]))
    runs = [
        (feeds, watch(feeds)) for feeds in (calm, noisy, piper_feeds(1, 7, [0, 1, 0]))
    ]
    for feeds, found in runs:
        assert not wrong_claims(values, found, sizes_in(model, feeds))
    (_, first), (_, second), _ = runs
    for name, value in values.items():
        varies = [
            a != b for a, b in zip(first[name].shape, second[name].shape, strict=True)
        ]
        assert [dim is None for dim in value.dims] == varies, name
    assert sum(is_known(value.type) for value in values.values()) == 2936
    assert len(values) == 3854
