"""MkDocs hooks for the pages that are not files under docs/.

Those are the README, the API reference, and the examples and definitions that the manual
links to. Links are written for the repository, and are redirected here to the site's copies.
"""

import inspect
import pkgutil
import posixpath
import re
from collections.abc import Iterator
from pathlib import Path

import griffe
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files, InclusionLevel
from mkdocs.structure.pages import Page
from pathspec import GitIgnoreSpec

import nodegen
import nodegen_ops.onnx

ROOT = Path(__file__).parents[2]
CARRIED = ("examples", "node_defs")
LANGUAGES = {
    ".py": "python",
    ".yaml": "yaml",
    ".toml": "toml",
    ".jinja": "jinja",
    ".c": "c",
    ".cc": "cpp",
}
# Code is matched too, so that what looks like a link inside it is left alone.
CODE_OR_LINK = re.compile(r"(`+).*?\1|\]\((?P<target>[^)#:\s]+)(?=[)#])", re.DOTALL)
PUBLIC_MODULES = (
    "nodegen.fx.provider",
    "nodegen.graph.abi",
    "nodegen.graph.dims",
    "nodegen.graph.helpers",
    "nodegen.graph.queries",
    "nodegen.support",
)
# Classes that the public API hands out, though no `__all__` lists them.
RETURNED = {
    "nodegen.graph": "nodegen.graph._typesystem._errors.Problem",
    "nodegen.testing": "nodegen.testing._suite.Case",
}


def on_files(files: Files, config: MkDocsConfig) -> Files:
    pages = {"index.md": _read(ROOT / "README.md"), **dict(_api_pages())}
    pages["api/nodegen_ops.onnx.md"] = _operator_page()
    for uri, text in pages.items():
        files.append(File.generated(config, uri, content=text))
    unlisted = InclusionLevel.NOT_IN_NAV
    for folder in CARRIED:
        for uri, text in _source_pages(ROOT / folder):
            files.append(File.generated(config, uri, content=text, inclusion=unlisted))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    uri = page.file.src_uri
    if uri.startswith("source/"):
        return markdown
    folder = "" if uri == "index.md" else posixpath.dirname(f"docs/{uri}")
    return _redirect_links(markdown, folder, uri)


def on_post_page(output: str, **_: object) -> str:
    """Drops the tooltips that name the private module in which a type is defined."""
    return re.sub(r' title="[^"]*nodegen[\w.]*\._[^"]*"', "", output)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8")


def _site_uri(path: str) -> str:
    """Where the site has the file or folder at this path in the repository."""
    if path == "README.md":
        return "index.md"
    if path.startswith("docs/"):
        return path.removeprefix("docs/")
    return f"source/{path}.md"


def _redirect_links(markdown: str, folder: str, uri: str) -> str:
    """Makes links from the repository's `folder` work on the site's page `uri`."""

    def redirect(match: re.Match[str]) -> str:
        if match["target"] is None:
            return match[0]
        path = posixpath.normpath(posixpath.join(folder, match["target"]))
        return "](" + posixpath.relpath(_site_uri(path), posixpath.dirname(uri) or ".")

    return CODE_OR_LINK.sub(redirect, markdown)


def _source_pages(path: Path) -> Iterator[tuple[str, str]]:
    name = path.relative_to(ROOT).as_posix()
    uri = _site_uri(name)
    if path.is_dir():
        children = [child for child in sorted(path.iterdir()) if _is_source(child)]
        links = "".join(f"- [{c.name}]({path.name}/{c.name}.md)\n" for c in children)
        yield uri, f"# {name}\n\n{links}"
        for child in children:
            yield from _source_pages(child)
    elif path.suffix == ".md":
        yield uri, _redirect_links(_read(path), posixpath.dirname(name), uri)
    else:
        fence, language = "`" * 6, LANGUAGES[path.suffix]
        header = "---\nsearch: {exclude: true}\n---\n"
        yield uri, f"{header}# {name}\n\n{fence}{language}\n{_read(path)}\n{fence}\n"


def _is_source(path: Path) -> bool:
    """False for what git ignores, such as the output of running an example."""
    for folder in path.parents:
        rules = folder / ".gitignore"
        if folder.is_relative_to(ROOT) and rules.exists():
            name = path.relative_to(folder).as_posix() + ("/" if path.is_dir() else "")
            if GitIgnoreSpec.from_lines(_read(rules).splitlines()).match_file(name):
                return False
    return path.is_dir() or path.suffix in (*LANGUAGES, ".md")


def _api_pages() -> Iterator[tuple[str, str]]:
    found = pkgutil.walk_packages(nodegen.__path__, "nodegen.")
    packages = [m.name for m in found if m.ispkg and "._" not in m.name]
    # griffe reads the source, so the site builds without PyTorch.
    root = griffe.load("nodegen", search_paths=[ROOT])
    for name in ["nodegen", *PUBLIC_MODULES, *packages]:
        module = root if name == "nodegen" else root[name.removeprefix("nodegen.")]
        public = sorted(map(str, module.exports or ()), key=str.lower)
        if not public:
            continue
        parts = [f"# {name}", module.docstring.value]
        for item in public:
            if f"{name}.{item}" not in PUBLIC_MODULES:
                parts.append(_entry(f"{name}.{item}"))
        if name in RETURNED:
            parts.append(_entry(RETURNED[name], constructor=False))
        yield f"api/{name}.md", "\n\n".join(parts)


def _entry(path: str, constructor: bool = True) -> str:
    options = (
        f"heading: {path.rpartition('.')[2]}, merge_init_into_class: {constructor}"
    )
    return f"::: {path}\n    options: {{{options}}}"


def _operator_page() -> str:
    lines = [
        "# nodegen_ops.onnx\n",
        "Each class links to its operator's specification. The fields are in "
        "[the definitions](../../node_defs/onnx).\n",
        "| Class | What it does |\n|---|---|",
    ]
    for row in sorted(nodegen_ops.onnx.NODE_DEFS.values(), key=lambda row: row.name):
        summary, _, link = inspect.getdoc(row.node_class).partition("\n\nSee ")
        lines.append(f"| [`{row.class_name}`]({link}) | {summary} |")
    return "\n".join(lines)
