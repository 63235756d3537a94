"""Glow's nodes compute with named dims as they do with numbers."""

import pytest

from kit import floats, start
from nodegen.graph import Module
from nodegen_ops import glow

WINDOW = {"kernels": [3, 3], "strides": [2, 1], "pads": [1, 0, 0, 2]}


def pooled(x, **changes):
    return glow.MaxPoolNode(x, **WINDOW | changes, layout=glow.ConvolutionLayout.NHWC)


def spread(x):
    module = Module()
    filter = module.create_placeholder("filter", floats(5, 3, 3, 2))
    bias = module.create_placeholder("bias", floats(5))
    return glow.ConvTransposeNode(x, filter, bias, **WINDOW, group=1, dilation=[1, 2])


def padded(x):
    pads = [0, 1, -1, 0, 0, 2, 0, 0]
    return glow.PadNode(x, mode=glow.PaddingMode.CONSTANT, pads=pads, value=0.0)


def joined(x):
    return glow.ConcatNode([x, x, x], dim=1)


@pytest.mark.parametrize("build", [pooled, spread, padded, joined])
def test_an_expression_gives_what_numbers_do(build):
    named = build(start(floats("n", "h", "w", 2))[2]).results[0].dims
    for sizes in ({"n": 1, "h": 8, "w": 5}, {"n": 3, "h": 11, "w": 6}):
        fixed = build(start(floats(*sizes.values(), 2))[2]).results[0].dims
        assert tuple(eval(str(dim), {}, sizes) for dim in named) == fixed


def test_what_has_no_expression_is_unknown():
    x = start(floats(1, None, "image width", 2))[2]
    assert pooled(x).result.dims == (1, None, None, 2)
    x = start(floats(1, "h", 5, 2))[2]
    assert pooled(x, strides=[0, 1]).result.dims == (1, None, 5, 2)
