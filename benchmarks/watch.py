"""`odsbuild watch` on the MLIR workload: latency beside plain Ninja, idle cost, and memory over many edits.

It reads /proc, so it needs Linux.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.workload import EDITS, ODSBUILD, differing_outputs, lay_out, measure
from odsbuild.backends.mlir import find_mlir

_EDIT = EDITS["one op"]
_OUTPUT = "build/gen/mlir/Dialect/Arith/IR/ArithOps.gen-op-decls.inc"
_PAUSE_SECONDS = 0.3
_IDLE_SECONDS = 10
_WARM_UP_EDITS = 20


class _Watcher:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process
        self.expect("watching")

    def expect(self, kind: str) -> dict[str, Any]:
        assert self._process.stdout is not None
        for line in self._process.stdout:
            event: dict[str, Any] = json.loads(line)
            if not event.get("succeeded", True):
                raise SystemExit(f"the watcher's build failed:\n{event['printed']}")
            if event["event"] == kind:
                return event
        raise SystemExit("the watcher ended")

    def cpu_seconds(self) -> float:
        """Of all its threads, and of the children that have ended."""
        fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self) -> float:
        pages = int(Path(f"/proc/{self._process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / (1 << 20)


def _latency(root: Path, watcher: _Watcher, repeats: int) -> None:
    """The two builds take turns, so neither has to share the cores."""
    output = root / _OUTPUT
    fresh, reported, plain = [], [], []
    for _ in range(repeats):
        before = output.stat().st_mtime_ns
        saved = time.perf_counter()
        _EDIT.apply(root)
        while output.stat().st_mtime_ns == before:
            if time.perf_counter() - saved > 60:
                raise SystemExit(f"{output} was not regenerated")
            time.sleep(0.002)
        fresh.append(time.perf_counter() - saved)
        watcher.expect("build")
        reported.append(time.perf_counter() - saved)
        time.sleep(_PAUSE_SECONDS)  # The watcher now starts its next worker, which must not slow the baseline.
        plain.append(measure(["ninja"], cwd=root / "plain").seconds)
        _check(root)
    baseline = statistics.median(plain)
    print(f"| plain Ninja's build for the one-op edit | {baseline:.3f} s |")
    for name, times in (("save to fresh output", fresh), ("save to the printed summary", reported)):
        print(f"| {name} | {statistics.median(times):.3f} s, {statistics.median(times) / baseline:.2f}x of that |")


def _idle(watcher: _Watcher) -> None:
    before = watcher.cpu_seconds()
    time.sleep(_IDLE_SECONDS)
    print(
        f"| idle for {_IDLE_SECONDS} s | {(watcher.cpu_seconds() - before) / _IDLE_SECONDS:.1%} of a core |", flush=True
    )


def _memory(root: Path, watcher: _Watcher, edits: int) -> None:
    sizes = []
    for _ in range(edits):
        _EDIT.apply(root)
        watcher.expect("build")
        sizes.append(watcher.megabytes())
    measure(["ninja"], cwd=root / "plain")
    _check(root)
    marks = sorted({min(_WARM_UP_EDITS, edits), (edits + 1) // 2, edits})
    readings = ", ".join(f"{sizes[mark - 1]:.1f} MB after {mark}" for mark in marks)
    print(f"| resident memory over {edits} edits | {readings}; at most {max(sizes):.1f} MB |")


def _check(root: Path) -> None:
    if differing := differing_outputs(root):
        raise SystemExit(f"these differ from mlir-tblgen's: {', '.join(map(str, differing))}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=9, help="the median of this many latencies is reported")
    parser.add_argument("--edits", type=int, default=500, help="for the memory figure; 0 leaves it out")
    parser.add_argument("--poll", action="store_true", help="measure `odsbuild watch --poll`")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["ODSBUILD_CACHE_DIR"] = os.path.join(scratch, "cache")
        root = Path(scratch, "project")
        lay_out(root, find_mlir())
        measure(["ninja"], cwd=root / "plain")
        command = [ODSBUILD, "watch", "--json", *(["--poll"] if options.poll else [])]
        with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
            try:
                watcher = _Watcher(process)
                print("| measure | result |\n| --- | --- |")
                _latency(root, watcher, options.repeats)
                _idle(watcher)
                if options.edits:
                    _memory(root, watcher, options.edits)
            finally:
                process.terminate()


if __name__ == "__main__":
    main()
