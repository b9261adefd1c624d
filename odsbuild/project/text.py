"""The text of odsbuild.toml: decoding it, and pointing into it. tomllib keeps no positions, so we search."""

from __future__ import annotations

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from odsbuild.support.errors import UsageError

_TARGET_HEADING = re.compile(r"^[ \t]*\[\[[ \t]*target[ \t]*\]\]", re.MULTILINE)
_POSITION = re.compile(r" \(at (?:line (\d+), column (\d+)|end of document)\)$")


class ProjectText:
    """The text of a project file, for pointing errors at their place in it."""

    def __init__(self, path: str) -> None:
        self.path = path
        try:
            with open(path, "rb") as file:
                data = file.read()
        except OSError as error:
            hint = "run `odsbuild init` to write one, or name the project's directory with -C"
            if above := [folder for folder in Path(path).parents[1:] if os.path.isfile(folder / Path(path).name)]:
                hint = f"there is one in {above[0]}: run odsbuild there, or name that directory with -C"
            raise UsageError(f"cannot read the project file: {error.strerror}", where=path, hint=hint) from None
        try:
            self.text = data.decode("utf-8-sig").replace("\r\n", "\n")
        except UnicodeDecodeError as error:
            where = f"{path}:{len(data[: error.start + 1].splitlines())}"
            raise UsageError("the file is not in UTF-8", where=where, hint="save it as UTF-8") from None

    def parse(self) -> dict[str, Any]:
        try:
            return tomllib.loads(self.text)
        except RecursionError:
            raise UsageError("the values nest too deeply", where=self.path) from None
        except tomllib.TOMLDecodeError as error:
            position = _POSITION.search(str(error))
            offset = len(self.text.rstrip())
            if position and position[1]:
                lines_before = self.text.split("\n")[: int(position[1]) - 1]
                offset = sum(len(line) + 1 for line in lines_before) + int(position[2]) - 1
            reason = _POSITION.sub("", str(error))
            hint = "each key may stand only once in its table" if "overwrite" in reason else ""
            raise self._error_at(offset, f"not valid TOML: {reason}", hint) from None
        except ValueError:
            longest = max(re.finditer(r"[\d_]+", self.text), key=lambda number: len(number[0]))
            raise UsageError("this number has too many digits", where=self._where(longest.start())) from None

    def where(self, target: int | None, *words: str) -> str:
        return self._where(self._find(target, words))

    def error(self, message: str, target: int | None, *words: str, hint: str = "") -> UsageError:
        """An error at the last of `words`, each searched for after the one before, in that target or at the top."""
        return self._error_at(self._find(target, words), message, hint)

    def _find(self, target: int | None, words: tuple[str, ...]) -> int:
        headings = [heading.start() for heading in _TARGET_HEADING.finditer(self.text)]
        offset = headings[target] if target is not None and target < len(headings) else 0
        for word in words:
            pattern = re.compile(rf"^[ \t]*#.*|(?<![\w./])({re.escape(word)})(?![\w/-])", re.MULTILINE)
            offset = next((match.start() for match in pattern.finditer(self.text, offset) if match[1]), offset)
        return offset

    def _where(self, offset: int) -> str:
        before = self.text[:offset].split("\n")
        return f"{self.path}:{len(before)}:{len(before[-1]) + 1}"

    def _error_at(self, offset: int, message: str, hint: str) -> UsageError:
        before, after = self.text[:offset].rpartition("\n")[2], self.text[offset:].partition("\n")[0]
        details = f"{before}{after}\n" + re.sub(r"[^\t]", " ", before) + "^"
        return UsageError(message, where=self._where(offset), details=details, hint=hint)
