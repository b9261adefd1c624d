"""Reads a script, or a small program, that stands in for a tblgen, to list the files that decide what it makes.

This is no shell. It knows the ways of naming a file that need no running, and calls any other an unknown part.
"""

from __future__ import annotations

import os
import re

from odsbuild.support.files import read_bytes
from odsbuild.support.process import find_program

_STRING_IN_PROGRAM = re.compile(rb"(?<=\0)[ -~]{2,}(?=\0)")
_SHELL = re.compile(rb"#!.*\b(?:a|ba|da|k|z)?sh\b")
_WORD = re.compile(r"""[^\s"'`;|&<>()=,\[\]]+""")
_QUOTED = re.compile(r"""\\.|"(?:\\.|[^"\\])*"|('[^']*')""", re.DOTALL)
_VARIABLE = re.compile(r"\$\{?[#!]?([A-Za-z_]\w*)")
_ASSIGNMENT = re.compile(r"""(?<![\w$-])([A-Za-z_]\w*)\+?=((?:"[^"]*"|'[^']*'|\$\([^)]*\)|[^\s;&|])*)""")
_OTHER_BINDING = re.compile(r"\b(?:for|select|getopts +\S+) +(\w+)|\b(?:read|local)((?: +[\w-]+\b(?!=))+)")
_SET_BY_THE_SHELL = frozenset(("BASH_REMATCH", "BASH_SOURCE", "OPTARG", "OPTIND", "PIPESTATUS", "PPID", "RANDOM"))
# It says where scratch files go, and nothing of what is in them.
_HARMLESS = frozenset(("TMPDIR",))
_SEARCH_PATH = re.compile(r"PATH|(?:DY)?LD_\w+")
_ENVIRONMENT_IN_OTHER_LANGUAGES = re.compile(r"\benviron|getenv|expandvars|\bENV\b|\.env\b")
_OWN_PATH = r"\$(?:0|\{0\}|BASH_SOURCE|\{BASH_SOURCE(?:\[0\])?\})"
_OWN_FILE = re.compile(rf'\$\((?:realpath|readlink -f)(?: --)? "?{_OWN_PATH}"?\)')
_OWN_DIRECTORY = re.compile(rf'(?:\$\(|`)dirname(?: --)? "?({_OWN_PATH}|\0)"?[)`]|\$\{{0%/\*\}}')
_ENTERED_DIRECTORY = re.compile(r'\$\( *cd(?: -[-P])* "?([^\s"$]+)"?[^&;()]*(?:&&|;) *pwd(?: -P)? *\)')
_SUBSTITUTION_THEN_PATH = re.compile(r"""(?:\$\([^()]*\)|[)`])"?/""")
_DATA_FILE = re.compile(r"""(?:(?:^|[\s;&|(])(?:\.|source|cat|-f)\s|(?<!<)<)\s*["']?([^\s"';|&<>()]+)""", re.MULTILINE)
_SOURCED_FILE = re.compile(r"""(?:^|[;&|({]|\b(?:then|else|do))\s*(?:\.|source)\s+["']?([^\s"';]+)""", re.MULTILINE)
_CODE_SUFFIXES = (".awk", ".patch", ".pl", ".py", ".sed", ".sh")
_OWN_SEARCH_FLAG = re.compile(r"""[\s"'=(]-[ID][ "']*[\w$/.]""")
_OUTPUT_OPTION = re.compile(r"""(?<![\w-])--?o(?![\w-])""")
_OTHER_USES_OF_OUTPUT_OPTION = re.compile(r"\b(?:set|grep)(?: +-\w+)+")


def is_script(path: str) -> bool:
    return read_bytes(path, 2) == b"#!"


class Wrapper:
    """What the text of one wrapper shows.

    programs: each word that names a program, with the path that it leads to.
    data: the files that it sources, prints or hands to an interpreter.
    unknown_parts: why those may not be all that decides its output, if so.
    adds_flags: it has a -I or -D of its own. handles_output: it looks for -o.
    """

    def __init__(self, path: str) -> None:
        self._path = path
        self.unknown_parts = ""
        content = read_bytes(path) or b""
        text = re.sub(r"(?m)^\s*#.*", "", os.fsdecode(content)) if is_script(path) else ""
        if not is_script(path):
            strings = list(map(os.fsdecode, _STRING_IN_PROGRAM.findall(content)))
            words = [string for string in strings if string.startswith("/") and "tblgen" in string]
            # A program that names no tblgen is a tool in its own right.
            text = " " + " ".join(strings) if words else ""
            self._find_environment_of_program(text)
        elif _SHELL.match(content):
            self._find_environment(text)
            text = self._with_evident_values(text)
            self._find_computed_paths(text)
            words = _WORD.findall(text)
        else:
            self._find_environment_of_program(text)
            # Here a bare word is a name of the language. A string may be a path from the script's directory.
            strings = _WORD.findall(" ".join(match[0] for match in _QUOTED.finditer(text)))
            words = [*strings, *(os.path.join(os.path.dirname(os.path.realpath(path)), word) for word in strings)]
        self.adds_flags = bool(_OWN_SEARCH_FLAG.search(text))
        self.handles_output = bool(_OUTPUT_OPTION.search(_OTHER_USES_OF_OUTPUT_OPTION.sub("", text)))
        self.programs = {word: found for word in words if "\0" not in word and (found := find_program(word))}
        named = [*_DATA_FILE.findall(text), *(word for word in words if word.endswith(_CODE_SUFFIXES))]
        self.data = [file for file in named if os.path.isabs(file) and os.path.isfile(file)]

    def _find_environment_of_program(self, text: str) -> None:
        if _ENVIRONMENT_IN_OTHER_LANGUAGES.search(text):
            self.unknown_parts = f"{self._path} reads its environment"

    def _find_environment(self, text: str) -> None:
        """A variable that is read before the script sets it comes from outside."""
        text = _QUOTED.sub(lambda quoted: "''" if quoted[1] else quoted[0].replace("\\$", ""), text)
        first_set: dict[str, int] = {}
        bindings = [(match.end(), match[1]) for match in _ASSIGNMENT.finditer(text)]
        for match in _OTHER_BINDING.finditer(text):
            bindings += [(match.end(), name) for name in (match[1] or match[2]).split()]
        for end, name in sorted(bindings):
            first_set.setdefault(name, end)
            if _SEARCH_PATH.fullmatch(name):
                self.unknown_parts = f"{self._path} sets ${name}"
        for match in _VARIABLE.finditer(text):
            if match[1] not in _SET_BY_THE_SHELL | _HARMLESS and match.start() < first_set.get(match[1], len(text)):
                self.unknown_parts = f"{self._path} takes ${match[1]} from its environment"
                return

    def _with_evident_values(self, text: str) -> str:
        """The text, with the script's own place and each variable that has one plain value written out."""
        real = os.path.realpath(self._path)
        text = _OWN_FILE.sub("\0", text)
        text = _OWN_DIRECTORY.sub(lambda match: os.path.dirname(real if match[1] == "\0" else self._path), text)
        text = text.replace("\0", real)
        for name in dict.fromkeys(match[1] for match in _ASSIGNMENT.finditer(text)):
            text = _ENTERED_DIRECTORY.sub(lambda match: match[1], text)
            values = {re.sub("[\"']", "", match[2]) for match in _ASSIGNMENT.finditer(text) if match[1] == name}
            if len(values) == 1 and not re.search(r"[$`(]", value := values.pop()):
                text = re.sub(rf"\$(?:{name}\b|\{{{name}\}})", value.replace("\\", r"\\"), text)
        return re.sub(r"""(?<=[\w.])["'](?=/)""", "", _ENTERED_DIRECTORY.sub(lambda match: match[1], text))

    def _find_computed_paths(self, text: str) -> None:
        if not all(map(os.path.isabs, _SOURCED_FILE.findall(text))):
            self.unknown_parts = self.unknown_parts or f"{self._path} sources a file that it gives no full path for"
        for word in _WORD.findall(_SUBSTITUTION_THEN_PATH.sub("$/", text).replace('"', "")):
            # A bare variable is set by the script, to values that are words of their own.
            if "tblgen" in word and re.search(r"[$*?~]", word) and not re.fullmatch(r"\$\{?\w+\}?|[^/$]*", word):
                self.unknown_parts = self.unknown_parts or f"{self._path} works out the path of its tool as it runs"
