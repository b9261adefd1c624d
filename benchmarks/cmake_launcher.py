"""Generation in two Ninja trees of one CMake project: a plain one, and one that was configured with odsbuild."""

from __future__ import annotations

import argparse
import os
import shutil
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.workload import measure
from odsbuild.trees.cmake import declared_outputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("plain", type=Path, help="the plain build tree")
    parser.add_argument("ours", type=Path, help="the build tree with odsbuild")
    parser.add_argument("source", type=Path, help="a .td file; a comment is added to it and taken out again")
    parser.add_argument("--repeats", type=int, default=3, help="the median of this many is reported")
    arguments = parser.parse_args()
    trees = (arguments.plain.resolve(), arguments.ours.resolve())
    outputs = [
        os.path.relpath(path, trees[1]) for path in declared_outputs(str(trees[1])) or [] if path.endswith(".inc")
    ]
    if not outputs:
        raise SystemExit(f"{trees[1]} was not configured with odsbuild's CMake module")
    original = arguments.source.read_bytes()
    cache = os.environ["ODSBUILD_CACHE_DIR"] = tempfile.mkdtemp()

    def warm() -> None:
        shutil.rmtree(trees[1] / ".odsbuild/journals", ignore_errors=True)
        for tree in trees:
            for output in outputs:
                (tree / output).unlink(missing_ok=True)

    def cold() -> None:
        shutil.rmtree(cache)
        warm()

    def comment() -> None:
        arguments.source.write_bytes(original + f"\n// {os.urandom(4).hex()}\n".encode())

    scenarios: dict[str, Callable[[], None]] = {"cold": cold, "warm cache": warm, "a comment": comment}
    print("| scenario | steps | plain | odsbuild | time against plain |\n| --- | --- | --- | --- | --- |")
    try:
        for name, prepare in scenarios.items():
            pairs = []
            for _ in range(arguments.repeats):
                prepare()
                pairs.append([measure(["ninja", *outputs], cwd=tree) for tree in trees])
                if differing := [file for file in outputs if len({(tree / file).read_bytes() for tree in trees}) > 1]:
                    raise SystemExit(f"these differ: {', '.join(differing)}")
            plain, ours = (statistics.median(pair[side].seconds for pair in pairs) for side in (0, 1))
            steps = pairs[-1][0].printed.count("] Building")
            print(f"| {name} | {steps} | {plain:.2f} s | {ours:.2f} s | {ours / plain:.2f}x |", flush=True)
    finally:
        arguments.source.write_bytes(original)
        shutil.rmtree(cache, ignore_errors=True)


if __name__ == "__main__":
    main()
