"""Shows `NodeBuilder`'s flag methods, which are made at run time from a table."""

import griffe

import nodegen
from nodegen._spec import FLAGS


class FlagMethods(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        if cls.name != "NodeBuilder":
            return
        for flag in FLAGS:
            if hasattr(nodegen.NodeBuilder, flag):
                cls.set_member(flag, _method(flag))


def _method(flag: str) -> griffe.Function:
    kind = griffe.ParameterKind.positional_or_keyword
    parameters = griffe.Parameters(
        griffe.Parameter("self", kind=kind),
        griffe.Parameter("value", annotation="bool", default="True", kind=kind),
    )
    doc = griffe.Docstring(FLAGS[flag])
    return griffe.Function(flag, parameters=parameters, returns="Self", docstring=doc)
