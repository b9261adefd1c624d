"""Generation on the MLIR workload, beside plain Ninja + mlir-tblgen. Every output is compared after every build."""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.workload import EDITS, ODSBUILD, Edit, Measurement, differing_outputs, lay_out, measure
from odsbuild.backends.mlir import find_mlir
from odsbuild.cache.store import Cache


def _tool_runs() -> tuple[int, int]:
    """Generator runs and front-end checks so far."""
    counters = Cache().ledger.counters()
    ran = sum(count for name, count in counters.items() if name.startswith("generate.ran."))
    return int(ran), int(counters.get("generate.checks", 0))


def _cold(root: Path) -> Path:
    shutil.rmtree(Cache().directory, ignore_errors=True)
    return _unbuilt(root)


def _unbuilt(root: Path) -> Path:
    shutil.rmtree(root / "build", ignore_errors=True)
    shutil.rmtree(root / "plain/mlir", ignore_errors=True)
    return root


def _second_checkout(root: Path) -> Path:
    second = root.with_name("second")
    shutil.rmtree(second, ignore_errors=True)
    shutil.copytree(root, second, ignore=shutil.ignore_patterns("build", "*.inc", ".ninja_*"))
    return second


def _edited(edit: Edit, root: Path) -> Path:
    edit.apply(root)
    return root


def _build_both(root: Path) -> tuple[Measurement, Measurement]:
    plain = measure(["ninja"], cwd=root / "plain")
    if (root / "build").exists():
        ours = measure(["ninja"], cwd=root / "build")
    else:
        ours = measure([ODSBUILD, "build"], cwd=root)
    if differing := differing_outputs(root):
        raise SystemExit(f"these differ from mlir-tblgen's: {', '.join(map(str, differing))}")
    if "no work to do" not in measure(["ninja"], cwd=root / "build").printed:
        raise SystemExit("a second ninja had work to do")
    return plain, ours


def _report(name: str, prepare: Callable[[Path], Path], root: Path, repeats: int) -> None:
    pairs = []
    for _ in range(repeats):
        tree = prepare(root)
        before = _tool_runs()
        pairs.append(_build_both(tree))
    runs, checks = (now - earlier for now, earlier in zip(_tool_runs(), before, strict=True))
    plain_runs = pairs[-1][0].printed.count("--write-if-changed")
    plain, ours = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
    plain_cpu, our_cpu = (statistics.median(pair[side].cpu_seconds for pair in pairs) for side in (0, 1))
    peak = max(pair[1].peak_megabytes for pair in pairs)
    print(
        f"| {name} | {plain_runs} runs, {plain:.2f} s | {runs} runs, {checks} checks, {ours:.2f} s "
        f"| {plain / ours:.2f}x | {plain_cpu:.2f} s, {our_cpu:.2f} s: {plain_cpu / our_cpu:.2f}x | {peak:.0f} MB |",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many is reported")
    repeats = parser.parse_args().repeats
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ODSBUILD_CACHE_DIR"] = os.path.join(scratch, "cache")
        root = Path(scratch, "first")
        lay_out(root, find_mlir())
        print("| scenario | plain Ninja | odsbuild | speed-up | in CPU time | largest process |\n" + "| --- " * 6 + "|")
        _report("cold", _cold, root, repeats)
        for name, edit in EDITS.items():
            _report(name, partial(_edited, edit), root, repeats)
        _report("second checkout, warm cache", _second_checkout, root, repeats)


if __name__ == "__main__":
    main()
