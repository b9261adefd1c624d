"""Small pass files on one dialect, as CMake projects: fast mode beside the plain build.

    python -m benchmarks.pass_files [--compilers clang gcc] [--projects twelve eight] [--keep DIR] [--json]

`twelve` has a dozen passes with different includes, and a file that defines their 12 ops. `eight` has tiny passes whose
header names all 120 ops. It is also built with `target_precompile_headers` on that header, and without odsbuild.

The trees take turns to build each object, with `ninja -j1` at -O0 and with assertions. A time is the CPU time of
`ninja` and all that it starts, in one run. "Clean" means a new tree and an empty cache, so it includes making the
bases. After every build, the libraries must define the same strong symbols, and a second `ninja` must have nothing
to do.
"""

from __future__ import annotations

import argparse
import compileall
import itertools
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.pass_project import EDITS, EIGHT, TWELVE, source_edit
from benchmarks.workload import ODSBUILD, Edit, measure
from odsbuild.backends.mlir import Mlir, find_mlir
from odsbuild.cache.store import Cache
from odsbuild.support.resources import PACKAGE_DIR

_PROJECTS = {"twelve": TWELVE, "eight": EIGHT}
_SCENARIOS: dict[str, dict[str, list[Edit]]] = {
    "twelve": {
        "clean": [],
        "a constant that all passes use": [EDITS["header"]],
        "an unused prototype": [EDITS["prototype"]],
        "a description": [EDITS["description"]],
    },
    "eight": {
        "clean": [],
        "an edit to all sources": [source_edit(index) for index in range(EIGHT.passes)],
        **{f"the {nth} edit to one": [source_edit(1)] for nth in ("first", "second", "third")},
    },
}


@dataclass(frozen=True)
class Comparison:
    """The CPU seconds of one scenario in each tree, and what odsbuild did."""

    seconds: dict[str, float]
    compiled: int
    bases_made: int


def _configure(source: Path, tree: Path, mlir: Mlir, compiler: str, *settings: str) -> None:
    command = ["cmake", "-GNinja", "-S", str(source), "-B", str(tree), f"-DMLIR_DIR={mlir.library_dir}/cmake/mlir"]
    measure([*command, f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_CXX_FLAGS=-O0", *settings], cwd=source)


def _build(trees: list[Path]) -> dict[str, float]:
    """The seconds of each. They take turns, an object at a time, since a machine's speed drifts within a build."""
    listing = measure(["ninja", "-t", "targets", "all"], cwd=trees[0]).printed
    objects = re.findall(r"^(\S+\.cpp\.o): ", listing, re.MULTILINE)
    seconds = {tree.name: 0.0 for tree in trees}
    for target, tree in itertools.product([*objects, "all"], trees):
        seconds[tree.name] += measure(["ninja", "-j1", target], cwd=tree).cpu_seconds
    for tree in trees:
        if "no work to do" not in measure(["ninja"], cwd=tree).printed:
            raise SystemExit(f"a second build of {tree} had work to do")
    return seconds


def strong_symbols(tree: Path) -> set[str]:
    listing = measure(["nm", "--portability", "libToyPasses.a"], cwd=tree).printed
    return {fields[0] for fields in map(str.split, listing.splitlines()) if fields[1:2] in (["T"], ["D"], ["B"])}


def _compare(trees: list[Path]) -> Comparison:
    ledger = Cache().ledger
    ledger.zero()
    seconds = _build(trees)
    if any(strong_symbols(tree) != strong_symbols(trees[0]) for tree in trees):
        raise SystemExit(f"the libraries in {trees[0].parent} define different symbols")
    counters = ledger.counters()
    compiled = sum(count for name, count in counters.items() if name.startswith("cxx.compiled."))
    return Comparison(seconds, int(compiled), int(counters.get("cxx.base.made", 0)))


def scenarios(root: Path, mlir: Mlir, compiler: str, project: str) -> dict[str, Comparison]:
    os.environ["ODSBUILD_CACHE_DIR"] = str(root / "cache")
    source = root / "source"
    _PROJECTS[project].lay_out(source)
    module = subprocess.check_output([ODSBUILD, "cmake-file", "--fast"], text=True).strip()
    settings = {"plain": [], "odsbuild": [f"-DCMAKE_PROJECT_INCLUDE={module}"]}
    settings |= {"by hand": ["-DTOY_PRECOMPILED_HEADER=ON"]} if project == "eight" else {}
    for name, options in settings.items():
        _configure(source, root / name, mlir, compiler, *options)
    results = {}
    for scenario, edits in _SCENARIOS[project].items():
        for edit in edits:
            edit.apply(source)
        results[scenario] = _compare([root / name for name in settings])
    return results


def find_compiler(family: str, mlir: Mlir) -> str:
    name = {"clang": "clang++", "gcc": "g++"}[family]
    found = shutil.which(name, path=os.path.dirname(os.path.realpath(mlir.tblgen))) or shutil.which(name)
    if not found:
        raise SystemExit(f"{name} is not installed")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--compilers", nargs="+", choices=["clang", "gcc"], default=["clang", "gcc"])
    parser.add_argument("--projects", nargs="+", choices=list(_PROJECTS), default=list(_PROJECTS))
    parser.add_argument("--keep", type=Path, metavar="DIR", help="work in this new directory, and leave it there")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.keep and options.keep.exists():
        parser.error(f"{options.keep} exists already")
    mlir = find_mlir()
    # As in an installed copy. Otherwise, where Python may not write bytecode, each run would compile the launcher.
    compileall.compile_dir(PACKAGE_DIR, quiet=1)
    results = {}
    with tempfile.TemporaryDirectory() as scratch:
        for family, project in itertools.product(options.compilers, options.projects):
            root = (options.keep or Path(scratch)).resolve() / family / project
            for name, row in scenarios(root, mlir, find_compiler(family, mlir), project).items():
                results[f"{family}, {project}: {name}"] = row
    if options.json:
        print(json.dumps({name: asdict(row) for name, row in results.items()}))
        return
    print("| build | plain | odsbuild | compiles | bases made | speed-up | by hand |\n" + "| --- " * 7 + "|")
    for name, row in results.items():
        plain, ours, by_hand = (row.seconds.get(tree, 0.0) for tree in ("plain", "odsbuild", "by hand"))
        gains = f"{plain / ours:.1f}x | {f'{plain / by_hand:.1f}x' if by_hand else ''}"
        print(f"| {name} | {plain:.1f} s | {ours:.2f} s | {row.compiled} | {row.bases_made} | {gains} |")


if __name__ == "__main__":
    main()
