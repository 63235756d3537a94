"""Define a graph node once; get a typed class, a def table, an importer and an exporter."""

from typing import TYPE_CHECKING

__version__ = "0.1.0"
__all__ = ["Builder", "DefinitionError", "MemberType", "NodeBuilder"]

if TYPE_CHECKING:
    from .builder import Builder, DefinitionError, MemberType, NodeBuilder
else:

    def __getattr__(name):
        # Programs that only use the runtime do not pay for the generator.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from . import builder

        return getattr(builder, name)
