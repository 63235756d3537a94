"""Shows the methods and defaults that are made at run time from the table of flags."""

import griffe

import nodegen
from nodegen._spec import FLAGS


class Flags(griffe.Extension):
    def on_class_members(self, *, cls: griffe.Class, **_: object) -> None:
        for flag in FLAGS:
            if cls.name == "Flags":
                cls[flag].value, cls[flag].annotation = "False", "bool"
                cls[flag].docstring = griffe.Docstring(FLAGS[flag])
            elif cls.name == "NodeBuilder" and hasattr(nodegen.NodeBuilder, flag):
                cls.set_member(flag, _method(flag))


def _method(flag: str) -> griffe.Function:
    kind = griffe.ParameterKind.positional_or_keyword
    parameters = griffe.Parameters(
        griffe.Parameter("self", kind=kind),
        griffe.Parameter("value", annotation="bool", default="True", kind=kind),
    )
    doc = griffe.Docstring(FLAGS[flag])
    return griffe.Function(flag, parameters=parameters, returns="Self", docstring=doc)
