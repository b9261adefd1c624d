"""Reads a script that stands in for a tblgen. Either it plainly hands its arguments on, or it says what it reads.

This is no shell: it knows a few lines that cannot change what the tool makes, and distrusts a script with any other.
"""

from __future__ import annotations

import os
import re
import shlex

from odsbuild.support.files import read_bytes
from odsbuild.support.process import find_program

MARK = "# odsbuild-reads:"

_LITERAL = r"[\w./+@%:,-]+"
_PATH = rf"""(?:{_LITERAL}|'[^'\n]+'|"[^"$`\\\n]+")"""
# It may hold the script's arguments, but runs nothing.
_TEXT = rf"""(?:{_LITERAL}|'[^'\n]*'|"(?:[^"$`\\\n]|\$[*@#$\d])*")"""
_LOG = rf"echo(?: +{_TEXT})* *>> *{_PATH}"
_PATTERN = r"""(?:[\w.*?=+|-]|"[\w .=+-]*"|'[\w .=+-]*')+"""
_CASE = rf"case +{_TEXT} +in(?:\s+{_PATTERN}\)\s*(?:{_LOG}\s*)?;;)+\s*esac"
_OPTIONS = r"set(?: +-[eu]+| +-[eu]*o +pipefail)+"
_LINE_END = r"[ \t]*\n(?:[ \t]*(?:\#.*)?\n)*[ \t]*"
_BESIDE = r"""(?:\$\(dirname "\$0"\)|\$\{0%/\*\})"""
_PASS_THROUGH = re.compile(
    rf"#! ?(?:/usr)?/bin/(?:env )?(?:ba|da)?sh(?: -[eu]+)?{_LINE_END}"
    rf"(?P<before>(?:(?:{_OPTIONS}|{_LOG}|{_CASE}){_LINE_END})*)"
    rf"""(?P<exec>exec +)?(?:(?P<path>{_PATH})|"{_BESIDE}(?P<sibling>"/{_LITERAL}|/{_LITERAL}")) +"\$@"{_LINE_END}""",
    re.ASCII,
)
_LOG_FILE = re.compile(rf">> *({_PATH})")
_DECLARATION = re.compile(rf"(?m)^[ \t]*{MARK}(.*)")
_OWN_SEARCH_FLAG = re.compile(r"""[\s"'=(]-[ID][ "']*[\w$/.]""")
_OUTPUT_OPTION = re.compile(r"""(?<![\w-])--?o(?![\w-])""")
_OTHER_USES_OF_OUTPUT_OPTION = re.compile(r"\b(?:set|grep)(?: +-\w+)+")


def is_script(path: str) -> bool:
    return read_bytes(path, 2) == b"#!"


class Wrapper:
    """What the text of one script shows.

    program: the one that it only hands its arguments to, if so. name_on_path: its name, if PATH leads to it.
    declared: otherwise the files that it says it runs or reads.
    unknown_parts: why neither tells what decides its output, if so.
    handles_output: it looks for -o.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self.program = self.name_on_path = self.unknown_parts = ""
        self.declared: list[str] = []
        text = os.fsdecode(read_bytes(path) or b"") + "\n"
        code = re.sub(r"(?m)^\s*#.*", "", text)
        self.handles_output = bool(_OUTPUT_OPTION.search(_OTHER_USES_OF_OUTPUT_OPTION.sub("", code)))
        if lines := _DECLARATION.findall(text):
            self._take_declaration(lines, code)
            return
        self._find_program(text)
        if not self.program:
            self.unknown_parts = f"{path} may do more than pass its arguments on"

    def _find_program(self, text: str) -> None:
        match = _PASS_THROUGH.fullmatch(text)
        if match is None or not all(_is_log(_unquoted(word)) for word in _LOG_FILE.findall(match["before"])):
            return
        name = _unquoted(match["path"]) if match["path"] else os.path.dirname(self._path) + _unquoted(match["sibling"])
        # Without `exec`, a bare name may be one of the shell's own commands.
        if os.path.isabs(name) or (match["exec"] and "/" not in name):
            self.program = find_program(name) or ""
            self.name_on_path = "" if os.path.isabs(name) else name

    def _take_declaration(self, lines: list[str], code: str) -> None:
        try:
            names = [name for line in lines for name in shlex.split(line)]
        except ValueError:
            self.unknown_parts = f"the `{MARK}` line of {self._path} has a quote that is never closed"
            return
        folder = os.path.dirname(os.path.realpath(self._path))
        self.declared = [os.path.join(folder, name) for name in names]
        if missing := [path for path in self.declared if not os.path.isfile(path)]:
            self.unknown_parts = f"{self._path} says that it reads {missing[0]}, which is no file"
        elif _OWN_SEARCH_FLAG.search(code):
            self.unknown_parts = f"{self._path} has a -I or -D of its own"


def _unquoted(word: str) -> str:
    return word.strip(word[0] if word[0] == "'" else '"')


def _is_log(path: str) -> bool:
    """Whether what is written there is out of the tool's way: it is neither a stream nor a definition file."""
    is_stream = os.path.islink(path) or os.path.realpath(os.path.dirname(path)).startswith(("/dev", "/proc"))
    return os.path.isabs(path) and not is_stream and not path.endswith(".td")
