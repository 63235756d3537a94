"""The conditions on its inputs under which a program computes what its model did.

Export follows one path through a model's Python code, and builds sizes and constant
arguments into the graph. For other inputs the graph may well run, and be wrong.

A module keeps its program's ranges and guards as text in the symbols of its dims, such
as `s7 >= 5`. In that form they still apply after a cut, and can be pickled.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from types import CodeType, SimpleNamespace
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import SYMPY_INTERP
from torch.utils._sympy.value_ranges import ValueRanges

from ..graph import Function, GraphError, Module, Placeholder
from ..graph._internal import NumberPayload, payload_of
from ..graph.dims import Dim, names_in, substituted
from ..graph.queries import declared_type
from ._residue import InputResidue, plain_residue, residue_of
from ._tensors import in_own_symbols

_SYMBOL = re.compile(r"\b[su]\d+\b")
_FUNCTIONS = re.compile(
    r"abs|bool|float|int|max|min|round|math\.[a-z]\w*|torch\._?sym_\w+"
    r"|IsNonOverlappingAndDenseIndicator|cast_symbool_to_symint_guardless"
    r"|L\[.*\.(size|stride|storage_offset)"
)
_SYNTAX = (
    *(ast.Expression, ast.Name, ast.Load, ast.Constant, ast.IfExp),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.unaryop, ast.cmpop),
    *(ast.BoolOp, ast.boolop, ast.List, ast.Tuple),
)
_NAMESPACE = {**SYMPY_INTERP, "inf": math.inf}


def is_plain_guard(text: str) -> bool:
    """Whether a guard of a program only computes with the sizes of its inputs."""
    keys = set()
    for node in ast.walk(ast.parse(text, mode="eval")):
        match node:
            case ast.Call(callee):
                is_plain = bool(_FUNCTIONS.fullmatch(ast.unparse(callee)))
            case ast.Attribute(ast.Name("math" | "torch")):
                is_plain = True
            case ast.Attribute(owner, name):
                is_plain = ast.unparse(owner).startswith("L[") and "__" not in name
            case ast.Subscript(owner, key):
                is_plain = f"{ast.unparse(owner)}[".startswith("L[")
                keys.add(key)
            case ast.Constant(str() | bytes()):
                is_plain = node in keys
            case _:
                is_plain = isinstance(node, _SYNTAX)
        if not is_plain:
            return False
    return True


class _InSymbols(ast.NodeTransformer):
    """Rewrites a guard in the symbols of the dims, and in forms that FX can trace."""

    def __init__(self, sizes: Mapping[str, Dim]) -> None:
        self._sizes = sizes

    def visit(self, node: ast.AST) -> Any:
        is_source = isinstance(node, ast.Subscript | ast.Attribute)
        if is_source and (size := self._sizes.get(ast.unparse(node))) is not None:
            return self.visit(ast.parse(str(size), mode="eval").body)
        node = self.generic_visit(node)
        match node:
            case ast.Name("min" | "max" as name):
                return ast.Name(f"torch.sym_{name}")
            case ast.Call(ast.Name("torch.sym_min" | "torch.sym_max"), [a, b, *rest]):
                for operand in (b, *rest):
                    a = ast.Call(node.func, [a, operand], [])
                return a
            case ast.BoolOp(op, [first, *rest]):
                sign = ast.BitAnd() if isinstance(op, ast.And) else ast.BitOr()
                for operand in rest:
                    first = ast.BinOp(first, sign, operand)
                return first
            case ast.UnaryOp(ast.Not(), operand):
                return ast.Call(ast.Name("torch.sym_not"), [operand], [])
            case ast.IfExp(test, body, other):
                return ast.Call(ast.Name("torch.sym_ite"), [test, body, other], [])
        return node


def dims_of(example: object) -> tuple[Dim, ...]:
    """Returns the dims of an input's example. A symbolic number counts as one dim."""
    if isinstance(example, torch.SymInt):
        return (in_own_symbols(example.node.expr),)
    if not isinstance(example, torch.Tensor):
        return ()
    return tuple(s if isinstance(s, int) else dims_of(s)[0] for s in example.shape)


def _sizes_by_spelling(
    examples: Sequence[object], paths: Sequence[str]
) -> dict[str, Dim]:
    """Maps each way in which a guard may spell an input's size to its dim."""
    sizes = {}
    for index, (example, path) in enumerate(zip(examples, paths, strict=False)):
        # A guard may also count the flattened inputs, or index `*args`.
        starred = re.sub(r"^\['(\w+)_(\d+)'\]", r"['\1'][\2]", path)
        for source in (f"['flat_args'][{index}]", starred, path):
            for axis, dim in enumerate(dims_of(example)):
                # PyTorch writes the first spelling, and `guards_of` the second.
                parts = [f".size()[{axis}]", f".shape[{axis}]"]
                for part in parts if torch.is_tensor(example) else [""]:
                    sizes[f"L{source}{part}"] = dim
    return sizes


def conditions_of(
    program: ExportedProgram, examples: Sequence[object], paths: Sequence[str]
) -> tuple[str, ...]:
    """Returns a program's ranges and guards, given its inputs' examples and key paths."""
    conditions = []
    for expression, bounds in program.range_constraints.items():
        size = in_own_symbols(expression)
        if size is None or not isinstance(bounds, ValueRanges):
            continue
        # As in PyTorch, the bound of 2 that export gives any dynamic dim is not enforced.
        if bounds.lower > 2:
            conditions.append(f"{size} >= {bounds.lower}")
        if bounds.upper.is_Integer:
            conditions.append(f"{size} <= {bounds.upper}")
    rewriter = _InSymbols(_sizes_by_spelling(examples, paths))
    for guard in program._guards_code:
        condition = ast.unparse(rewriter.visit(ast.parse(guard, mode="eval")))
        # What is left is about strides and storage, which feeds are given as they are needed.
        if "L[" not in condition:
            conditions.append(condition)
    return tuple(dict.fromkeys(conditions))


def _is_in_symbols(dim: Dim) -> bool:
    names = names_in(dim)
    return bool(names) and all(map(_SYMBOL.fullmatch, names))


def _sizes(input: Placeholder, source: str) -> list[tuple[str, Dim]]:
    """Pairs each size of an input with its dim as loaded, and with its fixed size now."""
    loaded = residue_of(input, InputResidue)
    dims = declared_type(input.result).dims or ()
    if loaded is not None and loaded.is_number:
        return [(source, dim) for dim in loaded.dims if dim is not None]
    symbols = dims
    if loaded is not None and len(loaded.dims) == len(dims):
        symbols = loaded.dims
    sizes: list[tuple[str, Dim]] = []
    if declared_type(input.result).dims is not None:
        sizes.append((f"{source}.ndim", len(dims)))
    for axis, (dim, symbol) in enumerate(zip(dims, symbols, strict=True)):
        if isinstance(dim, int):
            sizes.append((f"{source}.shape[{axis}]", dim))
        if _is_in_symbols(symbol):
            sizes.append((f"{source}.shape[{axis}]", str(symbol)))
    return sizes


def _solved(sizes: Sequence[tuple[str, Dim]]) -> dict[str, str]:
    """Says how to read each symbol off a size. A derived dim is linear in its root."""
    symbols: dict[str, str] = {}
    for source, dim in sizes:
        if isinstance(dim, str) and _SYMBOL.fullmatch(dim):
            symbols.setdefault(dim, source)
    for source, dim in sizes:
        names = set(names_in(dim))
        if len(names) != 1 or (name := names.pop()) in symbols:
            continue
        a, b, c = (substituted(dim, {name: size}) for size in range(3))
        if isinstance(a, int) and isinstance(b, int) and b > a and c == 2 * b - a:
            symbols[name] = f"(({source} - {a}) // {b - a})"
    return symbols


def _constant_guard(input: Placeholder, source: str) -> str | None:
    default = payload_of(input)
    if not isinstance(default, NumberPayload):
        return None
    if default.value != default.value:
        return f"{source} != {source}"
    literal = repr(default.value).replace("{", "{{").replace("}", "}}")
    return f"{source} == {literal}"


def guards_of(
    module: Module, inputs: Sequence[Placeholder], with_fixed: bool = True
) -> list[str]:
    """Returns Python conditions on `inputs`, in which `{0}` stands for the first.

    There are none unless the module was loaded from a program. Without `with_fixed`,
    fixed sizes and constant arguments are left out, as in a program's own guards.
    """
    plain = plain_residue(module)
    if plain is None and not any(residue_of(p, InputResidue) for p in inputs):
        return []
    guards, sizes = [], []
    for index, input in enumerate(inputs):
        if guard := _constant_guard(input, f"{{{index}}}"):
            guards.append(guard)
        else:
            sizes += _sizes(input, f"{{{index}}}")
    if not with_fixed:
        guards, sizes = [], [(at, dim) for at, dim in sizes if isinstance(dim, str)]
    symbols = _solved(sizes)
    equations = [f"{at} == {dim}" for at, dim in sizes if symbols.get(str(dim)) != at]
    for condition in (*equations, *(plain.conditions if plain else ())):
        if symbols.keys() >= set(_SYMBOL.findall(condition)):
            guards.append(_SYMBOL.sub(lambda found: symbols[found[0]], condition))
    return list(dict.fromkeys(guards))


def _refusal(guard: str, inputs: Sequence[Placeholder]) -> str:
    condition = guard.format(*(input.name for input in inputs))
    return f"the program was exported only for {condition}"


def add_guards(graph: torch.fx.Graph, function: Function) -> None:
    """Makes the graph's code start by asserting the guards. Its nodes stay as they are."""
    names = [node.name for node in graph.find_nodes(op="placeholder")]
    lines = []
    for guard in guards_of(function.module, function.inputs):
        if "math." in guard:
            lines.append("import math\n")
        message = _refusal(guard, function.inputs)
        lines.append(f"torch._assert({guard.format(*names)}, {message!r})\n")
    if lines:
        graph.on_generate_code(lambda _: lambda body: [*lines, *body])


@lru_cache(maxsize=1024)
def _compiled(guard: str, count: int) -> CodeType:
    return compile(guard.format(*(f"L[{i}]" for i in range(count))), "<guard>", "eval")


def _shaped(input: Placeholder, feed: Any) -> object:
    """Returns a feed as guards read it: a number, or something with a shape."""
    loaded = residue_of(input, InputResidue)
    if loaded is not None and loaded.is_number:
        return feed.item() if hasattr(feed, "item") else feed
    return feed if hasattr(feed, "shape") else torch.tensor(feed, device="meta")


class Guards:
    """Holds the feeds or the types of a function to its program's guards.

    The inputs that a cut has left unread count too, if they are given.
    """

    def __init__(self, function: Function) -> None:
        loaded = [
            p for p in function.module.placeholders if residue_of(p, InputResidue)
        ]
        # A symbol is read off the first input that has it, which must be sure to be fed.
        self._inputs = sorted(
            dict.fromkeys([*function.inputs, *loaded]),
            key=lambda p: all(user.function is not function for user in p.users),
        )
        self._guards = guards_of(function.module, self._inputs)

    def check_feeds(self, feeds: Mapping[str, object]) -> None:
        """Raises GraphError for feeds that the program was not exported for."""
        fed = ((i, p) for i, p in enumerate(self._inputs) if p.name in feeds)
        self._check({index: _shaped(p, feeds[p.name]) for index, p in fed})

    def check_types(self) -> None:
        """Raises GraphError if an input has been given a size that is out of bounds."""
        shapes = {}
        for index, input in enumerate(self._inputs):
            if dims := declared_type(input.result).dims:
                fixed = {a: dim for a, dim in enumerate(dims) if isinstance(dim, int)}
                shapes[index] = SimpleNamespace(ndim=len(dims), shape=fixed)
        self._check(shapes)

    def _check(self, given: Mapping[int, object]) -> None:
        for guard in self._guards:
            try:
                holds = eval(
                    _compiled(guard, len(self._inputs)), _NAMESPACE, {"L": given}
                )
            except KeyError:
                continue  # It is about something that was not given.
            except ZeroDivisionError:
                holds = False
            if not holds:
                raise GraphError(_refusal(guard, self._inputs))
