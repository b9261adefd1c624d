"""A file that fails plainly fails through the launcher too, though the mistake is in what it does not use."""

import pytest

from tests.cxx.bench import OPS_H, USES_ADD, counters, in_both_modes
from tests.cxx.headers import enums_header

pytestmark = in_both_modes
TRAIT_H = "#pragma once\nstruct Trait { static int cost() { return 3; } };\n"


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
    assert bench.report().outcome == "failed"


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
    assert bench.compiles("ops") == 1
    bench.fails_like_plain()
    bench.fails_like_plain("late")
    bench.ops["MulOp"]["value"] = "Trait::cost() + 1"
    bench.generate()
    bench.compiles("ops")
    bench.fails_like_plain()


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
    for enums, compiles in ((["Mode"], 1), (["Mode", "Kind"], 0)):
        bench.write("build/gen/Enums.h.inc", enums_header(dict.fromkeys(enums, "")))
        assert bench.compiles() == compiles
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


def test_an_unused_enums_operator_takes_a_value_that_converts_to_anything(bench, is_sliced):
    bench.write("build/gen/Enums.h.inc", enums_header({"Mode": "|"}))
    bench.source(
        '#include "Enums.h.inc"\nstruct Any { template <class T> operator T() const { return T(); } };\n'
        "namespace toy { int size() { return sizeof(operator|(Any(), Any())); } }"
    )
    assert bench.compiles() == 1 + is_sliced
    assert counters().get("cxx.fallback.compile_failed", 0) == is_sliced
