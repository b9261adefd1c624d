"""CPU time and memory on the MLIR workload, and on a project that holds it ten times over."""

from __future__ import annotations

import argparse
import os
import re
import shutil
import tempfile
from pathlib import Path

from benchmarks.workload import EDITS, ODSBUILD, Edit, Measurement, lay_out, measure
from odsbuild.backends.mlir import find_mlir

# One run of a quick edit is mostly noise, so it is repeated until one of these is reached.
_MOST_RUNS = 5
_ENOUGH_SECONDS = 10


def _multiply(original: Path, root: Path, copies: int) -> list[Path]:
    """Each copy has its own bytes in every file and its own flag, so the cache shares nothing between them."""
    targets = (original / "odsbuild.toml").read_text().partition("\n")[2]
    project = ""
    for number in range(copies):
        name = f"copy{number}"
        shutil.copytree(original / "include", root / name / "include")
        for source in (root / name).rglob("*.td"):
            source.write_bytes(f"// {name}\n".encode() + source.read_bytes())
        own = f'include_dirs = ["{name}/include"]\nflags = ["-D{name}"]\ninput = "{name}/'
        project += re.sub(r'(?m)^"', f'"{name}/', targets.replace('input = "', own))
    (root / "odsbuild.toml").write_text(project)
    return [root / f"copy{number}" for number in range(copies)]


def _median_run(edit: Edit, folders: list[Path], tree: Path) -> Measurement:
    runs: list[Measurement] = []
    while len(runs) < _MOST_RUNS and sum(run.cpu_seconds for run in runs) < _ENOUGH_SECONDS:
        for folder in folders:
            edit.apply(folder)
        runs.append(measure(["ninja"], cwd=tree))
    return sorted(runs, key=lambda run: run.cpu_seconds)[len(runs) // 2]


def _scenarios(original: Path, root: Path, copies: int) -> dict[str, Measurement]:
    os.environ["ODSBUILD_CACHE_DIR"] = str(root / "cache")
    folders = _multiply(original, root, copies)
    results = {"cold": measure([ODSBUILD, "build"], cwd=root)}
    for name, edit in EDITS.items():
        results[name] = _median_run(edit, folders[:1] if name == "one op" else folders, root / "build")
    shutil.rmtree(root / "build")
    results["new tree, warm cache"] = measure([ODSBUILD, "build"], cwd=root)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--copies", type=int, default=10)
    copies = parser.parse_args().copies
    with tempfile.TemporaryDirectory() as scratch:
        original = Path(scratch, "original")
        lay_out(original, find_mlir())
        small = _scenarios(original, Path(scratch, "small"), 1)
        large = _scenarios(original, Path(scratch, "large"), copies)
    print(f"| scenario | once | {copies} times | time | memory |\n| --- | --- | --- | --- | --- |")
    for name, once in small.items():
        many = large[name]
        print(
            f"| {name} | {once.cpu_seconds:.2f} s, {once.peak_megabytes:.0f} MB "
            f"| {many.cpu_seconds:.2f} s, {many.peak_megabytes:.0f} MB "
            f"| {many.cpu_seconds / once.cpu_seconds:.1f}x | {many.peak_megabytes / once.peak_megabytes:.1f}x |"
        )


if __name__ == "__main__":
    main()
