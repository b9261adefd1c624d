"""The benchmark that builds a range of commits, on a history whose counts are known."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.plain_compile import read_times

CMAKE = """\
cmake_minimum_required(VERSION 3.20)
project(toy CXX)
add_executable(toy Main.cpp One.cpp Two.cpp)
"""
HEADER = "#pragma once\ninline int one() { return 1; }\ninline int two() { return 2; }\n"
HISTORY = [
    {
        "CMakeLists.txt": CMAKE,
        "Numbers.h": HEADER,
        "Main.cpp": "int main() {}\n",
        "One.cpp": '#include "Numbers.h"\nint first() { return one(); }\n',
        "Two.cpp": '#include "Numbers.h"\nint second() { return two(); }\n',
    },
    {"Numbers.h": HEADER.replace("2", "22")},
    {"README": "Nothing to build.\n"},
    {"CMakeLists.txt": CMAKE.replace("Two.cpp", "Two.cpp New.cpp"), "New.cpp": "int third;\n"},
]


@pytest.fixture
def checkout(require, tmp_path):
    require("cmake"), require("ninja")
    source = tmp_path / "checkout"
    source.mkdir()
    for files in HISTORY:
        for name, text in files.items():
            (source / name).write_text(text)
        for words in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "edit"]):
            subprocess.run([require("git"), *words], cwd=source, check=True, capture_output=True)
    return source


def run(*words):
    command = [sys.executable, "-m", "benchmarks.commits", *map(str, words)]
    return subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)


def rows_of(*words):
    done = run("--json", *words)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def counts(rows):
    return [(len(row["plain"]["compiled"]), len(row["odsbuild"]["compiled"])) for row in rows]


@pytest.mark.parametrize("mode", ["default", "fast"])
def test_a_run_is_resumed_and_repeated(checkout, tmp_path, mode):
    work = tmp_path / "work"
    work.mkdir()
    (work / "plain-times").write_text("CMakeFiles/toy.dir/One.cpp.o 1000\nCMakeFiles/toy.dir/Two.cpp.o 3000\n")
    before = {path: path.stat().st_mtime_ns for path in checkout.rglob("*")}
    options = ["--mode", mode, "--work", work, "--target", "toy", "--", "-DCMAKE_CXX_FLAGS=-O0"]

    first = rows_of(checkout, "HEAD~3..HEAD~2", "--verify", *options)
    assert first[0]["verified"] == {"CMakeFiles/toy.dir/One.cpp.o": "the same"}
    # One of the two is compiled again, and the other is charged at its pace.
    [(name, seconds)] = read_times(work / "plain-sample").items()
    total = seconds * 4000 / read_times(work / "plain-times")[name]
    assert total <= first[0]["plain"]["cpu_seconds"] < 1000
    resumed = rows_of(checkout, "HEAD~3..", "--resume", "--foretell", *options)
    assert resumed[0] == first[0]
    assert counts(resumed) == [(2, 1), (0, 0), (1, 1)]
    assert resumed[2]["foretold"]["sources"] == resumed[2]["foretold"]["compiled_sources"] == ["New.cpp"]
    # The cache has forgotten the later commits.
    table, forecasts = run(checkout, "HEAD~3..", "--foretell", *options).stdout.split("\n\n")
    assert "| all 3 | 3 files, " in table
    assert " s | 2 files, " in table.splitlines()[-1]
    assert [line.count(" 1 files, ") for line in forecasts.splitlines()[2:]] == [2, 0, 2]
    assert forecasts.count("|  |  |\n") == 3
    assert len((work / "plain-times").read_text().splitlines()) == 4
    assert before == {path: path.stat().st_mtime_ns for path in checkout.rglob("*")}
    assert "other settings" in run(checkout, "HEAD~3..", "--work", work).stderr


def test_bad_input(checkout, tmp_path):
    for words, message in [
        ([tmp_path / "missing", "HEAD"], "is not a directory"),
        ([checkout, "nonsense..HEAD"], "bad revision"),
        ([checkout, "HEAD..HEAD"], "no commit"),
        ([checkout, "HEAD", "--work", checkout], "holds other files"),
        ([checkout, "HEAD", "--resume"], "needs --work"),
        ([checkout, "HEAD", "--", "-DCMAKE_CXX_COMPILER=/missing"], "failed in"),
    ]:
        done = run(*words)
        assert done.returncode
        assert message in done.stderr
        assert "Traceback" not in done.stderr
