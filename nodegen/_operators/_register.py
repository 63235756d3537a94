"""Defines the operators of a package, and keeps their functions in a namespace."""

from __future__ import annotations

import ast
import hashlib
import sys
import threading
import uuid
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
from torch._C import _functorch
from torch._functorch import compile_utils
from torch._functorch.pyfunctorch import retrieve_current_functorch_interpreter
from torch._higher_order_ops.effects import _EffectType
from torch._inductor import config as compiler_config
from torch._subclasses.functional_tensor import FunctionalTensorMode
from torch.utils._pytree import tree_any_only, tree_map_only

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
from ..graph import ElemKind, GraphError, InputDef, NodeDef
from ..graph._internal import find_dialects
from ..graph.abi import Dialect
from ._backward import Autograd
from ._calls import fake, split_call
from ._expansions import is_users_module
from ._forward import forward
from ._onnx_export import call_for_onnx
from ._schemas import (
    PlainFunction,
    obstacles,
    plain_function,
    refusing_function,
    retire,
    schema_text,
)

_AUTOCAST_KEYS = ("AutocastCPU", "AutocastCUDA")
_NARROW_DTYPES = (torch.float16, torch.bfloat16)
_VMAP_MODE: Any = torch._C._parse_dispatch_key("FuncTorchVmapMode")


def _sources(package: str) -> list[bytes]:
    folder = Path(sys.modules[package].__path__[0])
    return [path.read_bytes() for path in sorted(folder.rglob("*.py"))]


def _imported_modules(source: bytes) -> Iterator[str]:
    for statement in ast.walk(ast.parse(source)):
        if isinstance(statement, ast.Import):
            yield from (alias.name for alias in statement.names)
        elif isinstance(statement, ast.ImportFrom) and not statement.level:
            yield statement.module or ""


@cache
def _fingerprint(dialect: Dialect) -> str:
    """Returns a text that changes with the dialect, those that it uses, and nodegen.

    A module of the author's own may depend on anything. A dialect that imports one gets
    a new text in each process.
    """
    dialects = find_dialects([dialect.package], installed=False)
    digest = hashlib.sha256(b"".join(_sources("nodegen")))
    for used in dialects:
        sources = _sources(used.package)
        if not sources:
            return uuid.uuid4().hex
        for source in sources:
            digest.update(source)
            for module in () if used.standard else _imported_modules(source):
                if module != "nodegen_ops" and is_users_module(module, dialects):
                    return uuid.uuid4().hex
    return digest.hexdigest()


def _key_compiler_caches(dialect: Dialect) -> None:
    """Adds the dialect's fingerprint to the keys of the compiler's caches on disk.

    They go by an operator's name, yet hold its types and its backward.
    """
    keys = dict(compiler_config.unsafe_marked_cacheable_functions)
    keys[f"torch.ops.{namespace_of(dialect)}"] = _fingerprint(dialect)
    # PyTorch would not notice a change in place.
    compiler_config.unsafe_marked_cacheable_functions = dict(sorted(keys.items()))


def _widened(field: InputDef, argument: object) -> object:
    if field.elem_kinds and ElemKind.FLOAT32 not in field.elem_kinds:
        return argument
    return tree_map_only(
        torch.Tensor, lambda t: t.float() if t.dtype in _NARROW_DTYPES else t, argument
    )


def _register_random(library: Any, operator: torch._ops.OpOverload) -> None:
    """Informs the parts of PyTorch that ignore the tag `nondeterministic_seeded`."""
    # The compiler merges equal calls of any operator that this list lacks.
    compile_utils.rand_ops.append(operator.overloadpacket)

    def under_vmap(*args: object, **kwargs: object) -> object:
        # PyTorch calls an operator once for each row, but just once if it has no rows.
        vmap: Any = retrieve_current_functorch_interpreter()
        level, randomness = vmap.level(), vmap.randomness()
        has_rows = tree_any_only(
            torch.Tensor, lambda t: _functorch.maybe_get_level(t) == level, args
        )

        def repeated(tensor: torch.Tensor) -> torch.Tensor:
            rows = tensor.expand(vmap.batch_size(), *tensor.shape)
            return _functorch._add_batch_dim(rows, 0, level)

        if randomness == "different" and not has_rows:
            if not tree_any_only(torch.Tensor, lambda t: True, args):
                raise GraphError(f"{operator} needs an input to draw for each row")
            args = tree_map_only(torch.Tensor, repeated, args)
        elif randomness == "error" or (randomness == "same" and has_rows):
            raise GraphError(
                f"{operator} is random, so vmap needs randomness='different', or "
                "'same' with inputs that are not batched"
            )
        with torch._C._ExcludeDispatchKeyGuard(torch.DispatchKeySet(_VMAP_MODE)):
            return operator(*args, **kwargs)

    library.impl(operator, under_vmap, _VMAP_MODE.name)


class Namespace(ModuleType):
    """A package's functions. It has a page in `help`, and can be pickled."""

    _package: str

    def __reduce__(self) -> tuple[object, ...]:
        return fx.register, (self._package,)


def _traits(definition: NodeDef) -> tuple[str, bool, bool]:
    """Returns all that PyTorch is told when an operator is defined."""
    return schema_text(definition), may_draw(definition), definition.side_effects


class _Operator:
    """An operator that nodegen has defined. A rebuilt package may take it over."""

    def __init__(self, definition: NodeDef, name: str) -> None:
        self.definition = definition
        # The functions that call it, which must not outlive it.
        self.functions: list[PlainFunction] = []
        written = [
            field.python_name for field in definition.inputs if field.overwritten
        ]
        own = torch.library.custom_op(
            name,
            lambda *args, **kwargs: forward(*split_call(self.definition, args, kwargs)),
            mutates_args=written,
            schema=schema_text(definition),
            tags=[torch.Tag.nondeterministic_seeded] if may_draw(definition) else None,
        )
        library: Any = own._lib
        if "torch" in definition.kernels:
            # `forward` gives unshared results, and `custom_op` is slow to check that.
            kernel = torch._disable_dynamo(own._init_fn)  # type: ignore[attr-defined]
            for device in ("CPU", "CUDA"):
                library.impl(own._opoverload, kernel, device)
        own.register_fake(self._fake)
        own.register_torch_dispatch(FunctionalTensorMode, self._make_functional)
        if may_draw(definition):
            _register_random(library, own._opoverload)
        # PyTorch's own `register_autocast` refuses keyword arguments.
        for key in _AUTOCAST_KEYS:
            library.impl(own._opoverload, self._in_float32, key)
        if written or own_results(definition):
            autograd = Autograd(lambda: self.definition, own._opoverload)
            # PyTorch warns of any kernel that replaces another.
            with warnings.catch_warnings(action="ignore"):
                library.impl(
                    own._opoverload,
                    autograd,
                    "Autograd",
                    with_keyset=True,
                    allow_override=True,
                )
        if definition.side_effects and not written:
            library._register_effectful_op(name, _EffectType.ORDERED)
        self._own = own

    def _in_float32(self, /, *args: Any, **kwargs: object) -> object:
        """Computes in float32 under `torch.autocast`, which mixes 16 and 32 bits.

        A node's inputs must mostly agree, and onnxruntime has few kernels for bfloat16.
        """
        # A write must reach the caller's tensor, and not a copy.
        if not self.definition.overwrites:
            args = tuple(map(_widened, self.definition.inputs, args))
        with torch._C._DisableAutocast():
            return self._own._opoverload(*args, **kwargs)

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
        """Intercepts the first step of both the compiler and the ONNX exporter."""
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


def _function(definition: NodeDef, space: str, module: str) -> PlainFunction:
    """Returns a node's function, and defines its operator unless the user has."""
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
    """Does the work of `fx.register`."""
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
