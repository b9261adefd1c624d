"""Times the compiler launcher beside the plain compiler and beside ccache.

    python -m benchmarks.cxx_launcher [--compiler g++] [--repeat 3] [--json]

Every compile is at -O1 -DNDEBUG, and each object from the launcher is compared with the plain compiler's. "From clean"
means an empty cache and a new build tree. The tools take turns, and the median wall time is shown. A compile that
takes many seconds and is far from the others is timed only once. "Sliced" is the launcher with `--split`, which gives
the compiler slices of the generated headers and no base. None of these files is split.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from odsbuild.backends.mlir import Mlir, find_mlir
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.support.resources import PACKAGE_DIR

INCLUDE_COUNT = 1000
DIALECT = """\
include "mlir/IR/OpBase.td"
def Toy_Dialect : Dialect { let name = "toy"; let cppNamespace = "::toy"; }
foreach index = 0...39 in
  def Toy_Number#index#Op : Op<Toy_Dialect, "number" # index> { let arguments = (ins I32:$input, I32Attr:$count); }
"""
TOY_SOURCE = """\
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#define GET_OP_CLASSES
#include "Ops.h.inc"
"""
GPU_SOURCE = """\
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SPIRV/IR/SPIRVOps.h"
bool synchronises(mlir::Operation *op) { return mlir::isa<mlir::spirv::ControlBarrierOp, mlir::NVVM::Barrier0Op>(op); }
"""
PLAIN_SOURCE = """\
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"
std::string summary(llvm::ArrayRef<llvm::StringRef> words) {
  llvm::StringMap<int> counts;
  llvm::DenseMap<int, llvm::SmallVector<llvm::StringRef>> byCount;
  for (llvm::StringRef word : words) byCount[++counts[word]].push_back(word);
  auto sorted = llvm::to_vector(words);
  llvm::sort(sorted);
  return llvm::formatv("{0} {1}", sorted.front(), byCount.size());
}
"""
ALL_USED_SOURCE = f"""{TOY_SOURCE}
template <typename... Ops> size_t letters() {{ return (Ops::getOperationName().size() + ...); }}
size_t all() {{ return letters<{", ".join(f"toy::Number{index}Op" for index in range(40))}>(); }}
"""


@dataclass
class Timing:
    wall: float
    cpu: float


class Project:
    def __init__(self, root: Path, compiler: str, mlir: Mlir) -> None:
        self.root = root
        (root / "gen").mkdir()
        self.compiler = compiler
        self.mlir = mlir
        self.include_flags = [f"-I{directory}" for directory in (root, root / "gen", *mlir.include_dirs)]
        launcher = str(Path(sys.executable).with_name("odsbuild-cxx"))
        self.launchers = {"plain": [], "odsbuild": [launcher], "sliced": [launcher, "--split"]}
        if shutil.which("ccache"):
            self.launchers["ccache"] = ["ccache"]

    def generate(self, text: str) -> None:
        (self.root / "Toy.td").write_text(text)
        command = [self.mlir.tblgen, "-gen-op-decls", *self.include_flags, "Toy.td", "-o", "gen/Ops.h.inc"]
        subprocess.run(command, cwd=self.root, check=True)

    def write_source(self, text: str) -> None:
        (self.root / "main.cpp").write_text(text)
        # ccache does not take its quick path for a file that was written in the same second.
        time.sleep(1.1)

    def clean(self, tool: str) -> None:
        shutil.rmtree(self.root / tool, ignore_errors=True)

    def compile(self, tool: str) -> Timing:
        tree = self.root / tool
        tree.mkdir(exist_ok=True)
        caches = {"ODSBUILD_CACHE_DIR": str(tree / "cache"), "CCACHE_DIR": str(tree / "cache")}
        flags = ["-std=c++17", "-O1", "-DNDEBUG", "-w", *self.include_flags, "-MD", "-MF", "main.d"]
        command = [*self.launchers[tool], self.compiler, *flags, "-c", str(self.root / "main.cpp"), "-o", "main.o"]
        began, spent = time.perf_counter(), _children_cpu()
        subprocess.run(command, cwd=tree, env={**os.environ, **caches}, check=True)
        return Timing(time.perf_counter() - began, _children_cpu() - spent)

    def measure(self, prepare: Callable[[str], None], repeat: int, slow: tuple[str, ...] = ()) -> dict[str, Timing]:
        """`prepare` is called before each timed compile. The `slow` tools are run only once."""
        timings: dict[str, list[Timing]] = {tool: [] for tool in self.launchers}
        for turn in range(repeat):
            for tool in self.launchers:
                if turn == 0 or tool not in slow:
                    prepare(tool)
                    timings[tool].append(self.compile(tool))
        plain, *ours = ((self.root / tool / "main.o").read_bytes() for tool in ("plain", "odsbuild", "sliced"))
        if not all(differ_only_in_order(each, plain) for each in ours):
            raise SystemExit("the launcher's object differs from the plain compiler's")
        return {
            tool: Timing(statistics.median(run.wall for run in runs), statistics.median(run.cpu for run in runs))
            for tool, runs in timings.items()
        }


def _children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def write_many_includes(project: Project) -> str:
    """A source file that reads MLIR's headers, and then as many of its own as make up the count."""
    (project.root / "main.cpp").write_text(TOY_SOURCE)
    listing = [project.compiler, "-std=c++17", *project.include_flags, "-M", str(project.root / "main.cpp")]
    already = len(set(subprocess.check_output(listing, text=True).split()[2:]) - {"\\"})
    text = TOY_SOURCE
    for index in range(INCLUDE_COUNT - already):
        header = project.root / f"lib{index % 20}" / f"Header{index}.h"
        header.parent.mkdir(exist_ok=True)
        header.write_text("".join(f"/// Counts things.\nint count{index}_{line}(int, long);\n" for line in range(100)))
        text += f'#include "{header.relative_to(project.root)}"\n'
    return text + "mlir::Value input(toy::Number0Op op) { return op.getInput(); }\n"


def scenarios(project: Project, repeat: int) -> dict[str, dict[str, Timing]]:
    results = {}
    project.generate(DIALECT)
    project.write_source(write_many_includes(project))
    for tool in project.launchers.keys() - {"plain"}:
        project.compile(tool)
    results["1,000 includes, nothing changed"] = project.measure(lambda _: None, repeat + 2, slow=("plain",))

    def add_op(_: str) -> None:
        project.generate(f'{DIALECT}def Toy_Unused{time.time_ns()}Op : Op<Toy_Dialect, "unused">;\n')

    results["1,000 includes, an unused op added"] = project.measure(add_op, repeat + 2, slow=("plain", "ccache"))
    project.generate(DIALECT)
    project.write_source(GPU_SOURCE)
    results["SPIR-V and NVVM, from clean"] = project.measure(project.clean, 1)
    project.write_source(PLAIN_SOURCE)
    results["no generated header, from clean"] = project.measure(project.clean, repeat)
    project.write_source(ALL_USED_SOURCE)
    results["all 40 ops used, from clean"] = project.measure(project.clean, repeat, slow=("ccache",))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--compiler", default="g++")
    parser.add_argument("--repeat", type=int, default=3)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    # As in an installed copy. Otherwise, where Python may not write bytecode, each run would compile the launcher.
    compileall.compile_dir(PACKAGE_DIR, quiet=1)
    with tempfile.TemporaryDirectory() as root:
        results = scenarios(Project(Path(root), options.compiler, find_mlir()), max(options.repeat, 1))
    if options.json:
        print(json.dumps({name: {tool: asdict(run) for tool, run in row.items()} for name, row in results.items()}))
        return
    print(f"{'seconds, wall (CPU)':<36}{'plain':>16}{'ccache':>16}{'odsbuild':>16}{'sliced':>16}{'odsbuild/plain':>16}")
    for name, row in results.items():
        cells = [
            f"{row[tool].wall:.2f} ({row[tool].cpu:.2f})" if tool in row else "-"
            for tool in ("plain", "ccache", "odsbuild", "sliced")
        ]
        ours, plain = row["odsbuild"], row["plain"]
        cells.append(f"{ours.wall / plain.wall:.2f} ({ours.cpu / plain.cpu:.2f})")
        print(f"{name:<36}" + "".join(f"{cell:>16}" for cell in cells))


if __name__ == "__main__":
    main()
