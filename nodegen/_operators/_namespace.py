"""Defines the operators of a package, and keeps their functions in a namespace."""

from __future__ import annotations

import sys
import threading
from collections.abc import Sequence
from types import ModuleType
from typing import Any

import torch
from torch._higher_order_ops.effects import _EffectType
from torch._inductor import config as compiler_config
from torch._subclasses.functional_tensor import FunctionalTensorMode

from .. import fx
from ..fx._internal import (
    REGISTERED,
    Binding,
    bind,
    find_target,
    is_operator,
    may_draw,
    namespace_of,
    operator_name,
    own_results,
)
from ..graph import GraphError, NodeDef
from ..graph._internal import Dialect, find_dialects
from ._autocast import register_autocast
from ._autograd import Autograd, refuse_gradients
from ._fake import fake
from ._forward import forward
from ._functions import Plain, plain_function, refusing_function, retire
from ._onnx_export import call_for_onnx
from ._own_code import fingerprint
from ._random import register_random
from ._schemas import obstacles, schema_text


class Namespace(ModuleType):
    """As a module, it has a page in `help`. A model that holds it can still be pickled."""

    _package: str

    def __reduce__(self) -> tuple[object, ...]:
        return fx.register, (self._package,)


def _traits(definition: NodeDef) -> tuple[str, bool, bool]:
    """All that PyTorch is told when an operator is defined."""
    return schema_text(definition), may_draw(definition), definition.side_effects


def _key_compiler_caches(dialect: Dialect) -> None:
    """The caches on disk go by an operator's name, yet hold its types and its backward.

    This setting is PyTorch's place for adding to their keys.
    """
    keys = dict(compiler_config.unsafe_marked_cacheable_functions)
    keys[f"torch.ops.{namespace_of(dialect)}"] = fingerprint(dialect)
    # PyTorch would not notice a change in place.
    compiler_config.unsafe_marked_cacheable_functions = dict(sorted(keys.items()))


class _Operator:
    """One that nodegen has defined. A package that is built again may take it over."""

    def __init__(self, definition: NodeDef, name: str) -> None:
        self.definition = definition
        # Those that call it, which must not outlive it.
        self.functions: list[Plain] = []
        written = [
            field.python_name for field in definition.inputs if field.overwritten
        ]
        own = torch.library.custom_op(
            name,
            lambda *args, **kwargs: forward(self.definition, args, kwargs),
            mutates_args=written,
            schema=schema_text(definition),
            tags=[torch.Tag.nondeterministic_seeded] if may_draw(definition) else None,
        )
        own.register_fake(self._fake)
        own.register_torch_dispatch(FunctionalTensorMode, self._make_functional)
        if may_draw(definition):
            register_random(own._lib, own._opoverload)
        register_autocast(own._lib, own._opoverload, lambda: self.definition)
        if written:
            refuse_gradients(own._lib, own._opoverload)
        elif own_results(definition):
            autograd = Autograd(lambda: self.definition, name)
            own.register_autograd(
                autograd.backward, setup_context=autograd.setup_context
            )
        if definition.side_effects and not written:
            own._lib._register_effectful_op(name, _EffectType.ORDERED)
        self._own = own

    def _fake(self, /, *args: object, **kwargs: object) -> object:
        # Each thread has its own setting, which the user may also have replaced.
        assert self.definition.dialect is not None
        _key_compiler_caches(self.definition.dialect)
        return fake(self.definition, args, kwargs)

    def _make_functional(
        self,
        mode: Any,
        operator: torch._ops.OpOverload,
        types: Sequence[type],
        args: Sequence[object],
        kwargs: dict[str, object],
    ) -> object:
        """The compiler and the ONNX exporter both start so, even on an exported program."""
        definition = self.definition
        if torch.onnx.is_in_onnx_export():
            try:
                with mode:
                    return call_for_onnx(definition, args, kwargs)
            except GraphError as error:
                message = f"{operator} cannot be written to ONNX: {error}"
                raise GraphError(message) from None
        if definition.overwrites and (definition.side_effects or may_draw(definition)):
            raise GraphError(
                f"{operator} cannot be compiled: PyTorch may merge or drop calls that "
                "overwrite an input, even if they are random or have side effects"
            )
        return mode.__torch_dispatch__(operator, types, args, kwargs)


_lock = threading.RLock()
_operators: dict[str, _Operator] = {}
_namespaces: dict[str, Namespace] = {}


def _define(definition: NodeDef, name: str) -> None:
    earlier = _operators.get(name)
    if earlier is not None and _traits(earlier.definition) == _traits(definition):
        earlier.definition = definition
        return
    for function in earlier.functions if earlier else ():
        retire(function)
    _operators[name] = _Operator(definition, name)


def _function(definition: NodeDef, space: str, module: str) -> Plain:
    """An operator that the user has defined stays theirs."""
    own_name = operator_name(definition)
    name = f"{space}::{own_name}"
    is_own = name in _operators or not is_operator(find_target(space, own_name))
    if is_own:
        if reason := "; ".join(obstacles(definition)):
            return refusing_function(definition, module, reason)
        _define(definition, name)
    target = find_target(space, own_name)
    assert is_operator(target)
    binding = bind(definition, target)
    if not isinstance(binding, Binding):
        return refusing_function(definition, module, f"{name} exists, but {binding}")
    function = plain_function(binding, module)
    if is_own:
        _operators[name].functions.append(function)
    return function


def _new_namespace(dialect: Dialect, space: str) -> Namespace:
    module = f"{dialect.package}._torch"
    namespace = Namespace(module, f"The nodes of {dialect.name}, as PyTorch operators.")
    namespace._package = dialect.package
    rows = dialect.node_defs.values()
    functions = {operator_name(row): _function(row, space, module) for row in rows}
    vars(namespace).update(functions, __all__=sorted(functions))
    # A function is pickled by the name of its module.
    sys.modules[module] = namespace
    return namespace


def register_package(package: ModuleType | str) -> ModuleType:
    """See `fx.register`."""
    dialect = find_dialects([package], installed=False)[0]
    space = namespace_of(dialect)
    if not (space.isascii() and space.isidentifier()):
        raise GraphError(
            f"'{dialect.name}' cannot name a namespace of PyTorch; give the dialect a "
            "`name` of ASCII letters, digits and underscores"
        )
    with _lock:
        if REGISTERED.get(space) is not dialect:
            if space in REGISTERED:
                # What is compiled holds the earlier types and backward.
                torch.compiler.reset()
            _key_compiler_caches(dialect)
            _namespaces[space] = _new_namespace(dialect, space)
            REGISTERED[space] = dialect
        return _namespaces[space]
