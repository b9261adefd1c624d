"""MLIR's own files as a project: a spread of them, or all with --exhaustive."""

from benchmarks.workload import EDITS, differing_outputs, lay_out
from tests.helpers.projects import run


def test_mlirs_own_files_equal_the_tool_after_each_edit(tmp_path, mlir, require, exhaustive):
    require("ninja")
    lay_out(tmp_path, mlir, only="" if exhaustive else "Dialect/Ar")
    run(["odsbuild", "configure"], tmp_path)
    for edit in (None, *EDITS.values()):
        if edit:
            edit.apply(tmp_path)
        run(["ninja"], tmp_path / "plain")
        run(["ninja"], tmp_path / "build")
        assert differing_outputs(tmp_path) == []
        assert "no work to do" in run(["ninja"], tmp_path / "build").text
