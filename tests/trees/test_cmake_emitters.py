"""The native backend and emitters in Python, in a CMake tree."""

import pytest

from tests.helpers.cmake import ALL, DOC, counted
from tests.helpers.projects import DIALECT, OPS, write

DIALECT_RULES = """\
set(LLVM_TARGET_DEFINITIONS Ops.td)
tablegen(MLIR Ops.h.inc -gen-op-decls)
tablegen(MLIR Types.h.inc -gen-typedef-decls)
"""
SHARDED = """\
list(APPEND CMAKE_MODULE_PATH PREFIX/cmake/mlir)
include(AddLLVM)
include(AddMLIR)
add_custom_target(mlir-headers)
set(MLIR_SRC_SHARDER_TABLEGEN_EXE ${MLIR_TABLEGEN_EXE})
set(LLVM_TARGET_DEFINITIONS Ops.td)
add_sharded_ops(Ops 3)
add_custom_target(generated ALL DEPENDS Ops.h.inc Ops.cpp.inc)
"""
EMITTER = """\
from odsbuild.api import emitter

@emitter("gen-names", reads=["Op"])
def names(context):
    return "".join(f"{context.option('prefix')}{op.name}\\n" for op in context.records("Op"))
"""


def emitter_rules(more):
    return f"set(LLVM_TARGET_DEFINITIONS Ops.td)\nodsbuild_tablegen(Names.txt -gen-names -prefix=op: {more})\n{ALL}"


@pytest.fixture
def project(small):
    small.write("Dialect.td", DIALECT)
    small.write("Ops.td", OPS)
    return small


def native_outputs(project):
    project.build()
    return [name for name in ("Ops.h.inc", "Types.h.inc", "Passes.md") if "native backend" in project.text(name)]


def test_the_backend_is_chosen_when_configuring(project):
    project.declare(DIALECT_RULES + DOC + ALL)
    assert "the native backend" in project.configure("-DODSBUILD_BACKEND=native")
    assert native_outputs(project) == ["Ops.h.inc", "Types.h.inc"]
    project.assert_idle()
    assert project.report("verify")["succeeded"]
    project.odsbuild("build", "--backend", "native")
    assert "-DODSBUILD_BACKEND=tblgen" in project.odsbuild("build", "--backend", "tblgen", status=2)
    project.configure(r"-DODSBUILD_KEEP_ON_TBLGEN=nothing;^Types\.")
    assert native_outputs(project) == ["Ops.h.inc"]
    project.configure("-DODSBUILD_BACKEND=tblgen")
    project.assert_like_plain("Ops.h.inc", "Types.h.inc")
    assert "Set it to tblgen or native" in project.configure("-DODSBUILD_BACKEND=python", status=1)


def test_the_tool_never_stands_in_for_the_native_backend(project):
    project.declare(DIALECT_RULES.replace("-gen-op-decls", "-gen-op-decls -time-phases") + ALL)
    project.configure("-DODSBUILD_BACKEND=native")
    assert "ODSBUILD_KEEP_ON_TBLGEN" in project.build(fails=True)


@pytest.mark.portable
def test_an_emitter_is_cached_and_explained(project):
    project.write("names.py", EMITTER)
    project.declare(emitter_rules("EMITTERS names.py")).configure()
    project.build()
    assert project.text("Names.txt") == "op:Demo_PushOp\n"
    project.assert_idle()
    project.write("Ops.td", OPS + 'def Demo_PopOp : Demo_Op<"pop">;\n')
    project.build()
    assert "Demo_PopOp" in project.text("Names.txt")
    assert "Demo_PopOp" in project.odsbuild("explain", "Names.txt")
    project.write("Ops.td", OPS)
    project.build()
    assert (counted("generate.ran."), counted("generate.restored.")) == (2, 1)
    project.write("names.py", EMITTER.replace("op.name", "op.name.upper()"))
    project.build()
    assert project.text("Names.txt") == "op:DEMO_PUSHOP\n"
    project.write("Ops.td", 'include "Gone.td"\n')
    assert "Ops.td:1" in project.build(fails=True)


def test_an_installed_emitter_and_missing_ones(project, tmp_path, monkeypatch):
    assert "does not exist" in project.declare(emitter_rules("EMITTERS gone.py")).configure(status=1)
    project.declare(emitter_rules("")).configure()
    assert "no installed emitter is named 'gen-names'" in project.build(fails=True)
    write(tmp_path / "site/named.py", EMITTER)
    write(tmp_path / "site/named-1.dist-info/METADATA", "Name: named\nVersion: 1\n")
    write(tmp_path / "site/named-1.dist-info/entry_points.txt", "[odsbuild.emitters]\ngen-names = named:names\n")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    project.build()
    assert project.text("Names.txt") == "op:Demo_PushOp\n"


def test_mlirs_own_sharding_with_the_native_backend(project):
    ops = OPS + "".join(f'def Demo_N{number}Op : Demo_Op<"n{number}">;\n' for number in range(12))
    project.write("Ops.td", ops)
    project.write("Ops.cpp", '#include "Ops.cpp.inc"\n')
    project.declare(SHARDED.replace("PREFIX", str(project.mlir.library_dir)), languages="CXX").configure(
        "-DODSBUILD_BACKEND=native"
    )
    project.build()
    assert "registerDemoDialectOperations2" in project.text("Ops.h.inc")
    before = project.text("Ops.cpp.inc").split("#ifdef GET_OP_DEFS_")[1:]
    project.write("Ops.td", ops.replace("def Demo_N0Op", 'def Demo_NewOp : Demo_Op<"new">;\ndef Demo_N0Op'))
    project.build()
    after = project.text("Ops.cpp.inc").split("#ifdef GET_OP_DEFS_")[1:]
    assert "native backend" in project.text("Ops.cpp.inc")
    assert [old == new for old, new in zip(before, after, strict=True)].count(False) == 1
