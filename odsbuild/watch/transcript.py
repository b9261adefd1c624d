"""Keeps, of all that a build prints, what the generators had to say."""

from __future__ import annotations

import re

# Given to Ninja as its status prefix.
STATUS_MARK = "\x1e"
_NINJAS_OWN = re.compile(
    r"^FAILED: .*\n.*\n"  # with the command
    r"|^ninja: (no work to do|build stopped|Entering directory).*\n",
    re.MULTILINE,
)
_STATUS_LINE = re.compile(rf"^{STATUS_MARK}.*\n", re.MULTILINE)
# tblgen prints the include chain before the headline, and odsbuild after the excerpt.
_LOCATED = re.compile(
    r"^(?:Included from .*\n)*(?P<fault>.+:\d+:\d+: (?:error|warning)): .*\n"
    r"(?:.*\n[ \t]*\^~*\n)?(?:  (?:included from|hint:) .*\n)*"
    r"(?:(?:Included from .*\n)*.+:\d+:\d+: note: .*\n(?:.*\n[ \t]*\^~*\n)?)*",
    re.MULTILINE,
)


def step_outputs(printed: str) -> list[str]:
    """What each step printed in a run of Ninja, without Ninja's own lines."""
    return [_NINJAS_OWN.sub("", step) for step in _STATUS_LINE.split(printed)]


def without_repeats(diagnostics: list[str]) -> str:
    """The diagnostics as one text. A fault in a shared file is met by many inputs, and told once."""
    told = set()

    def once(diagnostic: re.Match[str]) -> str:
        is_new = diagnostic["fault"] not in told
        told.add(diagnostic["fault"])
        return diagnostic[0] if is_new else ""

    steps = (_LOCATED.sub(once, text).strip("\n") for text in diagnostics)
    return "\n".join(dict.fromkeys(filter(None, steps)))
