"""One line of `doctor`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final, Literal, TypedDict

Severity = Literal["ok", "note", "warning", "error"]
OK: Final = "ok"
NOTE: Final = "note"
WARNING: Final = "warning"
ERROR: Final = "error"


class FindingJson(TypedDict):
    """A Finding in `doctor --json`."""

    name: str
    status: Severity
    value: str
    origin: str
    advice: str


@dataclass(frozen=True)
class Finding:
    """One thing that was looked at. An error stops a build, a warning slows it, and a note concerns only some."""

    name: str
    status: Severity
    value: str
    origin: str = ""
    advice: str = ""

    def to_json(self) -> FindingJson:
        return {
            "name": self.name,
            "status": self.status,
            "value": self.value,
            "origin": self.origin,
            "advice": self.advice,
        }
