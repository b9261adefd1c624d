"""Sees through what only passes a command on: a link to a compiler cache, or a script that at most keeps a log."""

from __future__ import annotations

import os
import shlex

from odsbuild.cxx.compiler.chain import CARRIERS, without_carriers
from odsbuild.cxx.text.regex import regex
from odsbuild.support.files import read_bytes
from odsbuild.support.process import find_program

_SHELL = regex(r"#! ?(?:/usr/bin/env |/\S*/)(?:ba|da)?sh(?: -[eu]+)?\n")
_LITERAL = r"""(?>(?:[\w/.+,:%=@-]|'[^']*'|"[^"$`\\]*")+)"""
# It may hold the script's arguments, but no variable and no command.
_WORD = rf"""(?>(?:{_LITERAL}|\$[*@\d]|"(?:[^"$`\\]|\\n|\$[*@#\d])*")+)"""
_STATEMENT = regex(
    rf"[\s;]+|#.*|case {_WORD} in\s|(?>(?:{_WORD}|[*?| ])+)\)"
    rf"|(?:esac|set -[eu]+|exit(?: \$\?)?|:(?: {_LITERAL})*|(?:echo|printf)(?: +{_WORD})* *>> *{_LITERAL}"
    rf'|(?:exec +)?(?P<program>(?:{_LITERAL} +)*)"\$@"(?: \|\| exit(?: \$\?)?)?) *(?=[;\n]|\Z)'
)
_LONGEST_SCRIPT = 1 << 16
_LONGEST_CHAIN = 16


def follow(program: list[str], looked_at: list[str]) -> str:
    """The binary that gets these words' arguments unchanged, or nothing. Adds each path that decides it to the list."""
    for _ in range(_LONGEST_CHAIN):
        name, *rest = without_carriers(program)
        path = _find(name, looked_at)
        if path and os.path.basename(os.path.realpath(path)) in CARRIERS:
            path = _find(os.path.basename(name), looked_at, skips_carriers=True)
        content = read_bytes(path, _LONGEST_SCRIPT) or b""
        if not content.startswith(b"#!"):
            return "" if rest else path
        called = _called_by(os.fsdecode(content)) if len(content) < _LONGEST_SCRIPT else None
        if called is None or not (program := [*called, *rest]):
            break
    return ""


def _find(name: str, looked_at: list[str], skips_carriers: bool = False) -> str:
    for folder in [""] if "/" in name else os.get_exec_path():
        looked_at.append(place := os.path.join(folder, name))
        path = find_program(os.path.join(".", place))
        if path and not (skips_carriers and os.path.basename(os.path.realpath(path)) in CARRIERS):
            return path
    return ""


def _called_by(script: str) -> list[str] | None:
    """The words that the script puts before its arguments. None if it may do anything else but add to a log."""
    found = _SHELL.match(script)
    programs = set()
    while found and found.end() < len(script):
        if (found := _STATEMENT.match(script, found.end())) and found["program"] is not None:
            programs.add(found["program"])
    return shlex.split(programs.pop()) if found and len(programs) == 1 else None
