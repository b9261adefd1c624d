"""The file in which a project declares what its tools' generators read. docs/keys.md has the format."""

from __future__ import annotations

from odsbuild.keys.reads import TABLE, Reads
from odsbuild.support import quickjson
from odsbuild.support.errors import UsageError, did_you_mean

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT_VERSION = 1
_TOP_FIELDS: dict[str, type] = {"format": int, "tools": dict}
_TOOL_FIELDS: dict[str, type] = {"generators": dict, "generator_options": list, "front_end_check": str}
_GENERATOR_FIELDS: dict[str, type] = {"classes": list, "names": list, "main_file": bool, "lines": bool, "paths": bool}
_TYPE_NAMES = {int: "a number", dict: "an object", list: "a list of names", str: "a string", bool: "true or false"}


class DeclaredTool:
    """What is declared of one tool. A generator is its reads, or the name of the one in the table that it is like."""

    def __init__(self, generators: dict[str, Reads | str], options: list[str], front_end_check: str) -> None:
        self.generators = generators
        self.options = options
        self.front_end_check = front_end_check


def read_declared_tools(path: str, data: bytes | None) -> dict[str, DeclaredTool]:
    """By the tool's name. `data` is the content of the file."""
    if data is None:
        hint = "correct `generator_reads` in odsbuild.toml, or ODSBUILD_GENERATOR_READS in CMake"
        raise UsageError("cannot read this file of declared reads", where=path, hint=hint)
    return _DeclarationReader(path, data).tools()


class _DeclarationReader:
    """Checks the shape of one file."""

    def __init__(self, path: str, data: bytes) -> None:
        self._path = path
        self._data = data

    def tools(self) -> dict[str, DeclaredTool]:
        top = self._parse()
        if isinstance(top, dict) and top.get("format", FORMAT_VERSION) != FORMAT_VERSION:
            hint = f"this odsbuild reads format {FORMAT_VERSION}"
            raise self._error(f"unknown format {top['format']!r}", ("format",), hint)
        self._check(top, _TOP_FIELDS, "tools", ())
        return {name: self._tool(fields, ("tools", name)) for name, fields in top["tools"].items()}

    def _parse(self) -> Any:
        try:
            return quickjson.loads(self._data)
        except ValueError:
            import json
        try:
            return json.loads(self._data)
        except json.JSONDecodeError as error:
            where, hint = f"{self._path}:{error.lineno}:{error.colno}", "JSON has no comments and no trailing commas"
            raise UsageError(f"this is not JSON: {error.msg}", where=where, hint=hint) from None
        except (ValueError, RecursionError):
            raise UsageError("this is not JSON in UTF-8", where=self._path) from None

    def _tool(self, fields: Any, route: tuple[str, ...]) -> DeclaredTool:
        self._check(fields, _TOOL_FIELDS, "generators", route)
        generators = {
            name.lstrip("-"): self._generator(value, (*route, "generators", name))
            for name, value in fields["generators"].items()
        }
        options = [option.lstrip("-") for option in fields.get("generator_options", [])]
        return DeclaredTool(generators, options, fields.get("front_end_check", "").lstrip("-"))

    def _generator(self, value: Any, route: tuple[str, ...]) -> Reads | str:
        if not isinstance(value, str):
            self._check(value, _GENERATOR_FIELDS, "classes", route)
            return Reads(**value)
        if value not in TABLE.generators:
            hint = did_you_mean(value, list(TABLE.generators)) or 'write {"classes": [...]}'
            raise self._error(f"'{value}' is no generator that odsbuild knows", route, hint)
        return value

    def _check(self, fields: Any, known: dict[str, type], required: str, route: tuple[str, ...]) -> None:
        subject = f"'{route[-1]}'" if route else "the file"
        if not isinstance(fields, dict):
            raise self._error(f"{subject} must be an object with '{required}'", route)
        for name, value in fields.items():
            if name not in known:
                hint = did_you_mean(name, list(known)) or f"the fields here are {', '.join(known)}"
                raise self._error(f"unknown field '{name}'", (*route, name), hint)
            if type(value) is not known[name] or (isinstance(value, list) and not all(map(_is_word, value))):
                raise self._error(f"'{name}' must be {_TYPE_NAMES[known[name]]}", (*route, name))
        if required not in fields:
            raise self._error(f"{subject} has no '{required}'", route)

    def _error(self, message: str, route: tuple[str, ...], hint: str = "") -> UsageError:
        """Located at the last field of the route."""
        at = 0
        for name in route:
            at = max(at, self._data.find(quickjson.dumps(name), at))
        line = self._data.count(b"\n", 0, at) + 1
        return UsageError(message, where=f"{self._path}:{line}", hint=hint)


def _is_word(value: object) -> bool:
    return isinstance(value, str) and value.split() == [value]
