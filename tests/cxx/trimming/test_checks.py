"""What it costs to check the whole headers before a compile with slices."""

import os
import shutil

import pytest

from odsbuild.cache.store import Cache
from tests.cxx.bench import DEBUG, OPS_H, USES_ADD, counters
from tests.cxx.headers import op, ops_header, passes_header

TRAIT_H = "#pragma once\nstruct Trait { static int cost() { return 3; } };\n"


NAMES = ("one", "two", "three")


def launches(bench):
    """The compiles and the checks that the three files take."""
    done = [bench.launch(name) for name in NAMES]
    assert [each.stderr for each in done] == [""] * len(NAMES)
    return sum(each.compiles for each in done), sum(each.checks for each in done)


@pytest.mark.parametrize("cache", ["on", "off"])
def test_each_new_text_is_checked_once(gcc_bench, cache, monkeypatch):
    bench = gcc_bench
    monkeypatch.setenv("ODSBUILD_CACHE", cache)
    again = 3 if cache == "off" else 0
    bench.write("include/Trait.h", TRAIT_H)
    for name, first in zip(NAMES, ('#include "Trait.h"', "#include <stddef.h>", ""), strict=True):
        bench.write(f"src/{name}.cpp", f'{first}\n#include "Ops.h"\n{USES_ADD}')
    assert launches(bench) == (3, 1)
    bench.ops["MulOp"]["description"] = "Multiplies."
    bench.generate()
    assert launches(bench) == (again, 0)
    bench.ops["MulOp"]["value"] = 7
    bench.generate()
    assert launches(bench) == (again, 1)
    bench.write("include/Ops.h", f"// A comment.\n{OPS_H}int later();\n")
    # For a skip, the object of the new text is compared with that of the old, which has only been parsed so far.
    assert launches(bench) == (again, 1 if again else 2)


@pytest.mark.parametrize(("specifier", "outcome"), [("inline", "compiled"), ("constexpr", "failed")])
def test_an_edit_to_a_body_checks_the_generated_headers_only_if_they_can_see_into_it(gcc_bench, specifier, outcome):
    bench = gcc_bench
    bench.ops["MulOp"]["extra"] = "static_assert(limit() == 1);" if outcome == "failed" else "int n = limit();"
    bench.generate()
    bench.source("int use() { return toy::AddOp::value() + limit(); }")
    for value in (1, 2):
        bench.write("include/Ops.h", f"{specifier} int limit() {{ return {value}; }}\n{OPS_H}")
        done = bench.launch()
    assert (bench.report().outcome, bool(done.checks)) == (outcome, outcome == "failed")


@pytest.mark.parametrize(("above", "outcome"), [("int limit();", "compiled"), ("void limit();", "failed")])
def test_an_edit_to_the_source_checks_only_the_headers_below_it(gcc_bench, above, outcome):
    bench = gcc_bench
    bench.ops["MulOp"]["extra"] = "int n = limit();"
    bench.generate()
    bench.write("src/main.cpp", f'int limit();\n#include "Ops.h"\n{USES_ADD}')
    assert bench.launch().checks == 1
    shutil.rmtree(os.path.join(Cache().root, "context"))
    bench.write("src/main.cpp", f'{above}\n#include "Ops.h"\n{USES_ADD}int more;')
    assert (bool(bench.launch().checks), bench.report().outcome) == (outcome == "failed", outcome)


def with_second_dialect(bench, extra):
    """A later header, of whose generated text the source file uses nothing."""
    bench.write("build/gen/Later/Ops.h.inc", ops_header({"LaterOp": op(3, extra)}, "later"))
    bench.write("include/Later.h", OPS_H.replace("Prelude.h", "Ops.h").replace("Toy/", "Later/"))
    bench.write("src/main.cpp", f'#include "Ops.h"\n#include "Later.h"\n{USES_ADD}')


@pytest.mark.parametrize("edited", ["AddOp", "MulOp"], ids=["used", "unused"])
@pytest.mark.parametrize("has_alias", [False, True], ids=["named", "through an alias"])
def test_an_op_edit_that_breaks_what_another_header_leaves_out(gcc_bench, edited, has_alias):
    bench = gcc_bench
    bench.ops[edited]["extra"] = "static int old() { return 1; }"
    bench.generate()
    bench.write("include/Ops.h", OPS_H + f"namespace toy {{ using Other = {edited}; }}\n" * has_alias)
    with_second_dialect(bench, f"int n = toy::{'Other' if has_alias else edited}::old();")
    assert bench.compiles() == 1
    bench.ops[edited]["extra"] = ""
    bench.generate()
    bench.fails_like_plain()


def test_an_op_edit_checks_no_header_that_cannot_see_it(gcc_bench):
    bench = gcc_bench
    with_second_dialect(bench, "int n = toy::MulOp::value();")
    bench.source(USES_ADD, "first")
    assert bench.compiles() == 1
    bench.ops["AddOp"]["value"] = 7
    bench.generate()
    assert [(done.compiles, done.checks) for done in map(bench.launch, ("first", "main"))] == [(1, 1), (1, 0)]


def test_a_header_that_is_included_under_many_guards_is_checked_again_only_where_it_is_edited(gcc_bench):
    names = [f"Pass{number}" for number in range(20)]
    gcc_bench.write("build/gen/Passes.h.inc", passes_header(names))
    for name in names:
        gcc_bench.write(f"include/{name}.h", f'#define GEN_PASS_DECL_{name.upper()}\n#include "Passes.h.inc"\n')
    checks = []
    for value in range(2):
        gcc_bench.write("src/main.cpp", "".join(f'#include "{name}.h"\n' for name in names) + f"int one = {value};")
        gcc_bench.write("include/Pass0.h", (gcc_bench.root / "include/Pass0.h").read_text() + "// A comment.\n")
        checks.append(gcc_bench.launch().checks)
    assert checks == [len(names), 1]


def test_files_that_include_a_generated_header_themselves_share_a_check(gcc_bench):
    gcc_bench.write("build/gen/Passes.h.inc", passes_header(["Clean", "Fold"]))
    for name in NAMES:
        text = f'// {name}\nint first;\n#define GEN_PASS_DECL\n#include "Passes.h.inc"\nFoldOptions {name};'
        gcc_bench.write(f"src/{name}.cpp", text)
    assert launches(gcc_bench) == (3, 1)


def install_as_mlirs(bench):
    bench.write("llvm/include/llvm/ADT/StringRef.h", "")
    bench.write("llvm/include/mlir/Other.h", OPS_H.replace("Toy/", "mlir/Toy/"))
    (bench.build / "gen/Toy").rename(bench.root / "llvm/include/mlir/Toy")
    bench.flags.append(f"-I{bench.root}/llvm/include")


def test_a_header_of_mlirs_that_the_project_includes_without_what_it_needs(gcc_bench):
    install_as_mlirs(gcc_bench)
    gcc_bench.write("src/main.cpp", '#define GET_OP_CLASSES\n#include "mlir/Toy/Ops.h.inc"\n')
    gcc_bench.fails_like_plain()


def test_a_header_that_is_included_again_needs_no_check_of_the_source(gcc_bench):
    gcc_bench.source('#include "Toy/Ops.h.inc"\nint use() { return toy::AddOp::value(); }')
    assert gcc_bench.launch().checks == 1
    assert not any("-fsyntax-only" in run and run[-2].endswith("main.cpp") for run in gcc_bench.runs())
    gcc_bench.ops["MulOp"]["value"] = 7
    gcc_bench.generate()
    assert gcc_bench.launch().checks == 1


@pytest.mark.parametrize(("flag", "checks"), [("-Werror=date-time", 0), ("-Werror=shadow", 1)])
def test_mlirs_headers_are_checked_only_for_fatal_warnings_that_its_own_build_lacks(gcc_bench, flag, checks):
    install_as_mlirs(gcc_bench)
    gcc_bench.flags.append(flag)
    gcc_bench.write("src/main.cpp", '#include "mlir/Other.h"\n')
    done = gcc_bench.launch()
    assert (done.returncode, done.checks, counters()["cxx.compiled.sliced"]) == (0, checks, 1)


def test_a_constant_that_unoptimised_gcc_would_emit_for_unused_code_compiles_nothing(gcc_bench):
    bench = gcc_bench
    bench.flags = DEBUG
    bench.write("include/Ops.h", "template <class T> constexpr bool flag = true;\n" + OPS_H)
    bench.source(USES_ADD)
    bench.compiles()
    bench.ops["MulOp"]["extra"] = "static bool test() { return flag<MulOp>; }"
    bench.generate()
    assert b"flag" in bench.plain().object
    assert bench.compiles() == 0
