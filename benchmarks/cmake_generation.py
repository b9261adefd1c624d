"""Generation on the MLIR workload as a CMake project, beside the same project configured without odsbuild."""

from __future__ import annotations

import argparse
import filecmp
import os
import shutil
import statistics
import tempfile
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.workload import EDITS, Measurement, lay_out, measure
from odsbuild.backends.mlir import Mlir, find_mlir
from odsbuild.support.resources import rules_path

_TREES = ("cmake-plain", "cmake-ours")


def write_cmake_lists(root: Path, mlir: Mlir) -> None:
    """Declare the outputs of `root`/odsbuild.toml with LLVM's tablegen(), with the policy that gives it depfiles."""
    lines = [
        "cmake_minimum_required(VERSION 3.20)",
        "project(workload NONE)",
        f'list(APPEND CMAKE_MODULE_PATH "{Path(mlir.include_dirs[0]).parent}/lib/cmake/llvm")',
        "include(TableGen)",
        f'set(MLIR_TABLEGEN_EXE "{mlir.tblgen}")',
        "set(LLVM_ENABLE_WARNINGS ON)",
        "include_directories(include)",
    ]
    for number, target in enumerate(tomllib.loads((root / "odsbuild.toml").read_text())["target"]):
        lines += ["set(TABLEGEN_OUTPUT)", f"set(LLVM_TARGET_DEFINITIONS {target['input']})"]
        lines += [f"tablegen(MLIR {output} -{generator})" for output, generator in target["outputs"].items()]
        lines.append(f"add_custom_target(generated-{number} ALL DEPENDS ${{TABLEGEN_OUTPUT}})")
    (root / "CMakeLists.txt").write_text("\n".join(lines) + "\n")


def configure_both(root: Path) -> list[Measurement]:
    for tree in _TREES:
        shutil.rmtree(root / tree, ignore_errors=True)
    module = f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild.cmake')}"
    plain, ours = (["cmake", "-GNinja", "-B", tree] for tree in _TREES)
    return [measure(plain, cwd=root), measure([*ours, module], cwd=root)]


def build_both(root: Path) -> list[Measurement]:
    """Exits unless the outputs are the same, and a second `ninja` is idle."""
    builds = [measure(["ninja"], cwd=root / tree) for tree in _TREES]
    plain, ours = (root / tree for tree in _TREES)
    outputs = [str(path.relative_to(plain)) for path in plain.glob("mlir/**/*.inc")]
    _, differing, missing = filecmp.cmpfiles(plain, ours, outputs, shallow=False)
    if not outputs or differing or missing:
        raise SystemExit(f"of {len(outputs)} outputs, these differ: {', '.join(differing + missing)}")
    if "no work to do" not in measure(["ninja"], cwd=ours).printed:
        raise SystemExit("a second ninja had work to do")
    return builds


def _report(name: str, run: Callable[[], list[Measurement]], repeats: int) -> None:
    pairs = [run() for _ in range(repeats)]
    plain, ours = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    peak = max(pair[1].peak_megabytes for pair in pairs)
    print(f"| {name} | {plain:.2f} s | {ours:.2f} s | {plain / ours:.2f}x | {peak:.0f} MB |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many is reported")
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        cache = os.environ["ODSBUILD_CACHE_DIR"] = os.path.join(scratch, "cache")
        root, mlir = Path(scratch, "project"), find_mlir()
        lay_out(root, mlir)
        write_cmake_lists(root, mlir)

        def build_after(*steps: Callable[[Path], object]) -> list[Measurement]:
            for step in steps:
                step(root)
            return build_both(root)

        print("| scenario | plain | odsbuild | speed-up | largest process |\n| --- | --- | --- | --- | --- |")
        _report("configuring", partial(configure_both, root), repeats)
        _report(
            "cold", partial(build_after, configure_both, lambda _: shutil.rmtree(cache, ignore_errors=True)), repeats
        )
        for name, edit in EDITS.items():
            _report(name, partial(build_after, edit.apply), repeats)
        _report("new tree, warm cache", partial(build_after, configure_both), repeats)


if __name__ == "__main__":
    main()
