"""Renders a dialect's templates into the text of its files, and copies its own Python."""

from __future__ import annotations

import re
import traceback
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple, NoReturn

import jinja2
from jinja2.bccache import Bucket

from .._folders import HELPERS_PACKAGE, PACKAGE_FOLDER, shipped
from .._spec import FORMAT_VERSION, Annotations
from ..defs._internal import (
    DefinitionError,
    Dialect,
    Node,
    Position,
    Source,
    did_you_mean,
    fail,
)
from . import _classes
from ._cache import Cache, tools_digest
from ._format import Formatter, Piece
from ._functions import Functions
from ._imports import Imports
from ._layout import call, cpp_string, docstring, lay_out, literal, note, path_literal
from ._output import banner_text, list_of_unmarked, with_banner

# Neither can occur in Python source, so no text of a user's is taken for one.
_CUT = "\0cut\0"  # the code between two is formatted and cached by itself
_IMPORTS = "\0imports\0"
_PER_MODULE = "module.py.jinja"
_DEFINITION = re.compile(r"(class|def|async def) |@")
# These start with a line break, which is found much faster than `^`.
_OWN_DEFINITION = re.compile(r"\n(class|def) ")
_DEFINED_NAME = re.compile(r"\n(?:class |def )?(\w+)")


class _Undefined(jinja2.StrictUndefined):
    """A missing name, which also fails when it is formatted as a number or a literal."""

    __index__ = __format__ = __repr__ = jinja2.Undefined._fail_with_undefined_error


def _not_json(value: object) -> NoReturn:
    raise TypeError(f"JSON cannot hold {value!r:.60}")


class _CompiledTemplates(jinja2.BytecodeCache):
    """Keeps compiled templates, which Jinja checks against their source."""

    def _cache(self, bucket: Bucket) -> Cache:
        version = tools_digest() + jinja2.__version__
        return Cache(PACKAGE_FOLDER, f"template {bucket.key}", version)

    def load_bytecode(self, bucket: Bucket) -> None:
        bucket.bytecode_from_string(self._cache(bucket).read_bytes())

    def dump_bytecode(self, bucket: Bucket) -> None:
        self._cache(bucket).write_bytes(bucket.bytecode_to_string())


class _Environment(jinja2.Environment):
    """An annotation goes before a dict's method, and a missing one names its owner."""

    def __init__(self, loader: jinja2.BaseLoader) -> None:
        super().__init__(
            loader=loader,
            bytecode_cache=_CompiledTemplates(),
            undefined=_Undefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        self.policies["json.dumps_kwargs"] = {"sort_keys": True, "default": _not_json}

    def getattr(self, obj: Any, attribute: str) -> Any:
        if not isinstance(obj, Annotations):
            try:
                return getattr(obj, attribute)  # the usual case, without a further call
            except AttributeError:
                return super().getattr(obj, attribute)
        if attribute not in obj and attribute in ("get", "items", "keys", "values"):
            return getattr(obj, attribute)
        return self.getitem(obj, attribute)

    def getitem(self, obj: Any, argument: Any) -> Any:
        if not isinstance(obj, Annotations):
            return super().getitem(obj, argument)
        if argument in obj:
            return obj[argument]
        hint = did_you_mean(argument, map(str, obj))
        return self.undefined(f"{obj.owner} has no annotation {argument!r}{hint}")


class Rendered(NamedTuple):
    name: str
    text: str
    banner: str
    template: Position


def environment(folders: Sequence[Path]) -> jinja2.Environment:
    built_in = jinja2.FileSystemLoader(shipped("templates"))
    loaders = [
        jinja2.FileSystemLoader(folders, encoding="utf-8-sig"),
        built_in,
        jinja2.PrefixLoader({"nodegen": built_in}),  # for an override that extends
    ]
    env = _Environment(jinja2.ChoiceLoader(loaders))
    env.filters.update(
        cpp_string=cpp_string,
        literal=literal,
        path_literal=path_literal,
        lay_out=lay_out,
        docstring=docstring,
        note=note,
    )
    env.globals.update(
        py=_classes,
        call=call,
        cut=_CUT,
        imports=f"{_CUT}{_IMPORTS}{_CUT}",
        format_version=FORMAT_VERSION,
    )
    return env


def _template_error(error: Exception, template: Position) -> DefinitionError:
    places = [(f.filename, f.lineno) for f in traceback.extract_tb(error.__traceback__)]
    if isinstance(error, jinja2.TemplateSyntaxError):
        places.append((error.filename or "", error.lineno))
    for path, line in places:
        if path.endswith(".jinja"):
            template = Position(Source(path, ""), line or 1)
    return fail(
        template, f"{type(error).__name__}: {getattr(error, 'message', None) or error}"
    )


def _banner(nodes: Sequence[Node], dialect: Dialect) -> str:
    sources = sorted({node.position.source.name for node in nodes})
    return banner_text(sources, dialect.is_frozen)


def _outputs(
    template: str, dialect: Dialect
) -> Iterator[tuple[str, Sequence[Node], str]]:
    """The name, the nodes and the banner of each file that a template writes."""
    if template == _PER_MODULE:
        for module, nodes in dialect.modules.items():
            yield f"{module}.py", nodes, _banner(nodes, dialect)
    else:
        banner = _banner(dialect.bases + dialect.nodes, dialect)
        yield template.removesuffix(".jinja"), dialect.nodes, banner


def render_templates(
    env: jinja2.Environment, dialect: Dialect, folders: Sequence[Path], below: str = ""
) -> Iterator[Rendered]:
    """Renders the templates that lie in the folders, or in their subfolder `below`."""
    paths = {
        p.name: p
        for f in (shipped("templates"), *folders)
        for p in f.glob(f"{below}[!.]*.jinja")
    }
    for template, path in sorted(paths.items()):
        at = Position(Source(str(path), ""))
        for name, nodes, banner in _outputs(template, dialect):
            context = {"dialect": dialect, "nodes": nodes, "banner": banner}
            try:
                text = env.get_template(below + template).render(context)
            except Exception as error:  # a user's template can raise anything
                raise _template_error(error, at) from None
            if text.strip():
                yield Rendered(name, text, banner, at)


def _pieces(text: str) -> list[str]:
    return [
        f"{piece}\n" for part in text.split(_CUT) if (piece := part.strip("\n")).strip()
    ]


def _joined(pieces: Sequence[str]) -> str:
    """Separates formatted pieces by as many blank lines as black would."""
    parts: list[str] = []
    after_definition = False
    for piece in filter(None, pieces):
        if parts:
            parts.append("\n")
            if after_definition or _DEFINITION.match(piece):
                parts.append("\n")
        parts.append(piece)
        after_definition = bool(_OWN_DEFINITION.search(f"\n{piece}"))
    return "".join(parts)


def _assemble(
    file: Rendered, done: dict[str, Piece], imports: Imports, formatter: Formatter
) -> str:
    """A module from its formatted pieces, with the imports that they need."""
    sources = _pieces(file.text)
    pieces = [done[source] for source in sources if _IMPORTS not in source]
    for piece in pieces:
        if piece.error:
            raise fail(
                file.template, f"{file.name} would not be valid Python: {piece.error}"
            )
    if _IMPORTS not in file.text:
        return _joined([piece.text for piece in pieces])
    defined = set(_DEFINED_NAME.findall(f"\n{file.text}"))
    first, last = imports.around(
        file.name, {n for p in pieces for n in p.names} - defined
    )
    blocks = formatter.pieces(filter(None, [first, last]))
    texts = []
    for source in sources:
        if _IMPORTS not in source:
            texts.append(done[source].text)
        elif first:
            texts.append(blocks[first].text)
    if last:
        texts.append(blocks[last].text)
    return _joined(texts)


def _check_compiles(name: str, text: str) -> None:
    """Compiles a whole file, since a user's template may put its pieces in a bad order."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        source = Source(f"<generated {name}>", name, text.encode())
        at = Position(source, getattr(error, "lineno", None) or 1)
        raise fail(at, f"invalid Python: {getattr(error, 'msg', error)}") from None


def _helper_copies(dialect: Dialect) -> dict[str, str]:
    """Returns the files of the subpackage, by their names in the package."""
    files = {}
    for name, module in sorted(dialect.helper_modules.items()):
        path = PurePosixPath(HELPERS_PACKAGE, name)
        files[str(path)] = with_banner(
            name, module.text, banner_text([name], dialect.is_frozen)
        )
        for folder in path.parents[:-1]:
            text = '"""Copies of the modules that lie beside the definitions."""\n'
            init = with_banner("__init__.py", text, banner_text([], dialect.is_frozen))
            files.setdefault(f"{folder}/__init__.py", init)
    return files


def render(
    dialect: Dialect, folders: Sequence[Path], formatter: Formatter
) -> dict[str, str]:
    """Returns each file's text by its name. A template that renders nothing gives none."""
    env = environment(folders)
    env.globals["functions"] = Functions(dialect)
    files = list(render_templates(env, dialect, folders))
    code = [file for file in files if file.name.endswith(".py")]
    if dialect.is_frozen:
        files = code
    done = formatter.pieces(
        p for f in code for p in _pieces(f.text) if _IMPORTS not in p
    )
    imports = Imports(dialect)
    texts: dict[str, str] = {}
    for file in files:
        if file.name in texts:
            raise fail(
                file.template, f"two templates would write {file.name}; rename one"
            )
        is_code = file.name.endswith(".py")
        text = file.text
        if is_code:
            text = _assemble(file, done, imports, formatter)
        texts[file.name] = with_banner(file.name, text, file.banner)
        if is_code and folders:
            _check_compiles(file.name, texts[file.name])
    texts |= formatter.modules({file.name: texts[file.name] for file in code})
    return texts | list_of_unmarked(texts) | _helper_copies(dialect)
