"""Turns an exported program into a module."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from os import PathLike
from pathlib import Path
from types import ModuleType
from typing import TypeVar, cast

import torch
from torch._higher_order_ops.effects import with_effects
from torch.export import ExportedProgram
from torch.export.graph_signature import (
    ConstantArgument,
    InputKind,
    InputSpec,
    OutputKind,
)
from torch.fx.node import map_arg
from torch.utils._pytree import KeyPath, SequenceKey, tree_leaves

from .._collections import unique_name
from .._rewrite import must_stay
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    Module,
    Node,
    NodeValue,
    nested_functions,
)
from ..graph._internal import (
    Regions,
    declare,
    find_dialects,
    outputs_by_name,
    set_default,
    set_provider,
    set_residue,
    storage_by_name,
    take_as_loaded,
    write_order,
)
from ..graph.abi import Dialect
from ..graph.queries import declared_type, home, may_write, operands
from ._archive import open_archive
from ._binding import REGISTERED
from ._calls import allow_expansion
from ._guards import dims_of
from ._memory import Layout
from ._overlap import forget_stale_shapes, join_overlapping, record_outputs
from ._read_call import CallReader
from ._residue import (
    VALUE_KEYS,
    Archive,
    BodyResidue,
    CallResidue,
    InputResidue,
    MainResidue,
    Origin,
    Target,
    Weight,
    WeightResidue,
    residue_of,
)
from ._schema import AUTOCAST, CLONE, COPY, is_operator, schema_of, wire_name
from ._signature import ProgramResidue
from ._tensors import (
    KINDS,
    TensorPayload,
    example_of,
    example_type,
    literal_payload,
    number_kind,
)

DOMAIN = "aten"
PROVIDER = "nodegen_ops.aten.helpers.provider.AtenProvider"
# The name of an output that has none of its own.
_OUTPUT = "output"
_WEIGHTS = (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)
# Stands for any effect token. The order of the nodes says what the tokens said.
_TOKEN = object()
T = TypeVar("T")
# For each FX node: a value, a tuple of them, a token or None.
_Values = dict[torch.fx.Node, object]


def _mapped(arguments: T, stand_in: Callable[[torch.fx.Node], object]) -> T:
    """Applies `map_arg`, with stand-ins that FX has no type for."""
    return map_arg(arguments, stand_in)  # type: ignore[type-var, arg-type]


def _listed(results: object) -> Sequence[object]:
    """Lists what a graph gives, which may be one bare value."""
    if isinstance(results, list | tuple):
        return results
    return [results]


def _origin(node: torch.fx.Node) -> Origin:
    return Origin(dict(node.meta), _mapped((node.args, node.kwargs), example_of))


def _identity(tensor: torch.Tensor) -> object:
    """Returns a key that is equal for tensors with the same numbers in the same memory."""
    if tensor.layout is not torch.strided or not tensor.data_ptr():
        return id(tensor)
    place = tensor.device, tensor.data_ptr(), tensor.shape, tensor.stride()
    return place, tensor.dtype, tensor.is_conj(), tensor.is_neg(), tensor.requires_grad


def _name_item(item: object, getitem: torch.fx.Node) -> None:
    """Gives a result the name and the `meta` of the first `getitem` that picks it."""
    if not isinstance(item, NodeValue) or item._name is not None:
        return
    item.name = getitem.name
    residue = residue_of(item.node, CallResidue)
    if residue is not None and residue.origin is not None:
        residue.origin.items[item.index] = Origin(dict(getitem.meta))


def _with_registered(packages: Iterable[ModuleType | str]) -> list[Dialect]:
    """Lists the dialects: the caller's, the registered ones, then the installed ones."""
    given = find_dialects(packages, installed=False)
    return list(dict.fromkeys([*given, *REGISTERED.values(), *find_dialects([])]))


def _without_token(
    target: Target, args: Sequence[object], origin: Origin
) -> tuple[Target, list[object], Origin, bool]:
    """Unwraps a call that takes a token, and gives another before its results.

    Returns its target, arguments and origin, and whether it gives no sequence.
    """
    rest = [argument for argument in args if argument is not _TOKEN]
    examples = tuple(origin.meta["val"][1:])
    is_bare = False
    if target is with_effects:
        target = cast(Target, rest.pop(0))
        if is_operator(target):
            is_bare = len(schema_of(target).returns) <= 1
        else:
            is_bare = all(example is None for example in examples)
    meta = {key: value for key, value in origin.meta.items() if key not in VALUE_KEYS}
    if is_bare:
        meta["val"] = next(iter(examples), None)
    else:
        meta["val"] = examples
    if bindings := origin.meta.get("unbacked_bindings"):
        meta["unbacked_bindings"] = {
            symbol: _path_without_token(path, is_bare)
            for symbol, path in bindings.items()
        }
    return target, rest, Origin(meta), is_bare


def _path_without_token(path: KeyPath, is_bare: bool) -> KeyPath:
    """Adjusts the path from a call's value to one of its sizes."""
    first, *rest = path
    if is_bare or not isinstance(first, SequenceKey):
        return tuple(rest)
    return (SequenceKey(first.idx - 1), *rest)


class _ProgramReader:
    """Reads one program into a new module."""

    def __init__(
        self, program: ExportedProgram, dialects: Iterable[ModuleType | str]
    ) -> None:
        self.program = program
        self.module = Module()
        self.module.opsets[DOMAIN] = 1
        self.main = self.module.create_function("main")
        self.calls = CallReader(_with_registered(dialects), self._literal)
        self._literals: dict[tuple[type, str], NodeValue] = {}
        self._weights: dict[object, NodeValue] = {}
        # A buffer and an input may have the same name.
        self._state: dict[str | None, NodeValue] = {}
        self._inputs: dict[str | None, NodeValue] = {}
        self._tensors: dict[NodeValue, torch.Tensor] = {}
        self._has_tokens = False
        self._casts: dict[ElemKind, None] = {}

    def read(self, archive: Archive) -> Module:
        program = self.program
        placeholders = program.graph.find_nodes(op="placeholder")
        specs = program.graph_signature.input_specs
        values = {
            node: self._input(node, spec)
            for node, spec in zip(placeholders, specs, strict=True)
        }
        self._outputs(_listed(self._nodes(self.main, program.graph_module, values)))
        self._mark_unused_weights()
        join_overlapping(self.main, self._tensors | self._example_inputs())
        if self.calls.dense_results and may_write(self.main):
            self._copy_written_results()
        inputs = [example_of(n) for n in placeholders if n.name in self._inputs]
        set_residue(self.module, ProgramResidue.of(program, inputs, archive))
        set_residue(self.main, MainResidue(len(self.main.saves), tuple(self._casts)))
        set_provider(self.module, PROVIDER)
        take_as_loaded(self.module)
        if may_write(self.main):
            # As an edit, this also drops the types that PyTorch derived from those shapes.
            forget_stale_shapes(self.main)
        for custom in self.calls.custom_nodes:
            # An expansion that fails is reported when something needs it.
            with suppress(GraphError):
                allow_expansion(custom)
        return self.module

    def _copy_written_results(self) -> None:
        """Spells out that a custom operator gives new, dense memory, if a write shows it.

        The node's reference or expansion may give a view, or other strides.
        """
        written = write_order(self.main).regions
        layout = {"memory_format": torch.contiguous_format}
        following = {a: b for f in nested_functions(self.main) for a, b in pairwise(f)}
        for value in self.calls.dense_results:
            function = home(value.node)
            is_copied = [wire_name(CLONE)] == [
                (use.user.definition.domain, use.user.definition.op)
                for use in value.uses
            ]
            if not is_copied and (function is not self.main or written.of(value)):
                name = f"{value.name}_copy"
                copy, _ = self.calls.read(
                    name, CLONE, [value], layout, None, Origin({})
                )
                value.type_unsafe_replace_all_uses_with(
                    function.add(copy, following.get(value.node))
                )

    def _mark_unused_weights(self) -> None:
        """Marks the weights that nothing needs, which a save keeps.

        Those that an edit leaves unread are not saved.
        """
        needed: set[Node] = set()
        for node in reversed(self.main):
            if node in needed or must_stay(node):
                needed.update(value.node for value in operands(node))
        for value in self._state.values():
            held = residue_of(value.node, WeightResidue)
            if held is not None and value.node not in needed:
                set_residue(value.node, held._replace(was_unused=True))

    def _example_inputs(self) -> dict[NodeValue, torch.Tensor]:
        examples = tree_leaves(self.program.example_inputs)
        return {
            value: example
            for value, example in zip(self._inputs.values(), examples, strict=False)
            if isinstance(example, torch.Tensor)
        }

    def _outputs(self, results: Sequence[object]) -> None:
        specs = self.program.graph_signature.output_specs
        nodes = _listed(self.program.graph.output_node().args[0])
        outputs: list[tuple[str, object]] = []
        updates: list[tuple[NodeValue, NodeValue]] = []
        returned = []
        for spec, node, result in zip(specs, nodes, results, strict=True):
            if spec.kind is OutputKind.USER_INPUT_MUTATION:
                updates.append((self._inputs[spec.target], self._value(result)))
            elif spec.kind.name.endswith("_MUTATION"):
                updates.append((self._state[spec.target], self._value(result)))
            elif spec.kind is not OutputKind.TOKEN:
                outputs.append((getattr(node, "name", _OUTPUT), result))
                returned.append(node)
        # A functional graph's outputs are what they were before any mutation.
        self._save(self.main, outputs)
        self._write_back(updates)
        record_outputs(self.main, returned)

    def _value(self, result: object) -> NodeValue:
        if isinstance(result, NodeValue):
            return result
        return self._literal(result)

    def _literal(self, value: object) -> NodeValue:
        key = type(value), repr(value)
        if key not in self._literals:
            constant = self.module.create_constant("literal", literal_payload(value))
            self._literals[key] = constant.result
        return self._literals[key]

    def _weight(self, name: str, tensor: torch.Tensor) -> NodeValue:
        """Returns the constant for a tensor. Tied weights become one."""
        key = _identity(tensor)
        value = self._weights.get(key)
        if value is None:
            value = self.module.create_constant(name, TensorPayload(tensor)).result
            self._weights[key] = value
            self._tensors[value] = tensor
        return value

    def _input(self, node: torch.fx.Node, spec: InputSpec) -> object:
        if spec.kind in _WEIGHTS:
            return self._held_input(node, spec)
        if spec.kind is InputKind.USER_INPUT:
            return self._user_input(node, spec)
        if spec.kind is InputKind.TOKEN:
            self._has_tokens = True
            return _TOKEN
        raise GraphError(
            f"the input '{node.name}' is a {spec.kind.name.lower()}, which nodegen cannot hold"
        )

    def _held_input(self, node: torch.fx.Node, spec: InputSpec) -> NodeValue:
        target = str(spec.target)
        tensor = self.program.constants.get(target)
        if not isinstance(tensor, torch.Tensor):
            tensor = self.program.state_dict[target]
        value = self._state[target] = self._weight(target, tensor)
        origin = Origin(dict(node.meta))
        weights = [Weight(target, node.name, spec.kind.name, spec.persistent, origin)]
        if tied := residue_of(value.node, WeightResidue):
            weights = [*tied.weights, *weights]
        set_residue(value.node, WeightResidue(value.node.name, tuple(weights)))
        return value

    def _user_input(self, node: torch.fx.Node, spec: InputSpec) -> NodeValue:
        example = example_of(node)
        displaced = storage_by_name(self.module).get(node.name)
        placeholder = self.main.create_input(node.name, example_type(example))
        if displaced is not None and (held := residue_of(displaced, WeightResidue)):
            set_residue(displaced, held._replace(name=displaced.name))
        residue = InputResidue(
            len(self._inputs),
            Origin(dict(node.meta)),
            is_number=not isinstance(example, torch.Tensor),
            layout=Layout.of(example, is_assumed=self.program.dialect != "TRAINING"),
            dims=dims_of(example),
        )
        set_residue(placeholder, residue)
        if isinstance(spec.arg, ConstantArgument):
            set_default(placeholder, literal_payload(spec.arg.value))
        self._inputs[node.name] = placeholder.result
        return placeholder.result

    def _write_back(self, updates: list[tuple[NodeValue, NodeValue]]) -> None:
        """Turns the mutations that a functional graph lists as outputs into writes."""
        regions = Regions()
        for position, (target, _) in enumerate(updates):
            regions.add_write(target, target.node, position)
        sources = []
        for _, value in updates:
            # They all happen at once, so none may see another's write.
            if regions.of(value):
                value = self._add(f"{value.name}_before", CLONE, value)
            sources.append(value)
        for (target, _), value in zip(updates, sources, strict=True):
            written = self._add(f"{target.name}_update", COPY, target, value)
            residue = residue_of(written.node, CallResidue)
            assert residue is not None
            set_residue(written.node, residue._replace(is_update=True))

    def _add(self, name: str, target: Target, *args: NodeValue) -> NodeValue:
        """Adds a call whose result has the type of its first argument."""
        node, _ = self.calls.read(name, target, args, {}, None)
        result: NodeValue = node.results[0]
        result.set_type_unsafe(declared_type(args[0]))
        declare(result, is_trusted=True)
        self.main.add(node)
        return result

    def _nodes(
        self, function: Function, owner: torch.fx.GraphModule, values: _Values
    ) -> object:
        """Adds the calls, and gives what the graph returns."""
        for node in owner.graph.nodes:
            if node.op == "call_function":
                values[node] = self._call(function, owner, node, values)
            elif node.op == "output":
                return _mapped(node.args[0], values.__getitem__)
            elif node.op not in ("placeholder", "get_attr"):
                raise GraphError(
                    f"'{node.name}' is a {node.op}, which an exported program cannot have"
                )
        raise GraphError("the graph has no output node")

    def _call(
        self,
        function: Function,
        owner: torch.fx.GraphModule,
        node: torch.fx.Node,
        values: _Values,
    ) -> object:
        if node.target is operator.getitem:
            source, index = node.args
            items = values.get(source)  # type: ignore[arg-type]
            if isinstance(items, tuple) and isinstance(index, int):
                _name_item(items[index], node)
                return items[index]
        tokens = 0
        if self._has_tokens:
            tokens = sum(values.get(n) is _TOKEN for n in node.all_input_nodes)

        def value_of(argument: torch.fx.Node) -> object:
            if argument in values:
                return values[argument]
            return self._attribute(owner, argument, tokens)

        args: Sequence[object]
        args, kwargs = _mapped((node.args, node.kwargs), value_of)
        target = node.target
        assert callable(target)
        if target is AUTOCAST:
            self._note_autocast(*args[1:3])
        origin = _origin(node)
        if tokens:
            target, args, origin, is_bare = _without_token(target, args, origin)
        example = origin.meta.get("val")
        made, given = self.calls.read(node.name, target, args, kwargs, example, origin)
        function.add(made)
        if not tokens:
            return given
        if is_bare:
            return _TOKEN, given
        assert isinstance(given, tuple)
        return _TOKEN, *given

    def _note_autocast(self, dtype: object, is_enabled: object) -> None:
        if not is_enabled:
            return
        if not isinstance(dtype, torch.dtype):
            dtype = torch.get_autocast_dtype("cpu")
        self._casts[KINDS[dtype]] = None

    def _attribute(
        self, owner: torch.fx.GraphModule, node: torch.fx.Node, tokens: int
    ) -> object:
        """Reads a tensor or a body. Each use gets a body of its own."""
        content = operator.attrgetter(str(node.target))(owner)
        if isinstance(content, torch.Tensor):
            return self._weight(str(node.target), content)
        if not isinstance(content, torch.fx.GraphModule):
            raise GraphError(
                f"'{node.name}' is a {type(content).__name__}, which nodegen cannot hold"
            )
        return self._body(node.name, content, tokens)

    def _body(self, name: str, content: torch.fx.GraphModule, tokens: int) -> Function:
        """Reads a body whose first `tokens` parameters and outputs are effect tokens."""
        body = self.module.create_body(name)
        parameters = content.graph.find_nodes(op="placeholder")
        values: _Values = dict.fromkeys(parameters[:tokens], _TOKEN)
        for position, node in enumerate(parameters[tokens:]):
            example = example_of(node)
            parameter = body.create_input(node.name, example_type(example))
            declare(parameter.result, is_trusted=True)
            origin, is_number = Origin(dict(node.meta)), bool(number_kind(example))
            set_residue(parameter, InputResidue(position, origin, is_number))
            values[node] = parameter.result
        results = self._nodes(body, content, values)
        gives_sequence = isinstance(results, list | tuple)
        output = content.graph.output_node()
        set_residue(body, BodyResidue(gives_sequence, _origin(output)))
        self._save(body, [(_OUTPUT, result) for result in _listed(results)[tokens:]])
        record_outputs(body, _listed(output.args[0])[tokens:])
        return body

    def _save(self, function: Function, outputs: list[tuple[str, object]]) -> None:
        counters: dict[str, int] = {}
        for name, result in outputs:
            name = unique_name(name, outputs_by_name(function), counters)
            function.create_save(name, self._value(result))


def read_program(
    source: ExportedProgram | str | PathLike[str],
    dialects: Iterable[ModuleType | str],
    trust: bool,
) -> Module:
    """Loads a program, or the .pt2 file at a path."""
    if isinstance(source, torch.nn.Module):
        raise TypeError(
            "expected an ExportedProgram; make one with torch.export.export"
        )
    archive = Archive({}, ())
    if not isinstance(source, ExportedProgram):
        source, archive = open_archive(Path(source), trust)
    return _ProgramReader(source, dialects).read(archive)
