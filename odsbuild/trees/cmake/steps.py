"""The module's helper for the steps of split files: `odsbuild-steps count` and `odsbuild-steps script NINJA`.

rules/cmake/split.cmake shows how the steps are joined. A wrong answer here costs time, and never changes an object.
"""

from __future__ import annotations

import json
import os
import re
import sys
from itertools import pairwise

from odsbuild.cache.store import Cache
from odsbuild.engine.journal import state_path
from odsbuild.engine.view import View
from odsbuild.keys.closure import RecordGraph
from odsbuild.keys.unit import Unit
from odsbuild.support.errors import OdsbuildError
from odsbuild.support.files import read_bytes, write_if_changed
from odsbuild.support.launching import TREE_OPTION, run_and_exit
from odsbuild.support.resources import rules_path
from odsbuild.trees.cmake.rules import read_listing
from odsbuild.trees.ninja import ask_ninja

# For ops that cannot be counted.
_MANY = 1 << 20
_INCLUDE_OF_OPS = re.compile(r'GET_OP_(?:CLASSES|LIST)\b[^#]*#\s*include\s*["<]([^">\n]*(?<!\.h)\.inc)[">]')
_LIST_OF_OPS = re.compile(rb"#undef GET_OP_LIST\b([^#]*)")

_WORD = r"""(?:'[^']*'|"[^"]*"|\\.|[^ '"\\])"""
_LAUNCHER = re.compile(r"/\.odsbuild/bin/odsbuild-cxx['\"]? ")
# With a linter, CMake runs the launcher itself.
_LINTED = re.compile(r'--launcher="[^";]*/\.odsbuild/bin/odsbuild-cxx;?([^"]*)".*? -- ')
_OUTPUTS = re.compile(rf" -MT {_WORD}+ -MF {_WORD}+( .*?)? -o {_WORD}+ -c ")
# A scan for modules writes the map, and it comes after the steps. The launcher ignores a map that names no module.
_MODULE_MAP = re.compile(rf" (?:-fmodules-ts|-fdeps-format=\w+|{_WORD}+\.modmap['\"]?)(?= |$)")
# A step that is cut short leaves no depfile, so it runs again. One with nothing to do still leaves what Ninja expects.
_SCRIPT = """\
# odsbuild step 1
rm -f "$2.d"
{}
[ -e "$2.d" ] || printf '%s:\\n' "$2" >"$2.d"
[ -e "$2" ] || : >"$2"
"""


def main() -> None:
    option, action, *arguments = sys.argv[1:]
    tree = option.removeprefix(TREE_OPTION)
    run_and_exit(lambda: _print_op_counts(tree) if action == "count" else _write_scripts(tree, *arguments))


def _rows(tree: str, name: str, kind: str) -> list[list[str]]:
    return [line.split("\t") for line in read_listing(state_path(tree, "steps", name), kind) or []]


def _print_op_counts(tree: str) -> int:
    """Print, as a CMake list, how many ops each definitions file has. Nothing is generated yet when CMake asks."""
    rows = _rows(tree, "definitions", "definitions")
    with Cache() as cache:
        view = View(cache)
        counter = _OpCounter(view, {row[1]: row[2:] for row in rows if row[0] == "output"})
        print(";".join(str(counter.of_source(row[1], row[2:])) for row in rows if row[0] == "source"), end="")
        view.index.save()
    return 0


class _OpCounter:
    """Counts ops. `rules` has each `.inc` output, and if -gen-op-defs makes it, its rule's directory and arguments."""

    def __init__(self, view: View, rules: dict[str, list[str]]) -> None:
        self._view = view
        self._rules = rules

    def of_source(self, source: str, include_dirs: list[str]) -> int:
        spellings = set(_INCLUDE_OF_OPS.findall(os.fsdecode(read_bytes(source) or b"")))
        return sum(self._of_include(each, [os.path.dirname(source), *include_dirs]) for each in spellings)

    def _of_include(self, spelling: str, directories: list[str]) -> int:
        for path in (os.path.normpath(os.path.join(directory, spelling)) for directory in directories):
            if path in self._rules or os.path.isfile(path):
                return self._of_file(path)
        # The directory may come from a linked target, or from a generator expression.
        return max((self._of_file(path) for path in self._rules if path.endswith(f"/{spelling}")), default=0)

    def _of_file(self, path: str) -> int:
        if (rule := self._rules.get(path)) and (declared := self._declared(*rule)) is not None:
            return declared
        listed = _LIST_OF_OPS.search(read_bytes(path) or b"")
        return listed[1].count(b",") + 1 if listed else _MANY

    def _declared(self, directory: str, *words: str) -> int | None:
        """The ops in a rule's input, unless only evaluating it would tell."""
        joined = [first + second if first in ("-I", "-D") else first for first, second in pairwise([*words, ""])]
        include_dirs, defines = ([word[2:] for word in joined if word.startswith(option)] for option in ("-I", "-D"))
        source = next((word for word in words if word.endswith(".td")), "")
        unit = Unit(
            self._view.index, self._view.disk, directory, source, [*include_dirs, rules_path("include")], defines
        )
        if unit.error:
            return None
        try:
            graph = RecordGraph(unit)
        except OdsbuildError:
            return None
        kinds = [graph.statements[position].kind for position in graph.makers_of(["Op"])]
        return kinds.count("def") if {"def", "class", "multiclass"}.issuperset(kinds) else None


def _write_scripts(tree: str, ninja: str) -> int:
    """Write the command of each file's steps. Only Ninja can tell how CMake spelled that of its object."""
    printed = ask_ninja(ninja, tree, "-t", "compdb", "-x").stdout
    compiles = {
        (_real(tree, entry["file"]), _real(tree, entry["output"])): entry["command"]
        for entry in json.loads(printed or "[]", strict=False)
        if "odsbuild-cxx" in entry["command"]
    }
    for name, source, *objects in _rows(tree, "objects", "steps"):
        commands = (compiles.get((_real(tree, source), _real(tree, each))) for each in objects)
        script = _SCRIPT.format(_as_step(next(filter(None, commands), "")))
        write_if_changed(state_path(tree, "steps", name), os.fsencode(script))
    return 0


def _real(tree: str, path: str) -> str:
    return os.path.realpath(os.path.join(tree, path))


def _as_step(command: str) -> str:
    """Shell code that runs an object's command as step $1 with the output $2, or nothing if it is not understood.

    Whatever stands before our launcher is left out, since it would take each step for a compile of the object.
    """
    if linted := _LINTED.search(command):
        rest = f"{linted[1].replace(';', ' ')} {command[linted.end() :]}"
    elif launcher := _LAUNCHER.search(command):
        rest = command[launcher.end() :]
    else:
        return ""
    rest, count = _OUTPUTS.subn(lambda found: f' -MF "$2.d"{_MODULE_MAP.sub("", found[1] or "")} -o "$2" -c ', rest)
    return f'.odsbuild/bin/odsbuild-cxx --split-step="$1" {rest} || exit' if count == 1 else ""
