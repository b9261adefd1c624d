"""Regular expressions that are compiled when they are first used. A launch loads a hundred, and needs only some."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, AnyStr


class _LazyPattern:
    """Stands for a compiled pattern, and keeps each method that has been asked for."""

    def __init__(self, text: str | bytes, flags: int) -> None:
        self.pattern = text
        self._flags = flags

    def __getattr__(self, name: str) -> object:
        vars(self)[name] = method = getattr(re.compile(self.pattern, self._flags), name)
        return method


def regex(text: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    lazy: Any = _LazyPattern(text, flags)
    return lazy  # type: ignore[no-any-return]
