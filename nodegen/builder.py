"""The Python way to define nodes."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Self

from ._spec import MemberType
from .defs._internal import Collector, DefinitionError, NodeBuilder, read_definitions
from .emit._internal import (
    checked_dialect,
    generate,
    generate_cpp,
    single_job,
    update_all,
)

__all__ = ["Builder", "DefinitionError", "MemberType", "NodeBuilder"]


class Builder(Collector):
    """Collects a dialect (a family of nodes) from calls and YAML, and writes its package.

    The keywords are the keys under `dialect` in YAML.
    """

    def __init__(
        self,
        name: str | None = None,
        *,
        domain: str | None = None,
        version: int | None = None,
        history: str | PathLike[str] | None = None,
        versions: Mapping[str, int] | None = None,
        op_prefix: str | None = None,
        standard: bool | None = None,
        native: bool | None = None,
        imports: Sequence[str] = (),
        verification: str | None = None,
        uses: Sequence[str | Mapping[str, str]] = (),
        codec: str | None = None,
        provider: str | None = None,
        gradients: Mapping[str, str] | None = None,
        annotations: Mapping[str, object] | None = None,
    ) -> None:
        settings = {k: v for k, v in locals().items() if k not in ("self", "__class__")}
        super().__init__()
        self._configure(**settings)

    def load(self, path: str | PathLike[str]) -> Self:
        """Adds the definitions in a YAML file, or in all those below a folder."""
        read_definitions(self, Path(path))
        return self

    def write(
        self,
        out: str | PathLike[str],
        templates: str | PathLike[str] | None = None,
        cpp: str | PathLike[str] | None = None,
    ) -> None:
        """Checks everything and writes the package, and C++ if `cpp` names a folder.

        Raises DefinitionError, with every problem, before anything is written.
        """
        folder = None if templates is None else Path(templates)
        # There may be no folder of definitions, so the output's names the cache.
        job = single_job(
            Path(out), Path(out), folder, None if cpp is None else Path(cpp)
        )
        dialect = checked_dialect(self)
        package, (files, _) = generate(dialect, job), generate_cpp(dialect, job)
        update_all(job, package, files)
