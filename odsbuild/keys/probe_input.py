"""A real input, rewritten so that each thing which a record key leaves out can be disturbed on its own.

Each class `X` becomes `X_probed`, with a new and empty parent `X`. A generator still sees the same records under the
same classes. But now a record of `X` can be added with no arguments and with every field of the wrong type, and a
generator that goes through `X` fails on it or prints something else.
"""

from __future__ import annotations

import os
import re
from functools import lru_cache
from itertools import groupby

from odsbuild.syntax.lexer import lex_run
from odsbuild.syntax.statement import PLAIN_KINDS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    from odsbuild.keys.builder import UnitKeys
    from odsbuild.keys.reads import Reads
    from odsbuild.keys.unit import Unit

    # What is disturbed: a class gets a record; a name gets a record; a record gets another name; all lines move;
    # the main file becomes an include; anonymous records get other numbers. The first three come with the name.
    Suspect = tuple[Literal["class", "name", "record", "lines", "main_file", "numbers"], str]

_SUFFIX = "_probed"
_PREFIX = "OdsbuildProbe_"
_ADDED_RECORD = re.compile(rf"{_PREFIX}(\w+)".encode())
_MORE_ANONYMOUS_RECORDS = f"class {_PREFIX}; foreach {_PREFIX}n = 0...900 in def : {_PREFIX}; "
# The front end of MLIR's tools reads these in every record.
_READ_BY_FRONT_END = frozenset(("odsDeprecated", "odsCppDeprecated"))
_TYPE_ENDS = frozenset(("bit", "int", "string", "code", "dag", ">"))
_DEPTH_CHANGE = {"<": 1, ">": -1}


class ProbeInput:
    """One unit, for a generator that is thought to read no more than `reads`. `words` are the tool's own."""

    def __init__(self, keys: UnitKeys, reads: Reads, words: list[str]) -> None:
        self._graph = graph = keys.graph
        self._name = os.path.basename(keys.unit.sources[0].path)
        self._stretches = [(is_main, list(tokens)) for is_main, tokens in _stretches(keys.unit)]
        self._parents = {each.name: each.derives.split() for each in graph.statements if each.kind == "class"}
        self._fields = _declared_fields(keys.unit)
        defined = {name for each in graph.statements for name in (each.name, *each.classes.split())}
        self._new_words = [word for word in words if word not in defined and word != "NAME"]
        # Renaming goes by the token, so it would catch a record or a field of the same name.
        shared = {each.name for each in graph.statements if each.kind != "class"}.union(*self._fields.values())
        self._classes = [name for name in self._parents if name not in shared and name not in reads.classes]
        for _, tokens in self._stretches:
            self._rename_classes(tokens)

    def suspects(self, reads: Reads, *, with_numbers: bool) -> list[Suspect]:
        """All that must make no difference to a generator that reads only this, the widest causes first."""
        found: list[Suspect] = [
            ("class", name) for name in (*self._classes, *self._new_words) if name not in reads.classes
        ]
        found += [("name", word) for word in self._new_words if word not in reads.names]
        if not reads.lines:
            found.append(("lines", ""))
        if not reads.main_file:
            found.append(("main_file", ""))
        if with_numbers:
            found.append(("numbers", ""))
        return [*found, *(("record", name) for name in self._unreached_records(reads))]

    def write(self, directory: str, suspects: list[Suspect]) -> str:
        """Write the input with those things disturbed, and return its path. Every file has the real input's name."""
        kinds = {kind for kind, _ in suspects}
        renamed = {name: name + _SUFFIX for kind, name in suspects if kind == "record"}
        start = "\n" if "lines" in kinds else ""
        main = [start, _MORE_ANONYMOUS_RECORDS if "numbers" in kinds else ""]
        main += [f"class {name}; " for name in self._classes]
        for number, (is_main, tokens) in enumerate(self._stretches):
            text = " ".join(map(renamed.get, tokens, tokens)) + "\n"
            main.append(text if is_main else _include(self._write_file(directory, str(number), start + text)))
        if "main_file" in kinds:
            main = [_include(self._write_file(directory, "inner", "".join(main)))]
        # What is added stays in the main file, where every generator looks.
        new = set(self._new_words)
        for kind, name in suspects:
            if kind == "class" and name in new:
                main.append(f"class {name}; def {_PREFIX}{name} : {name};\n")
            elif kind == "class":
                fields = "".join(f"bits<2> {field} = 1; " for field in sorted(self._all_fields(name)))
                main.append(f"def {_PREFIX}{name} : {name} {{ {fields}}}\n")
            elif kind == "name":
                main.append(f"def {name};\n")
        return self._write_file(directory, "main", "".join(main))

    def _write_file(self, directory: str, folder: str, text: str) -> str:
        path = os.path.join(directory, folder, self._name)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        with open(path, "w", encoding="latin-1", newline="") as file:
            file.write(text)
        return path

    def _unreached_records(self, reads: Reads) -> list[str]:
        """The records outside the key whose names matter to no other statement, except as identifiers."""
        graph = self._graph
        statements = graph.statements
        name_matters = {name for each in statements for name in each.looks_up.split()}
        name_matters.update(name for each in statements if "NAME" in each.uses.split() for name in each.classes.split())
        kept = graph.makers_of(name_matters).union(graph.closure(reads).members)
        return [
            name
            for name, positions in graph.definitions.items()
            if all(statements[at].kind == "def" and at not in kept for at in positions)
            and "NAME" not in statements[positions[0]].uses.split()
        ]

    def _all_fields(self, name: str) -> set[str]:
        fields: set[str] = set()
        family = [name]
        for member in family:
            fields |= self._fields.get(member, set())
            family += [parent for parent in self._parents.get(member, ()) if parent not in family]
        return fields - _READ_BY_FRONT_END

    def _rename_classes(self, tokens: list[str]) -> None:
        renamed = {name: name + _SUFFIX for name in self._classes}
        declarations = [
            at + 1 for at, token in enumerate(tokens[:-2]) if token == "class" and tokens[at + 1] in renamed
        ]
        parents = [tokens[at] for at in declarations]
        tokens[:] = map(renamed.get, tokens, tokens)
        for at, parent in zip(declarations, parents, strict=True):
            # A class that is only announced must stay empty, so that it can be filled in.
            if tokens[at + 1] == ";" and len(self._graph.definitions[parent]) > 1:
                continue
            end, depth = at + 1, 0
            while end < len(tokens) - 1 and (depth or tokens[end] == "<"):
                depth += _DEPTH_CHANGE.get(tokens[end], 0)
                end += 1
            tokens[end] = f": {parent} {',' if tokens[end] == ':' else tokens[end]}"


@lru_cache(maxsize=1)
def _stretches(unit: Unit) -> list[tuple[bool, list[str]]]:
    """The tokens, in stretches that lie in the main file or outside it. One input's generators ask in a row."""
    return [
        (is_main, [token for source, offset in runs for token in lex_run(source, offset).tokens])
        for is_main, runs in groupby(unit.runs, lambda run: run[0].parent is None)
    ]


@lru_cache(maxsize=1)
def _declared_fields(unit: Unit) -> dict[str, set[str]]:
    """Those of each class. A field is declared by a type and a name, then `=` or `;`."""
    classes = {each.name for each in unit.statements()[0] if each.kind == "class"}
    found: dict[str, set[str]] = {}
    for _, tokens in _stretches(unit):
        fields: set[str] = set()
        for at, token in enumerate(tokens[:-2]):
            if token == "class":
                fields = found.setdefault(tokens[at + 1], set())
            elif token in PLAIN_KINDS and token not in ("let", "defvar"):
                fields = set()
            elif (token in _TYPE_ENDS or token in classes) and tokens[at + 2] in ("=", ";"):
                if tokens[at + 1].isidentifier():
                    fields.add(tokens[at + 1])
    return found


def classes_named_in(printed: bytes) -> list[Suspect]:
    """The suspects whose added record a generator speaks of."""
    return [("class", name.decode()) for name in _ADDED_RECORD.findall(printed)]


def _include(path: str) -> str:
    spelled = os.fsencode(path).decode("latin-1").replace("\\", "\\\\").replace('"', '\\"')
    return f'include "{spelled}"\n'
