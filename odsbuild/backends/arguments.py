"""Reads a tblgen command line as LLVM's option parser does."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from odsbuild.backends.tool import Tool

_PREFIX_OPTIONS = ("I", "D")
_FILE_OPTIONS = ("o", "d")


class UnusualCommandError(Exception):
    """A command line that odsbuild cannot answer. `reason` is one word for the counters; `word` is at fault."""

    def __init__(self, reason: str, word: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.word = word


class Arguments:
    """The parts of a command line. Options and generators lose their dashes, and a value is joined with `=`.

    With no tool, any option is taken, and a value must be joined.
    """

    def __init__(self, words: list[str], tool: Tool | None) -> None:
        self.inputs: list[str] = []
        self.generators: list[str] = []
        self.options: list[str] = []
        self.write_if_changed = False
        self._values: dict[str, list[str]] = {name: [] for name in (*_PREFIX_OPTIONS, *_FILE_OPTIONS)}
        self.include_dirs, self.defines, self.outputs, self.depfiles = self._values.values()
        self._tool = tool if tool and tool.options else None
        remaining = words[::-1]
        while remaining:
            word = remaining.pop()
            if word.startswith("-") and word != "-":
                self._take_option(word, remaining)
            else:
                self.inputs.append(word)

    def _take_option(self, word: str, remaining: list[str]) -> None:
        spelled = word[2:] if word.startswith("--") else word[1:]
        name, equals, value = spelled.partition("=")
        tool = self._tool
        is_listed = tool is not None and (name in tool.options or name in tool.generators)
        if len(name) > 1 and name[0] in _PREFIX_OPTIONS and not is_listed:
            name, equals, value = spelled[0], "=", spelled[1:]
        if not equals and (name in self._values or (tool and tool.options.get(name))):
            if not remaining:
                raise UnusualCommandError("missing_value", word)
            equals, value = "=", remaining.pop()
        if name in self._values:
            if not value:
                raise UnusualCommandError("missing_value", word)
            self._values[name].append(value)
        elif spelled == "write-if-changed":
            self.write_if_changed = True
        elif not name or (tool and not is_listed):
            raise UnusualCommandError("unknown_option", word)
        elif not equals and (name in tool.generators if tool else name.startswith("gen-")):
            self.generators.append(name)
        else:
            self.options.append(f"{name}{equals}{value}")
