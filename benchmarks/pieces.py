"""What the piece cache gains: the CPU time of the native op emitters with it and without it."""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from odsbuild.backends.mlir import find_mlir
from odsbuild.cache.store import Cache
from odsbuild.emitters.context import Context
from odsbuild.emitters.pieces import PieceCache
from odsbuild.emitters.visible_records import VisibleRecords
from odsbuild.evaluator.evaluate import load_records
from odsbuild.evaluator.records import Record, Records
from odsbuild.native.registry import load_emitter

_INSTALLED = ("mlir/Dialect/Arith/IR/ArithOps.td", "mlir/Dialect/SPIRV/IR/SPIRVOps.td")


class _NoPieceCache(PieceCache):
    """The baseline: it hashes nothing and stores nothing."""

    def each(self, records: list[Record], function: Callable[[Record], Any], *_: Any, **__: Any) -> list[Any]:
        return [function(record) for record in records]


def _emit(records: Records, kind: type[PieceCache], directory: str) -> float:
    """The CPU time of gen-op-decls and gen-op-defs."""
    emitters = [load_emitter(name) for name in ("gen-op-decls", "gen-op-defs")]
    start = time.process_time()
    view = VisibleRecords(records.database, locations=False)
    with Cache(directory) as cache:
        for emitter in emitters:
            emitter.function(Context(emitter, view, "Ops.td", [], kind(cache, emitter.name, set())))
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats = parser.parse_args().repeats
    include_dirs = find_mlir().include_dirs
    print("| input | ops | no piece cache | every piece new | every piece reused |\n| --- | --- | --- | --- | --- |")
    for name in _INSTALLED:
        rounds = []
        for _ in range(repeats):
            with tempfile.TemporaryDirectory() as directory:
                row = []
                for kind in (_NoPieceCache, PieceCache, PieceCache):
                    records = load_records(Path(include_dirs[0], name), include_dirs)
                    row.append(_emit(records, kind, directory))
                rounds.append(row)
        plain, *cached = map(min, zip(*rounds, strict=True))
        cells = " | ".join(f"{seconds:.2f} s ({seconds / plain:.2f}x)" for seconds in cached)
        print(f"| `{Path(name).name}` | {len(records.derived_from('Op'))} | {plain:.2f} s | {cells} |", flush=True)


if __name__ == "__main__":
    main()
