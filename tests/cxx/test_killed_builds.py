"""A CMake tree under random edits, in each mode of the compiler launcher, with builds killed at random moments."""

import os
import random
import time
from collections import Counter

import pytest

from odsbuild.support.resources import rules_path
from tests.cxx.bench import counters
from tests.cxx.pch.project import heavy
from tests.cxx.split.dialect import PRELUDE, A, B, C, D, SmallDialect
from tests.helpers.projects import kill_ninja_after, run
from tests.helpers.sweeps import in_turns

LISTS = """\
cmake_minimum_required(VERSION 3.20)
project(toy CXX)
include_directories(include build/gen)
include_directories(SYSTEM library)
add_library(user STATIC src/user.cpp)
add_executable(tool src/main.cpp)
target_link_libraries(tool user)
"""
# Each mode's settings, and the counters that show that it was at work.
MODES = {
    "default": ([], ["cxx.compiled.whole"]),
    "precompiled": (["-DODSBUILD_PRECOMPILE=ON"], ["cxx.base.used"]),
    "split": (
        ["-DODSBUILD_PRECOMPILE=ON", "-DODSBUILD_SPLIT=ON", "-DODSBUILD_OPS_PER_SHARD=2"],
        ["cxx.split", "cxx.base.used"],
    ),
}
# Few values, so that edits often return to what the cache has.
CHOICES = {
    "library": [1, 2],
    "helper": [1, 2, "core()"],
    "user": [f"sizeof(toy::{A})", f"sizeof(toy::{C})", "core()"],
    **{name: [1, "helper()", "user()", f"sizeof({B})"] for name in (A, B, C, D)},
    **{f"member of {name}": ["", "int more;", "long more[2];"] for name in (A, B, C)},
}


def lay_out(dialect, chosen):
    texts = {
        "library/core.h": heavy("core", f"inline int core() {{ return {chosen['library']}; }}"),
        "src/user.cpp": f'#include "Ops.h"\nint user() {{ return {chosen["user"]}; }}\n',
    }
    for name, text in texts.items():
        if not (dialect.root / name).exists() or (dialect.root / name).read_text() != text:
            dialect.write(name, text)
    helper = f"int user();\nstatic inline int helper() {{ return {chosen['helper']}; }}"
    if helper not in (dialect.root / "src/main.cpp").read_text():
        dialect.hand_write(helper)
    dialect.ops = {name: chosen[name] for name in (A, B, C, D)}
    dialect.members = {name: chosen[f"member of {name}"] for name in (A, B, C)}
    dialect.generate()


def configured(dialect, name, *settings):
    compiler = [f"-DCMAKE_CXX_COMPILER={dialect.compiler}", "-DCMAKE_CXX_COMPILER_WORKS=1"]
    run(["cmake", "-GNinja", "-B", name, *compiler, *settings], dialect.root)
    return dialect.root / name


def compile_counters():
    return {name: count for name, count in counters().items() if name.startswith("cxx.compiled")}


def printed_after_a_build(tree):
    run(["ninja"], tree)
    return run([tree / "tool"]).text


@pytest.mark.parametrize(("mode", "compiler"), in_turns(MODES, ["clang", "gcc"]))
def test_the_program_is_the_plain_one(compilers, require, tmp_path, exhaustive, mode, compiler):
    require("cmake"), require("pkill")
    chance = random.Random(f"{os.environ.get('ODSBUILD_TEST_SEED', 1)} {mode} {compiler}")
    dialect = SmallDialect(tmp_path, compilers[compiler]())
    dialect.write("CMakeLists.txt", LISTS)
    dialect.write("include/Prelude.h", PRELUDE.replace("#include <assert.h>", "#include <core.h>"))
    chosen = {name: values[0] for name, values in CHOICES.items()}
    lay_out(dialect, chosen)
    settings, signs = MODES[mode]
    plain = configured(dialect, "plain")
    tree = configured(dialect, "tree", f"-DCMAKE_PROJECT_INCLUDE={rules_path('odsbuild.cmake')}", *settings)

    def edit():
        name = chance.choice(list(CHOICES))
        chosen[name] = chance.choice([value for value in CHOICES[name] if value != chosen[name]])
        lay_out(dialect, chosen)

    tally = Counter()
    # The very first build is killed too. From then on, the moment follows the length of the last build.
    seconds = 0.1
    for step in range(50 if exhaustive else 4):
        edit()
        is_killed = step == 0 or chance.random() < 0.6
        if is_killed:
            tally["kills"] += kill_ninja_after(chance.uniform(0, seconds), tree)
            if chance.random() < 0.5:
                edit()
        began = time.monotonic()
        printed = printed_after_a_build(tree)
        seconds = time.monotonic() - began
        assert printed == printed_after_a_build(plain), (step, chosen)
        if is_killed:
            # Ninja may have lost an object's list of headers. It then asks for that object once more.
            before = compile_counters()
            run(["ninja"], tree)
            assert compile_counters() == before
        assert "no work to do" in run(["ninja"], tree).text
        tally["steps"] += 1
    print(mode, compiler, dict(tally))
    assert tally["kills"]
    assert counters().keys() >= {*signs, *["cxx.skipped"] * exhaustive}
