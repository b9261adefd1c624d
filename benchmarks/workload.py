"""The MLIR workload: the installed MLIR's own .td files as a project, beside a plain Ninja build of the same."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from odsbuild.backends.mlir import Mlir

ODSBUILD = str(Path(sys.executable).with_name("odsbuild"))

_GENERATORS = {
    "mlir/Dialect/**/*Ops.td": [
        f"gen-{kind}-{half}" for kind in ("op", "enum", "typedef") for half in ("decls", "defs")
    ],
    "mlir/Interfaces/*.td": ["gen-op-interface-decls", "gen-op-interface-defs"],
    "mlir/**/Passes.td": ["gen-pass-decls"],
}


@dataclass(frozen=True)
class Edit:
    """Puts `addition`, with a fresh `{id}`, after the first `anchor` in `file`. `record` is the one that it edits."""

    file: str
    anchor: str
    addition: str
    record: str | None

    def apply(self, root: Path) -> None:
        path = root / "include" / self.file
        before, anchor, after = path.read_text().partition(self.anchor)
        if not anchor:
            raise SystemExit(f"{path} does not contain {self.anchor!r}")
        path.write_text(before + anchor + self.addition.replace("{id}", os.urandom(4).hex()) + after)


EDITS = {
    "comment in OpBase.td": Edit("mlir/IR/OpBase.td", "#define OP_BASE\n", "// remark {id}\n", None),
    "unused class in OpBase.td": Edit(
        "mlir/IR/OpBase.td", "#define OP_BASE\n", "class Unused{id} { int n = 1; }\n", "Unused"
    ),
    "one trait in a library": Edit(
        "mlir/Interfaces/InferTypeOpInterface.td",
        "/*extraOpDeclaration=*/[{\n",
        "static void hook{id}();\n",
        "InferTypeOpAdaptorBase",
    ),
    "one op": Edit(
        "mlir/Dialect/Arith/IR/ArithOps.td", 'let summary = "integer addition operation', " {id}", "Arith_AddIOp"
    ),
}


def lay_out(root: Path, mlir: Mlir, *, only: str = "") -> None:
    """Write `root`/include, `root`/odsbuild.toml and the baseline, `root`/plain/build.ninja.

    `only` keeps just the inputs with that text in their path.
    """
    include, installed = root / "include", Path(mlir.include_dirs[0])
    for source in installed.glob("*/**/*.td"):
        copy = include / source.relative_to(installed)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    candidates = [
        (source.relative_to(include), generator)
        for pattern, generators in _GENERATORS.items()
        for source in sorted(include.glob(pattern))
        if only in str(source.relative_to(include))
        for generator in generators
    ]

    def is_accepted(candidate: tuple[Path, str]) -> bool:
        command = [mlir.tblgen, f"-{candidate[1]}", f"-I{include}", str(include / candidate[0])]
        return subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode == 0

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(is_accepted, candidates))
    targets: dict[Path, list[str]] = {}
    for (source, generator), accepted in zip(candidates, verdicts, strict=True):
        if accepted:
            targets.setdefault(source, []).append(generator)
    _write_builds(root, mlir, targets)


def _write_builds(root: Path, mlir: Mlir, targets: dict[Path, list[str]]) -> None:
    """The baseline has a depfile, --write-if-changed and restat: LLVM's CMake rules at their best."""
    project = ['include_dirs = ["include"]']
    plain = [
        "rule generate",
        f"  command = {shlex.quote(mlir.tblgen)} -$name -I../include $in --write-if-changed -o $out -d $out.d",
        "  depfile = $out.d",
        "  deps = gcc",
        "  restat = 1",
    ]
    for source, generators in targets.items():
        project += ["", "[[target]]", f"input = {json.dumps(f'include/{source}')}", "[target.outputs]"]
        for generator in generators:
            output = f"{source.with_suffix('')}.{generator}.inc"
            project.append(f'"{output}" = "{generator}"')
            plain += [f"build {output}: generate ../include/{source}", f"  name = {generator}"]
    (root / "odsbuild.toml").write_text("\n".join(project) + "\n")
    (root / "plain").mkdir(exist_ok=True)
    (root / "plain/build.ninja").write_text("\n".join(plain) + "\n")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    cpu_seconds: float  # of all processes
    peak_megabytes: float  # of the largest single process
    printed: str


def measure(*commands: list[str], cwd: Path) -> Measurement:
    """Run the commands one after another."""
    started, cpu_seconds, peak, printed = time.perf_counter(), 0.0, 0, ""
    for command in commands:
        with subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, text=True) as process:
            assert process.stdout is not None
            printed += process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise SystemExit(f"{shlex.join(command)} failed in {cwd}:\n{printed}")
        cpu_seconds += usage.ru_utime + usage.ru_stime
        peak = max(peak, usage.ru_maxrss)
    return Measurement(time.perf_counter() - started, cpu_seconds, peak / 1024, printed)


def logged_steps(tree: Path) -> set[tuple[int, int, str]]:
    """The start, the end and the output of each. Ninja and CMake rewrite the log, so new ones need not be last."""
    log = tree / ".ninja_log"
    rows = [line.split("\t") for line in log.read_text().splitlines()] if log.exists() else []
    return {(int(row[0]), int(row[1]), row[3]) for row in rows if len(row) == 5}


def differing_outputs(root: Path) -> list[Path]:
    """The baseline's outputs that odsbuild's do not equal."""
    outputs = [path.relative_to(root / "plain") for path in (root / "plain").rglob("*.inc")]
    if not outputs:
        raise SystemExit(f"{root}/plain has not been built")
    return [
        name for name in outputs if (root / "plain" / name).read_bytes() != (root / "build/gen" / name).read_bytes()
    ]
