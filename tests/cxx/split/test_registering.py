"""A split file registers the ops that the whole one does, in the same order."""

import subprocess

from tests.cxx.split.dialect import DEFINITIONS, INCLUDE, PIECES, PRELUDE, REGISTRATION, A, B, C, D


def test_registration_in_another_file(dialect):
    dialect.write("src/main.cpp", INCLUDE + DEFINITIONS)
    dialect.write("src/register.cpp", INCLUDE + REGISTRATION)
    for name in ("main", "register"):
        assert (dialect.launch(name).stderr, dialect.compiled()) == ("", PIECES)
    assert dialect.output_of("main.o", "register.o") == f"{A}=1 {B}=2 {C}=3 {D}=4 "
    [rest] = dialect.build.glob(".odsbuild/split/register*/rest.o")
    assert "insert" not in subprocess.check_output(["nm", "-C", rest], text=True)


def test_ops_beside_the_list_and_other_uses_of_it(gcc_dialect):
    listing = '\n#define GET_OP_LIST\n#include "Toy/Ops.cpp.inc"\n'
    registration = REGISTRATION.replace("addOperations<", f"addOperations<{D},").replace("  >();", f"  , {A}>();")
    gcc_dialect.write("src/main.cpp", INCLUDE + DEFINITIONS + registration)
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([4, 1, 2, 3, 4, 1], None)
    counting = "template <typename... Ops> int count() { return sizeof...(Ops); }\n"
    gcc_dialect.define(f"{counting}int all() {{ return count<{listing}>(); }}", "all()")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([4, 2, 3, 4], None)


def test_a_list_of_relative_names_means_what_it_does_where_it_stands(gcc_dialect):
    generated = gcc_dialect.build / "gen/Toy/Ops.cpp.inc"
    generated.write_text(generated.read_text().replace("::toy::", "toy::"))
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([1, 2, 3, 4], None)
    assert b"odsbuild_" in gcc_dialect.object()
    namesake = (
        "namespace v2::toy { struct @ { static auto name() { return __func__; } static int run() { return 9; } }; }\n"
        "template <> struct mlir::TypeId<v2::toy::@> { static const int id = 0; };\n"
    )
    dialect = "namespace v2 { struct Dialect : mlir::Dialect { void initialize(); }; }\n"
    gcc_dialect.write("include/V2.h", dialect + "".join(namesake.replace("@", op) for op in gcc_dialect.ops))
    registration = REGISTRATION.replace("toy::ToyDialect", "v2::Dialect")
    gcc_dialect.write("src/main.cpp", f'{INCLUDE}#include "V2.h"\n{DEFINITIONS}{registration}')
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([9, 9, 9, 9], None)


def test_another_way_to_register_stays_in_the_rest(gcc_dialect):
    gcc_dialect.write(
        "include/Prelude.h", PRELUDE.replace("    (void)std::", '    printf("first=9 ");\n    (void)std::')
    )
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([9, 1, 2, 3, 4], None)
