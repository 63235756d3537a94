"""Defines the operators of a package, and keeps their functions in a namespace."""

from __future__ import annotations

import sys
import threading
from types import ModuleType

import torch
from torch._higher_order_ops.effects import _EffectType
from torch._subclasses.functional_tensor import FunctionalTensorMode

from .. import fx
from ..fx._internal import (
    REGISTERED,
    Binding,
    bind,
    find_target,
    is_operator,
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
from ._onnx_export import export_rule
from ._schemas import obstacles, schema_text


class Namespace(ModuleType):
    """As a module, it has a page in `help`. A model that holds it can still be pickled."""

    _package: str

    def __reduce__(self) -> tuple[object, ...]:
        return fx.register, (self._package,)


def _traits(definition: NodeDef) -> tuple[str, bool, bool]:
    """All that PyTorch is told when an operator is defined."""
    return schema_text(definition), definition.random, definition.side_effects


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
            tags=[torch.Tag.nondeterministic_seeded] if definition.random else None,
        )
        own.register_fake(lambda *args, **kwargs: fake(self.definition, args, kwargs))
        own.register_torch_dispatch(
            FunctionalTensorMode, lambda *call: export_rule(self.definition, *call)
        )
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
            _namespaces[space] = _new_namespace(dialect, space)
            REGISTERED[space] = dialect
        return _namespaces[space]
