"""The closing step: checks all that a builder collected, and gives the frozen model."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from .._folders import HELPERS_PACKAGE, real_path, shipped
from ._builders import Collector
from ._check_annotations import check_annotations
from ._check_code import check_reference
from ._check_examples import node_trials
from ._check_fields import check_types
from ._check_nodes import NodeChecker, check_field_names, grad_node
from ._check_rewrites import RewriteChecker
from ._drafts import Draft, Given, Namespace, Options, amended, by_name
from ._helper_modules import HelperFinder
from ._history import (
    Frozen,
    Manifest,
    frozen_versions,
    history_folder,
    pinned,
    read_manifest,
)
from ._model_dialect import Dialect, Reference, Trials, Use
from ._model_nodes import Declared, Enum, Field, Named, Node, UserType
from ._names import (
    ALL_RUNTIME_NAMES,
    HELPERS,
    is_dotted_path,
    is_identifier,
    upper_snake_case,
)
from ._reader import read_definitions
from ._source import DefinitionError, Position, Report, did_you_mean, fail, locate

_Cache = Callable[[Path, Callable[[Path], Dialect]], Dialect]
_NEEDED_BY_GENERATED_CODE = ALL_RUNTIME_NAMES - {*HELPERS, "helpers"}


class Loader:
    """Loads dialects together with those that they use, each once.

    `cache` stands between it and each used dialect or frozen version. It is given the folder, and the
    function that loads one.
    """

    def __init__(self, cache: _Cache = lambda folder, load: load(folder)) -> None:
        self._cache = cache
        self._done: dict[Path, Dialect] = {}
        self._open: list[Path] = []

    def close(self, builder: Collector, frozen: Frozen | None = None) -> Dialect:
        """Checks what a builder collected. Raises DefinitionError with every problem."""
        report = Report()
        dialect = _check(builder, frozen, self, report)
        if builder._is_incomplete:
            # A name may be defined in what could not be read.
            report.problems = [
                p for p in report.problems if not p.message.startswith("unknown ")
            ]
        report.problems += builder._report.problems
        report.raise_any()
        return dialect

    def load(
        self, path: Path, default_name: str | None = None, is_frozen: bool = False
    ) -> Dialect:
        """Reads and checks a folder or a file. Raises DefinitionError."""
        manifest = read_manifest(path)
        if manifest is None and is_frozen:
            manifest = Manifest(default_name or "")
        builder = Collector()
        builder._folder_name = manifest.name if manifest else default_name
        read_definitions(builder, path)
        self._open.append(real_path(path))
        try:
            return self.close(builder, manifest and Frozen(path, manifest))
        finally:
            self._open.pop()

    def load_frozen(self, folder: Path, owner: Dialect, at: Position) -> Use:
        """Loads one of the frozen versions of `owner`."""

        def load(last: Path) -> Dialect:
            # The oldest goes first, since each would otherwise recurse into the one before.
            for earlier in frozen_versions(last.parent).values():
                if (key := real_path(earlier)) not in self._done:
                    self._done[key] = self.load(earlier, owner.name, is_frozen=True)
                if earlier == last:
                    break
            return self._done[real_path(last)]

        found = self._done.get(real_path(folder)) or self._cache(folder, load)
        if (f"v{found.version}", found.domain) != (folder.name, owner.domain):
            holds = f"version {found.version} of the domain '{found.domain}'"
            raise fail(at, f"{folder} holds {holds}; a history keeps one domain")
        return Use(found, folder.name, folder)

    def load_used(self, folder: Path, at: Position) -> Dialect:
        """Loads a dialect that is named at `at`."""
        key = real_path(folder)
        if key in self._open:
            names = [path.name for path in (*self._open[self._open.index(key) :], key)]
            raise fail(at, f"'uses' forms a cycle: {' -> '.join(names)}")
        if key not in self._done:
            self._done[key] = self._cache(folder, self.load)
        return self._done[key]


def load_dialect(path: Path, default_name: str | None = None) -> Dialect:
    """Reads and checks a folder or a file, without the cache."""
    return Loader().load(path, default_name)


def _check(
    builder: Collector, frozen: Frozen | None, loader: Loader, report: Report
) -> Dialect:
    drafts = builder._drafts
    dialect = _settings(builder, report)
    types = check_types(drafts["enums"], drafts["types"], report)
    declared = [
        _declared(Options(d, report))
        for d in by_name(drafts["declare"], "node", report).values()
    ]
    node_drafts = amended(
        by_name(drafts["nodes"], "node", report), drafts["amend"], report
    )
    checker = NodeChecker(node_drafts, dialect, types, report)
    defined = checker.check_all()
    nodes = [node for node in defined if not node.abstract]
    nodes += [_checked_grad(node, checker, report) for node in nodes if node.gradient]
    helpers = _find_helpers(builder, report)
    dialect = replace(
        dialect,
        enums=tuple(t for _, t in sorted(types.items()) if isinstance(t, Enum)),
        types=tuple(t for t in types.values() if isinstance(t, UserType)),
        bases=tuple(node for node in defined if node.abstract),
        nodes=tuple(sorted(nodes, key=lambda node: node.name)),
        declared=tuple(sorted(declared, key=lambda node: node.name)),
        references=_references(nodes, checker, report),
        trials=_trials(nodes, checker, drafts["amend"], report),
        helper_modules=helpers.found,
        absent_modules=frozenset(helpers.absent),
    )
    _check_package_names(dialect, report)
    _check_versions(dialect, report)
    _check_wire_names(dialect, report)
    entries = builder._dialect.lists["uses"]
    uses = _check_uses(entries, dialect, frozen, loader, report)
    dialect = replace(dialect, uses=uses)
    # Each name of a missing dialect or version would be one more error.
    if len(uses) < len(entries):
        return dialect
    try:
        dialect = _with_history(
            dialect, Options(builder._dialect, report), frozen, loader
        )
    except DefinitionError as error:
        report.problems += error.problems
        return dialect
    gradients = dict(builder._dialect.settings).get("gradients")
    rewrites = RewriteChecker(dialect, checker, report).check(drafts, gradients)
    return replace(dialect, rewrites=rewrites)


def _with_history(
    dialect: Dialect, options: Options, frozen: Frozen | None, loader: Loader
) -> Dialect:
    """Adds the frozen versions. A frozen copy's own `history` was meant for another place."""
    history = real_path(frozen.folder).parent if frozen else history_folder(options)
    if history is None:
        return dialect
    at, previous, released = options.at("history"), None, None
    taken = {
        *dialect.imports,
        *dialect.modules,
        *(u.dialect.qualifier for u in dialect.uses),
    }
    versions = frozen_versions(history)
    if clash := next((f.name for f in versions.values() if f.name in taken), None):
        raise fail(at, f"'{clash}' names a frozen version; rename the other")
    if earlier := [version for version in versions if version < dialect.version]:
        previous = loader.load_frozen(versions[earlier[-1]], dialect, at)
    if dialect.version in versions and frozen is None:
        released = loader.load_frozen(versions[dialect.version], dialect, at)
    if frozen and frozen.manifest.previous not in (None, *versions):
        missing = history / f"v{frozen.manifest.previous}"
        raise fail(
            at, f"{missing}, which came before this version, is gone; restore it"
        )
    return replace(dialect, history=history, previous=previous, released=released)


def _settings(builder: Collector, report: Report) -> Dialect:
    options = Options(builder._dialect, report)
    name = options.wire_name("name", builder._folder_name or "")
    if not name:
        report.error(options.at("name"), "the dialect needs a name")
    return Dialect(
        name=name,
        domain=options.wire_name("domain", name),
        version=options.version_or_first("version"),
        versions=_other_versions(options),
        op_prefix=options.wire_name("op_prefix", ""),
        standard=options.flag("standard") or options.flag("native"),
        native=options.flag("native"),
        verification=options.path("verification"),
        codec=options.path("codec"),
        provider=options.path("provider"),
        imports=_imports(builder._dialect.lists["imports"], report),
        annotations=check_annotations(options, f"the dialect '{name}'"),
    )


def _other_versions(options: Options) -> dict[str, int]:
    """The version of each further domain."""
    if not options.raw("versions"):
        return {}
    pairs, at = options.given["versions"]
    settings = [(str(domain), Given(n, at)) for domain, n in dict(pairs).items()]
    listed = Options(Draft("versions", at, settings), options.report)
    return {domain: listed.version_or_first(domain) for domain in sorted(listed.given)}


def _imports(modules: Sequence[Given], report: Report) -> Mapping[str, tuple[str, ...]]:
    """Maps each name that `imports` binds to the statements that bind it.

    `a.b` binds `a`, and also `b` if no other import does. `a.b as c` binds `c`, and `.a.b`,
    one of the dialect's own modules, only `b`.
    """
    statements, short = defaultdict(set), defaultdict(set)
    for text, at in modules:
        path, _, alias = str(text).partition(" as ")
        package, _, last = path.rpartition(".")
        is_own = path.startswith(".")
        name = alias or (last if is_own else path.partition(".")[0])
        is_path = is_dotted_path(path.removeprefix("."))
        if not is_path or not is_identifier(name):
            report.error(at, f"'{text}' is not the name of a module")
        elif name in _NEEDED_BY_GENERATED_CODE:
            report.error(at, f"'{name}' is reserved; write '{path} as another_name'")
        elif is_own:
            renaming = "" if name == last else f" as {name}"
            statements[name].add(
                f"from .{HELPERS_PACKAGE}{package} import {last}{renaming}"
            )
        else:
            statements[name].add(f"import {text}")
            if package and not alias and last not in _NEEDED_BY_GENERATED_CODE:
                short[last].add(f"from {package} import {last}")
        if len(statements.get(name, ())) > 1 and any(
            statement.startswith("from .") for statement in statements[name]
        ):
            report.error(
                at, f"two imports bind '{name}'; write '{path} as another_name'"
            )
    unambiguous = {name: found for name, found in short.items() if len(found) == 1}
    return {
        name: tuple(sorted(found)) for name, found in (unambiguous | statements).items()
    }


def _find_helpers(builder: Collector, report: Report) -> HelperFinder:
    """Finds the modules that the definitions name with a leading dot."""
    paths = [("imports", given) for given in builder._dialect.lists["imports"]]
    paths += [
        (key, given)
        for key, given in builder._dialect.settings
        if key in ("codec", "provider", "verification")
    ]
    for draft in (*builder._drafts["types"], *builder._drafts["declare"]):
        paths += draft.settings
    for draft in (*builder._drafts["nodes"], *builder._drafts["amend"]):
        for key, (kernels, at) in draft.settings:
            if key == "kernels" and isinstance(kernels, Mapping):
                paths += [(key, Given(path, at)) for path in kernels.values()]
    finder = HelperFinder(report)
    for key, (value, at) in paths:
        path = str(value).partition(" as ")[0]
        if not (path.startswith(".") and is_dotted_path(path[1:])):
            continue
        if key in ("imports", "verification"):
            finder.add_module(path, at)
        else:
            finder.add_object(path, at)
    return finder


def _declared(options: Options) -> Declared:
    options.require("path")
    path = options.path("path") or ""
    if path and "." not in path:
        options.report.error(
            options.at("path"), f"'{path}' lacks its module: package.Class"
        )
    kind = upper_snake_case(options.name)
    return Declared(
        name=options.name, python_name=path, position=options.position, kind=kind
    )


def _checked_grad(node: Node, checker: NodeChecker, report: Report) -> Node:
    if not (node.inputs and node.results):
        at = checker.options[node.name].at("gradient")
        report.error(
            at, f"'{node.name}' needs an input and a result to have a gradient"
        )
    grad = grad_node(node)
    check_field_names(grad, report)
    return grad


def _references(
    nodes: Sequence[Node], checker: NodeChecker, report: Report
) -> dict[str, Reference]:
    found = {}
    for node in nodes:
        if node.grad_of is None and (source := checker.inherited(node, "reference")):
            is_shared = "reference" not in checker.options[node.name].given
            with report.collecting():
                found[node.name] = check_reference(
                    source, node, checker.scope, is_shared
                )
    return found


def _trials(
    nodes: Sequence[Node],
    checker: NodeChecker,
    amendments: Sequence[Draft],
    report: Report,
) -> dict[str, Trials]:
    by_node = defaultdict(list)
    for amendment in amendments:
        by_node[str(amendment.name)].append(amendment)
    return {
        node.name: node_trials(node, checker, by_node[node.name], report)
        for node in nodes
        if node.grad_of is None
    }


def _describe(item: Named) -> str:
    if isinstance(item, Node) and item.grad_of:
        return f"the gradient of '{item.grad_of.name}'"
    if isinstance(item, Node | Declared):
        return f"the node '{item.name}'"
    return f"the type '{item.name}'"


def _check_package_names(dialect: Dialect, report: Report) -> None:
    classes, kinds = Namespace(report), Namespace(report)
    paths = Namespace(report, "declare it once")
    for type in (*dialect.enums, *dialect.modes, *dialect.types):
        classes.reserve(type.python_name, _describe(type), type.position)
    names: dict[str, Node | Declared] = {}
    rows: list[Node | Declared] = [*dialect.bases, *dialect.nodes, *dialect.declared]
    for node in rows:
        first = names.setdefault(node.name, node)
        if first is not node:
            both = f"{_describe(node)} and {_describe(first)} (at {first.position})"
            report.error(node.position, f"{both} are both called '{node.name}'")
            continue
        space = classes if isinstance(node, Node) else paths
        owner = _describe(node)
        if not node.python_name or space.reserve(
            node.python_name, owner, node.position
        ):
            kinds.reserve(node.kind, owner, node.position)
    if dialect.helper_modules and HELPERS_PACKAGE in dialect.modules:
        report.error(
            dialect.modules[HELPERS_PACKAGE][0].position,
            f"this file's nodes would go into '{HELPERS_PACKAGE}', where the dialect's "
            "own Python is copied; rename the file",
        )


def _check_versions(dialect: Dialect, report: Report) -> None:
    """Refuses a node or a field that starts after its domain's version."""
    for node in dialect.nodes:
        newest = dialect.versions.get(node.domain, dialect.version)
        versioned: list[Node | Field] = [node, *node.fields]
        for item in versioned:
            if (item.since or 1) > newest:
                fault = (
                    f"'since' is {item.since}, but the dialect's version is {newest}"
                )
                report.error(item.position, f"{fault}; raise 'version' under 'dialect'")


def _check_wire_names(dialect: Dialect, report: Report) -> None:
    """Refuses two nodes that have one wire name in one version."""
    by_wire_name = defaultdict(list)
    for node in dialect.nodes:
        if node.serialize:
            by_wire_name[node.domain, node.op].append(node)
    for (_, op), nodes in by_wire_name.items():
        for early, late in pairwise(sorted(nodes, key=lambda node: node.since or 1)):
            if early.name != late.name and (early.until or 2**31) > (late.since or 1):
                report.error(
                    late.position,
                    f"'{late.name}' and '{early.name}' (at {early.position}) are both "
                    f"'{op}' on the wire; tell them apart by 'op', or by 'since' and 'until'",
                )


def _shipped_folder(name: str, at: Position) -> Path:
    names = [path.name for path in shipped("node_defs").iterdir()]
    if name not in names:
        hint = did_you_mean(name, names)
        hint = hint or "; for your own, write {defs: folder, package: import.path}"
        raise fail(at, f"'{name}' is not a shipped dialect{hint}")
    return shipped("node_defs") / name


def _locate(given: Given, frozen: Frozen | None) -> tuple[Path, str, Position]:
    """The folder and the package of an entry, and where it is written."""
    entry = given.value
    if not isinstance(entry, Mapping):
        entry = {"name": entry}
    at = locate(next(iter(entry.values()), None), given.position)
    if entry.keys() == {"name"}:
        return _shipped_folder(entry["name"], at), f"nodegen_ops.{entry['name']}", at
    if entry.keys() != {"defs", "package"} or not is_dotted_path(entry["package"]):
        forms = "a shipped name, or {defs: folder, package: import.path}"
        raise fail(at, f"an entry of 'uses' is {forms}")
    folder = Path(entry["defs"])
    if frozen and (pin := frozen.manifest.uses.get(entry["package"])) and pin.defs:
        folder = frozen.folder / pin.defs
    # A source without a name is a Python file.
    elif at.source.name:
        folder = Path(at.source.path).parent / folder
    if not folder.exists():
        raise fail(at, f"there is no folder {folder}; 'defs' is relative to this file")
    return folder, str(entry["package"]), at


def _check_uses(
    entries: Sequence[Given],
    own: Dialect,
    frozen: Frozen | None,
    loader: Loader,
    report: Report,
) -> tuple[Use, ...]:
    uses = []
    names = Namespace(report, "rename one dialect")
    for given in entries:
        with report.collecting():
            folder, package, at = _locate(given, frozen)
            use = Use(loader.load_used(folder, at), package, folder)
            uses.append(pinned(use, frozen and frozen.manifest.uses.get(package)))
            name = uses[-1].dialect.qualifier
            names.reserve(name, f"the dialect '{uses[-1].dialect.name}'", at)
            if name in own.imports:
                report.error(
                    at,
                    f"'{name}' names both a dialect and an import; import it 'as' another name",
                )
    return tuple(uses)
