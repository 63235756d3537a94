"""Renders a dialect's templates into the text of its files."""

from __future__ import annotations

import re
import traceback
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from .._folders import shipped
from .._spec import FORMAT_VERSION
from ..defs._internal import DefinitionError, Dialect, Node, Position, Source, fail
from . import _layout, _references, _rows, _spelling
from ._banner import banner_text, list_of_unmarked, with_banner
from ._cpp import cpp_string
from ._environment import Environment
from ._format import Formatter, Piece
from ._functions import Functions
from ._helper_modules import copies, path_literal
from ._imports import Imports

# Neither can occur in Python source, so no text of a user's is taken for one.
_CUT = "\0cut\0"  # the code between two is formatted and cached by itself
_IMPORTS = "\0imports\0"
_PER_MODULE = "module.py.jinja"
_DEFINITION = re.compile(r"(class|def|async def) |@")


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
    env = Environment(jinja2.ChoiceLoader(loaders))
    env.filters.update(
        cpp_string=cpp_string,
        literal=_layout.literal,
        path_literal=path_literal,
        lay_out=_layout.lay_out,
        docstring=_layout.docstring,
        note=_layout.note,
    )
    env.globals.update(
        py=_spelling,
        rows=_rows,
        references=_references,
        call=_layout.call,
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


def _banner(nodes: Sequence[Node]) -> str:
    return banner_text(sorted({node.position.source.name for node in nodes}))


def _outputs(
    template: str, dialect: Dialect
) -> Iterator[tuple[str, Sequence[Node], str]]:
    """The name, the nodes and the banner of each file that a template writes."""
    if template == _PER_MODULE:
        for module, nodes in dialect.modules.items():
            yield f"{module}.py", nodes, _banner(nodes)
    else:
        banner = _banner(dialect.bases + dialect.nodes)
        yield template.removesuffix(".jinja"), dialect.nodes, banner


def _render_all(dialect: Dialect, folders: Sequence[Path]) -> Iterator[Rendered]:
    env = environment(folders)
    env.globals["functions"] = Functions(dialect)
    paths = {
        p.name: p
        for f in (shipped("templates"), *folders)
        for p in f.glob("[!.]*.jinja")
    }
    for template, path in sorted(paths.items()):
        at = Position(Source(str(path), ""))
        for name, nodes, banner in _outputs(template, dialect):
            context = {"dialect": dialect, "nodes": nodes, "banner": banner}
            try:
                text = env.get_template(template).render(context)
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
        after_definition = bool(re.search(r"^(class|def) ", piece, re.MULTILINE))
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
    defined = set(re.findall(r"^(?:class |def )?(\w+)", file.text, re.MULTILINE))
    first, last = imports.around(
        file.name, {n for p in pieces for n in p.names} - defined
    )
    blocks = formatter.format(filter(None, [first, last]))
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
    """Each piece has been compiled, but a user's template may put them in a bad order."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            compile(text, name, "exec", dont_inherit=True)
    except (SyntaxError, ValueError) as error:
        source = Source(f"<generated {name}>", name, text.encode())
        at = Position(source, getattr(error, "lineno", None) or 1)
        raise fail(at, f"invalid Python: {getattr(error, 'msg', error)}") from None


def render(
    dialect: Dialect, folders: Sequence[Path], formatter: Formatter
) -> dict[str, str]:
    """File name -> text. A template that renders nothing gives no file."""
    files = list(_render_all(dialect, folders))
    code = [file for file in files if file.name.endswith(".py")]
    done = formatter.format(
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
    return texts | list_of_unmarked(texts) | copies(dialect)
