"""The compiler launcher's own CPU time on a small pass file: all that it spends, less the compile itself.

    python -m benchmarks.cxx_overhead [--against OTHER/bin/odsbuild-cxx] [--compiler clang] [--repeat 3] [--json]

The project is that of `benchmarks.pass_files`, at -O0 with assertions. The compile is timed by a script that stands
where ccache would. In a second checkout, all the time counts. After an edit to a header, a neighbouring file
goes first and pays for what is done once for all files, such as reading and checking it. The median is shown.
`--against` measures another installation's launcher too, in turns with this one.
"""

from __future__ import annotations

import argparse
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.pass_files import find_compiler
from benchmarks.pass_project import EDITS, TWELVE
from benchmarks.workload import Edit
from odsbuild.backends.mlir import Mlir, find_mlir

# The passes have four shapes, so these files include the same headers.
MEASURED, NEIGHBOUR = 2, 6
OUTPUTS = {
    "Dialect.h.inc": ["Ops.td", "-gen-dialect-decls"],
    "Ops.h.inc": ["Ops.td", "-gen-op-decls"],
    "Passes.h.inc": ["Passes.td", "-gen-pass-decls", "-name=Toy"],
}
SOURCE_EDIT = Edit(f"../lib/Simplify{MEASURED}.cpp", "using namespace mlir;\n", "int count{id}() { return 0; }\n", None)
OP_EDIT = Edit("Toy/Ops.td", f'let summary = "step {MEASURED}";', ' let extraClassDeclaration = "void f{id}();";', None)
METER = '#!/usr/bin/env bash\nTIMEFORMAT="%3U %3S"\n{ time "$@" 2>&3; } 3>&2 2>>"$0.log"\n'


class Checkout:
    """The project with a build tree beside it. The checkouts under one `home` share a launcher and its caches."""

    def __init__(self, home: Path, name: str, launcher: str, compiler: str, mlir: Mlir) -> None:
        self.home = home
        self.source = home / name / "source"
        self.tree = home / name / "build"
        self._launcher = launcher
        self._compiler = compiler
        self._mlir = mlir
        TWELVE.lay_out(self.source)
        (self.tree / "Toy").mkdir(parents=True)
        self.generate()

    def generate(self) -> None:
        for output, (name, *flags) in OUTPUTS.items():
            command = [self._mlir.tblgen, *(f"-I{path}" for path in self._mlir.include_dirs), *flags]
            command += [str(self.source / "include/Toy" / name), "--write-if-changed", "-o", f"Toy/{output}"]
            subprocess.run(command, cwd=self.tree, check=True)

    def compile(self, number: int, between: list[str], *, is_plain: bool = False) -> float:
        """The CPU time of the launcher and all that it starts."""
        directories = (self.source / "include", self.tree, *self._mlir.include_dirs)
        command = [*between, self._compiler, "-std=c++17", *(f"-I{path}" for path in directories), "-MD"]
        command += ["-MF", f"{number}.d", "-o", f"{number}.o", "-c", str(self.source / f"lib/Simplify{number}.cpp")]
        settings = {
            "ODSBUILD_CACHE_DIR": str(self.home / "cache"),
            "CCACHE_DIR": str(self.home / "ccache"),
            "CCACHE_BASEDIR": str(self.source.parent),
            # As in an installed copy, Python need not compile the launcher each time.
            "PYTHONPYCACHEPREFIX": str(self.home / "bytecode"),
            "PYTHONDONTWRITEBYTECODE": "",
        }
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = command if is_plain else [self._launcher, *command]
        subprocess.run(command, cwd=self.tree, env={**os.environ, **settings}, check=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    def own_cost(self, number: int, compiles: int) -> float:
        meter, log = self.home / "meter/ccache", self.home / "meter/ccache.log"
        if not meter.exists():
            meter.parent.mkdir()
            meter.write_text(METER)
            meter.chmod(0o755)
        log.write_text("")
        total = self.compile(number, [str(meter)])
        if len(log.read_text().splitlines()) != compiles:
            raise SystemExit(f"{self._launcher} did not compile {compiles} times in {self.tree}")
        return total - sum(map(float, log.read_text().split()))

    def cost_after(self, edit: Edit, compiles: int, is_shared: bool) -> float:
        edit.apply(self.source)
        self.generate()
        if is_shared:
            self.own_cost(NEIGHBOUR, compiles if edit is not OP_EDIT else 0)
        return self.own_cost(MEASURED, compiles)


def one_round(home: Path, turn: int, launcher: str, compiler: str, mlir: Mlir, is_own: bool) -> dict[str, float]:
    shutil.rmtree(home / "cache", ignore_errors=True)
    first, second = (Checkout(home, f"{name}{turn}", launcher, compiler, mlir) for name in ("first", "second"))
    time.sleep(1.1)  # ccache does not take its quick path for a file that was written in the same second.
    first.compile(MEASURED, ["ccache"])
    costs = {"a second checkout, with ccache": second.compile(MEASURED, ["ccache"])}
    first.own_cost(NEIGHBOUR, compiles=1)
    costs["miss: first compile of the file"] = first.own_cost(MEASURED, compiles=1)
    costs["miss: the source file edited"] = first.cost_after(SOURCE_EDIT, compiles=1, is_shared=False)
    costs["miss: an op that it uses edited"] = first.cost_after(OP_EDIT, compiles=1, is_shared=True)
    costs["miss: a hand-written function edited"] = first.cost_after(EDITS["header"], compiles=1, is_shared=True)
    costs["skip: a description edited"] = first.cost_after(EDITS["description"], compiles=0, is_shared=True)
    if is_own:  # An earlier release compiles the file.
        costs["skip: an unused prototype added"] = first.cost_after(EDITS["prototype"], compiles=0, is_shared=True)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--against", metavar="LAUNCHER", type=os.path.abspath)
    parser.add_argument("--compiler", choices=["clang", "gcc"], default="clang")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    if options.against and not shutil.which(options.against):
        parser.error(f"{options.against} is not a program")
    if not shutil.which("ccache"):
        raise SystemExit("ccache is not installed")
    mlir = find_mlir()
    compiler = find_compiler(options.compiler, mlir)
    launchers = {"odsbuild": str(Path(sys.executable).with_name("odsbuild-cxx"))}
    launchers |= {"other": options.against} if options.against else {}
    runs: dict[str, dict[str, list[float]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for turn in range(max(options.repeat, 1)):
            for name, launcher in launchers.items():
                costs = one_round(Path(scratch, name), turn, launcher, compiler, mlir, name == "odsbuild")
                for scenario, seconds in costs.items():
                    runs.setdefault(scenario, {}).setdefault(name, []).append(seconds)
    results = {
        scenario: {name: statistics.median(each) for name, each in row.items()} for scenario, row in runs.items()
    }
    if options.json:
        print(json.dumps(results))
        return
    titles = ["work", "odsbuild", *(["other", "ratio"] if options.against else [])]
    print(f"| {' | '.join(titles)} |\n" + "| --- " * len(titles) + "|")
    for scenario, row in results.items():
        other = [f"{row['other']:.3f} s", f"{row['odsbuild'] / row['other']:.2f}"] if "other" in row else ["", ""]
        cells = [scenario, f"{row['odsbuild']:.3f} s", *other]
        print(f"| {' | '.join(cells[: len(titles)])} |")


if __name__ == "__main__":
    main()
