"""What a model's format gives a meaning to, beyond the graph."""

from __future__ import annotations

from ..execute._internal import is_from_torch
from ..graph import Function, Node, OpaqueNode, Storage
from ..graph._internal import NumberPayload, payload_of, residue
from ..onnx._internal import function_holders, model_settings, unmodelled_parts
from ._details import Details, detail


class Format:
    """For ONNX files, and for graphs that came from no file."""

    names_outputs = True

    def __init__(self, function: Function) -> None:
        self.function, self.module = function, function.module

    def settings(self) -> Details:
        """What holds for the whole model."""
        opsets = self.module.opsets.items()
        found = {f"opset {domain or 'ai.onnx'}": detail(v) for domain, v in opsets}
        return found | {k: detail(v) for k, v in model_settings(self.function).items()}

    def functions(self) -> list[Node]:
        """A node for each local function, with its content as a body."""
        return function_holders(self.module)

    def details(self, node: Node) -> Details:
        """What the file says of a node, which its members do not."""
        if not isinstance(node, OpaqueNode):
            return {}
        return {name: detail(part) for name, part in unmodelled_parts(node).items()}

    def keeps_its_turn(self, node: Node) -> bool:
        """Whether its order among such nodes matters, although no edge shows it."""
        return False


class _Torch(Format):
    # An output is named after whichever node gives it.
    names_outputs = False

    def settings(self) -> Details:
        from ..fx._internal import ProgramResidue

        found = super().settings()
        program = residue(self.module)
        if isinstance(program, ProgramResidue):
            parts = program.calling_convention()
            found |= {name: detail(text) for name, text in parts.items()}
            guards = program.parameters.guards or ()
            found["guards"] = detail(" and ".join(sorted(guards)))
        return found

    def details(self, node: Node) -> Details:
        from ..fx._internal import held_as

        if not isinstance(node, Storage):
            return {}
        if isinstance(payload_of(node), NumberPayload):
            return {"held as": detail("number")}
        return {"held as": detail(held_as(node))}

    def keeps_its_turn(self, node: Node) -> bool:
        return node.definition.side_effects or node.definition.random


def format_of(function: Function) -> Format:
    """That of the file that it was loaded from."""
    if is_from_torch(function):
        return _Torch(function)
    return Format(function)
