"""A file that fails with the whole headers fails with slices too, and what that costs."""

import pytest

from tests.cxx.bench import OPS_H, counters
from tests.cxx.headers import enums_header, op, passes_header

TRAIT_H = "#pragma once\nstruct Trait { static int cost() { return 3; } };\n"
USES_ADD = "int use() { return toy::AddOp::value(); }"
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
    assert launches(bench) == (3, 0)


def test_a_header_that_is_included_under_many_guards_is_not_checked_again(gcc_bench):
    names = [f"Pass{number}" for number in range(20)]
    gcc_bench.write("build/gen/Passes.h.inc", passes_header(names))
    for name in names:
        gcc_bench.write(f"include/{name}.h", f'#define GEN_PASS_DECL_{name.upper()}\n#include "Passes.h.inc"\n')
    checks = []
    for value in range(2):
        gcc_bench.write("src/main.cpp", "".join(f'#include "{name}.h"\n' for name in names) + f"int one = {value};")
        gcc_bench.write("include/Pass0.h", (gcc_bench.root / "include/Pass0.h").read_text() + "// A comment.\n")
        checks.append(gcc_bench.launch().checks)
    assert checks == [len(names), 0]


def test_files_that_include_a_generated_header_themselves_share_a_check(gcc_bench):
    gcc_bench.write("build/gen/Passes.h.inc", passes_header(["Clean", "Fold"]))
    for name in NAMES:
        text = f'// {name}\nint first;\n#define GEN_PASS_DECL\n#include "Passes.h.inc"\nFoldOptions {name};'
        gcc_bench.write(f"src/{name}.cpp", text)
    assert launches(gcc_bench) == (3, 1)


@pytest.mark.parametrize("moment", ["compile", "skip"])
@pytest.mark.parametrize("mistake", ["undeclared", "[] { int idle; return 1; }()"])
def test_a_mistake_in_an_unused_declaration(bench, moment, mistake):
    bench.flags += ["-Wall", "-Werror"]
    bench.source(USES_ADD)
    if moment == "skip":
        bench.compiles()
    bench.ops["MulOp"]["value"] = mistake
    bench.generate()
    for _ in range(2):
        bench.fails_like_plain()
        assert not (bench.build / "main.o").exists()
    assert "refused" in str(bench.report().reasons[-1])


@pytest.mark.parametrize("declared", ["", "struct Trait;", "namespace other { struct Trait {}; int cost(); }"])
def test_an_include_that_only_another_file_has(bench, declared):
    bench.write("include/Trait.h", TRAIT_H)
    bench.write("include/Ops.h", f"{declared}\n{OPS_H}")
    bench.write("src/ops.cpp", '#include "Trait.h"\n#include "Ops.h"\n')
    bench.write("src/late.cpp", '#include "Ops.h"\n#include "Trait.h"\n')
    bench.source(USES_ADD)
    bench.compiles()
    bench.ops["MulOp"]["value"] = "Trait::cost()"
    bench.generate()
    assert bench.launch("ops").checks == 2
    bench.fails_like_plain()
    bench.fails_like_plain("late")
    bench.ops["MulOp"]["value"] = "Trait::cost() + 1"
    bench.generate()
    assert bench.launch("ops").checks == 1


def test_an_edit_to_a_hand_written_header_that_an_unused_declaration_needs(gcc_bench):
    bench = gcc_bench
    bench.write("include/Trait.h", TRAIT_H)
    bench.write("include/Ops.h", '#include "Trait.h"\n' + OPS_H)
    bench.ops["MulOp"]["value"] = "Trait::cost()"
    bench.generate()
    bench.source(USES_ADD)
    bench.compiles()
    bench.write("include/Trait.h", TRAIT_H.replace("cost()", "cost(int)"))
    bench.fails_like_plain()


def test_an_edit_to_another_generated_header_that_an_unused_declaration_needs(gcc_bench):
    bench = gcc_bench
    bench.write("include/Enums.h", '#include "Enums.h.inc"\n')
    bench.write("include/Ops.h", '#include "Enums.h"\n' + OPS_H)
    bench.ops["MulOp"]["value"] = "sizeof(Mode)"
    bench.generate()
    bench.source(USES_ADD)
    for enums in (["Mode"], ["Mode", "Kind"]):
        bench.write("build/gen/Enums.h.inc", enums_header(dict.fromkeys(enums, "")))
        assert bench.launch().checks == 1
    bench.write("build/gen/Enums.h.inc", enums_header({"Kind": ""}))
    bench.fails_like_plain()


@pytest.mark.parametrize("before", ["#define width 3", "namespace toy { int Trait; }", "using namespace other;"])
def test_a_file_that_spoils_a_name_for_itself(gcc_bench, before):
    bench = gcc_bench
    bench.write("include/Trait.h", TRAIT_H + "namespace other { struct Trait; }\n")
    bench.write("include/Ops.h", '#include "Trait.h"\n' + OPS_H)
    bench.ops["MulOp"]["extra"] = "Trait width();"
    bench.generate()
    bench.source(USES_ADD, "sound")
    bench.compiles("sound")
    bench.write("src/main.cpp", f'#include "Trait.h"\n{before}\n#include "Ops.h"\n')
    bench.fails_like_plain()


def test_a_warning_that_is_fatal_or_silenced_in_one_file(gcc_bench):
    bench = gcc_bench
    bench.ops["MulOp"]["extra"] = "static void idle() { int forgotten; }"
    bench.generate()
    bench.source(USES_ADD)
    bench.compiles()
    bench.flags += ["-Wall", "-Werror"]
    bench.write("src/quiet.cpp", '#pragma GCC diagnostic ignored "-Wunused-variable"\n#include "Ops.h"\n')
    bench.compiles("quiet")
    bench.fails_like_plain()


@pytest.mark.parametrize(
    ("compiler", "flag", "description"),
    [("clang", "-Wdocumentation", "@param lhs the left one"), ("gcc", "-Wall", "to the \u202e left")],
)
def test_a_description_that_the_compiler_objects_to(compilers, compiler, flag, description, gcc_bench):
    bench = gcc_bench
    bench.compiler = compilers[compiler]()
    bench.write_wrapper()
    bench.flags += [flag, "-Werror"]
    bench.source(USES_ADD + "\ntoy::MulOp mul;")
    bench.compiles()
    bench.ops["AddOp"]["description"] = "harmless"
    bench.generate()
    assert bench.compiles() == 0
    bench.ops["AddOp"]["description"] = description
    bench.generate()
    bench.fails_like_plain()


def test_another_builds_header_is_checked_only_if_it_names_an_unseen_type(gcc_bench):
    bench = gcc_bench
    bench.ops["MulOp"] = op("::Trait::cost()")
    bench.generate()
    (bench.build / "gen").rename(bench.root / "installed")
    bench.write("installed/Other.h", OPS_H)
    bench.write("include/Trait.h", TRAIT_H)
    bench.include_flags += ["-isystem", f"{bench.root}/installed"]
    bench.write("src/main.cpp", '#include "Trait.h"\n#include <Other.h>\n')
    done = bench.launch()
    assert (done.returncode, done.checks) == (0, 0)
    bench.write("src/main.cpp", "#include <Other.h>\n")
    bench.fails_like_plain()


def test_a_header_that_is_included_again_needs_no_check_of_the_source(gcc_bench):
    gcc_bench.source('#include "Toy/Ops.h.inc"\nint use() { return toy::AddOp::value(); }')
    assert gcc_bench.launch().checks == 1
    assert not any("-fsyntax-only" in run and run[-2].endswith("main.cpp") for run in gcc_bench.runs())


@pytest.mark.parametrize(("flag", "checks"), [("-Werror=date-time", 0), ("-Werror=shadow", 1)])
def test_llvms_headers_are_checked_only_for_fatal_warnings_that_its_own_build_lacks(gcc_bench, flag, checks):
    bench = gcc_bench
    bench.write("llvm/llvm/ADT/StringRef.h", "")
    bench.write("llvm/mlir/IR/OpDefinition.h", "")
    bench.write("llvm/mlir/Other.h", OPS_H.replace("Toy/", "mlir/Toy/"))
    (bench.build / "gen/Toy").rename(bench.root / "llvm/mlir/Toy")
    bench.flags += [flag, f"-I{bench.root}/llvm"]
    bench.write(
        "src/main.cpp", '#include "llvm/ADT/StringRef.h"\n#include "mlir/IR/OpDefinition.h"\n#include "mlir/Other.h"\n'
    )
    done = bench.launch()
    assert (done.returncode, done.checks) == (0, checks)


@pytest.mark.parametrize("colour", ["never", "always"])
@pytest.mark.parametrize(
    "mistake",
    [
        "int use() { return 1 }",
        "int use() { return toy::AddOp::value(1) + toy::MulOp::value(2); }",
        "int use() { int value; return 1; }",
    ],
)
def test_a_mistake_in_hand_written_code_costs_one_compile(bench, mistake, colour):
    bench.flags += ["-Wall", "-Werror", f"-fdiagnostics-color={colour}"]
    bench.ops = {"AddOp": op(1, description="Adds\ntwo."), "MulOp": op(2, description="Multiplies.")}
    bench.generate()
    bench.source(mistake)
    done, plain = bench.launch(), bench.plain()
    assert (done.returncode, done.stderr) == (plain.returncode, plain.stderr)
    assert (done.compiles, done.checks) == (1, 0)


def test_a_variable_that_only_unused_declarations_use(bench):
    bench.flags += ["-Wall", "-Werror"]
    bench.write("src/main.cpp", "static int count;\n" + OPS_H.replace("#pragma once", ""))
    bench.ops["MulOp"]["value"] = "count"
    bench.generate()
    assert bench.compiles() == 2


HIDDEN = """\
#include "Enums.h.inc"
namespace lib { enum Access { read = 1 }; }
inline int operator~(lib::Access) { return 2; }
namespace toy { int others() { return ~lib::read; } }
"""


def test_an_unused_enums_operator_hides_an_outer_one(bench):
    bench.source(HIDDEN)
    objects = []
    for enums, compiles in (({"Mode": ""}, 1), ({"Mode": "~"}, 1), ({"Kind": "~", "Mode": "~"}, 0)):
        bench.write("build/gen/Enums.h.inc", enums_header(enums))
        assert bench.compiles() == compiles
        objects.append(bench.object())
    assert objects[0] != objects[1]
    assert bench.kept() == set()


def test_an_unused_enums_operator_takes_a_value_that_converts_to_anything(bench):
    bench.write("build/gen/Enums.h.inc", enums_header({"Mode": "|"}))
    bench.source(
        '#include "Enums.h.inc"\nstruct Any { template <class T> operator T() const { return T(); } };\n'
        "namespace toy { int size() { return sizeof(operator|(Any(), Any())); } }"
    )
    assert bench.compiles() == 2
    assert counters()["cxx.fallback.compile_failed"] == 1
