"""The record of an audit: what it changed, and what only the caller can decide."""

from collections.abc import Hashable
from dataclasses import dataclass, field

from .._errors import InputError


@dataclass
class AuditLog:
    """Findings as (kind, column, found, done), and the evidence for each open question."""

    findings: list[tuple[str, Hashable, str, str]] = field(default_factory=list)
    questions: dict[str, list[str]] = field(default_factory=dict)

    def add_finding(self, kind: str, column: Hashable, found: str, done: str) -> None:
        self.findings.append((kind, column, found, done))

    def add_question(self, evidence: str, fix: str) -> None:
        self.questions.setdefault(fix, []).append(evidence)

    def raise_questions(self) -> None:
        """Raise one InputError for all open questions, if there are any."""
        if self.questions:
            items = [f"- {'; '.join(found)}.\n  {fix}" for fix, found in self.questions.items()]
            raise InputError("\n".join(["The audit needs these decisions from you:", *items]))


def format_row_count(count: int) -> str:
    return f"{count:,} row{'s' * int(count != 1)}"
