"""MLIR's own files give the JSON that llvm-tblgen gives. --exhaustive takes every one."""

from pathlib import Path

import pytest

from tests.evaluator.oracle import disagreement, ours, theirs

_PARTS = 4
_SPREAD = 5


def compare(llvm_tblgen, path, mlir):
    """Whether llvm-tblgen accepts the file. Some are only ever included by others."""
    include_dirs = [*mlir.include_dirs, path.parent]
    expected = theirs(llvm_tblgen, path, include_dirs)
    assert not disagreement(expected, ours(path, include_dirs)), path
    return expected.records is not None


@pytest.mark.parametrize("part", range(_PARTS))
def test_installed_files(mlir, require, exhaustive, part):
    files = sorted(Path(mlir.include_dirs[0], "mlir").rglob("*.td"))[part::_PARTS]
    chosen = files if exhaustive else files[:: len(files) // _SPREAD]
    accepted = [compare(require("llvm-tblgen"), path, mlir) for path in chosen]
    assert sum(accepted) > len(accepted) / 2


@pytest.mark.parametrize("name", ["Arith/IR/ArithOps.td", "SPIRV/IR/SPIRVOps.td"])
def test_large_dialect(mlir, require, name):
    assert compare(require("llvm-tblgen"), Path(mlir.include_dirs[0], "mlir/Dialect", name), mlir)
