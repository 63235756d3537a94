"""Groups an operator's versions. One class covers them while its fields keep their meaning."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from ._schemas import Parameter, Version

# The versions at which an operator's meaning changed in a way that its schema hides.
_NEW_MEANING = {
    # Broadcasting went from aligning at `axis` to numpy's rule.
    7: "Add And Div Equal Greater Less Mul Or PRelu Pow Sub Xor"
    # `is_test` went, and with it the default of training.
    " BatchNormalization Dropout",
    2: "Pad",  # another order of the pads
    6: "Tile",
    9: "Scan",  # no batch axis
    11: "Resize",  # other default coordinates
    14: "BatchNormalization",  # other outputs
    16: "RoiAlign",  # other default coordinates
    21: "GroupNormalization",  # scale and bias per channel
}
# The versions of one class, oldest first.
Run = list[Version]


def _names(parameters: Sequence[Parameter]) -> list[str]:
    return [parameter.name.lower() for parameter in parameters]


def _keeps_places(old: Sequence[Parameter], new: Sequence[Parameter]) -> bool:
    """Parameters may be renamed, and come or go at the end, but not move."""
    new_names = _names(new)
    for index, name in enumerate(_names(old)):
        if name in new_names and new_names.index(name) != index:
            return False
    return all(a.variadic == b.variadic for a, b in zip(old, new, strict=False))


def _reuses_a_place(counts: Sequence[int], new_count: int) -> bool:
    """Whether a place that was dropped is used again. `counts` has one per version."""
    return counts[-1] < min(max(counts), new_count)


def _keeps_attributes(run: Run, new: Version) -> bool:
    """None has become an input, changed, or come back."""
    last = run[-1]
    dropped = {name.lower() for name in last.attributes.keys() - new.attributes.keys()}
    if dropped & set(_names(new.inputs)):
        return False
    earlier = {name for version in run for name in version.attributes}
    shared = earlier & new.attributes.keys()
    return all(last.attributes.get(name) == new.attributes[name] for name in shared)


def _continues(run: Run, new: Version) -> bool:
    if not new.domain and new.op in _NEW_MEANING.get(new.since, "").split():
        return False
    last = run[-1]
    return (
        _keeps_places(last.inputs, new.inputs)
        and _keeps_places(last.outputs, new.outputs)
        and not _reuses_a_place([len(v.inputs) for v in run], len(new.inputs))
        and not _reuses_a_place([len(v.outputs) for v in run], len(new.outputs))
        and _keeps_attributes(run, new)
    )


def runs_of(versions: Iterable[Version]) -> list[Run]:
    """The versions of one operator, cut wherever a new class must begin."""
    runs: list[Run] = []
    for version in sorted(versions, key=lambda version: version.since):
        if runs and _continues(runs[-1], version):
            runs[-1].append(version)
        else:
            runs.append([version])
    return runs
