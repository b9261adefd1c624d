"""Keeps, of all that a build prints, what the generators had to say."""

from __future__ import annotations

import re

# Given to Ninja as its status prefix.
STATUS_MARK = "\x1e"
_CHATTER = re.compile(
    r"^FAILED: .*\n.*\n"  # with the command
    r"|^ninja: (no work to do|build stopped|Entering directory).*\n"
    r"|^.*: \S+ for .* failed(; the previous output is kept)?\n",
    re.MULTILINE,
)


def diagnostics(printed: str) -> str:
    """Steps that print the same are heard once."""
    steps = re.split(rf"^{STATUS_MARK}.*\n", printed, flags=re.MULTILINE)
    return "\n".join(dict.fromkeys(filter(None, (_CHATTER.sub("", step).strip("\n") for step in steps))))
