"""Real CMake projects, with no word of odsbuild in them."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.helpers.cmake import OLD, tool_runs
from tests.helpers.projects import DIALECT, OPS, run, write

TOP = """\
cmake_minimum_required(VERSION 3.20)
{early}
project(demo C CXX)
{late}
find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH "${{MLIR_CMAKE_DIR}}" "${{LLVM_CMAKE_DIR}}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
set(MLIR_BINARY_DIR "${{CMAKE_BINARY_DIR}}")
# Not include_directories(), of which the newest CMake warns.
set_property(DIRECTORY PROPERTY INCLUDE_DIRECTORIES
  "${{CMAKE_SOURCE_DIR}}/override" "${{CMAKE_SOURCE_DIR}}/lib" ${{MLIR_INCLUDE_DIRS}})
add_subdirectory(include/Demo)
{end}
"""
NESTED = """\
project(nested NONE)
add_mlir_dialect(Ops demo)
add_mlir_doc(Ops DemoOps Demo/ -gen-op-doc)
include(AddMLIRPython)
declare_mlir_python_sources(DemoPython)
declare_mlir_dialect_python_bindings(ADD_TO_PARENT DemoPython ROOT_DIR "${CMAKE_SOURCE_DIR}/include"
  TD_FILE Demo/Ops.td DIALECT_NAME demo)
add_custom_target(everything ALL)
add_dependencies(everything MLIROpsIncGen DemoOpsDocGen DemoPython.demo.ops_gen DemoPython.demo.tablegen)
"""
GENERATORS = {
    "Ops.h.inc": ["-gen-op-decls"],
    "Ops.cpp.inc": ["-gen-op-defs"],
    "OpsTypes.h.inc": ["-gen-typedef-decls", "-typedefs-dialect=demo"],
    "OpsDialect.h.inc": ["-gen-dialect-decls", "-dialect=demo"],
    "DemoOps.md": ["-gen-op-doc", "-allow-hugo-specific-features"],
    "_demo_ops_gen.py": ["-gen-python-op-bindings", "-bind-dialect=demo"],
}


class CMakeProject:
    def __init__(self, root, mlir, early="", late="", end=""):
        self.root, self.mlir, self.tree = root, mlir, root / "build"
        write(root / "CMakeLists.txt", TOP.format(early=early, late=late, end=end))
        write(root / "include/Demo/CMakeLists.txt", NESTED)
        write(root / "include/Demo/Ops.td", OPS.replace('"Dialect.td"', '"parts/Middle.td"'))
        write(root / "lib/parts/Middle.td", 'include "parts/Deep.td"\n')
        write(root / "lib/parts/Deep.td", DIALECT)
        (root / "override").mkdir()

    def configure(self, *words, generator="Ninja"):
        module = run(["odsbuild", "cmake-file"]).text.strip()
        package = f"-DMLIR_DIR={self.mlir.library_dir}/cmake/mlir"
        options = [
            package,
            f"-DCMAKE_PROJECT_INCLUDE={module}",
            "-DCMAKE_C_COMPILER_WORKS=1",
            "-DCMAKE_CXX_COMPILER_WORKS=1",
        ]
        return run(["cmake", "-G", generator, "-S", self.root, "-B", self.tree, *options, *words]).text

    def build(self):
        return run(["cmake", "--build", self.tree]).text

    def assert_right(self):
        directories = [self.root / "override", self.root / "lib", *self.mlir.include_dirs]
        for name, flags in GENERATORS.items():
            command = [
                self.mlir.tblgen,
                *flags,
                *(f"-I{path}" for path in directories),
                self.root / "include/Demo/Ops.td",
            ]
            (output,) = (self.tree / "include").rglob(name)
            assert output.read_bytes() == run(command).stdout, name

    def assert_right_and_idle(self):
        self.build()
        self.assert_right()
        assert "no work to do" in self.build()


@pytest.fixture(autouse=True)
def tools(require):
    for program in ("cmake", "ninja", "c++"):
        require(program)


@pytest.mark.parametrize(
    ("folder", "policy"),
    [("new", {}), ("with space", {"early": OLD}), ("old", {"late": OLD})],
    ids=["new", "early", "late"],
)
@pytest.mark.portable
def test_right_after_each_edit_and_then_idle(tmp_path, mlir, folder, policy):
    project = CMakeProject(tmp_path / folder, mlir, **policy)
    assert project.configure().count("-- odsbuild: caching 8 tablegen outputs (MLIR)") == 1
    project.assert_right_and_idle()
    assert tool_runs() == 8
    write(project.root / "lib/parts/Deep.td", f"// note\n{DIALECT}")
    project.assert_right_and_idle()
    assert tool_runs() == 8
    write(
        project.root / "lib/parts/Deep.td",
        DIALECT.replace("Op<Demo_Dialect, mnemonic", 'Op<Demo_Dialect, "deep_" # mnemonic'),
    )
    project.assert_right_and_idle()
    write(project.root / "override/parts/Deep.td", DIALECT.replace("::demo", "::shadow"))
    project.assert_right_and_idle()

    before = tool_runs()
    project.tree = tmp_path / "second"
    project.configure()
    project.assert_right_and_idle()
    assert tool_runs() == before


@pytest.mark.portable
def test_makefiles_see_a_nested_edit(tmp_path, mlir, require):
    require("make")
    project = CMakeProject(tmp_path, mlir)
    project.configure(generator="Unix Makefiles")
    project.build()
    write(project.root / "lib/parts/Deep.td", DIALECT.replace("::demo", "::deep"))
    project.build()
    project.assert_right()


def test_odsbuild_build_drives_a_cmake_tree(tmp_path, mlir):
    project = CMakeProject(tmp_path, mlir)
    project.configure()
    assert len(json.loads(run(["odsbuild", "build", "--json"], tmp_path).stdout)["changed"]) == 8
    deep = project.root / "lib/parts/Deep.td"
    deep.write_text(DIALECT.replace("::demo", "::aged"))
    os.utime(deep, (1, 1))
    run(["odsbuild", "build"], tmp_path)
    project.assert_right()
    more = NESTED.replace("add_mlir_doc(Ops DemoOps", "add_mlir_doc(Ops Renamed").replace(
        "DemoOpsDocGen", "RenamedDocGen"
    )
    write(tmp_path / "include/Demo/CMakeLists.txt", more)
    assert json.loads(run(["odsbuild", "build", "--json"], tmp_path).stdout)["changed"] == ["include/Demo/Renamed.md"]


def test_it_adds_no_warning(tmp_path, mlir):
    printed = CMakeProject(tmp_path, mlir).configure("-Werror=dev", "-Werror=deprecated")
    assert "odsbuild: caching" in printed
    assert "odsbuild.cmake" not in printed


def test_odsbuild_build_uses_the_trees_own_ninja(tmp_path, mlir):
    project, own = CMakeProject(tmp_path, mlir), tmp_path / "own/ninja"
    write(own, f'#!/bin/sh\nexec {shutil.which("ninja")} "$@"\n')
    write(other := tmp_path / "other/ninja", "#!/bin/sh\nexit 1\n")
    for script in (own, other):
        script.chmod(0o755)
    project.configure(f"-DCMAKE_MAKE_PROGRAM={own}")
    run(["odsbuild", "build"], tmp_path, env={**os.environ, "PATH": f"{other.parent}:{os.environ['PATH']}"})
    project.assert_right()
    own.unlink()
    assert "-DCMAKE_MAKE_PROGRAM" in run(["odsbuild", "build"], tmp_path, status=1).text


@pytest.mark.parametrize("first_release", [False, True])
def test_configuring_again_finds_a_moved_installation(tmp_path, mlir, first_release):
    project, old, new = CMakeProject(tmp_path / "project", mlir), tmp_path / "old", tmp_path / "new"
    write(old / "rules/odsbuild.cmake", Path(run(["odsbuild", "cmake-file"]).text.strip()).read_text())
    (old / ".venv/bin").mkdir(parents=True)
    (old / ".venv/bin/odsbuild").symlink_to(shutil.which("odsbuild"))
    project.configure(f"-DCMAKE_PROJECT_INCLUDE={old}/rules/odsbuild.cmake")
    if first_release:
        cache = project.tree / "CMakeCache.txt"
        text = cache.read_text().replace("//The odsbuild program\n", "//Path to a program.\n")
        cache.write_text(text.replace("_ODSBUILD_FOUND", "_UNUSED"))
    old.rename(new)
    assert "odsbuild: caching" in project.configure(f"-DCMAKE_PROJECT_INCLUDE={new}/rules/odsbuild.cmake")
    assert f"ODSBUILD_EXECUTABLE:FILEPATH={new}/" in (project.tree / "CMakeCache.txt").read_text()


# A copy of the real tool stands in for what the project would link.
OWN_TOOL = """\
set(ODSBUILD_GENERATOR_READS reads.json)
add_subdirectory(generated)
add_executable(own-tblgen own.c)
add_custom_command(TARGET own-tblgen POST_BUILD COMMAND cp {} $<TARGET_FILE:own-tblgen>)
"""
OWN_RULES = """\
set(MLIR_TABLEGEN_EXE own-tblgen)
set(OWN_TABLEGEN_EXE own-tblgen)
set(LLVM_TARGET_DEFINITIONS ../include/Demo/Ops.td)
tablegen(MLIR A.inc -gen-op-decls)
tablegen(OWN B.inc -gen-op-defs)
add_custom_target(own ALL DEPENDS A.inc B.inc)
"""


def test_tools_that_the_project_builds(tmp_path, mlir):
    project = CMakeProject(tmp_path, mlir, end=OWN_TOOL.format(mlir.tblgen))
    write(tmp_path / "generated/CMakeLists.txt", OWN_RULES)
    write(tmp_path / "reads.json", '{"tools": {"own-tblgen": {"generators": {}}}}')
    source = "int main(void) { return 0; }\n"
    write(tmp_path / "own.c", source)
    assert "caching 10 tablegen outputs (MLIR, OWN)" in project.configure()
    project.assert_right_and_idle()
    assert (project.tree / "generated/B.inc").read_bytes() == (project.tree / "include/Demo/Ops.cpp.inc").read_bytes()
    assert tool_runs() == 10
    write(tmp_path / "own.c", source)
    assert "Linking" in project.build()
    assert tool_runs() == 10
    write(tmp_path / "reads.json", '{"tools": {}}')
    project.assert_right_and_idle()
    assert tool_runs() > 10
    assert "none of LLVM's tools" in run(["odsbuild", "doctor", "-B", project.tree], tmp_path, None).text


def test_it_says_when_it_cannot_hook_in(tmp_path):
    write(tmp_path / "CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(plain NONE)\n")
    module = Path(run(["odsbuild", "cmake-file"]).text.strip())
    command = ["cmake", "-GNinja", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PROJECT_INCLUDE={module}"]
    assert "found no tablegen() call" in run(command).text
    assert "generation only" in run(["odsbuild", "doctor"], tmp_path).text
    for program in ("/nowhere/odsbuild", "true"):
        assert "odsbuild is off" in run([*command, f"-DODSBUILD_EXECUTABLE={program}"]).text
    for report, status in (("doctor", 0), ("status", 2), ("build", 2)):
        assert "does not use odsbuild" in run(["odsbuild", report], tmp_path, status).text
