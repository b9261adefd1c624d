"""The tblgen backend with the other MLIR versions that $ODSBUILD_TEST_TBLGENS lists, separated like PATH."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

from odsbuild.backends.mlir import find_mlir
from odsbuild.backends.tool import identify
from odsbuild.cache.store import Cache
from tests.helpers.projects import Project, Spy, run, write
from tests.helpers.sweeps import spread
from tests.keys.test_anonymous import why_not_on_records
from tests.keys.test_edit_cases import CASES, SPARED, files_of
from tests.keys.test_random_edits import Checkout, CMakeCheckout, edit_subject

TOOLS = [tool for tool in os.environ.get("ODSBUILD_TEST_TBLGENS", "").split(os.pathsep) if tool]
pytestmark = pytest.mark.parametrize("tool", TOOLS or [pytest.param("", marks=pytest.mark.skip(reason=__doc__))])


def test_the_edit_cases_equal_a_clean_run(tmp_path, tool, require, ask, exhaustive):
    require("ninja")
    folders = CASES if exhaustive else CASES[TOOLS.index(tool) :: len(TOOLS)]
    other = find_mlir(tool)
    succeeded, spared = 0, set()
    for folder in folders:
        case = tomllib.loads((folder / "case.toml").read_text())
        project = Project(tmp_path / folder.name, other)
        include_dirs = [f"src/{directory}" for directory in case["include_dirs"]]
        outputs = {"out.inc": [case["generator"], *case["flags"]]}
        project.declare(outputs, f"src/{case['input']}", include_dirs, top=f'tblgen = "{tool}"')
        for state in ("before", "after"):
            shutil.rmtree(project.root / "src", ignore_errors=True)
            for name, content in files_of(folder / state).items():
                write(project.root / "src" / name, content)
            built = project.ninja(status=None) if project.tree.exists() else project.build(status=None)
            assert (built.returncode == 0) == (project.clean_run("out.inc").returncode == 0), built.text
            if built.returncode == 0:
                succeeded += 1
                project.assert_equals_clean()
                project.assert_idle()
                if state == "after" and folder.name in SPARED:
                    (story,) = ask(project.root, "explain")["outputs"]
                    spared.add((folder.name, story["outcome"] != "ran" or story["cause"] == "new"))
    assert succeeded > len(folders)
    assert spared == {(folder.name, True) for folder in folders if folder.name in SPARED}


@pytest.mark.parametrize("kind", spread([Checkout], [CMakeCheckout]))
@pytest.mark.parametrize("name", spread(["async"], ["complex", "index"]))
def test_random_edits_equal_a_clean_run(tool, require, exhaustive, monkeypatch, name, kind):
    require("ninja")
    monkeypatch.setenv("ODSBUILD_TBLGEN", tool)
    edit_subject(find_mlir(tool), name, 30 if exhaustive else 2, kind)


def test_the_cache_serves_a_second_checkout_and_the_launcher(tmp_path, tool, require):
    require("ninja")
    other = find_mlir(tool)
    spy = Spy(tmp_path / "spy", other.tblgen)
    for name, runs in (("first", 3), ("second", 0)):
        project = Project(tmp_path / name, other, spy)
        project.with_demo(include_dirs=["include", *other.include_dirs]).build()
        project.assert_equals_clean()
        assert len(spy.take()) == runs
    words = ["-gen-op-decls", f"-I{project.root}/include", f"-I{other.include_dirs[0]}", project.root / project.source]
    printed = run(["odsbuild-tblgen", spy.path, *words]).stdout
    assert spy.take() == []
    assert printed == project.output("Ops.h.inc").read_bytes()


def test_the_tool_and_its_library_are_known_as_released(tool):
    other = find_mlir(tool)
    facts = identify(tool, Cache())
    assert (facts.is_stock, facts.foreign_words) == (True, [])
    assert why_not_on_records(Path(other.include_dirs[0], "mlir/Dialect/Complex/IR/ComplexOps.td"), other, "Op") == ""


def test_rewriters_name_their_own_checkout(tmp_path, tool, require):
    require("ninja")
    for name in ("first", "second"):
        project = Project(tmp_path / name, find_mlir(tool))
        project.with_demo(outputs={"Patterns.inc": ["gen-rewriters"]}, top=f'tblgen = "{tool}"')
        pattern = "def : Pat<(Demo_PushOp $x), (Demo_PushOp $x)>;"
        project.append("include/Ops.td", f'include "mlir/IR/PatternBase.td"\n{pattern}\n')
        project.build()
        project.assert_equals_clean()
