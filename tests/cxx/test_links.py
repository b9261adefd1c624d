"""In a CMake tree with Ninja, a link runs only if one of its objects changed."""

import pytest

from tests.helpers.cmake import SmallProject
from tests.helpers.projects import run
from tests.trees.test_cmake_compilers import MAIN, PASSES

RULES = """\
set(LLVM_TARGET_DEFINITIONS Passes.td)
tablegen(MLIR Passes.h.inc -gen-pass-decls)
add_library(part STATIC part.cpp Passes.h.inc)
add_executable(app main.cpp)
target_link_libraries(app part)
set_property(GLOBAL APPEND PROPERTY JOB_POOLS few=1)
"""


@pytest.fixture
def project(tmp_path, mlir, require):
    for program in ("cmake", "ninja", "c++"):
        require(program)
    small = SmallProject(tmp_path, mlir)
    small.write("Passes.td", PASSES)
    small.write("main.cpp", MAIN)
    small.write(
        "part.cpp", MAIN.partition("extern")[0] + 'extern "C" int zero() { return IdleOptions().depth - 20; }\n'
    )
    return small


def links_after(project, name, text):
    project.write(name, text)
    count = project.build().count("Linking")
    project.assert_idle()
    return count


@pytest.mark.portable
@pytest.mark.parametrize(
    ("generator", "pool"), [("Ninja", ""), ("Ninja", "few"), ("Ninja Multi-Config", "")], ids=["plain", "pool", "multi"]
)
def test_a_link_runs_only_if_an_object_changed(project, generator, pool):
    project.declare(f"{RULES}set_property(TARGET app PROPERTY JOB_POOL_COMPILE {pool})\n", languages="CXX")
    project.configure(
        "-DCMAKE_CONFIGURATION_TYPES=Release" if "Multi" in generator else "-DUNUSED=", generator=generator
    )
    app = project.tree / ("Release/app" if "Multi" in generator else "app")
    assert project.build().count("Linking") == 2
    assert links_after(project, "Passes.td", PASSES + 'def Other : Pass<"other">;\n') == 0
    assert links_after(project, "main.cpp", MAIN + "// The same object, from a real compile.\n") == 0
    assert links_after(project, "Passes.td", PASSES.replace("10", "11")) == 1
    run([app], status=11)
    assert links_after(project, "Passes.td", PASSES.replace("20", "25")) == 2
    run([app], status=15)
    if pool:
        assert "pool = few" in project.text("build.ninja")


@pytest.mark.portable
def test_a_source_with_a_pool_of_its_own_is_not_left_out_of_date(project):
    project.declare(f"{RULES}set_property(SOURCE main.cpp PROPERTY JOB_POOL_COMPILE few)\n", languages="CXX")
    project.configure()
    project.build()
    assert links_after(project, "Passes.td", PASSES + 'def Other : Pass<"other">;\n') <= 1


def test_it_can_be_turned_off(project):
    project.declare(RULES, languages="CXX").configure("-DODSBUILD_SPARE_LINKS=OFF")
    project.build()
    assert links_after(project, "Passes.td", PASSES + 'def Other : Pass<"other">;\n') == 2
