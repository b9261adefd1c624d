"""A dialect with a dozen passes in Bazel's sandbox: odsbuild's two configs beside plain Bazel.

    python -m benchmarks.bazel BAZEL [--compiler clang|gcc] [--configs default fast] [--layering-check] [--json]

The project is `twelve` of pass_files.py, with the installed MLIR as an external repository. Each config makes the same
edits to a new copy, and starts with an empty cache. A time is the CPU time of the compile actions, or of the
generators, as Bazel's build events give it, in one run with --jobs=1. Bazel's own server is not counted. In default
mode every object must be plain Bazel's, and in fast mode the library must define the same strong symbols.
"""

from __future__ import annotations

import argparse
import compileall
import json
import os
import shutil
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmarks.offline_bazel import OfflineBazel
from benchmarks.pass_files import find_compiler, strong_symbols
from benchmarks.pass_project import TWELVE
from benchmarks.workload import ODSBUILD, measure
from odsbuild.backends.mlir import find_mlir
from odsbuild.cache.store import Cache
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.support.resources import PACKAGE_DIR

_SAMPLE = Path(__file__).parent.parent / "sample_project"
_CONFIGS = {"plain": [], "default": ["--config=odsbuild"], "fast": ["--config=odsbuild-fast"]}
# The text to replace in the first op, and what takes its place.
_EDITS = {
    "clean": ("", ""),
    "a description, reworded": ("Combines two values.", "Makes one value of two."),
    "a description, a line longer": ("one value of two.", "one value of two.\n    Neither is changed."),
    "a new attribute on one op": ("I32Attr:$width", "I32Attr:$width, UnitAttr:$exact"),
}
_TARGETS = """\
load("//bazel:mlir.bzl", "generated")
load("//tools/odsbuild:defs.bzl", "odsbuild_tblgen")

odsbuild_tblgen(name = "tblgen", tblgen = "@mlir//:mlir-tblgen")
generated(name = "ops", tblgen = ":tblgen", td_file = "include/Toy/Ops.td", outs = {
    "include/Toy/Dialect.h.inc": "-gen-dialect-decls",
    "include/Toy/Dialect.cpp.inc": "-gen-dialect-defs",
    "include/Toy/Ops.h.inc": "-gen-op-decls",
    "include/Toy/Ops.cpp.inc": "-gen-op-defs",
})
generated(name = "passes", tblgen = ":tblgen", td_file = "include/Toy/Passes.td", outs = {
    "include/Toy/Passes.h.inc": "-gen-pass-decls -name=Toy",
})
cc_library(
    name = "headers",
    hdrs = glob(["include/Toy/*.h"]) + [":ops", ":passes"],
    strip_include_prefix = "include",
    deps = ["@mlir"],
)
cc_library(name = "ToyPasses", srcs = glob(["lib/*.cpp"]), linkstatic = True, deps = [":headers", "@mlir"])
"""


@dataclass(frozen=True)
class BazelCost:
    """One scenario in one config. The compiler ran for `compiled` objects, and `changed` ones have other bytes."""

    compile_seconds: float
    generate_seconds: float
    compiled: int
    changed: int


def _lay_out(workspace: Path, compiler: str) -> None:
    TWELVE.lay_out(workspace)
    shutil.copytree(_SAMPLE / "bazel", workspace / "bazel", dirs_exist_ok=True)
    for name in ("WORKSPACE", ".bazelrc"):
        shutil.copy(_SAMPLE / name, workspace)
    (workspace / "BUILD.bazel").write_text(_TARGETS)
    shutil.rmtree(workspace / ".odsbuild", ignore_errors=True)
    measure([ODSBUILD, "bazel", "--compiler", compiler, "--rules", "tools/odsbuild"], cwd=workspace)


def scenarios(
    bazel: OfflineBazel, compiler: str, configs: list[str], flags: list[str]
) -> dict[str, dict[str, BazelCost]]:
    results: dict[str, dict[str, BazelCost]] = {scenario: {} for scenario in _EDITS}
    workspace = bazel.workspace
    plain: dict[str, tuple[dict[str, bytes], set[str]]] = {}
    for config in ("plain", *configs):
        os.environ["ODSBUILD_CACHE_DIR"] = str(workspace.with_name(f"cache-{config}"))
        _lay_out(workspace, compiler)
        objects: dict[str, bytes] = {}
        for scenario, (old, new) in _EDITS.items():
            source = workspace / "include/Toy/Ops.td"
            source.write_text(source.read_text().replace(old, new, 1))
            Cache().ledger.zero()
            build = bazel.build(*(_CONFIGS[config] or [f"--repo_env=CC={compiler}"]), *flags, "//:ToyPasses")
            if build.status:
                raise SystemExit(f"{config}, {scenario}: the build failed:\n{build.printed}")
            compiled = build.actions["CppCompile"] - int(Cache().ledger.counters().get("cxx.skipped", 0))
            compiling, generating = (round(build.cpu_seconds.get(name, 0), 2) for name in ("CppCompile", "TdGenerate"))
            before, objects = (
                objects,
                {path.name: path.read_bytes() for path in (workspace / "bazel-bin/_objs").rglob("*.o")},
            )
            changed = sum(before.get(name) != content for name, content in objects.items())
            results[scenario][config] = BazelCost(compiling, generating, compiled, changed)
            symbols = strong_symbols(workspace / "bazel-bin")
            plain_objects, plain_symbols = plain.setdefault(scenario, (objects, symbols))
            pairs = [(objects[name], theirs) for name, theirs in plain_objects.items() if config == "default"]
            if symbols != plain_symbols or not all(differ_only_in_order(a, b) for a, b in pairs):
                raise SystemExit(f"{config}, {scenario}: the result is not plain Bazel's")
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("bazel", metavar="BAZEL", help="the path of Bazel 7")
    parser.add_argument("--compiler", choices=["clang", "gcc"], default="clang")
    parser.add_argument("--configs", nargs="+", choices=["default", "fast"], default=["default", "fast"])
    parser.add_argument("--layering-check", action="store_true")
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    mlir = find_mlir()
    compiler = os.path.realpath(find_compiler(options.compiler, mlir)) if options.compiler == "clang" else "gcc"
    flags = [f"--repo_env=MLIR_PREFIX={Path(mlir.include_dirs[0]).parent}"]
    flags += ["--features=layering_check"] * options.layering_check
    compileall.compile_dir(PACKAGE_DIR, quiet=1)
    with tempfile.TemporaryDirectory() as scratch, OfflineBazel(options.bazel, Path(scratch).resolve()) as bazel:
        results = scenarios(bazel, compiler, options.configs, flags)
    if options.json:
        print(
            json.dumps({name: {config: asdict(cost) for config, cost in row.items()} for name, row in results.items()})
        )
        return
    print("| build | config | compiled | changed | compile actions | speed-up | generators |\n" + "| --- " * 7 + "|")
    for scenario, row in results.items():
        for config, cost in row.items():
            gain = row["plain"].compile_seconds / cost.compile_seconds
            times = f"{cost.compile_seconds:.1f} s | {gain:.1f}x | {cost.generate_seconds:.2f} s"
            print(f"| {scenario} | {config} | {cost.compiled} | {cost.changed} | {times} |")


if __name__ == "__main__":
    main()
