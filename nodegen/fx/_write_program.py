"""Writes a function as an exported program, and saves that as a .pt2 file.

The program is assembled, not traced anew, so that nodes keep their names and `meta`, and
dynamic dims their symbols and ranges.
"""

from __future__ import annotations

import builtins
import inspect
import io
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from keyword import iskeyword
from pathlib import Path
from typing import cast

import torch
from sympy import sympify
from torch._export.verifier import TrainingIRVerifier, Verifier
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export import ExportedProgram, ModuleCallEntry, ModuleCallSignature
from torch.export import graph_signature as specs
from torch.export.graph_signature import InputKind, InputSpec, OutputKind, OutputSpec
from torch.fx.experimental.symbolic_shapes import (
    DimDynamic,
    ShapeEnv,
    StatelessSymbolicContext,
)
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

from .._collections import unique_name
from .._files import Stage
from ..graph import (
    Constant,
    Function,
    GraphError,
    Node,
    Placeholder,
    SaveNode,
    execution_order,
    nested_functions,
)
from ..graph._internal import residue
from ..graph.dims import Dim
from ..graph.queries import enclosing, written_values
from ._archive import read_archive
from ._calls import target_of
from ._guards import Guards, guards_of
from ._memory import trimmed
from ._overlap import memory_of
from ._residue import (
    CallResidue,
    Origin,
    Weight,
    WeightResidue,
    plain_residue,
    residue_of,
)
from ._running import argument_lists, is_program_input
from ._schema import CLONE, reads_strides
from ._signature import (
    Examples,
    Parameters,
    ProgramResidue,
    is_whole,
    parameters_of,
    result_structure,
)
from ._tensors import constant_content, holds_tensor, loaded_dim, silenced
from ._write_graph import (
    FunctionWriter,
    reserved_names,
    snapshot,
    tensors_read,
    weights_of,
)
from ._write_meta import Notes, fake_mode_of, restore_meta

# Gives example inputs. It is called only if a loaded example is missing.
Feeds = Callable[[], Mapping[str, object]]

_MUTATIONS = {
    InputKind.PARAMETER: OutputKind.PARAMETER_MUTATION,
    InputKind.BUFFER: OutputKind.BUFFER_MUTATION,
    InputKind.USER_INPUT: OutputKind.USER_INPUT_MUTATION,
}
_ARGUMENTS: dict[type, Callable[[str], specs.ArgumentSpec]] = {
    torch.Tensor: specs.TensorArgument,
    torch.SymInt: specs.SymIntArgument,
    torch.SymFloat: specs.SymFloatArgument,
}


def _argument_spec(item: object) -> specs.ArgumentSpec:
    if not isinstance(item, torch.fx.Node):
        return specs.ConstantArgument("", item)  # type: ignore[arg-type]
    if isinstance(item.meta["val"], torch.SymBool):
        raise GraphError(
            f"a program cannot take or give '{item.name}', a test of sizes"
        )
    for cls, spec in _ARGUMENTS.items():
        if isinstance(item.meta["val"], cls):
            return spec(item.name)
    return specs.ConstantArgument(item.name, item.meta["val"])


def _writes(order: list[Node]) -> list[Node]:
    return [n for n in order if not isinstance(n, SaveNode) and written_values(n)]


def _final_updates(order: list[Node]) -> list[Node]:
    """Returns the writes, if all still are mutations that a functional graph can list."""
    writes = _writes(order)
    for node in writes:
        call = residue_of(node, CallResidue)
        if call is None or not call.is_update or node.users:
            return []
    if writes != order[len(order) - len(writes) :]:
        return []
    return writes


def _spell_snapshots(root: torch.fx.GraphModule) -> None:
    """Turns snapshots into clones, since a file can hold no Python function."""
    for owner in root.modules():
        if not isinstance(owner, torch.fx.GraphModule):
            continue
        for node in [n for n in owner.graph.nodes if n.target is snapshot]:
            if isinstance(node.meta["val"], torch.Tensor):
                node.target = CLONE
            else:
                node.replace_all_uses_with(node.args[0])
                owner.graph.erase_node(node)
        owner.recompile()


def _place_new_nodes(graph: torch.fx.Graph) -> None:
    """Puts each new call in its neighbour's submodule, as `unflatten` needs."""
    calls = [node for node in graph.nodes if node.op == "call_function"]
    stacks = (node.meta.get("nn_module_stack") for node in calls)
    stack = next(filter(None, stacks), None)
    if stack is None:
        return
    for node in calls:
        stack = node.meta.setdefault("nn_module_stack", dict(stack))


def _was_unused(constant: Constant) -> bool:
    held = residue_of(constant, WeightResidue)
    return held is not None and held.was_unused


def _read_by_strides(function: Function) -> set[Node]:
    """Finds the nodes whose memory an operator may read beyond their own elements."""
    found: set[Node] = set()
    for scope in nested_functions(function):
        for node in scope:
            if node.inputs and node.inputs[0] and reads_strides(target_of(node)):
                found.update(value.node for value in memory_of(node.inputs[0]))
                # A body's parameter may be any operand of its node.
                for holder in list(enclosing(node))[1:]:
                    for operand in filter(None, holder.inputs):
                        found.update(value.node for value in memory_of(operand))
    return found


def _trimmed_examples(examples: Examples | None) -> Examples | None:
    leaves, structure = tree_flatten(examples)
    tensors = {i: leaf for i, leaf in enumerate(leaves) if torch.is_tensor(leaf)}
    for index, tensor in trimmed(tensors).items():
        leaves[index] = tensor
    return cast("Examples | None", tree_unflatten(leaves, structure))


def _storable(constant: Constant) -> torch.Tensor:
    """Returns a constant's tensor. A file would drop a pending conjugation or negation."""
    tensor = constant_content(constant)
    if not (isinstance(tensor, torch.Tensor) and holds_tensor(constant)):
        tensor = torch.as_tensor(tensor).clone()
    return tensor.resolve_conj().resolve_neg()


def _symbolic_sizes(examples: object) -> Iterator[torch.SymInt]:
    """Yields the symbolic sizes among nested examples, and in their tensors' shapes."""
    for example in tree_leaves(examples):
        sizes = example.shape if isinstance(example, torch.Tensor) else [example]
        yield from (size for size in sizes if isinstance(size, torch.SymInt))


def _loaded_sizes(origins: Iterable[Origin]) -> dict[Dim, torch.SymInt]:
    """Maps the program's dims to its sizes, but for those that depend on the data."""
    sizes = _symbolic_sizes([(o.call, o.meta.get("val")) for o in origins])
    distinct = {size.node.expr: size for size in sizes if size.node.has_hint()}
    # As plain text, an expression is also found by an input's dim that is named so.
    return {str(loaded_dim(expr)): size for expr, size in distinct.items()}


def _fake_input(
    mode: FakeTensorMode,
    placeholder: Placeholder,
    example: object,
    sizes: Mapping[Dim, torch.SymInt],
) -> object:
    """Makes the example for a new input, whose open dims are dynamic.

    A dim in `sizes` stays equal to its namesakes elsewhere.
    """
    if not isinstance(example, torch.Tensor):
        return example
    dims = placeholder.type.dims or example.shape
    kinds = [DimDynamic.STATIC if isinstance(d, int) else DimDynamic.DUCK for d in dims]
    fake = mode.from_tensor(example, symbolic_context=StatelessSymbolicContext(kinds))
    if not any(dim in sizes for dim in dims):
        return fake
    shape = [sizes.get(dim, own) for dim, own in zip(dims, fake.shape, strict=True)]
    with mode:
        return fake.new_empty(shape)


class _ProgramWriter:
    """Assembles the exported program for one function."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.loaded: ProgramResidue | None = None
        if isinstance(loaded := residue(function.module), ProgramResidue):
            self.loaded = loaded
        self.writer = FunctionWriter(function, {}, Notes())
        self.origins = self.writer.notes.origins
        self.weights: dict[torch.fx.Node, tuple[Weight, torch.Tensor]] = {}

    def write(self, feeds: Feeds) -> ExportedProgram:
        parameters, inputs = parameters_of(self.function, self.loaded)
        self._add_weights()
        nodes = {placeholder: self._add_input(placeholder) for placeholder in inputs}
        parameters = parameters.with_examples(self._add_examples(nodes, feeds))
        order = execution_order(self.function)
        updates = _final_updates(order)
        self.writer.add_nodes(order[: len(order) - len(updates)])
        mutated = self._add_output(updates)
        root = self._graph_module()
        state, constants = self._tensors()
        verifiers: list[type[Verifier]] = [TrainingIRVerifier]
        if self.loaded is not None and updates == _writes(order):
            verifiers = self.loaded.verifiers
        program = ExportedProgram(
            root,
            root.graph,
            self._graph_signature(mutated),
            state,
            self._ranges(),
            self._call_graph(parameters),
            _trimmed_examples(parameters.examples),
            dict(constants),
            verifiers=verifiers,
        )
        program._guards_code = self._guards(parameters, inputs)
        return program

    def _guards(self, parameters: Parameters, inputs: list[Placeholder]) -> list[str]:
        if parameters.guards is not None:
            return list(parameters.guards)
        sources = [f"L{path}" for path in parameters.paths()]
        guards = guards_of(self.function.module, inputs, with_fixed=False)
        return [guard.format(*sources) for guard in guards]

    def _add_output(self, updates: list[Node]) -> list[torch.fx.Node]:
        """Outputs the updates' values, then the results. Gives the updates' targets."""
        targets, values = [], []
        for update in updates:
            target, value = map(self.writer.argument, update.inputs)
            assert isinstance(target, torch.fx.Node)
            targets.append(target)
            values.append(value)
        self.writer.graph.output((*values, *self.writer.outputs()))
        return targets

    def _call_graph(self, parameters: Parameters) -> list[ModuleCallEntry]:
        """Says how the program is called, and then its submodules."""
        results = result_structure(self.function, self.loaded)
        own = ModuleCallSignature(
            [], [], parameters.structure, results, parameters.names
        )
        entries = [ModuleCallEntry("", own)]
        if self.loaded is not None:
            names = {node.name for node in self.writer.graph.nodes}
            entries += self.loaded.submodules_among(names)
        return entries

    def _ranges(self) -> dict[object, object]:
        if self.loaded is None:
            return {}
        if is_whole(self.function):
            return dict(self.loaded.ranges)
        # Loading warns of the range of a size that a part does not have.
        examples = [node.meta.get("val") for node in self.writer.graph.nodes]
        used = {s for n in _symbolic_sizes(examples) for s in n.node.expr.free_symbols}
        ranges = self.loaded.ranges.items()
        return {size: r for size, r in ranges if used >= sympify(size).free_symbols}

    def _add_weights(self) -> None:
        """Adds a placeholder for each weight that is read.

        A whole program also keeps those that it never used, so that its checkpoints fit.
        """
        read, keeps_unused = tensors_read(self.function), is_whole(self.function)
        constants = [
            constant
            for constant in self.function.module.constants
            if constant in read or (keeps_unused and _was_unused(constant))
        ]
        taken = {weight.target for c in constants for weight in weights_of(c)}
        listed = []
        for constant in constants:
            for weight in weights_of(constant) or [self._new_weight(constant, taken)]:
                listed.append((weight, constant))
        tensors = {constant: _storable(constant) for constant in constants}
        spared = _read_by_strides(self.function)
        if spared and not is_whole(self.function):
            for constant in filter(spared.__contains__, trimmed(tensors)):
                raise GraphError(
                    f"'{constant.name}' is read by strides, so the part would need all "
                    "of the memory that it is a view of; clone that weight first"
                )
        tensors |= trimmed(tensors, spared)
        # PyTorch lists parameters, then buffers, then constants.
        listed.sort(key=lambda pair: InputKind[pair[0].kind].value)
        for weight, constant in listed:
            node = self.writer.graph.create_node("placeholder", weight.placeholder)
            node.target = node.name
            self.writer.values.setdefault(constant.result, node)
            self.weights[node] = weight, tensors[constant]
            self.origins[node] = weight.origin

    @staticmethod
    def _new_weight(constant: Constant, taken: set[str]) -> Weight:
        name = constant.name.replace(".", "_")
        attributes = {t.partition(".")[0] for t in taken}.union(reserved_names())
        target = unique_name(name, attributes, {})
        taken.add(target)
        kind = InputKind.CONSTANT_TENSOR.name
        return Weight(target, f"c_{target}", kind, None, Origin({}))

    def _add_input(self, placeholder: Placeholder) -> torch.fx.Node:
        node = self.writer.add_input(placeholder)
        # FX avoids the names of builtins, such as `input`; a program has them.
        if hasattr(builtins, placeholder.name) and not iskeyword(placeholder.name):
            node.name = node.target = placeholder.name
        return node

    def _add_examples(
        self, inputs: dict[Placeholder, torch.fx.Node], feeds: Feeds
    ) -> dict[int, object]:
        """Makes example values for the inputs and weights that lack a true one.

        Gives the feeds that it took for that, by their positions among `inputs`.
        """
        # A call that reads no input keeps its example, whatever became of the inputs'.
        calls = (residue_of(node, CallResidue) for node in self.function)
        loaded = [*self.origins.values(), *(c.origin for c in calls if c and c.origin)]
        mode = fake_mode_of(loaded)
        if mode is None:
            mode = FakeTensorMode(shape_env=ShapeEnv())
        for node, (weight, tensor) in self.weights.items():
            fake = mode.from_tensor(tensor, static_shapes=True)
            self.origins[node] = Origin(weight.origin.meta | {"val": fake})
        lacking = [
            placeholder
            for placeholder, node in inputs.items()
            if node not in self.origins or "val" not in self.origins[node].meta
        ]
        if not lacking:
            return {}
        arguments = next(argument_lists(self.function, feeds()))
        examples = dict(zip(self.function.inputs, arguments, strict=True))
        sizes = _loaded_sizes(loaded)
        for placeholder in lacking:
            example = _fake_input(mode, placeholder, examples[placeholder], sizes)
            self.origins[inputs[placeholder]] = Origin({"val": example})
        if self.loaded is not None and not all(map(is_program_input, inputs)):
            # Without example inputs, PyTorch refuses any size for a dim such as `n // 2`.
            lacking = list(inputs)
        return {i: examples[p] for i, p in enumerate(inputs) if p in lacking}

    def _graph_module(self) -> torch.fx.GraphModule:
        root = self.writer.attributes.graph_module(self.writer.graph)
        for node, error in restore_meta(root, self.writer.notes).items():
            raise GraphError(f"PyTorch refuses '{node.name}': {error}")
        _spell_snapshots(root)
        _place_new_nodes(root.graph)
        if self.loaded is not None:
            root.meta.update(self.loaded.meta)
        return root

    def _input_spec(self, node: torch.fx.Node) -> InputSpec:
        if node not in self.weights:
            return InputSpec(InputKind.USER_INPUT, _argument_spec(node), None)
        weight, _ = self.weights[node]
        kind = InputKind[weight.kind]
        return InputSpec(kind, _argument_spec(node), weight.target, weight.persistent)

    def _graph_signature(
        self, mutated: list[torch.fx.Node]
    ) -> specs.ExportGraphSignature:
        graph = self.writer.graph
        inputs = {n: self._input_spec(n) for n in graph.find_nodes(op="placeholder")}
        roles: list[tuple[OutputKind, str | None]] = [
            (_MUTATIONS[inputs[node].kind], inputs[node].target or node.name)
            for node in mutated
        ]
        roles += [(OutputKind.USER_OUTPUT, None)] * len(self.function.saves)
        [results] = graph.output_node().args
        assert isinstance(results, tuple)
        outputs = [
            OutputSpec(kind, _argument_spec(result), target)
            for (kind, target), result in zip(roles, results, strict=True)
        ]
        return specs.ExportGraphSignature(list(inputs.values()), outputs)

    def _tensors(self) -> tuple[dict[str, torch.Tensor], dict[str, torch.Tensor]]:
        """Returns the state dict, and the tensors outside it."""
        state: dict[str, torch.Tensor] = {}
        constants: dict[str, torch.Tensor] = {}
        for weight, tensor in self.weights.values():
            is_parameter = weight.kind == InputKind.PARAMETER.name
            if is_parameter and not isinstance(tensor, torch.nn.Parameter):
                learns = getattr(weight.origin.meta.get("val"), "requires_grad", False)
                tensor = torch.nn.Parameter(tensor, learns)
            elif not is_parameter and isinstance(tensor, torch.nn.Parameter):
                tensor = tensor.detach()
            table = state if is_parameter or weight.persistent else constants
            table[weight.target] = tensor
        return state, constants


def _reason(error: BaseException) -> str:
    """Words the innermost error. PyTorch wraps it in ones that quote a traceback."""
    while error.__cause__ is not None:
        error = error.__cause__
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]


def _other_files(function: Function) -> Mapping[str, bytes]:
    """Returns what the program's archive held beside it."""
    plain = plain_residue(function.module)
    if plain is None:
        return {}
    if plain.archive.unwritable and is_whole(function):
        raise GraphError(
            f"its source also has {' and '.join(plain.archive.unwritable)}, which would "
            "be lost; save the program alone with torch.export.save first"
        )
    return plain.archive.files


def _write(function: Function, path: Path, feeds: Feeds) -> None:
    Guards(function).check_types()
    files, buffer = _other_files(function), io.BytesIO()
    try:
        torch.export.save(_ProgramWriter(function).write(feeds), buffer)
    except (GraphError, OSError):
        raise
    except Exception as error:
        raise GraphError(f"PyTorch cannot store it ({_reason(error)})") from None
    with zipfile.ZipFile(buffer, "a") as archive:
        folder = archive.namelist()[0].partition("/")[0]
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(f"{folder}/{name}"), data)
    path.write_bytes(buffer.getbuffer())


def _load_again(path: Path) -> None:
    try:
        with path.open("rb") as file, silenced("torch.export"):
            program, _ = read_archive(file, trust=True)
        # Building its guards would paste the file's text into Python code.
        forward = program.module(check_guards=False).forward
        if program.example_inputs:
            args, kwargs = program.example_inputs
            inspect.signature(forward).bind(*args, **kwargs)
    except Exception as error:
        raise GraphError(f"it would not load again ({_reason(error)})") from None


def save_program(function: Function, path: Path, feeds: Feeds) -> None:
    """Writes a .pt2 file that is known to load.

    Raises GraphError, and leaves `path` alone, if PyTorch cannot hold the function.
    """
    # The warnings are about PyTorch's own internals.
    with (
        Stage() as stage,
        warnings.catch_warnings(action="ignore"),
        silenced("torch._export.serde.serialize"),
    ):
        temporary = stage.path_for(path)
        try:
            _write(function, temporary, feeds)
            _load_again(temporary)
        except GraphError as error:
            raise GraphError(f"cannot save {path}: {error}") from None
