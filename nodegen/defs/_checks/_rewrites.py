"""Checks and compiles expansions, derivatives and rules."""

from __future__ import annotations

import ast
import graphlib
from collections.abc import Mapping, Sequence

from .._model import _names
from .._model._drafts import Draft, Given
from .._model._nodes import Code, Derivative, Dialect, Input, Node, Rewrites, Rule
from .._model._source import Report, locate
from .._notation._bodies import Context, Notation
from .._notation._catalog import Catalog, result_counts
from .._notation._patterns import Pattern
from .._notation._python import guarded_code
from ._nodes import NodeChecker, collecting
from ._options import Namespace, Options, by_name

GRADIENT_PARAMETERS = {"add": ("a", "b"), "ones_like": ("x",), "zeros_like": ("x",)}


def _code(statements: Sequence[str], result: str, context: Context) -> Code:
    return Code((*statements, f"return {result}"), tuple(sorted(context.callees)))


def _add_condition(pattern: Pattern, source: Given) -> None:
    condition = Notation(source, pattern.context)
    tree = condition.visit(condition.snippet.expression())
    reason = f"`{condition.snippet.text}` does not hold".replace("{", "{{").replace(
        "}", "}}"
    )
    # One check for each side of an `and`, so that type checkers narrow by each.
    is_conjunction = isinstance(tree, ast.BoolOp) and isinstance(tree.op, ast.And)
    for code in map(guarded_code, tree.values if is_conjunction else [tree]):
        if "known(" in code:
            unsure = ", or needs a type that is not known before infer_types"
            pattern.require(f"holds(lambda: {code})", reason + unsure)
        else:
            pattern.require(code, reason)


class RewriteChecker:
    def __init__(self, dialect: Dialect, nodes: NodeChecker, report: Report) -> None:
        self.dialect, self.nodes, self.report = dialect, nodes, report
        self.catalog = Catalog(dialect)

    def _context(self, node: Node | None = None) -> Context:
        context = Context(self.catalog, self.nodes.scope)
        if node is not None:
            context.bind_fields(node)
        return context

    def check(self, rules: Sequence[Draft], gradients: Given | None) -> Rewrites:
        defined = [node for node in self.dialect.nodes if node.grad_of is None]
        expansions = {n.name: code for n in defined if (code := self._expansion(n))}
        self._refuse_cycles(expansions)
        return Rewrites(
            expansions,
            {
                node.name: found
                for node in defined
                if (found := self._derivatives(node))
            },
            tuple(self._rules(rules)),
            self._gradients(gradients) if gradients else {},
            self._gradients_since(gradients) if gradients else 1,
        )

    def _expand_source(self, node: Node) -> Given | None:
        sources = (
            self.nodes.options[n.name].given.get("expand") for n in node.lineage()
        )
        return next(filter(None, sources), None)

    def _expansion(self, node: Node) -> Code | None:
        if source := self._expand_source(node):
            with collecting(self.report):
                context = self._context(node)
                return _code(
                    *Notation(source, context).body(result_counts(node), node.name),
                    context,
                )
        return None

    def _refuse_cycles(self, expansions: Mapping[str, Code]) -> None:
        """A used dialect cannot name this one, so a cycle lies within it."""
        own = self.catalog.own
        reaches = {
            name: [own[c].node.name for c in code.classes if c in own]
            for name, code in expansions.items()
        }
        try:
            graphlib.TopologicalSorter(reaches).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            source = self._expand_source(own[cycle[0]].node)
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
        for owner in reversed(list(node.lineage())):  # a node overrides its base
            drafts = self.nodes.drafts[owner.name].lists["derivative"]
            for name, draft in by_name(drafts, "derivative of", self.report).items():
                if name not in inputs:
                    self.report.unknown(draft.position, "input", name, inputs)
                elif Options(draft, self.report).require("text"):
                    with collecting(self.report):
                        found[inputs[name].name] = self._derivative(
                            node, inputs[name], draft.settings[0][1]
                        )
        return tuple(found[field.name] for field in node.inputs if field.name in found)

    def _derivative(self, node: Node, field: Input, source: Given) -> Derivative:
        index = node.inputs.index(field)
        if str(source.value).strip() in ("None", "null", "~"):
            return Derivative(index, None, ())
        context = self._context(node)
        notation = Notation(source, context, result_is_operand=True)
        used = {
            n.id
            for s in notation.snippet.statements()
            for n in ast.walk(s)
            if isinstance(n, ast.Name)
        }
        names = [("grad", 0)] * bool(node.results) + [
            (f"grad_{r.python_name}", i) for i, r in enumerate(node.results)
        ]
        for name, position in names:
            context.bind(name, context.local(name), not node.results[position].variadic)
        read = [(name, position) for name, position in names if name in used]
        unpacking = [
            f"{context.scope[name]} = grads[{position}]" for name, position in read
        ]
        statements, result = notation.body(
            None if field.variadic else range(1, 2), f"the input {field.name}"
        )
        return Derivative(
            index,
            _code([*unpacking, *statements], result, context),
            tuple(sorted({p for _, p in read})),
        )

    def _rules(self, drafts: Sequence[Draft]) -> list[Rule]:
        rules, names = [], Namespace(self.report, "rename one")
        for name, draft in sorted(by_name(drafts, "rule", self.report).items()):
            options = Options(draft, self.report)
            if options.require("match", "replace") and names.claim(
                _names.snake_case(name), f"the rule '{name}'", draft.position
            ):
                with collecting(self.report):
                    rules.append(self._rule(options))
        return rules

    def _rule(self, options: Options) -> Rule:
        context = self._context()
        pattern = Pattern(options.given["match"], context)
        root = pattern.compile()
        for text in options.items("where"):
            with collecting(self.report):
                _add_condition(pattern, Given(text, locate(text, options.position)))
        replacement = Notation(options.given["replace"], context)
        statements, result = replacement.body(result_counts(root.node), root.node.name)
        for line in (*statements, f"yield [{', '.join(pattern.matched)}], {result}"):
            pattern.emit(line)
        return Rule(
            name=options.name,
            python_name=f"rule_{_names.snake_case(options.name)}",
            position=options.position,
            doc=options.text("doc", ""),
            root=root.code,
            parameter=pattern.matched[0],
            size=len(pattern.matched),
            code=Code(tuple(pattern.lines), tuple(sorted(context.callees))),
        )

    def _gradients_since(self, given: Given) -> int:
        since = given.value.get("since") if isinstance(given.value, Mapping) else None
        draft = Draft(
            "gradients", given.position, [("since", Given(since, given.position))]
        )
        return int(Options(draft, self.report).version("since", 1))

    def _gradients(self, given: Given) -> dict[str, Code]:
        texts = given.value if isinstance(given.value, Mapping) else {}
        if texts.keys() - {"since"} != GRADIENT_PARAMETERS.keys():
            self.report.error(
                given.position,
                f"'gradients' needs exactly: {', '.join(GRADIENT_PARAMETERS)}",
            )
            return {}
        found = {}
        for key, parameters in GRADIENT_PARAMETERS.items():
            context = self._context()
            for name in parameters:
                context.bind(name, context.local(name), True)
            with collecting(self.report):
                notation = Notation(
                    Given(texts[key], locate(texts[key], given.position)), context
                )
                found[key] = _code(
                    *notation.body(range(1, 2), f"'{key}'"), context
                )._replace(parameters=tuple(map(context.scope.__getitem__, parameters)))
        return found
