"""The commands that read a model, change it and write it: `simplify`, `rewrite` and `convert`."""

from __future__ import annotations

import argparse
import dataclasses
import importlib
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

from .._wording import counted, printable, suggestion
from ..emit._internal import Job, generate, update
from . import _model_options as options
from ._common import DIFFERENT, DONE, Commands, users_code
from ._legal import check_names, illegal_nodes

if TYPE_CHECKING:
    from ..defs._internal import Dialect
    from ..graph import Function, Node, Type, abi


_MOST_PROBLEMS = 10


def register(commands: Commands) -> None:
    """Adds the commands of this module."""
    _add_rewrite(commands)
    _add_simplify(commands)
    _add_convert(commands)


def _add_transform_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `transform` reads, but for the model."""
    parser.add_argument(
        "-o", "--out", type=Path, required=True, help="the model to write"
    )
    parser.add_argument(
        "--verify",
        action="store_true",
        help="run both models, and write nothing if they differ",
    )
    options.add_types_option(parser)
    options.add_tolerance_options(parser)
    options.add_feed_options(parser)
    options.add_load_options(parser)


def _agree(
    original: Function,
    changed: Function,
    arguments: argparse.Namespace,
    outputs_decide: bool,
) -> bool:
    from ..execute._internal import Tolerance, compare_pairs, pairs_by_name

    feeds = options.feed_sets([original, changed], arguments)
    # A rule hands each name on to the value's replacement, which must keep its kind.
    pairs = pairs_by_name(original, changed)
    if outputs_decide:
        pairs = [pair._replace(is_guess=not pair.has_output) for pair in pairs]
    tolerance = Tolerance(arguments.rtol, arguments.atol, mixes_floats=False)
    result = compare_pairs(
        original, changed, pairs, feeds, tolerance, outputs_first=outputs_decide
    )
    if result.difference:
        options.say(result.difference, result, f"{arguments.out} was not written.")
        return False
    options.say(result, "Both models agree.")
    return True


def _transform(
    arguments: argparse.Namespace,
    change: Callable[[Function], bool],
    dialects: Sequence[ModuleType] = (),
    outputs_decide: bool = False,
    original: Function | None = None,
) -> int:
    """Loads a model, unless it is given as `original`, and changes and saves it.

    `change` says whether to go on. Without `outputs_decide`, inner values must agree too.
    """
    backend = options.backend_for_output(arguments.model, arguments.out)
    if original is None:
        original = options.load_model(arguments.model, arguments, dialects)
    options.refuse_to_overwrite(arguments.out, original, [arguments.inputs])
    function = original.module.clone().main if arguments.verify else original
    if not change(function):
        return DIFFERENT
    if arguments.verify and not _agree(original, function, arguments, outputs_decide):
        return DIFFERENT
    options.save_model(
        backend,
        function,
        arguments,
        lambda: options.feeds_for([original, function], arguments),
    )
    return DONE


def _add_simplify(commands: Commands) -> None:
    parser = commands.add_parser(
        "simplify", help="fold constants, and remove and fuse nodes"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument(
        "--fix-dim",
        action="append",
        type=options.dim_and_size,
        default=[],
        metavar="NAME=SIZE",
        help="give an open dim of the inputs this size for good; may be repeated",
    )
    _add_simplify_options(parser)
    _add_transform_options(parser)
    parser.set_defaults(run=_simplify)


def _add_simplify_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options that `_simplify_and_say` reads."""
    parser.add_argument(
        "--skip",
        action="append",
        default=[],
        metavar="RULE",
        help="simplify without this rule; may be repeated",
    )
    parser.add_argument(
        "--fold-parameters",
        action="store_true",
        help="also fold and merge a .pt2 file's state dict, so that checkpoints no longer fit",
    )


def _with_sizes(type: Type, sizes: Mapping[str, int]) -> Type:
    from ..graph.dims import names_in, substituted
    from ..graph.helpers import with_dims

    names = {name for dim in type.dims or () for name in (dim, *names_in(dim))}
    if names.isdisjoint(sizes):
        return type
    known = {name: name for dim in type.dims for name in names_in(dim)} | dict(sizes)
    fixed = ((substituted(dim, known), dim) for dim in type.dims)
    return with_dims(type, [old if new is None else new for new, old in fixed])


def _check_dims(function: Function, names: Iterable[str]) -> None:
    dims = [d for p in function.inputs for d in p.type.dims or () if isinstance(d, str)]
    for name in names:
        if name not in dims:
            listed = f"; the open dims are: {', '.join(dict.fromkeys(dims)) or 'none'}"
            hint = suggestion(name, dims) or listed
            raise ValueError(f"no input has a dim called '{name}'{hint}")


def _fix_dims(function: Function, sizes: Mapping[str, int]) -> None:
    """Gives open dims their sizes. The file's types stay where nothing better is derived."""
    from ..execute._internal import is_from_torch
    from ..graph import OpaqueNode, execution_order
    from ..graph.queries import merged

    _check_dims(function, sizes)
    opaque = [
        node for node in execution_order(function) if isinstance(node, OpaqueNode)
    ]
    declared = {}
    for node in (*opaque, *function.outputs):
        for value in filter(None, node.results):
            declared[value] = value.type
    for placeholder in function.inputs:
        if (type := _with_sizes(placeholder.type, sizes)) != placeholder.type:
            placeholder.result.set_type_unsafe(type)
    if is_from_torch(function):
        from ..fx._internal import Guards

        Guards(function).check_types()
    for value, old in declared.items():
        fixed = _with_sizes(old, sizes)
        if fixed != old or value.type != old:
            value.set_type_unsafe(merged(value.type, fixed))


def _operator(node: Node) -> str:
    """Returns the operator's name in the file, which all its versions share."""
    from ..graph import OpaqueNode
    from ..graph._internal import kind_text

    if isinstance(node, OpaqueNode):
        return kind_text(node)
    return node.definition.op or kind_text(node)


def _operator_counts(function: Function) -> Counter[str]:
    return Counter(map(_operator, options.all_operations(function)))


def _say_counts(before: Counter[str], after: Counter[str]) -> None:
    rows: list[tuple[str, int | str, int | str]] = [("Operator", "Before", "After")]
    rows += [(op, before[op], after[op]) for op in sorted(before | after)]
    rows.append(("Total", before.total(), after.total()))
    width = max(len(name) for name, _, _ in rows)
    options.say(*(f"{name:{width}}  {old:>7}  {new:>7}" for name, old, new in rows))


def _simplify_and_say(function: Function, arguments: argparse.Namespace) -> None:
    """Prints which rules fired, and how many nodes of each operator there were and are."""
    from ..passes import simplify

    before = _operator_counts(function)
    fired: Counter[str] = Counter()
    with users_code("a rule"):
        simplify(
            function,
            fold_parameters=arguments.fold_parameters,
            skip=arguments.skip,
            on_report=lambda report: fired.update(report.fired),
        )
    for rule, count in sorted((+fired).items()):
        options.say(f"{rule}: fired {counted(count, 'time')}")
    _say_counts(before, _operator_counts(function))


def _simplify(arguments: argparse.Namespace) -> int:
    def change(function: Function) -> bool:
        if arguments.fix_dim:
            _fix_dims(function, dict(arguments.fix_dim))
        _simplify_and_say(function, arguments)
        return True

    return _transform(arguments, change, outputs_decide=True)


def _add_rewrite(commands: Commands) -> None:
    parser = commands.add_parser("rewrite", help="apply a dialect's rules to a model")
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument(
        "--rules",
        metavar="DEFS",
        type=Path,
        required=True,
        help="the definitions that hold the rules",
    )
    parser.add_argument(
        "--group",
        metavar="NAME",
        action="append",
        help="apply this group, not the rules without one; repeat it for several in turn",
    )
    parser.add_argument(
        "--legal",
        metavar="NAME",
        nargs="+",
        action="extend",
        help="the dialects or operators that may remain; if others do, say why and write nothing",
    )
    parser.add_argument(
        "--simplify",
        action="store_true",
        help="first simplify the model, so that exporters' spellings become one",
    )
    _add_simplify_options(parser)
    _add_transform_options(parser)
    parser.set_defaults(run=_rewrite)


def _check_groups(defs: Path, dialect: Dialect, groups: Sequence[str | None]) -> None:
    """Refuses a group that has no rules before the model is loaded."""
    present = {rule.group for rule in dialect.rewrites.rules}
    if not present:
        raise ValueError(f"{defs} has no rules")
    names = ", ".join(sorted(filter(None, present)))
    for group in groups:
        if group in present:
            continue
        if group is None:
            raise ValueError(f"every rule of {defs} has a group; give --group: {names}")
        known = f"the groups are: {names}" if names else "none has a group"
        raise ValueError(f"no rule of {defs} is in the group '{group}'; {known}")


def _groups(arguments: argparse.Namespace) -> Sequence[str | None]:
    return arguments.group or [None]


def _import_rules(
    defs: Path, groups: Sequence[str | None], scratch: Path
) -> ModuleType:
    from ..defs._internal import load_dialect
    from ..testing._internal import libraries

    dialect = load_dialect(defs)
    _check_groups(defs, dialect, groups)
    job = Job(defs, scratch / f"rules_{scratch.name}")
    update(job.out, generate(dialect, job, may_spawn=True))
    sys.path += [str(scratch), *libraries(defs)[0].folders]
    with users_code(f"importing the rules of {defs}"):
        return importlib.import_module(job.out.name)


def _problems(function: Function) -> dict[tuple[Node, str | None], str]:
    """Returns what `verify` finds, by node and field, since a rule may change a message's types."""
    from ..graph import VerificationError

    try:
        function.verify()
    except VerificationError as error:
        return {(p.node, p.field): printable(str(p)) for p in error.problems}
    return {}


def _apply_rules(
    function: Function, arguments: argparse.Namespace, package: ModuleType
) -> bool:
    """Returns whether every node that remains is legal."""
    from ..graph._internal import find_dialects
    from ..passes import apply_rules

    if arguments.legal:
        check_names(arguments.legal, function, find_dialects([package]))
    if arguments.simplify:
        _simplify_and_say(function, arguments)
    known, reports = set(_problems(function)), []
    for group in _groups(arguments):
        with users_code("a rule"):
            report = apply_rules(function, package.RULES, group)
        reports.append(report)
        # One rule at a time, so that a line break in a node's name is escaped too.
        for name, count in report.fired.items():
            options.say(dataclasses.replace(report, fired={name: count}))
    caused = [text for key, text in _problems(function).items() if key not in known]
    if caused:
        heading = (
            f"the rules made the model invalid, so {arguments.out} was not written"
        )
        raise ValueError("\n".join([heading, *caused[:_MOST_PROBLEMS]]))
    if not arguments.legal:
        return True
    if illegal := list(illegal_nodes(function, arguments.legal, reports)):
        options.say(*illegal, f"{arguments.out} was not written.")
    return not illegal


def _rewrite(arguments: argparse.Namespace) -> int:
    if arguments.skip and not arguments.simplify:
        raise ValueError("--skip leaves out a rule of --simplify, which is not given")
    with tempfile.TemporaryDirectory() as scratch:
        package = _import_rules(arguments.rules, _groups(arguments), Path(scratch))
        return _transform(
            arguments, lambda f: _apply_rules(f, arguments, package), [package]
        )


def _add_convert(commands: Commands) -> None:
    parser = commands.add_parser(
        "convert", help="bring a model to other versions of its dialects"
    )
    parser.add_argument("model", metavar="MODEL", type=Path)
    parser.add_argument(
        "--to",
        action="append",
        type=options.dim_and_size,
        default=[],
        metavar="DIALECT=VERSION",
        help="may be repeated; default: the newest version of each dialect",
    )
    _add_transform_options(parser)
    parser.set_defaults(run=_convert)


def _targets(
    function: Function, dialects: Sequence[abi.Dialect], wanted: Mapping[str, int]
) -> list[tuple[abi.Dialect, int]]:
    """Returns each dialect to convert with its version. A used one goes before its users."""
    # Of two dialects with one domain, the first has loaded the nodes.
    by_domain = {d.domain: d for d in reversed(dialects) if d.domain and not d.standard}
    if not wanted:
        nodes = options.all_operations(function)
        present = {*function.module.opsets, *(n.definition.domain for n in nodes)}
        return [(d, d.version) for d in by_domain.values() if d.domain in present]
    by_name = by_domain | {dialect.name: dialect for dialect in by_domain.values()}
    for name in wanted:
        if name not in by_name:
            hint = suggestion(name, by_name) or "; give its package with --dialect"
            raise ValueError(f"--to names the unknown dialect '{name}'{hint}")
    return [(by_name[name], version) for name, version in wanted.items()]


def _convert(arguments: argparse.Namespace) -> int:
    from ..graph._internal import find_dialects
    from ..passes import migrate

    model, opset = arguments.model, arguments.opset
    packages = list(map(options.dialect_package, arguments.dialect))
    loaded = options.load_model(model, arguments, keeps_nodes=True)
    targets = _targets(loaded, find_dialects(packages), dict(arguments.to))
    if not targets and opset is None:
        raise ValueError(
            f"{model} has no known dialect to convert; give --dialect or --opset"
        )

    def change(function: Function) -> bool:
        for dialect, version in targets:
            source = function.module.opsets.get(dialect.domain, version)
            with users_code("a migration"):
                count = migrate(function, dialect.package, version)
            done = f"{dialect.name}: {counted(count, 'rewrite')} to version {version}"
            if source != version and dialect.at(source) is dialect.at(version):
                done += f", since no frozen copy tells that from version {source}"
            options.say(done)
        return True

    return _transform(arguments, change, outputs_decide=True, original=loaded)
