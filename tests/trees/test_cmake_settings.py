"""The module chooses the mode, and a setting of the user's wins wherever it comes from."""

import json
import re

import pytest

from odsbuild.support.resources import rules_path
from tests.helpers.cmake import ALL, DOC
from tests.helpers.projects import run

DEFAULT, FAST = (f"-DCMAKE_PROJECT_INCLUDE={rules_path(name)}" for name in ("odsbuild.cmake", "odsbuild-fast.cmake"))
BOTH = {"--precompile", "--split"}
RULES = f"{DOC}{ALL}add_library(top OBJECT a.cpp)\n"


@pytest.fixture
def project(small, require):
    require("c++")
    small.write("a.cpp", "")
    return small.declare(RULES, languages="CXX")


def options(project, *words, target="top"):
    """Configures, and returns the options of fast mode that the target's compile has."""
    run(["cmake", "-GNinja", "-S", project.root, "-B", project.tree, "-DCMAKE_CXX_COMPILER_WORKS=1", *words])
    return BOTH.intersection(run(["ninja", "-t", "commands", target], project.tree).text.split())


@pytest.mark.portable
def test_the_mode_follows_the_module_and_a_choice_outlives_it(project, read):
    assert read(project.root, "cmake-file", "--fast").strip() == rules_path("odsbuild-fast.cmake")
    runs = [
        ([FAST], BOTH),
        ([], BOTH),
        ([DEFAULT], set()),
        ([FAST, "-DODSBUILD_PRECOMPILE=ON"], BOTH),
        ([DEFAULT], {"--precompile"}),
        (["-DODSBUILD_SPLIT:BOOL=OFF"], {"--precompile"}),
        ([FAST], {"--precompile"}),
        (["-UODSBUILD_SPLIT"], BOTH),
        ([DEFAULT, "-DODSBUILD_PRECOMPILE="], set()),
    ]
    assert [options(project, *words) for words, _ in runs] == [expected for _, expected in runs]


SET = "set(ODSBUILD_SPLIT OFF)\nset(ODSBUILD_EXCLUDE MLIR)\n"
CACHED = 'option(ODSBUILD_SPLIT "" OFF)\nset(ODSBUILD_EXCLUDE MLIR CACHE STRING "")\n'
WAYS = {
    "cache file": (CACHED, "-C"),
    "toolchain file": (SET, "-DCMAKE_TOOLCHAIN_FILE="),
    "toolchain file, cached": (CACHED, "-DCMAKE_TOOLCHAIN_FILE="),
    "before project()": (SET, "early"),
    "before project(), cached": (CACHED, "early"),
    "after project()": (SET, "late"),
    "after project(), cached": (CACHED, "late"),
    "preset": ("", "--preset"),
}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.portable
def test_a_setting_wins_however_it_is_given(project, way):
    text, place = WAYS[way]
    project.write("settings.cmake", text)
    project.declare(text * (place == "late") + RULES, early=text * (place == "early"), languages="CXX")
    values = {"ODSBUILD_SPLIT": {"type": "BOOL", "value": "OFF"}, "ODSBUILD_EXCLUDE": "MLIR"}
    preset = {"name": "mine", "generator": "Ninja", "binaryDir": str(project.tree), "cacheVariables": values}
    project.write("CMakePresets.json", json.dumps({"version": 2, "configurePresets": [preset]}))
    words = {"early": [], "late": [], "--preset": ["--preset=mine"]}.get(
        place, [f"{place}{project.root}/settings.cmake"]
    )
    for given in ([FAST, *words], []):
        assert options(project, *given) == {"--precompile"}
        assert "\texcluded\t" in project.text(".odsbuild/rules")


def test_an_edit_of_the_cache_counts(project):
    assert options(project, FAST) == BOTH
    cache = project.tree / "CMakeCache.txt"
    cache.write_text(re.sub("(?m)^ODSBUILD_SPLIT:.*=", r"\g<0>OFF", cache.read_text()))
    assert options(project) == {"--precompile"}


def test_a_directory_may_choose_for_itself(project):
    project.write("below/CMakeLists.txt", "set(ODSBUILD_SPLIT OFF)\nadd_library(below OBJECT ../a.cpp)\n")
    project.declare(f"{RULES}add_subdirectory(below)\nset(ODSBUILD_PRECOMPILE OFF)\n", languages="CXX")
    assert (options(project, FAST), options(project, target="below")) == ({"--split"}, set())


@pytest.mark.parametrize(
    ("was_fast", "module", "expected"),
    [(True, DEFAULT, set()), (False, FAST, BOTH), (False, DEFAULT, {"--precompile"})],
)
def test_an_earlier_trees_defaults_are_not_taken_for_choices(project, was_fast, module, expected):
    options(project, DEFAULT)
    cache = project.tree / "CMakeCache.txt"
    cache.write_text(
        re.sub(r"(?m)^(//.*\n)+ODSBUILD_(SPLIT|PRECOMPILE).*\n", "", cache.read_text())
        + "//Precompile the outside headers that C++ files have in common\nODSBUILD_PRECOMPILE:BOOL=ON\n\n"
        + "//Compile each file that defines or registers many ops in pieces\nODSBUILD_SPLIT:BOOL=OFF\n\n"
        + "_ODSBUILD_FAST:INTERNAL=TRUE\n" * was_fast
    )
    assert options(project, module) == options(project) == expected


@pytest.mark.parametrize("setting", ["ODSBUILD_BACKEND=other", "ODSBUILD_OPS_PER_SHARD=0"])
def test_a_bad_value_is_refused(project, setting):
    assert "{} is '{}'".format(*setting.split("=")) in project.configure(f"-D{setting}", status=1)
