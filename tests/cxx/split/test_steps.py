"""Ninja runs the pieces as steps of their own. test_cmake_steps.py has CMake's."""

import shlex

import pytest

from tests.cxx.split.dialect import PIECES, C
from tests.helpers.projects import run


def step(dialect, number):
    command = dialect.command()
    command[len(dialect.launcher) : len(dialect.launcher)] = [f"--split-step={number}"]
    return dialect.launch(command=[*command[:-4], "-MF", "step.d", "-o", "step"])


def test_each_step_compiles_its_piece_and_the_join_what_is_left(gcc_dialect):
    for number, pieces in ((2, {"shard2"}), (0, {"rest"}), (7, set())):
        assert (step(gcc_dialect, number).returncode, gcc_dialect.compiled()) == (0, pieces)
    assert (gcc_dialect.like_plain(), gcc_dialect.compiled()) == ([1, 2, 3, 4], {"shard1"})


def test_fewer_steps_share_the_shards(gcc_dialect):
    assert (step(gcc_dialect, "1/1").returncode, gcc_dialect.compiled()) == (0, {"shard1", "shard2"})


def test_the_join_takes_nothing_stale_from_a_step_and_reports_its_errors(gcc_dialect):
    step(gcc_dialect, 1)
    gcc_dialect.define(a="7")
    assert gcc_dialect.like_plain() == [7, 2, 3, 4]
    gcc_dialect.define(a="slip")
    done = step(gcc_dialect, 1)
    assert (done.returncode, done.stderr) == (0, "")
    gcc_dialect.fails_like_plain()


@pytest.mark.parametrize(
    "option", ["--split=0", "--split=", "--split=many", "--split-step", "--split-step=-1", "--split-step=1/0"]
)
def test_a_bad_number_is_refused(gcc_dialect, option):
    gcc_dialect.launcher.append(option)
    done = gcc_dialect.launch()
    assert done.returncode == 2
    assert "needs a number" in done.stderr


def test_a_hand_written_ninja_file(gcc_dialect, require):
    words = shlex.join([*gcc_dialect.launcher, "--odsbuild-restat"])
    flags = shlex.join([str(gcc_dialect.wrapper), *gcc_dialect.include_flags])
    text = f"rule cxx\n  command = {words} $step {flags} -MD -MF $out.d -c $in -o $out\n"
    text += "  depfile = $out.d\n  deps = gcc\n  restat = 1\n"
    text += "".join(f"build main.{n}: cxx ../src/main.cpp\n  step = --split-step={n}\n" for n in range(3))
    gcc_dialect.write("build/build.ninja", text + "build main.o: cxx ../src/main.cpp | main.0 main.1 main.2\n")
    for expression, pieces in (("3", PIECES), ("8", {"shard2"})):
        gcc_dialect.ops[C] = expression
        gcc_dialect.generate()
        gcc_dialect.log.unlink(missing_ok=True)
        run([require("ninja"), "-j3"], gcc_dialect.build)
        assert gcc_dialect.compiled() == pieces
        assert f"{C}={expression}" in gcc_dialect.output_of("main.o")
        assert "no work to do" in run(["ninja"], gcc_dialect.build).text
