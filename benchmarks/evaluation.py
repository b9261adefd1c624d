"""Cold evaluation beside `llvm-tblgen --dump-json`, each as a fresh process, and how it grows with the ops."""

from __future__ import annotations

import argparse
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.workload import ODSBUILD, Measurement, measure
from odsbuild.backends.mlir import find_mlir

_INSTALLED = ("mlir/Dialect/Arith/IR/ArithOps.td", "mlir/Dialect/SPIRV/IR/SPIRVOps.td")
_OP_COUNTS = (0, 500, 5000)
_LOAD = "import sys; from odsbuild.api import load_records; load_records(sys.argv[1], sys.argv[2:])"
_DIALECT = """\
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def Big_Dialect : Dialect { let name = "big"; }
"""
# Each op has constraints of its own, so that sharing equal instantiations cannot hide the growth.
_OP = """\
def Big_Op@ : Op<Big_Dialect, "op@", [Pure, AllTypesMatch<["lhs@", "result"]>]> {
  let summary = "operation @";
  let arguments = (ins I<!add(@, 1)>:$lhs@, Variadic<AnyType>:$rest, ConfinedAttr<I32Attr, [IntMaxValue<@>]>:$limit);
  let results = (outs AnyType:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}
"""


def _comparable(printed: str) -> dict[str, object]:
    document: dict[str, dict[str, object]] = json.loads(printed)
    return {name: entry if name[0] == "!" else {**entry, "!locs": None} for name, entry in document.items()}


def _report(name: str, path: Path, llvm_tblgen: str, include_dirs: tuple[str, ...], repeats: int) -> float:
    """Returns the time of loading."""
    includes = [f"-I{directory}" for directory in include_dirs]
    with tempfile.TemporaryDirectory() as scratch:
        # Into files, so that this process stays small: a child's peak memory starts at its parent's.
        theirs, ours = Path(scratch, "theirs.json"), Path(scratch, "ours.json")
        into = ["sh", "-c", 'exec "$@" > "$0"']
        commands = (
            [*into, str(theirs), llvm_tblgen, "--dump-json", str(path), *includes],
            [sys.executable, "-c", _LOAD, str(path), *include_dirs],
            [*into, str(ours), ODSBUILD, "records", "--json", str(path), *includes],
        )
        rounds = [[measure(command, cwd=Path(scratch)) for command in commands] for _ in range(repeats)]
        measure([sys.executable, "-m", __spec__.name, "--compare", str(theirs), str(ours)], cwd=Path.cwd())
    baseline, load, dump = (_typical([row[column] for row in rounds]) for column in range(len(commands)))
    cells = [
        f"{each.seconds:.2f} s, {each.seconds / baseline.seconds:.1f}x, {each.peak_megabytes:.0f} MB"
        for each in (load, dump)
    ]
    print(f"| {name} | {baseline.seconds:.2f} s, {baseline.peak_megabytes:.0f} MB | {' | '.join(cells)} |", flush=True)
    return load.seconds


def _typical(runs: list[Measurement]) -> Measurement:
    seconds = statistics.median(run.seconds for run in runs)
    cpu_seconds = statistics.median(run.cpu_seconds for run in runs)
    return Measurement(seconds, cpu_seconds, max(run.peak_megabytes for run in runs), "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--compare", nargs=2, type=Path, metavar="JSON", help="only compare two dumps")
    options = parser.parse_args()
    if options.compare:
        theirs, ours = (_comparable(path.read_text()) for path in options.compare)
        raise SystemExit(0 if theirs == ours else "the records differ from llvm-tblgen's")
    mlir = find_mlir()
    llvm_tblgen = os.path.join(os.path.dirname(os.path.realpath(mlir.tblgen)), "llvm-tblgen")
    print("| input | llvm-tblgen --dump-json | load_records | odsbuild records --json |\n| --- | --- | --- | --- |")
    for name in _INSTALLED:
        _report(Path(name).name, Path(mlir.include_dirs[0], name), llvm_tblgen, mlir.include_dirs, options.repeats)
    seconds = []
    with tempfile.TemporaryDirectory() as directory:
        for count in _OP_COUNTS:
            path = Path(directory, "Big.td")
            path.write_text(_DIALECT + "".join(_OP.replace("@", str(number)) for number in range(count)))
            seconds.append(_report(f"{count} ops", path, llvm_tblgen, mlir.include_dirs, options.repeats))
    none, few, many = seconds
    growth = f"{many / few:.1f}x as long to load, or {(many - none) / (few - none):.1f}x without the fixed cost"
    print(f"\n{_OP_COUNTS[2] // _OP_COUNTS[1]} times the ops take {growth}.")


if __name__ == "__main__":
    main()
