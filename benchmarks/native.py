"""A 200-op dialect, from an edit of one op's format to the linked tool: native shards beside mlir-tblgen's one file."""

from __future__ import annotations

import argparse
import os
import re
import resource
import shlex
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from benchmarks.workload import ODSBUILD, measure
from odsbuild.backends.mlir import Mlir, find_mlir
from odsbuild.cache.store import Cache
from odsbuild.emitters.pieces import EMITTED_COUNTER

_HEAD = """\
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"
def Big_Dialect : Dialect { let name = "big"; let cppNamespace = "::big"; }
"""

# The ops take these shapes in turn: traits, arguments, results and format.
_SHAPES = (
    ("Pure, SameOperandsAndResultType", "AnyType:$lhs, AnyType:$rhs", "AnyType:$out", "$lhs `,` $rhs `:` type($out)"),
    ("Pure", "AnyInteger:$input, I32Attr:$width", "AnyInteger:$out", "$input $width `:` type($input) `to` type($out)"),
    ("", "Variadic<AnyType>:$inputs, OptionalAttr<StrAttr>:$label", "", "`(` ($inputs^ type($inputs))? `)`"),
    ("Pure", "AnyRankedTensor:$source, Variadic<Index>:$at", "F32:$out", "$source `[` $at `]` `:` type($source)"),
)

_HEADER = """\
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "BigDialect.h.inc"
#define GET_OP_CLASSES
#include "BigOps.h.inc"
"""

_DEFINITIONS = '#include "Big.h"\n#define GET_OP_CLASSES\n#include "{}"\n'

_REGISTRATION = """\
#include "Big.h"
#include "BigDialect.cpp.inc"
void big::BigDialect::initialize() {
  addOperations<
#define GET_OP_LIST
#include "BigOps.cpp.inc"
      >();
}
"""

_MAIN = """\
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "BigDialect.h.inc"
int main(int, char **argv) {
  mlir::MLIRContext context;
  context.loadDialect<big::BigDialect>();
  auto module = mlir::parseSourceString<mlir::ModuleOp>(argv[1], &context);
  if (module)
    module->print(llvm::outs());
  return !module;
}
"""

_OUTPUTS = {
    "BigOps.h.inc": "gen-op-decls",
    "BigOps.cpp.inc": "gen-op-defs",
    "BigDialect.h.inc": "gen-dialect-decls",
    "BigDialect.cpp.inc": "gen-dialect-defs",
}

# The op whose format is edited has the third shape, and needs no operands.
_EDITED_OP = 2


@dataclass(frozen=True)
class _Timing:
    seconds: float
    cpu_seconds: float
    compiled: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s ({self.cpu_seconds:.0f} s CPU), {self.compiled} compiled"


def _write_ops(root: Path, count: int, keyword: str) -> None:
    ops = []
    for number in range(count):
        traits, arguments, results, syntax = _SHAPES[number % len(_SHAPES)]
        lead = f"`{keyword}` " if number == _EDITED_OP else ""
        ops.append(
            f'def Big_Op{number} : Op<Big_Dialect, "op{number}", [{traits}]> {{\n'
            f"  let arguments = (ins {arguments});\n  let results = (outs {results});\n"
            f'  let assemblyFormat = "{lead}{syntax} attr-dict";\n}}\n'
        )
    (root / "Big.td").write_text(_HEAD + "".join(ops))


def _compile_rules(cxx: str, linker: str, launcher: str, sources: list[str], generated: str) -> list[str]:
    return [
        f"rule cxx\n  command = {launcher} {shlex.quote(cxx)} -std=c++17 $cxxflags -MD -MF $out.d -c $in -o $out",
        "  depfile = $out.d\n  deps = gcc\n  description = CXX $out",
        f"rule link\n  command = {shlex.quote(cxx)} -fuse-ld={linker} $in $ldflags -lMLIR -lLLVM -o $out",
        *(f"build {name}.o: cxx ../{name}.cpp || {generated}" for name in sources),
        f"build big-opt: link {' '.join(f'{name}.o' for name in sources)}\ndefault big-opt\n",
    ]


def _lay_out(root: Path, mlir: Mlir, cxx: str, linker: str, shards: int) -> None:
    """The baseline keeps its registration apart from its definitions, so that the two compile side by side."""
    files = {"Big.h": _HEADER, "main.cpp": _MAIN, "Dialect.cpp": _REGISTRATION}
    files["Ops.cpp"] = _DEFINITIONS.format("BigOps.cpp.inc")
    files |= {f"Shard{index}.cpp": _DEFINITIONS.format(f"BigOps.shard{index}.cpp.inc") for index in range(shards)}
    includes = " ".join(f"-I{shlex.quote(path)}" for path in mlir.include_dirs)
    library = shlex.quote(str(mlir.library_dir))
    files["plain/build.ninja"] = "\n".join(
        [
            f"cxxflags = -I. {includes}\nldflags = -L{library} -Wl,-rpath,{library}",
            f"rule generate\n  command = {shlex.quote(mlir.tblgen)} -$name {includes} $in --write-if-changed -o $out",
            "  restat = 1",
            *(f"build {output}: generate ../Big.td\n  name = {name}" for output, name in _OUTPUTS.items()),
            *_compile_rules(cxx, linker, "", ["Dialect", "Ops", "main"], " ".join(_OUTPUTS)),
        ]
    )
    sources = ["Dialect", *(f"Shard{index}" for index in range(shards)), "main"]
    files["build/tool.ninja"] = "\n".join(
        [
            "include odsbuild.ninja\ncxxflags = $odsbuild_cxxflags\nldflags = $odsbuild_ldflags",
            *_compile_rules(cxx, linker, "$odsbuild_cxx", sources, "odsbuild"),
        ]
    )
    outputs = "".join(f'"{output}" = "{name}"\n' for output, name in _OUTPUTS.items())
    target = f'[[target]]\ninput = "Big.td"\nbackend = "native"\nshards = {shards}\n'
    files["odsbuild.toml"] = f"{target}[target.outputs]\n{outputs}"
    for name, text in files.items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)


def _build(directory: Path, *commands: list[str], keyword: str) -> _Timing:
    """Build, then see that the tool has the format that the .td file has now."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    measured = measure(*commands, cwd=directory)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    text = f"big.op{_EDITED_OP} {keyword}()"
    if text not in subprocess.run([directory / "big-opt", text], capture_output=True, text=True).stdout:
        raise SystemExit(f"{directory}/big-opt does not print `{text}` back")
    cpu_seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return _Timing(measured.seconds, cpu_seconds, len(re.findall(r"\] CXX ", measured.printed)))


def _pieces_emitted() -> int:
    return int(Cache().ledger.counters().get(EMITTED_COUNTER, 0))


def _default_compiler(mlir: Mlir) -> str:
    beside_tblgen = shutil.which("clang++", path=os.path.dirname(os.path.realpath(mlir.tblgen)))
    return os.environ.get("CXX") or beside_tblgen or "c++"


def main() -> None:
    mlir = find_mlir()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ops", type=int, default=200)
    parser.add_argument("--shards", type=int, default=16)
    parser.add_argument("--cxx", default=_default_compiler(mlir), help="the compiler (default: %(default)s)")
    linker = next((name for name in ("mold", "lld", "gold") if shutil.which(f"ld.{name}")), "bfd")
    parser.add_argument("--linker", default=linker, help="for both builds (default: the fastest here, %(default)s)")
    options = parser.parse_args()
    if options.ops <= _EDITED_OP:
        parser.error(f"--ops must be more than {_EDITED_OP}")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        os.environ["ODSBUILD_CACHE_DIR"] = str(root / "cache")
        _lay_out(root, mlir, options.cxx, options.linker, options.shards)
        jobs = f"-j{os.cpu_count()}"
        ninja = ["ninja", jobs, "-f", "tool.ninja"]
        configure = [ODSBUILD, "-C", str(root), "configure", "--fragment", str(root / "build/odsbuild.ninja")]
        print(f"{options.ops} ops, {options.shards} shards, {options.cxx} -O0, {options.linker} linker, ninja {jobs}\n")
        print("| build | mlir-tblgen | native | pieces emitted | speed-up |\n| --- | --- | --- | --- | --- |")
        scenarios = (("clean", "before", [configure, ninja]), ("one op's format changed", "after", [ninja]))
        for name, keyword, commands in scenarios:
            _write_ops(root, options.ops, keyword)
            plain = _build(root / "plain", ["ninja", jobs], keyword=keyword)
            earlier = _pieces_emitted()
            ours = _build(root / "build", *commands, keyword=keyword)
            emitted = _pieces_emitted() - earlier
            print(f"| {name} | {plain} | {ours} | {emitted} | {plain.seconds / ours.seconds:.1f}x |", flush=True)
        print("\nAn op is two pieces: its declarations and its definitions.")


if __name__ == "__main__":
    main()
