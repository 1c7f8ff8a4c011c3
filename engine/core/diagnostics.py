"""Diagnostics and input errors, as records that are translated and formatted only for display."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

from engine.core.messages.diagnostics import DIAGNOSTICS
from engine.core.messages.errors import ERRORS
from engine.core.messages.remedies import REMEDIES
from engine.core.translation import _, ngettext

type Fact = str | int | float | Diagnostic

MESSAGES = DIAGNOSTICS | ERRORS


@dataclass(frozen=True)
class Remedy:
    """A suggested fix, shown as a button: new values for fields of Settings or of ReadOptions."""

    code: str  # a key of REMEDIES
    changes: Mapping[str, Any]

    def __str__(self) -> str:
        return _(REMEDIES[self.code]).format_map(self.changes)


@dataclass(frozen=True)
class Diagnostic:
    """An assumption, exclusion or error. `facts` fill the placeholders of its message."""

    code: str  # a key of MESSAGES
    facts: Mapping[str, Fact] = field(default_factory=dict)
    remedies: tuple[Remedy, ...] = ()

    def with_remedy(self, code: str, **changes: Any) -> Self:
        return replace(self, remedies=(*self.remedies, Remedy(code, changes)))

    def __str__(self) -> str:
        message = MESSAGES[self.code]
        if isinstance(message, str):
            return _(message).format_map(self.facts)
        return ngettext(*message, cast(int, self.facts["count"])).format_map(self.facts)


def create_diagnostic(code: str, **facts: Fact) -> Diagnostic:
    return Diagnostic(code, facts)


def create_count_diagnostic(code: str, count: int, **facts: Fact) -> Diagnostic:
    return Diagnostic(code, {"count": int(count), **facts})


class InputError(Exception):
    """The input cannot be processed. `diagnostic` gives the user the reason in one sentence."""

    def __init__(self, diagnostic: Diagnostic) -> None:
        super().__init__(diagnostic)
        self.diagnostic = diagnostic
