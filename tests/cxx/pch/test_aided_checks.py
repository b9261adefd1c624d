"""In fast mode a check has a base and slices, and still finds all that it finds without them."""

import pytest

from tests.cxx.bench import is_check
from tests.cxx.headers import op
from tests.cxx.pch.project import LibraryUser, guarded, headers_of, heavy

COUNTED = """
inline int count;
template <class T> struct Counted { static inline int id = ++count; };
inline int core() { return count; }
#define CORE(more) (core()+more)
"""
ABOVE = '#include "core.h"\n#include "Ops.h"\n'
REGISTERS = "inline int idle() { return Counted<long>::id; }"


def edit(project, text, above=ABOVE):
    project.write("include/Util.h", guarded("util", f"{above}inline int util() {{ return CORE(0); }}\n{text}"))


def build(project, text="", above=ABOVE, includes='#include "Util.h"', core=COUNTED):
    project.flags += ["-std=c++17", "-Wall"]
    project.header("core", heavy("core", core))
    edit(project, text, above)
    for name in "abc":
        project.program(name, includes, "util()")
    project.compile(*"abc")


def aids_of_first_check(project):
    words = " ".join(next(run for run in project.runs() if is_check(run) and "-E" not in run))
    return {aid for aid, sign in (("base", "/base/"), ("slices", "/slices/")) if sign in words}


@pytest.mark.parametrize("flags", [[], ["-g"], ["-fno-exceptions", "-fPIC", "-DNDEBUG"]], ids=" ".join)
def test_both_versions_are_compiled_with_a_base_and_slices(project, flags):
    project.flags += flags
    build(project, "void first(toy::AddOp);")
    # Each version names an op that the other does not.
    edit(project, "void second(toy::MulOp);")
    done = project.launch("a")
    # GCC emits the constants of unused code, so there the new text is compiled in the form of the old too.
    assert (done.compiles, done.checks) == (0, 2 + ("clang" not in project.compiler))
    assert aids_of_first_check(project) == {"base", "slices"}
    assert [(each.compiles, each.checks) for each in map(project.launch, "bc")] == [(0, 0)] * 2


@pytest.mark.parametrize("flags", [["-O2"], ["-fsanitize=undefined"]], ids=" ".join)
def test_a_prototype_is_skipped_under_other_flags(project, flags):
    project.flags += flags
    build(project)
    edit(project, "void later();")
    assert project.launch("a").compiles == 0


@pytest.mark.parametrize(("before", "after", "printed"), [("", REGISTERS, "1"), (REGISTERS, "", "0")])
def test_what_unused_code_runs_at_the_start_is_not_missed(project, before, after, printed):
    build(project, before)
    edit(project, after)
    assert project.build_and_run("a") == printed


MISTAKES = {
    "a typo": "inline int idle() { return cor(); }",
    "an op that is left out": "namespace toy { class MulOp {}; }",
    "a member of such an op": "inline int idle() { return toy::MulOp::cost(); }",
    "a function of the base": "inline int core() { return 2; }",
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_in_unused_code_fails(project, mistake):
    build(project)
    edit(project, MISTAKES[mistake])
    assert project.launch("a").returncode == project.plain("a").returncode == 1


def test_a_warning_of_unused_code_is_given(project):
    build(project)
    edit(project, "inline void idle() { int spare; }")
    project.build_and_run("a")
    assert "spare" in project.launch("a").stderr


def test_a_base_does_not_supply_a_header_that_only_other_files_have(project):
    project.header("extra", heavy("extra", "struct Extra {};"))
    build(project, includes='#include "extra.h"\n#include "Util.h"')
    assert "extra" in project.base_of("c")
    project.program("b", '#include "Util.h"', "util()")
    project.compile("b")
    edit(project, "void take(Extra);")
    assert [project.launch(name).returncode for name in "cb"] == [0, 1]


def test_a_base_does_not_go_ahead_of_the_edited_code(project):
    project.header("extra", heavy("extra", "struct Extra {};"))
    build(project, '#include "extra.h"')
    base = project.last_base("c")
    assert "extra" in headers_of(base)
    edit(project, 'void later();\n#include "extra.h"')
    assert project.launch("c").compiles == 0
    assert not any(base.key in word for run in project.runs() for word in run)


def test_a_base_does_not_take_a_header_out_of_its_pragma(project):
    project.header("wire", heavy("wire", "struct Wire { char tag; int size; };"))
    for name in "defg":
        project.program(name, '#include "core.h"\n#include "wire.h"')
    project.write("include/Packed.h", '#pragma pack(push, 1)\n#include "wire.h"\n#pragma pack(pop)\n')
    above = f'{ABOVE}#include "Packed.h"\n'
    build(project, above=above)
    project.compile(*"defg")
    assert "wire" in project.base_of("g")
    edit(project, "inline void idle() { static_assert(sizeof(Wire) == 8); }", above)
    assert project.launch("a").returncode == project.plain("a").returncode == 1


def test_a_base_does_not_give_its_macros_to_a_header_above_it(project):
    project.write("include/Size.h", "#ifdef CORE\nusing Size = long;\n#else\nusing Size = int;\n#endif\n")
    above = f'#include "Size.h"\n{ABOVE}'
    build(project, above=above)
    for name in "defg":
        project.program(name)
    project.compile(*"defg")
    assert project.base_of("g") == {"core"}
    edit(project, "inline void idle() { static_assert(sizeof(Size) == 8); }", above)
    assert project.launch("a").returncode == project.plain("a").returncode == 1


def test_an_op_that_the_edit_breaks_is_seen_though_no_file_uses_it(project):
    project.ops["MulOp"] = op(extra="int size() { return width(); }")
    project.generate()
    project.write("include/Width.h", guarded("width", "int width();"))
    build(project, above=f'#include "Width.h"\n{ABOVE}')
    project.write("include/Width.h", guarded("width", "int width(int);"))
    assert project.launch("a").returncode == project.plain("a").returncode == 1


def test_a_warning_that_only_the_slices_draw_costs_no_compile(compilers, tmp_path):
    project = LibraryUser(tmp_path, compilers["gcc"]())
    project.ops["MulOp"] = op(extra="int size() { return width(); }")
    project.generate()
    above = f"static int width() {{ return 1; }}\n{ABOVE}"
    build(project, above=above)
    edit(project, "void later();", above)
    done = project.launch("a")
    assert (done.compiles, done.stderr, aids_of_first_check(project)) == (0, "", {"slices"})


def test_a_base_does_not_hide_that_a_private_field_is_now_unused(compilers, tmp_path):
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.write("include/Box.h", heavy("box", "class Box { int size = 0; public: int idle(); };"))
    above = f'{ABOVE}#include "Box.h"\n'
    for name in "defgh":
        project.program(name, above)
    build(project, "inline int Box::idle() { return size; }", above)
    project.compile(*"defgh")
    assert "Box" in project.base_of("h")
    edit(project, "inline int Box::idle() { return 0; }", above)
    project.build_and_run("a")
    assert "size" in project.launch("a").stderr


def test_a_base_does_not_hide_an_override_that_the_optimiser_guesses(gcc_project):
    project = gcc_project
    project.flags.append("-O2")
    near = "inline int near() { return toy::MulOp::value(); }\nstruct Base { virtual int run() = 0; };\n"
    build(project, near + "struct Only : Base {\nint run() override { return near(); }\n};")
    project.program("a", '#include "Util.h"\nint dispatch(Base &base) { return base.run(); }')
    project.compile("a")
    project.ops["MulOp"] = op(7)
    project.generate()
    assert project.launch("a").compiles == 1
    assert "virtual call" in project.report("a").reasons[0].detail


@pytest.mark.parametrize(("callee", "compiles"), [("quiet", 0), ("loud", 1)])
def test_a_warning_that_the_base_turns_off_costs_no_check_without_it(project, callee, compiles):
    less = "template <class T> bool {}(T one, unsigned other) {{ return one < other; }}\n"
    ignoring = '#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "-Wsign-compare"\n'
    project.flags.append("-Wsign-compare")
    quiet = f"{ignoring}{less.format('quiet')}#pragma GCC diagnostic pop\n"
    build(project, core=COUNTED + quiet + less.format("loud"))
    edit(project, f"inline bool idle() {{ return {callee}(1, 2u); }}")
    done = project.launch("a")
    assert (done.compiles, "sign-compare" in done.stderr) == (compiles, bool(compiles))
    checks = [" ".join(run) for run in project.runs() if is_check(run) and "-E" not in run]
    assert any("/base/" not in run and "cpp-output" not in run for run in checks) == bool(compiles)
