"""Makes constants for folded values, merges equal ones and erases unread ones."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Container, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from operator import attrgetter

from ..graph import (
    Constant,
    Function,
    Node,
    NodeValue,
    SaveNode,
    nested_functions,
)
from ..graph._internal import (
    NumberPayload,
    Payload,
    add_constant,
    claim,
    find_dialects,
    is_claimed,
    local_storage,
    payload_of,
    residue,
    rewire,
    substitute,
)
from ..graph.abi import Dialect
from ..graph.queries import byte_size, home, is_written

# About what a node takes in a file, with its names. Any fold may add that much.
FREE = 256
# In bytes. A larger weight is read only where it must be, since it may lie in a file.
_LARGE = 4096
_MERGED = "merged"
_MERGED_NAME = re.compile(rf"{_MERGED}(_\d+)?")
# Only a use of the data should fail if it cannot be read.
UNREADABLE = OSError, ValueError, RuntimeError


def data_of(constant: Constant) -> Payload:
    """Returns a constant's payload, without reading its data."""
    payload = payload_of(constant)
    assert payload is not None
    return payload


def is_large(payload: Payload) -> bool:
    """Whether the data is worth leaving unread, and freeing early."""
    return (byte_size(payload.type) or 0) > _LARGE


def is_saved(value: NodeValue) -> bool:
    """Whether the value is an output of some function."""
    return any(isinstance(use.user, SaveNode) for use in value.uses)


def is_parameter(node: Node) -> bool:
    """Whether this is a constant that its format keeps by name, for a checkpoint to fill."""
    return getattr(residue(node), "is_in_state_dict", False)


def rename_merged(value: NodeValue) -> None:
    """Renames a constant that now stands for several.

    Under its old name it would pass for one of them, say when a gradient is asked for.
    """
    if not _MERGED_NAME.fullmatch(value.name):
        value.node.name = _MERGED
        value.name = value.node.name


def _new_constant(function: Function, name: str, payload: Payload) -> Constant:
    """Adds a constant to a body, or else to the module. It is saved only if it is read."""
    constant = Constant(name, payload)
    add_constant(function, constant)
    claim(constant)
    return constant


@cache
def has_strides(dialect: Dialect | None) -> bool:
    """Whether a dialect has views, through which the layout of a value can be seen."""
    if dialect is None:
        return False
    dialects = find_dialects([dialect.package], installed=False)
    return any(other.has_views for other in dialects)


def _may_show_strides(constant: Constant) -> bool:
    dialects = (user.definition.dialect for user in constant.users)
    return any(dialect is None or has_strides(dialect) for dialect in dialects)


def _may_merge(payload: Payload) -> bool:
    """Whether a payload is worth comparing. A format may keep a Python number as one."""
    is_number = isinstance(payload, NumberPayload)
    return payload.is_dense and not (is_number or payload.is_heavy)


def _elements(payload: Payload) -> Hashable:
    """Returns the elements and their layout, which a view may reveal."""
    array = payload.array
    if array.dtype.kind == "O":
        return tuple(array.flat)
    return array.tobytes(), array.strides


def _sample(payload: Payload) -> Hashable:
    if not is_large(payload):
        return _elements(payload)
    return next(payload.chunks())[:FREE]


def _digest(payload: Payload) -> Hashable:
    return payload.digest() if is_large(payload) else None


class ConstantPool:
    """Puts constants in the place of values, makes a small one only once, and merges equal ones."""

    def __init__(self, function: Function, fold_parameters: bool) -> None:
        self._function, self._fold_parameters = function, fold_parameters
        self._sample, self._digest = cache(_sample), cache(_digest)
        self._small_key = cache(_small_key)  # equal literals share their payload
        self._known: dict[Hashable, Constant] = {}
        for constant in _constants(function, fold_parameters):
            value = constant.result
            is_shared = constant._function is None and value.num_uses
            if is_shared and not (is_written(value) or is_saved(value)):
                with suppress(*UNREADABLE):
                    self._known.setdefault(_small_key(data_of(constant)), constant)
        self._known.pop(None, None)

    def put(self, value: NodeValue, payload: Payload) -> Constant:
        """Makes the users of `value` read a constant, and returns it. A new one has its name."""
        function, key = home(value.node), None
        # An output's must be its own. Any other can serve the whole module.
        if not is_saved(value):
            function = function.module.main if function.owner else function
            with suppress(*UNREADABLE):
                key = self._small_key(payload)
        constant = self._known.get(key)
        if constant is None:
            constant = _new_constant(function, value.name, payload)
            if key is not None:
                self._known[key] = constant
        else:
            rename_merged(constant.result)
        substitute(value, constant.result, same_data=True)
        return constant

    def _equal_groups(self, constants: list[Constant]) -> list[list[Constant]]:
        """Groups equal constants, by type and a sample first, so that few weights are read."""
        groups = [constants]
        for key in (attrgetter("type"), self._sample, self._digest):
            finer: dict[Hashable, list[Constant]] = defaultdict(list)
            for number, group in enumerate(groups):
                for constant in group:
                    with suppress(*UNREADABLE):
                        finer[number, key(data_of(constant))].append(constant)
            groups = [group for group in finer.values() if len(group) > 1]
        return groups

    def merge(self) -> int:
        """Makes the readers of equal constants read one. Gives how many are read no longer."""
        inside = set(nested_functions(self._function))
        candidates = [
            constant
            for constant in _constants(self._function, self._fold_parameters)
            if constant.result.num_uses and _may_merge(data_of(constant))
        ]
        count = 0
        for group in self._equal_groups(candidates):
            by_strides: dict[Hashable, list[Constant]] = defaultdict(list)
            is_shown = any(map(_may_show_strides, group))
            for constant in group:
                with suppress(*UNREADABLE):
                    by_strides[is_shown and constant.payload.strides].append(constant)
            count += sum(_merge(equal, inside) for equal in by_strides.values())
        return count


def _merge(equal: Sequence[Constant], inside: Container[Function | None]) -> int:
    count, originals = 0, dict[Function | None, Constant]()
    for constant in equal:
        if is_written(constant.result) or is_saved(constant.result):
            continue
        scope = constant._function
        original = originals.get(None) or originals.setdefault(scope, constant)
        is_own = all(user._function in inside for user in constant.users)
        if original is not constant and is_own:
            substitute(constant.result, original.result, same_data=True)
            rename_merged(original.result)
            count += 1
    return count


def _small_key(payload: Payload) -> Hashable | None:
    size = byte_size(payload.type)
    if size is None or size > FREE or not _may_merge(payload):
        return None
    return payload.type, _elements(payload)


def noted_names(function: Function) -> set[str]:
    """Returns the names of the values that notes in the function's file refer to."""
    notes = residue(function)
    return {*getattr(notes, "annotated", ()), *getattr(notes, "annotated_outside", ())}


def _constants(function: Function, fold_parameters: bool) -> Iterator[Constant]:
    """Yields the module's constants and then the bodies', but for those that must stay."""
    functions = nested_functions(function)
    noted = {name for f in functions for name in noted_names(f)}
    own = (storage for f in functions for storage in local_storage(f))
    for storage in (*function.module.constants, *own):
        if not isinstance(storage, Constant) or storage.name in noted:
            continue
        if fold_parameters or not is_parameter(storage):
            yield storage


def _erase_unread(function: Function, fold_parameters: bool) -> None:
    """Erases unread constants: all for `main`, and otherwise those that were once read."""
    is_main = function is function.module.main
    for constant in list(_constants(function, fold_parameters)):
        if not constant.result.num_uses and (is_main or is_claimed(constant)):
            function.module.erase(constant)
            if is_large(payload := data_of(constant)):
                payload.release()


def _give_own_constant(save: SaveNode, old: Constant) -> None:
    """Spares a file the node that would give a constant the output's name."""
    function, name = home(save), save.placeholder.name
    if old.name == name and (old.function is function or function.owner is None):
        return
    is_cheap = old.result.num_uses == 1 or (byte_size(old.type) or 0) <= FREE
    is_fixed = not (is_written(old.result) or is_parameter(old))
    if is_cheap and is_fixed and data_of(old).is_dense:
        new = _new_constant(function, name, data_of(old))
        if new.name == name:
            rewire(save, 0, new.result)


def tidy_constants(function: Function, fold_parameters: bool) -> None:
    """Gives outputs constants of their own and erases unread ones, after a pass has folded."""
    for save in (save for f in nested_functions(function) for save in f.saves):
        if isinstance(constant := save.input.node, Constant):
            _give_own_constant(save, constant)
    _erase_unread(function, fold_parameters)
