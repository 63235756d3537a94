"""Checks expansions, derivatives, rules and named patterns.

Each alternative of a `match` becomes a rule of its own. A rule that names the previous
version's nodes is a migration.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from ._check_bodies import Context, Notation
from ._check_calls import Catalog, exactly, result_counts
from ._check_examples import check_tolerance, pattern_examples, rule_trials
from ._check_expressions import Snippet
from ._check_nodes import NodeChecker
from ._check_patterns import Reading, check_named_pattern, check_pattern
from ._drafts import (
    Draft,
    Given,
    Namespace,
    Options,
    by_name,
    find_cycle,
    is_valid_name,
)
from ._model_dialect import (
    Derivative,
    Dialect,
    Example,
    GradientFunction,
    NamedPattern,
    ResultGradient,
    Rewrites,
    Rule,
)
from ._model_nodes import Input, Node
from ._model_notation import Bind, Body, Condition, Pattern, callees_in
from ._named_patterns import PatternDraft, inlinings, pattern_drafts
from ._names import snake_case
from ._source import Report, fail, locate
from ._trees import walk, with_children

_GRADIENT_PARAMETERS = {"add": ("a", "b"), "ones_like": ("x",), "zeros_like": ("x",)}
_NO_GRADIENT = ("None", "null", "~")


def _own_nodes_in(body: Body) -> list[str]:
    callees = callees_in(*body.expressions())
    nodes = {callee.node for callee in callees if callee.qualifier is None}
    return [node.name for node in sorted(nodes, key=lambda node: node.python_name)]


def _bind_gradients(node: Node, notation: Notation) -> tuple[ResultGradient, ...]:
    """Binds `grad` for the first result, and a name such as `grad_y` for each."""
    names = [(f"grad_{result.python_name}", i) for i, result in enumerate(node.results)]
    if node.results:
        names.insert(0, ("grad", 0))
    parts = walk(notation.snippet.statements())
    written = {part.id for part in parts if isinstance(part, ast.Name)}
    gradients = []
    for name, index in names:
        is_value = not node.results[index].variadic
        variable = notation.context.bind(name, is_value)
        gradients.append(ResultGradient(variable, index, name in written))
    return tuple(gradients)


class RewriteChecker:
    """Runs after `nodes` has checked every node, since the notation may name any."""

    def __init__(self, dialect: Dialect, nodes: NodeChecker, report: Report) -> None:
        self.dialect = dialect
        self.nodes = nodes
        self.report = report
        self.catalog = Catalog(dialect)

    def check(
        self, drafts: Mapping[str, Sequence[Draft]], gradients: Given | None
    ) -> Rewrites:
        named = pattern_drafts(
            drafts["patterns"], drafts["amend_patterns"], self.catalog.own, self.report
        )
        self.catalog.patterns = named.keys()
        defined = [node for node in self.dialect.nodes if node.grad_of is None]
        expansions = {n.name: body for n in defined if (body := self._expansion(n))}
        self._refuse_cycles(expansions)
        derivatives = {n.name: own for n in defined if (own := self._derivatives(n))}
        found = replace(
            self._rules(named, drafts["rules"]),
            expansions=expansions,
            derivatives=derivatives,
        )
        if gradients is None:
            return found
        functions, since = self._gradients(gradients), self._gradients_since(gradients)
        return replace(found, gradients=functions, gradients_since=since)

    def _rules(
        self, named: Mapping[str, PatternDraft], drafts: Sequence[Draft]
    ) -> Rewrites:
        catalog, previous = self.catalog, self.dialect.previous
        if previous is not None:
            catalog = Catalog(self.dialect, previous)
            catalog.patterns = named.keys()
        checker = _RuleChecker(
            named, lambda: Context(catalog, self.nodes.scope), self.report
        )
        return checker.rules(drafts, catalog.previous)

    def _context(self, node: Node | None = None, is_shared: bool = False) -> Context:
        context = Context(self.catalog, self.nodes.scope, node)
        context.is_shared = is_shared
        return context

    def _expansion(self, node: Node) -> Body | None:
        if source := self.nodes.inherited(node, "expand"):
            with self.report.collecting():
                is_shared = "expand" not in self.nodes.options[node.name].given
                notation = Notation(source, self._context(node, is_shared))
                return notation.body(result_counts(node), node.name)
        return None

    def _refuse_cycles(self, expansions: Mapping[str, Body]) -> None:
        """Refuses an expansion that reaches itself. A used dialect cannot lead back here."""
        reaches = {name: _own_nodes_in(body) for name, body in expansions.items()}
        if cycle := find_cycle(reaches):
            source = self.nodes.inherited(self.catalog.own[cycle[0]].node, "expand")
            assert source is not None
            self.report.error(
                source.position,
                f"the expansion of '{cycle[0]}' reaches itself: {' -> '.join(cycle)}",
            )

    def _derivatives(self, node: Node) -> tuple[Derivative, ...]:
        inputs = {
            name: field
            for field in node.inputs
            for name in (field.python_name, field.name)
        }
        found: dict[str, Derivative] = {}
        # A node overrides its base.
        for owner in reversed(list(node.lineage())):
            drafts = self.nodes.drafts[owner.name].lists["derivative"]
            for name, draft in by_name(drafts, "derivative of", self.report).items():
                options = Options(draft, self.report)
                if name not in inputs:
                    self.report.unknown(draft.position, "input", name, inputs)
                elif options.require("text"):
                    field, source = inputs[name], options.given["text"]
                    with self.report.collecting():
                        found[field.name] = self._derivative(node, field, source, owner)
        return tuple(found[field.name] for field in node.inputs if field.name in found)

    def _derivative(
        self, node: Node, field: Input, source: Given, owner: Node
    ) -> Derivative:
        index = node.inputs.index(field)
        if str(source.value).strip() in _NO_GRADIENT:
            return Derivative(index)
        context = self._context(node, is_shared=owner is not node)
        notation = Notation(source, context, may_read_results=True)
        gradients = _bind_gradients(node, notation)
        counts = None if field.variadic else exactly(1)
        body = notation.body(counts, f"the input {field.name}")
        return Derivative(index, body, gradients)

    def _gradients_since(self, given: Given) -> int:
        if not isinstance(given.value, Mapping):
            return 1
        since = Given(given.value.get("since"), given.position)
        draft = Draft("gradients", given.position, [("since", since)])
        return Options(draft, self.report).version_or_first("since")

    def _gradients(self, given: Given) -> dict[str, GradientFunction]:
        texts = given.value if isinstance(given.value, Mapping) else {}
        if texts.keys() - {"since"} != _GRADIENT_PARAMETERS.keys():
            message = f"'gradients' needs exactly: {', '.join(_GRADIENT_PARAMETERS)}"
            self.report.error(given.position, message)
            return {}
        found = {}
        for key, names in _GRADIENT_PARAMETERS.items():
            context = self._context()
            parameters = tuple(context.bind(name, is_value=True) for name in names)
            source = Given(texts[key], locate(texts[key], given.position))
            with self.report.collecting():
                body = Notation(source, context).body(exactly(1), f"'{key}'")
                found[key] = GradientFunction(parameters, body)
        return found


class _Alternative(NamedTuple):
    """One way to read `match`, with the context in which it has bound its names.

    `conditions` and `examples` are those of the named patterns that it calls.
    """

    source: Given
    pattern: Pattern
    context: Context
    conditions: Sequence[Condition]
    examples: Sequence[Sequence[Example]]


def _sources(options: Options) -> list[Given]:
    """The entries of `match`, or none if YAML cut one at a comma, as the reader reports."""
    sources = options.listed("match")
    if any(getattr(source.value, "was_split", False) for source in sources):
        return []
    return sources


def _conditions(
    options: Options, source: Given, context: Context, bound: set[str]
) -> list[Condition]:
    """Checks `where` for one alternative. `bound` has the names of all alternatives."""
    context.unbound = dict.fromkeys(bound - context.names.keys(), source.position)
    conditions = []
    for condition in options.listed("where"):
        with options.report.collecting():
            conditions.append(Notation(condition, context).condition())
    return conditions


def _replacement(notation: Notation, pattern: Pattern) -> Body:
    if pattern.listed:
        return notation.body(exactly(len(pattern.listed)), "the pattern")
    root = pattern.root.callee.node
    return notation.body(result_counts(root), root.name)


def _group(options: Options) -> str | None:
    group = options.text("group")
    if group is not None:
        is_valid_name(group, options.at("group"), options.report)
    return group


def _direction(rule: Rule, previous: str | None, options: Options) -> str:
    """Returns "up" or "down" for a migration, and "rules" for any other rule."""
    forms = rule.alternatives
    matched = [{node.callee.qualifier for node in r.pattern.walk()} for r in forms]
    built = {callee.qualifier for callee in callees_in(*rule.expressions())}
    found = set[str | None]().union(*matched)
    if previous is None or previous not in found | built:
        if options.flag("reversible"):
            hint = (
                "only a migration can be, which names the version before, as in v1.Node"
            )
            raise fail(
                options.at("reversible"), f"'{rule.name}' is reversible, but {hint}"
            )
        return "rules"
    if rule.group is not None:
        raise fail(options.at("group"), "a migration has no group")
    if (
        all(previous in side for side in matched)
        and None not in found
        and previous not in built
    ):
        return "up"
    if previous not in found and None not in built:
        return "down"
    message = (
        f"a migration has {previous}'s nodes on one side, and today's on the other"
    )
    raise fail(rule.position, f"'{rule.name}' mixes versions: {message}")


def _swapped(pattern: str, replacement: str) -> tuple[str, str]:
    """Returns the opposite rule's two sides. What was optional in the one match is in the other."""
    old, new = ast.parse(pattern), ast.parse(replacement)
    optional: dict[str, ast.expr] = {}

    def unwrapped(part: ast.AST) -> Any:
        match part:
            case ast.Call(ast.Name("optional"), [ast.Name(name) as variable]):
                optional[name] = part
                return variable
        return with_children(part, unwrapped)

    def wrapped(part: ast.AST) -> Any:
        if isinstance(part, ast.Name):
            return optional.get(part.id, part)
        return with_children(part, wrapped)

    built = ast.unparse(unwrapped(old))
    return ast.unparse(wrapped(new)), built


class _RuleChecker:
    """Checks the named patterns, and then the rules that may call them."""

    def __init__(
        self,
        patterns: Mapping[str, PatternDraft],
        new_context: Callable[[], Context],
        report: Report,
    ) -> None:
        self._drafts, self._new_context, self._report = patterns, new_context, report
        self._examples: dict[str, list[Example]] = {}
        self.patterns = tuple(map(self._named_pattern, patterns.values()))

    def _readings(self, source: Given) -> Iterator[tuple[Reading, Context]]:
        for inlining in inlinings(source, self._drafts):
            yield Reading(inlining, self._new_context), self._new_context()

    def _named_pattern(self, draft: PatternDraft) -> NamedPattern:
        options, sources = draft.options, _sources(draft.options)
        checked: list[tuple[Given, Context]] = []
        for source in sources:
            with self._report.collecting():
                checked.append((source, self._named_alternative(draft, source)))
        if len(checked) == len(sources):
            bound = {name for _, context in checked for name in context.names}
            self._examples[draft.name] = pattern_examples(options, bound)
            for source, context in checked:
                context.is_shared = len(checked) > 1
                _conditions(options, source, context, bound)
        return NamedPattern(
            draft.name,
            tuple(draft.args),
            options.text("doc", ""),
            tuple(Snippet(source).text for source, _ in checked),
            tuple(str(text).strip() for text in options.items("where")),
        )

    def _named_alternative(self, draft: PatternDraft, source: Given) -> Context:
        for reading, context in self._readings(source):
            check_named_pattern(draft.name, reading, context)
            reading.finish()
        for name in draft.args:
            if name not in context.names:
                message = f"this does not bind '{name}', an argument of {draft.name}"
                raise fail(source.position, message)
        return context

    def rules(self, drafts: Sequence[Draft], previous: str | None) -> Rewrites:
        """Returns the rules in name order, without those that have a fault.

        `previous` is the name by which they know the version before.
        """
        found: dict[str, list[Rule]] = {"rules": [], "up": [], "down": []}
        names = Namespace(self._report, "rename one")
        for name, draft in sorted(by_name(drafts, "rule", self._report).items()):
            options = Options(draft, self._report)
            if not options.require("match", "replace"):
                continue
            owner = f"the rule '{name}'"
            if not names.reserve(snake_case(name), owner, draft.position):
                continue
            if (rule := _rule(options, self._alternatives(options))) is None:
                continue
            with self._report.collecting():
                direction = _direction(rule, previous, options)
                found[direction].append(rule)
                if options.flag("reversible"):
                    back = self._reversed(rule, options)
                    if names.reserve(
                        snake_case(back.name), f"the reverse of {owner}", draft.position
                    ):
                        found["down" if direction == "up" else "up"].append(back)
        return Rewrites(
            rules=tuple(found["rules"]),
            up=tuple(found["up"]),
            down=tuple(found["down"]),
            patterns=self.patterns,
        )

    def _reversed(self, rule: Rule, options: Options) -> Rule:
        """Checks the rule whose `match` is this one's `replace`, and the other way round."""
        at, report = options.at("reversible"), Report()
        pattern, replacement = _swapped(rule.text, rule.replace_text)
        settings = options.given | {
            "match": Given([pattern], at),
            "replace": Given(replacement, at),
        }
        draft = Draft(f"{rule.name}Reversed", rule.position, list(settings.items()))
        opposite = Options(draft, report)
        back = _rule(opposite, self._alternatives(opposite))
        if len(_sources(options)) > 1:
            reason = "it has alternatives"
        elif back is None or report.problems:
            reason = f"with its sides swapped, {report.problems[0].message}"
        else:
            return replace(back, is_reversed=True)
        message = f"'{rule.name}' cannot be reversed: {reason}"
        raise fail(at, f"{message}; write the opposite rule yourself")

    def _alternatives(self, options: Options) -> list[_Alternative]:
        """Checks each pattern under `match`. Returns none unless all are right."""
        if options.raw("match") in ([], ()):
            options.report.error(options.position, f"'{options.name}' needs a 'match'")
        sources, found = _sources(options), []
        for source in sources:
            with options.report.collecting():
                found.append([self._alternative(*r) for r in self._readings(source)])
        if len(found) < len(sources):
            return []
        return [alternative for group in found for alternative in group]

    def _alternative(self, reading: Reading, context: Context) -> _Alternative:
        pattern = check_pattern(reading, context)
        conditions = reading.finish()
        leaves = (leaf for node in pattern.walk() for leaf in node.leaves())
        free = [leaf.variable for leaf in leaves if isinstance(leaf, Bind)]
        examples = []
        for draft, inner in reading.calls:
            names = {
                k: v.name for k, own in inner.names.items() for v in free if v is own
            }
            examples.append(
                [
                    Example(at, {names[k]: v for k, v in values.items() if k in names})
                    for at, values in self._examples.get(draft.name, ())
                ]
            )
        source = reading.inlining.source
        return _Alternative(source, pattern, context, conditions, examples)


def _rule(options: Options, alternatives: Sequence[_Alternative]) -> Rule | None:
    priority, group = options.whole_number("priority") or 0, _group(options)
    verify = options.flag("verify")
    tolerance = check_tolerance(options.given.get("tolerance"), options.report)
    if not alternatives:
        return None
    bound = {name for each in alternatives for name in each.context.names}
    patterns = [(each.pattern, each.examples) for each in alternatives]
    trials = rule_trials(options, patterns, tolerance)
    python_name = f"rule_{snake_case(options.name)}"
    rules: list[Rule] = []
    for index, (source, pattern, context, inlined, _) in enumerate(alternatives):
        context.is_shared = len(alternatives) > 1
        conditions = _conditions(options, source, context, bound)
        with options.report.collecting():
            notation = Notation(options.given["replace"], context)
            rule = Rule(
                name=options.name,
                # No name in snake case has two underscores in a row.
                python_name=f"{python_name}__{index + 1}" if index else python_name,
                position=options.position,
                doc=options.text("doc", ""),
                text=Snippet(source).text,
                replace_text=notation.snippet.text,
                pattern=pattern,
                conditions=(*inlined, *conditions),
                replacement=_replacement(notation, pattern),
                trials=trials[index],
                priority=priority,
                group=group,
                verify=verify,
            )
            rules.append(rule)
    if len(rules) < len(alternatives):
        return None
    return replace(rules[0], others=tuple(rules[1:]))
