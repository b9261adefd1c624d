"""`watch --then` on the C++ files of the build."""

import pytest

from tests.helpers.projects import wait_for
from tests.helpers.toy import NINJA, Toy
from tests.helpers.watching import names

BUILD = "ninja -C build -f ../build.ninja"


@pytest.fixture
def toy(tmp_path, mlir, require):
    require("ninja"), require("g++")
    toy = Toy(tmp_path / "toy", mlir)
    toy.write("other/unused.cpp", "int unused;\n")
    return toy


def started(start, toy, command=BUILD):
    watch = start(toy.root, "--then", command)
    watch.build(), watch.event("then"), watch.event("watching")
    return watch


def saved(watch, status=0):
    """The files that set off the next run of the command."""
    files = names(watch.build()["files"])
    assert watch.event("then")["status"] == status
    return files


@pytest.mark.parametrize("launcher", ["$odsbuild_cxx --odsbuild-restat ", ""])
def test_a_save_of_a_source_or_a_header_runs_the_command(toy, start, launcher):
    toy.write("build.ninja", NINJA.replace("$odsbuild_cxx --odsbuild-restat ", launcher))
    watch = started(start, toy)
    toy.write("other/unused.cpp", "int stillUnused;\n")
    toy.write("plain.cpp", "int simple;\n")
    assert saved(watch) == ["plain.cpp"]
    assert b"simple" in (toy.tree / "all.o").read_bytes()
    # A header that only a failed compile has read.
    toy.write("other/New.h", "int fresh = ;\n")
    toy.edit("include/Passes.h", "#pragma once\n", '#pragma once\n#include "../other/New.h"\n')
    assert saved(watch, status=1) == ["Passes.h"]
    toy.write("other/New.h", "extern int fresh;\n")
    assert saved(watch) == ["New.h"]
    toy.write("other/New.h", "extern int newer;\n")
    assert saved(watch) == ["New.h"]


def test_a_command_that_writes_a_header_does_not_run_for_ever(toy, start):
    toy.write("plain.cpp", '#include "include/Stamp.h"\n')
    watch = started(start, toy, f"echo 'int stamp;' > include/Stamp.h; {BUILD}")
    assert saved(watch) == ["Stamp.h"]
    toy.append("sort.cpp", "int more;\n")
    assert saved(watch) == ["sort.cpp"]


def test_the_project_file_and_a_source_saved_during_the_first_command(toy, start):
    watch = start(toy.root, "--then", f"{BUILD}; touch reached; until [ -e open ]; do sleep 0.02; done")
    wait_for((toy.root / "reached").exists)
    toy.append("sort.cpp", "int more;\n")
    toy.append("odsbuild.toml", "nonsense\n")
    (toy.root / "open").touch()
    watch.build(), watch.event("then"), watch.event("watching")
    assert names(watch.build(succeeded=False)["files"]) == ["odsbuild.toml", "sort.cpp"]
