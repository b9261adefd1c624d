"""Adds MLIR releases to rules/stock-words.txt and rules/stock-classes.json, which tell a fork or an edit from them.

Usage: .venv/bin/python scripts/stock_mlir.py MLIR_TBLGEN...
"""

from __future__ import annotations

import json
import sys
import textwrap
from pathlib import Path

from odsbuild.backends.mlir import find_mlir
from odsbuild.backends.tool_words import ends_of, strings_in
from odsbuild.cache.store import Cache
from odsbuild.keys.anonymous import pasted_field_read_by
from odsbuild.keys.index import Index
from odsbuild.keys.reads import TABLE
from odsbuild.keys.unit import Unit
from odsbuild.support.resources import rules_path
from odsbuild.syntax.preprocessor import source_disk
from odsbuild.syntax.statement import Statement


def statements_under(folder: Path, include_dir: str) -> list[Statement]:
    """Those of every .td file there, and of what they include."""
    index, disk = Index(Cache(mode="off")), source_disk()
    units = (Unit(index, disk, include_dir, str(path), [], []) for path in folder.glob("**/*.td"))
    return list({id(each): each for unit in units if not unit.error for each in unit.statements()[0]}.values())


def main() -> None:
    words_file, table_file = Path(rules_path("stock-words.txt")), Path(rules_path("stock-classes.json"))
    words = set(words_file.read_text().split())
    digests: dict[str, list[str]] = json.loads(table_file.read_text())
    for mlir in map(find_mlir, sys.argv[1:]):
        include_dir = mlir.include_dirs[0]
        strings = strings_in(mlir.tblgen)
        defined = {each.name for each in statements_under(Path(include_dir, "mlir"), include_dir)}
        # A linker stores some names only as the end of another string, and the next linker does not.
        words |= strings | (ends_of(strings) & defined)
        for each in statements_under(Path(include_dir, "mlir/IR"), include_dir):
            if each.name in TABLE.pasting_classes or pasted_field_read_by(each):
                digests[each.name] = sorted({*digests.get(each.name, ()), each.digest})
    words_file.write_text(textwrap.fill(" ".join(sorted(words)), 120, break_long_words=False) + "\n")
    table_file.write_text(json.dumps(digests, indent=2, sort_keys=True) + "\n")


if __name__ == "__main__":
    main()
