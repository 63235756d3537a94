"""Turns an exported program into a module."""

from __future__ import annotations

import logging
import operator
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import ConstantArgument, InputKind, OutputKind
from torch.fx.node import map_arg

from ..graph import Constant, Function, GraphError, Module, NodeValue
from ..graph._names import unique_name
from ..graph._wire import find_dialects
from ._read_call import CallReader
from ._residue import PYTHON_NUMBER, BodyResidue
from ._tensors import TensorPayload, literal_payload

DOMAIN = "aten"
_WEIGHTS = (InputKind.PARAMETER, InputKind.BUFFER, InputKind.CONSTANT_TENSOR)
_Values = dict[torch.fx.Node, Any]


def _open(path: Path) -> ExportedProgram:
    with path.open("rb") as file:
        logger = logging.getLogger("torch.export")  # it logs a traceback, then raises
        was_disabled, logger.disabled = logger.disabled, True
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is no archive")
            file.seek(0)
            return torch.export.load(file)
        except Exception as error:
            reason = " ".join(str(error).split())[:200]
            raise GraphError(
                f"{path}: it is corrupt or not an exported program ({reason})"
            ) from None
        finally:
            logger.disabled = was_disabled


class _ProgramReader:
    def __init__(self, program: ExportedProgram, dialects: Iterable[Any]) -> None:
        self.program = program
        self.module = Module()
        self.module.opsets[DOMAIN] = 1
        self.calls = CallReader(find_dialects(dialects), self._literal)
        self._literals: dict[tuple[type, str], NodeValue] = {}
        self._weights: dict[object, NodeValue] = {}

    def read(self) -> Module:
        main, signature = (
            self.module.create_function("main"),
            self.program.graph_signature,
        )
        placeholders = self.program.graph.find_nodes(op="placeholder")
        values = {
            node: self._input(main, node, spec)
            for node, spec in zip(placeholders, signature.input_specs, strict=True)
        }
        targets = {
            spec.target or spec.arg.name: values[node]
            for node, spec in zip(placeholders, signature.input_specs, strict=True)
        }
        results = self._nodes(main, self.program.graph_module, values)
        outputs = []
        for spec, node, result in zip(
            signature.output_specs,
            self.program.graph.output_node().args[0],
            results,
            strict=True,
        ):
            if spec.kind.name.endswith("_MUTATION"):
                self._write_back(main, targets[spec.target], result)
            elif spec.kind is not OutputKind.TOKEN:
                outputs.append((node, result))
        self._save(main, outputs)
        return self.module

    def _literal(self, value: Any) -> NodeValue:
        key = type(value), repr(value)
        if key not in self._literals:
            constant = self.module.create_constant("literal", literal_payload(value))

            self._literals[key] = constant.result
        return self._literals[key]

    def _weight(self, name: str, tensor: torch.Tensor) -> NodeValue:
        """Tied weights become one constant."""
        is_dense = tensor.layout is torch.strided and tensor.data_ptr()
        key = (
            (tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride())
            if is_dense
            else id(tensor)
        )
        if key not in self._weights:
            constant: Constant = self.module.create_constant(
                name, TensorPayload(tensor)
            )
            self._weights[key] = constant.result
        return self._weights[key]

    def _input(self, main: Function, node: torch.fx.Node, spec: Any) -> NodeValue:
        if spec.kind in _WEIGHTS:
            constants = self.program.constants
            holder = constants if spec.target in constants else self.program.state_dict
            return self._weight(spec.target, holder[spec.target])
        if spec.kind is not InputKind.USER_INPUT:
            raise GraphError(
                f"the input '{node.name}' is a {spec.kind.name.lower()}, which nodegen cannot hold"
            )
        placeholder = main.create_input(
            node.name, self.calls.types.of(node.meta.get("val"))
        )
        if not isinstance(node.meta.get("val"), torch.Tensor):
            placeholder._ensure_extra().residue = PYTHON_NUMBER
        if isinstance(spec.arg, ConstantArgument):
            placeholder._default = literal_payload(spec.arg.value)
        return placeholder.result

    def _write_back(self, main: Function, target: NodeValue, value: NodeValue) -> None:
        """A functional graph lists a mutation as an output; here it is a write again."""
        name = f"{target.name}_update"
        node, result = self.calls.read(
            name, torch.ops.aten.copy_.default, (target, value), {}, None
        )
        result.set_type(target.type)
        main.add(node)

    def _nodes(
        self, function: Function, owner: torch.fx.GraphModule, values: _Values
    ) -> Any:
        """Adds the calls, and gives what the graph returns."""
        for node in owner.graph.nodes:
            if node.op == "call_function":
                values[node] = self._call(function, owner, node, values)
            elif node.op == "output":
                return map_arg(node.args[0], values.__getitem__)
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
    ) -> Any:
        def value_of(argument: torch.fx.Node) -> Any:
            return (
                values[argument]
                if argument in values
                else self._attribute(owner, argument)
            )

        args: Any = map_arg(node.args, value_of)
        if (
            node.target is operator.getitem
            and isinstance(args[0], list)
            and isinstance(args[1], int)
        ):
            item = args[0][args[1]]
            if isinstance(item, NodeValue) and item._name is None:
                item._name = node.name
            return item
        kwargs = dict(map_arg(node.kwargs, value_of)) if node.kwargs else {}
        made, given = self.calls.read(
            node.name, node.target, args, kwargs, node.meta.get("val")
        )
        function.add(made)
        return given

    def _attribute(self, owner: torch.fx.GraphModule, node: torch.fx.Node) -> Any:
        """Read anew for each use, since a body belongs to one node."""
        content = operator.attrgetter(str(node.target))(owner)
        if isinstance(content, torch.Tensor):
            return self._weight(str(node.target), content)
        if not isinstance(content, torch.fx.GraphModule):
            raise GraphError(
                f"'{node.name}' is a {type(content).__name__}, which nodegen cannot hold"
            )
        body = self.module.create_body(node.name)
        parameters = content.graph.find_nodes(op="placeholder")
        values = {
            p: body.create_input(p.name, self.calls.types.of(p.meta.get("val"))).result
            for p in parameters
        }
        results = self._nodes(body, content, values)
        body._residue = BodyResidue(isinstance(results, list | tuple))
        self._save(
            body,
            [
                (None, r)
                for r in (results if body._residue.gives_sequence else [results])
            ],
        )
        return body

    def _save(self, function: Function, outputs: list[tuple[Any, Any]]) -> None:
        counters: dict[str, int] = {}
        for node, result in outputs:
            name = unique_name(
                getattr(node, "name", "output"), function._outputs.by_name, counters
            )
            function.create_save(
                name, result if isinstance(result, NodeValue) else self._literal(result)
            )


def read_program(source: Any, dialects: Iterable[Any]) -> Module:
    if isinstance(source, torch.nn.Module):
        raise TypeError(
            "expected an ExportedProgram; make one with torch.export.export"
        )
    program = source if isinstance(source, ExportedProgram) else _open(Path(source))
    return _ProgramReader(program, dialects).read()
