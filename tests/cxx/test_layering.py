"""Clang's check of each #include against maps of modules, as Bazel's `layering_check` asks for it."""

import pytest

from tests.cxx.bench import USES_ADD, counters, in_both_modes
from tests.cxx.headers import op

USES_HIDDEN = f'#include "Prelude.h"\n{USES_ADD}'


def write_maps(bench, uses="use ops", prelude=""):
    """The source's module may include Ops.h. Prelude.h is in another, which is also `prelude`."""
    headers = 'textual header "../include/Ops.h" textual header "gen/Toy/Ops.h.inc"'
    bench.write("build/main.cppmap", f'module main {{ {uses} }}\nextern module ops "ops.cppmap"\n')
    hidden = f'module prelude {{ {prelude} textual header "../include/Prelude.h" }}'
    bench.write("build/ops.cppmap", f"module ops {{ {headers} }}\n{hidden}\n")


@pytest.fixture
def layered(clang_bench):
    clang_bench.flags += ["-fmodule-name=main", "-fmodule-map-file=main.cppmap", "-fmodule-map-file=ops.cppmap"]
    clang_bench.flags += ["-Xclang", "-fno-cxx-modules", "-fmodules-strict-decluse", "-Wprivate-header"]
    write_maps(clang_bench)
    return clang_bench


@in_both_modes
def test_a_file_is_skipped_and_fails_once_a_map_forbids_its_include(layered, is_sliced):
    write_maps(layered, "use ops use prelude")
    layered.source(USES_HIDDEN)
    assert layered.compiles() == 1
    assert counters().get("cxx.compiled.sliced", 0) == is_sliced
    layered.ops["MulOp"] = op(3)
    layered.generate()
    assert layered.compiles() == 0
    assert all(name in (layered.build / "main.d").read_text() for name in ("main.cppmap", "ops.cppmap"))
    write_maps(layered)
    layered.fails_like_plain()


@in_both_modes
def test_an_edit_that_makes_a_forbidden_include_live_fails(layered):
    """The header has been read already, so the compiler's tokens stay the same."""
    layered.write("include/Own.h", '#if 0\n#include "Prelude.h"\n#endif\n')
    write_maps(layered, 'use ops textual header "../include/Own.h"')
    layered.source(f'#include "Own.h"\n{USES_ADD}')
    assert layered.compiles() == 1
    layered.write("include/Own.h", '#if 1\n#include "Prelude.h"\n#endif\n')
    layered.fails_like_plain()


@in_both_modes
def test_a_warning_of_a_private_header_comes_too(layered):
    write_maps(layered, "use ops use prelude", prelude="private")
    layered.flags.append("-Wno-error=private-header")
    layered.source(USES_HIDDEN)
    expected = layered.plain().stderr
    assert "private header" in expected
    assert [(done.stderr, done.compiles) for done in (layered.launch(), layered.launch())] == [
        (expected, 1),
        (expected, 0),
    ]


def test_maps_in_a_language_with_modules_are_left_to_the_compiler(clang_bench):
    write_maps(clang_bench)
    clang_bench.flags += ["-fmodule-map-file=main.cppmap", "-std=c++20"]
    clang_bench.source(USES_ADD)
    assert clang_bench.launch().returncode == 0
    assert counters() == {"cxx.passed.modules": 1}
