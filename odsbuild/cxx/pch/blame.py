"""Reads the messages of a compile with a base: whether that can have caused them, and what they would be without.

The compiler has read the same tokens as without the base. So only their order can be to blame, or a damaged file.
"""

from __future__ import annotations

import os

from odsbuild.cxx.compiler.diagnostics import Messages, relocated, without_forced_include
from odsbuild.cxx.pch.applicant import Applicant
from odsbuild.cxx.store.bases import StoredBase
from odsbuild.cxx.text.regex import regex

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.cxx.pch.fit import Fit

# A base instantiates its templates before the file's own text is read.
_OF_THE_BASE = regex(r"after instantiation|already been instantiated|incomplete|precompiled|PCH|AST file")
# To see more declarations than usual cannot lead to these.
_OF_SOMETHING_MISSING = regex(r"^expected |undeclared identifier|unknown type name|not declared|does not name a")


def may_blame_base(messages: Messages, base: StoredBase, fit: Fit, applicant: Applicant) -> bool:
    """It goes by the first error, since the others may follow from that. Raises NotPreprocessedError."""
    first = next(iter(messages.errors), None)
    if (
        first is None
        or not first.line
        or _OF_THE_BASE.search(first.text)
        or (first.is_promoted and fit["hides_warnings"])
    ):
        return True
    identity = applicant.disk.identity
    place = identity(first.path)
    if place in map(identity, base.inputs):
        if fit["keeps_order"]:
            return False
    elif place is None or base.is_own_file(first.path):
        return True
    elif _OF_SOMETHING_MISSING.search(first.text) or not any(
        place == identity(path or applicant.request.command.source) and first.line <= line
        for path, line in fit["overtaken"].items()
    ):
        return False
    # No order of the headers declares a name that is written only once.
    text = b"".join(run for _, run in applicant.plain.runs)
    return not any(text.count(os.fsencode(name)) == 1 for name in first.quoted if name.isidentifier())


def with_real_includes(printed: bytes, base: StoredBase, applicant: Applicant) -> bytes:
    """The messages with the source file's #include line in place of the base's, in each chain of includes."""
    unit, names = applicant.unit, base.document["includes"]

    def origin_of(path: str, line: int) -> tuple[str, int]:
        ending = f"/{names[line - 1].lstrip('/')}" if 0 < line <= len(names) else "//"
        numbers = (
            number for number, visit in enumerate(unit.visits if unit else ()) if f"/{visit.path}".endswith(ending)
        )
        number = next(numbers, 0)
        return (unit.visits[0].path, unit.source_line_of(number)) if unit and number else (path, line)

    bases = os.path.dirname(os.path.dirname(base.stem))
    return relocated(without_forced_include(printed, bases), bases, origin_of)
