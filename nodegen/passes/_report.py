"""What `apply_rules` did, and why it did no more."""

from __future__ import annotations

from dataclasses import dataclass

from ..graph import Node, NodeValue

PAST_THE_PATTERN = 10**6  # the step of a check that comes after all of a rule's own


@dataclass(frozen=True)
class RewriteReport:
    """`fired` counts by rule name. `misses` says, by rule name, what stopped a rule:
    why it was skipped, or why the match that got furthest failed."""

    fired: dict[str, int]
    misses: dict[str, str]

    @property
    def count(self) -> int:
        """The number of rewrites."""
        return sum(self.fired.values())

    def __str__(self) -> str:
        return "\n".join(
            (
                f"{name}: fired {count} time{'s' * (count > 1)}"
                if count
                else f"{name}: never fired; {self.misses[name]}"
            )
            for name, count in self.fired.items()
        )


class Tally:
    """The Attempt that one rule reports to."""

    def __init__(self, root_name: str) -> None:
        self.fired = 0
        self.root: Node | None = None  # the node that is being tried
        self.explanation = f"the graph has no {root_name}"
        self.has_missed = False
        self._furthest = 0

    def skip(self, reason: str) -> None:
        self.explanation, self.has_missed = f"skipped: it {reason}", True

    def miss(
        self, step: int, reason: str, subject: Node | NodeValue | None = None
    ) -> None:
        if step <= self._furthest or self.root is None:
            return
        self._furthest, self.has_missed = step, True
        label = subject._label if isinstance(subject, Node) else repr(subject)
        passed = (
            "the whole pattern"
            if step >= PAST_THE_PATTERN
            else f"{step - 1} of its checks"
        )
        self.explanation = f"it got furthest at {self.root._label}, passing {passed}, but {reason.format(label)}"
