import pytest

from tests.helpers.projects import Project, write

PASSES = 'include "mlir/Pass/PassBase.td"\ndef P : Pass<"p">;\n'


@pytest.fixture
def passes(tmp_path, mlir, require):
    """A project with one pass in P.td, and nothing declared yet."""
    require("ninja")
    project = Project(tmp_path / "project", mlir)
    project.write("P.td", PASSES)
    return project


@pytest.fixture
def script(tmp_path, mlir):
    """`script("name", text)` makes a program in a folder of tools. @TBLGEN and @TOOLS stand for paths."""

    def make(name, text):
        path = tmp_path / "tools" / name
        text = text.replace("@TBLGEN", mlir.tblgen).replace("@TOOLS", str(tmp_path / "tools"))
        write(path, f"{text}\n" if text.startswith("#!") else f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)
        return path

    return make
