"""The nodes that step along time: recurrent layers and Fourier transforms."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nodegen.graph import GraphError, NodeValue, Type
from nodegen.graph.dims import NotKnown
from nodegen.graph.helpers import with_dims

from .operands import Number, count_of, round_to_float32, sizes_of
from .opsets import Rules

if TYPE_CHECKING:
    from nodegen.onnx import Site

_OLD_HAMMING = {"alpha": 25 / 46, "beta": 21 / 46}


# Types


def directions(direction: str) -> int:
    """How many passes a recurrent layer makes."""
    return 2 if direction == "bidirectional" else 1


def states_type(
    x: NodeValue, direction: str, hidden_size: Number, layout: int = 0
) -> Type:
    """A recurrent layer's state after each step."""
    first, second, _ = sizes_of(x, 3)
    if layout:
        return with_dims(x, [first, second, directions(direction), hidden_size])
    return with_dims(x, [first, directions(direction), second, hidden_size])


def last_state_type(
    x: NodeValue, direction: str, hidden_size: Number, layout: int = 0
) -> Type:
    """A recurrent layer's state after the last step."""
    first, second, _ = sizes_of(x, 3)
    if layout:
        return with_dims(x, [first, directions(direction), hidden_size])
    return with_dims(x, [directions(direction), second, hidden_size])


def stft_type(
    signal: NodeValue,
    step: NodeValue,
    window: NodeValue | None,
    frame_length: NodeValue | None,
    onesided: int,
) -> Type:
    """The result of STFT."""
    batch, samples = sizes_of(signal)[:2]
    if frame_length is not None:
        length = count_of(frame_length)
    elif window is not None:
        [length] = sizes_of(window, 1)
    else:
        raise NotKnown
    bins = length // 2 + 1 if onesided else length
    return with_dims(signal, [batch, (samples - length) // count_of(step) + 1, bins, 2])


# Opset changes


def _upgrade_gru_3(site: Site) -> None:
    """The first schema misspells the default direction."""
    if site.text("direction") == "foward":
        site.drop("direction")


def _upgrade_dft_20(site: Site) -> None:
    """The axis is an input now, with another default."""
    site.set_input(2, site.constant(site.integer("axis", 1)))
    site.drop("axis")


def _downgrade_dft_20(site: Site) -> None:
    """The axis was an attribute, with another default."""
    if site.input(2):
        site.set("axis", site.take_input(2).item())
    else:
        site.set("axis", site.rank(0) - 2)


def _upgrade_hamming_window_29(site: Site) -> None:
    """The new attributes' defaults are not the old coefficients."""
    for name, value in _OLD_HAMMING.items():
        site.set(name, value)


def _downgrade_hamming_window_29(site: Site) -> None:
    """The coefficients were fixed, and not at today's defaults."""
    for name, value in _OLD_HAMMING.items():
        if site.get(name).f != round_to_float32(value):
            raise GraphError(f"opset 28 has only the {name} {value:.6f}")
        site.drop(name)


UPGRADES: Rules = {
    ("DFT", 20): _upgrade_dft_20,
    ("GRU", 3): _upgrade_gru_3,
    ("HammingWindow", 29): _upgrade_hamming_window_29,
}
DOWNGRADES: Rules = {
    ("DFT", 20): _downgrade_dft_20,
    ("HammingWindow", 29): _downgrade_hamming_window_29,
}
