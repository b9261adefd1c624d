"""The evaluator's entry point: it takes a .td file and gives its records."""

from __future__ import annotations

import gc
import os
from collections.abc import Iterable

from odsbuild.evaluator.definition import Database
from odsbuild.evaluator.limits import deep_recursion
from odsbuild.evaluator.parser import Parser
from odsbuild.evaluator.records import Records
from odsbuild.syntax.lexer import Run, read_runs


def load_records(
    path: str | os.PathLike[str], include_dirs: Iterable[str | os.PathLike[str]] = (), defines: Iterable[str] = ()
) -> Records:
    """Evaluate a file as `llvm-tblgen -I... -D...` does. Bad input raises a located `TableGenError`."""
    if isinstance(include_dirs, str) or isinstance(defines, str):
        raise TypeError("`include_dirs` and `defines` must be lists")
    return Records(evaluate(read_runs(os.fspath(path), [os.fspath(each) for each in include_dirs], list(defines))))


def evaluate(runs: list[Run]) -> Database:
    """The database that these runs of tokens define."""
    # Nearly all that is made here stays alive, so collecting would only walk it again and again.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with deep_recursion():
            database = Parser(runs).parse()
    finally:
        if was_collecting:
            gc.enable()
    for run in runs:
        if run.redefines:
            _, macro, offset, _ = run.stop
            database.report(
                "warning", f"{macro} was defined earlier, so this #define does nothing", (run.source, offset)
            )
    return database
