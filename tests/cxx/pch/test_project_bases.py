"""Bases that hold the project's own headers: when they are made, and that they change no program and no skip."""

import subprocess

import pytest

from odsbuild.cxx.pch.choosing import MOST_BASES
from tests.cxx.headers import op, ops_header
from tests.cxx.pch.project import LibraryUser, base_counters, guarded, heavy, outside_bases, stored_bases

CORE = '#include "core.h"\n'
NAMES = "abcdefgh"
# A dialect's header is heavy whichever ops a file uses.
DIALECT = heavy("dialect", CORE + '#include "Ops.h"') + heavy("more")


def share(project, header=DIALECT, names=NAMES):
    project.write("include/Dialect.h", guarded("whole", header))
    for name in names:
        project.program(name, '#include "Dialect.h"', "toy::AddOp::value()" if name in "ab" else "core()")


def edit_op(project, name, value, extra=""):
    project.ops[name] = op(value, extra)
    project.generate()


@pytest.mark.portable
def test_the_first_compile_of_a_clean_build_makes_both_bases(project):
    share(project)
    assert [project.build_and_run(name) for name in "ac"] == ["1", "1"]
    assert project.base_of("a") == project.base_of("c") == {"core", "Dialect", "Ops", "Prelude", "Ops.h.inc"}
    assert outside_bases() == [{"core"}]
    assert base_counters() == {"base.made": 2, "base.used": 2}
    assert len(project.last_base("a").ancestors) == ("clang" in project.compiler)
    assert not any(".odsbuild" in path or "/base/" in path for path in (project.build / "a.d").read_text().split())


@pytest.mark.parametrize(("named", "is_held"), [(2, False), (30, True)])
def test_a_generated_header_is_worth_a_base_sooner_if_a_header_names_all_its_ops(gcc_project, named, is_held):
    project = gcc_project
    members = "".join(f"int {'x' * 1000}_{index}();" for index in range(20))
    project.ops.update({f"Step{index}Op": op(extra=members) for index in range(30)})
    project.generate()
    visitor = "".join(f"void visit(toy::Step{index}Op);" for index in range(named))
    share(project, f'{CORE}#include "Ops.h"\n{visitor}', "abc")
    assert project.build_and_run("a") == "1"
    assert ("Ops.h.inc" in project.base_of("a")) == is_held


@pytest.mark.parametrize(("count", "is_held"), [(30, True), (1200, False)])
def test_a_generated_header_of_many_ops_is_worth_less_since_a_file_uses_few(gcc_project, count, is_held):
    project = gcc_project
    members = f"int {'x' * (900_000 // count)}();"
    project.ops.update({f"Step{index}Op": op(extra=members) for index in range(count)})
    project.generate()
    share(project, f'{CORE}#include "Ops.h"', NAMES + "ijklmnop")
    assert project.build_and_run("a") == "1"
    assert ("Ops.h.inc" in project.base_of("a")) == is_held


def test_a_header_with_no_guard_is_held_too(project):
    share(project)
    project.write("include/Dialect.h", '#include "Inner.h"\nstruct Once {};\n')
    project.write("include/Inner.h", guarded("inner", DIALECT))
    assert project.build_and_run("a") == "1"
    assert "Dialect" in project.base_of("a")


def test_an_edit_to_an_op_waits_for_no_base_and_the_next_edits_get_one(project):
    share(project)
    project.compile(*NAMES)
    edit_op(project, "AddOp", 7)
    assert [project.launch(name).compiles for name in NAMES] == [1, 1, 0, 0, 0, 0, 0, 0]
    assert (project.link_and_run("a").stdout, project.base_of("a"), base_counters()["base.made"]) == ("7", {"core"}, 2)
    for name in "cde":
        project.program(name, '#include "Dialect.h"', "toy::AddOp::value() + 1")
        assert project.build_and_run(name) == "8"
    assert "Dialect" in project.base_of("e")
    assert len(stored_bases()) == 2


@pytest.mark.parametrize(("users", "is_made"), [("abcd", False), (NAMES, True)])
def test_an_edit_to_an_op_makes_a_base_only_if_enough_of_its_users_are_still_to_come(gcc_project, users, is_made):
    project = gcc_project
    share(project)
    for name in users:
        project.program(name, '#include "Dialect.h"', "toy::AddOp::value()")
    project.compile(*NAMES)
    edit_op(project, "AddOp", 7)
    project.compile(*NAMES)
    assert ("Dialect" in project.base_of(users[-1]), project.link_and_run(users[-1]).stdout) == (is_made, "7")


@pytest.mark.parametrize("is_relative", [False, True])
def test_an_object_names_a_copy_of_a_generated_header_and_so_is_skipped_when_its_lines_move(project, is_relative):
    project.flags = ["-g"]
    project.include_flags[1] = "-Igen" if is_relative else project.include_flags[1]
    edit_op(project, "MulOp", 2, "static int half(int n) { assert(n % 2 == 0); return n / 2; }")
    share(project)
    project.program("a", '#include "Dialect.h"', "toy::MulOp::half(3)")
    project.compile("a")
    assert "Ops.h.inc" in project.base_of("a")
    edit_op(project, "AddOp", 1, "\n\nint grown;")
    subprocess.run(["rm", "-r", project.build / ".odsbuild/cxx/parts"], check=True)
    assert project.launch("a").compiles == 0
    path, line = project.link_and_run("a").stderr.split(": ")[1].split(":")
    assert "assert(n % 2" in (project.build / path).read_text().split("\n")[int(line) - 1]
    lines = subprocess.check_output(["readelf", "-W", "--debug-dump=decodedline", "a.o"], cwd=project.build, text=True)
    rows = [row.split()[:2] for row in lines.splitlines()]
    assert [path.rpartition("/")[2], line] in rows
    assert not any(row[:1] == ["Ops.h.inc"] for row in rows)


def test_a_generated_header_that_records_its_location_keeps_it(project):
    edit_op(project, "MulOp", 2, "static int place() { return __LINE__ * 1000 + sizeof(__FILE__); }")
    share(project)
    project.program("a", '#include "Dialect.h"', "toy::MulOp::place()")
    for lines in ("", "\n\n"):
        edit_op(project, "AddOp", 1, lines)
        assert project.build_and_run("a") == project.link_and_run("plain").stdout
    assert base_counters()["base.made"] == 2


REMARKS = {
    "an unused function": "static int idle() { return 1; }",
    "an unused variable": "inline void idle() { int unused; }",
    "a message": '#pragma message "hello"',
    "a template that a file instantiates": "template <typename T> bool below(T a, unsigned b) { return a < b; }",
}


@pytest.mark.parametrize("kind", REMARKS)
def test_the_compiler_says_of_a_shared_header_what_it_says_plainly(project, kind):
    project.flags = ["-Wall", "-Wextra"]
    share(project, DIALECT + REMARKS[kind])
    for name in "ab":
        project.program(name, '#include "Dialect.h"', "below(1, 2)" if "template" in kind else "1")
        assert project.build_and_run(name) == "1"
        assert project.plain(name).stderr


# For each: what the header has, what one file adds, and whether Clang then warns in that file and in the others.
FIELDS = {
    "an inline class": ("class P { int idle; public: int get() { return 1; } };", "", True, True),
    "a parameter of the same name": (
        "class P { int idle; public: P(int idle) : idle(idle) {} int get(int idle) { return idle; } };",
        *("", True, True),
    ),
    "a local class": ("inline void f() { class P { int idle; }; }", "", True, True),
    "a nested class": ("struct O { struct P { P(); private: int idle; }; };", "O::P::P() {}", True, False),
    "a class that one file defines": (
        "class P { int idle; public: P(); ~P(); int get(); };",
        *("P::P() : idle(0) {}\nP::~P() {}\nint P::\nget() { return 1; }", True, False),
    ),
    "a friend": ("class P { int idle; friend int peek(P); };", "int peek(P) { return 1; }", True, False),
    "a field that the file uses": (
        "class P { int n; public: int get(); };",
        "int P::get() { return n; }",
        False,
        False,
    ),
    "one of two fields that the file uses": (
        "class P { int n, idle; public: int get(); };",
        *("int P::get() { return n; }", True, False),
    ),
    "a field that the file only initialises": (
        "class P { int idle; public: P(); int get(); };",
        *("inline P::P() : idle(0) {}\nint P::get() { int idle = 1; return idle; }", True, False),
    ),
    "a field that a namesake uses": (
        "class P { int n; public: int get(); };\nnamespace x { struct P { int n; int get(); }; }",
        *("int P::get() { return 1; }\nint x::P::get() { return n; }", True, False),
    ),
    "a guard": ("struct G { ~G(); };\nclass P { G guard; };", "", False, False),
    "a deprecated macro": ("#define OLD 1\n#pragma clang deprecated(OLD)", "int old = OLD;", True, False),
}


@pytest.mark.parametrize("kind", FIELDS)
def test_a_base_loses_no_warning_that_clang_does_not_precompile(compilers, tmp_path, kind):
    header, added, warns, warns_everywhere = FIELDS[kind]
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.flags = ["-Wall"]
    share(project, DIALECT + header)
    for name, text in (("c", ""), ("a", ""), ("a", added), ("a", f"{added}\n"), ("a", f"{added}\n\n"), ("d", "")):
        project.program(name, f'#include "Dialect.h"\n{text}', "1")
        assert project.build_and_run(name) == "1"
        assert bool(project.plain(name).stderr) == (warns if text else warns_everywhere)
        assert warns or not text.strip() or "Dialect" in project.base_of(name)
    assert ("Dialect" in project.base_of("d")) == (not warns_everywhere and "macro" not in kind)


def test_each_library_has_its_own_value_of_a_macro_that_a_header_reads(project):
    share(project, DIALECT + "#ifndef LEVEL\n#define LEVEL 0\n#endif\ninline int level() { return LEVEL; }")
    for name, flags, printed in (
        ("a", ["-DLEVEL=2"], "2"),
        ("b", [], "0"),
        ("c", ["-DLEVEL=3"], "3"),
        ("d", ["-DLEVEL=2", "-DX"], "2"),
    ):
        project.flags = flags
        project.program(name, '#include "Dialect.h"', "level()")
        assert project.build_and_run(name) == printed
    assert project.last_base("d").key == project.last_base("a").key
    assert "Dialect" in project.base_of("d")


def test_another_tree_does_not_take_the_base(gcc_project):
    project = gcc_project
    share(project)
    project.include_flags[1] = "-Igen"
    project.compile("a")
    first, project.build = project.last_base("a"), project.root / "second"
    edit_op(project, "AddOp", 5)
    project.write("second/gen/Toy/Ops.h.inc", (project.root / "build/gen/Toy/Ops.h.inc").read_text())
    assert project.build_and_run("a") == "5"
    assert first.key in [base.key for base in stored_bases()]


# For each: a text above the shared header, what that header holds, and an expression that their order decides.
ORDERS = {
    "an overload that it would miss": (
        "inline int pick(int) { return 1; }",
        "inline int pick(long) { return 2; }\ninline int value() { return pick(0); }",
    ),
    "an overload that it would add": (
        "inline int pick(long) { return 1; }\ninline int value() { return pick(0); }",
        "inline int pick(int) { return 2; }",
    ),
    "a name that it would hide": (
        "const int size = 1;\nnamespace toy { inline int inner() { return size; } }\n"
        "inline int value() { return toy::inner(); }",
        "namespace toy { const int size = 2; }",
    ),
    "a function that its argument leads to": (
        "namespace lib { inline int pick(Own, int) { return 1; } }",
        "namespace lib { inline int pick(Own, long) { return 2; } }\ninline int value() { return pick(make(), 0); }",
    ),
    "an operator": (
        "inline int operator+(Unit, int) { return 1; }",
        "inline int operator+(Unit, long) { return 2; }\ninline int value() { return Unit() + 0; }",
    ),
    "a specialisation": (
        "template <typename T> struct Info<T *> { enum { id = 1 }; };",
        "inline int value() { return Info<int *>::id; }",
    ),
    "a using-directive": (
        "namespace inner { inline int pick(int) { return 1; } }\nusing namespace inner;",
        "inline int pick(long) { return 2; }\ninline int value() { return pick(0); }",
    ),
    "an initialiser": (
        "static int mine = next();\ninline int value() { return mine; }",
        "static int theirs = next();",
    ),
    "an initialiser in parentheses": (
        "static Ticket mine(0);\ninline int value() { return mine.number; }",
        "static Ticket theirs(0);",
    ),
    "a function that runs at the start": (
        "static int mine;\n[[gnu::constructor]] static void one() { mine = next(); }\nint value() { return mine; }",
        "[[gnu::constructor]] static void two() { next(); }",
    ),
    "an overload behind a qualifier": (
        "namespace util { inline int choose(int) { return 1; } }",
        "inline int value() { return util::choose(0); }",
    ),
    "an overload that a template finds": (
        "namespace lib { inline int rank(Own) { return 1; } }",
        "inline int value() { return ask(make()); }",
    ),
    "the end of a loop": (
        "inline int *end(Row &row) { return row.cells + 1; }",
        "inline int value() { Row row{1, 1}; int n = 0; for (int cell : row) n += cell; return n; }",
    ),
    "a deduction guide": ("Cell(short) -> Cell<char>;", "inline int value() { return sizeof(Cell(short())); }"),
    "a class that a pointer declares": (
        "struct Late : Unit {};",
        "inline int sort(Unit *) { return 1; }\ninline int sort(void *) { return 2; }\n"
        "inline int value() { return sort(late()); }",
    ),
    "an overload for what an argument converts to": (
        "struct Count { Count(int) {} };\ninline int take(Count) { return 1; }",
        "inline int value() { return take(0); }",
    ),
    "an overload that braces reach": (
        "struct Empty {};\ninline int pair(int, Empty) { return 1; }",
        "inline int value() { return pair(0, {}); }",
    ),
    "an overload that a null pointer reaches": (
        "struct Empty {};\ninline int take(Empty *) { return 1; }",
        "inline int value() { return take(nullptr); }",
    ),
    "an operator whose parameter is named like a class": (
        "struct Amount {};\ntemplate <typename Amount> int operator-(Unit, Amount) { return 1; }",
        "inline int value() { return Unit() - 0; }",
    ),
}
SHARED = """\
struct Unit {};
namespace lib { struct Own {}; }
inline lib::Own make() { return {}; }
template <typename T> struct Info { enum { id = 2 }; };
inline int next() { static int n; return ++n; }
struct Ticket { int number; Ticket(int) : number(next()) {} };
template <typename T> int rank(T) { return 2; }
template <typename T> auto ask(T item) { return rank(item); }
namespace util { inline int choose(long) { return 2; } }
inline int take(...) { return 2; }
template <typename T = int> int pair(int, Unit) { return 2; }
inline int operator-(Unit, long) { return 2; }
struct Row { int cells[2]; };
template <typename T> int *begin(T &row) { return row.cells; }
template <typename T> int *end(T &row) { return row.cells + 2; }
template <typename T> struct Cell { T held; Cell(T) {} };
inline struct Late *late() { return nullptr; }"""


@pytest.mark.parametrize(("kind", "is_in_header"), [*((kind, True) for kind in ORDERS), ("an operator", False)])
def test_a_header_does_not_go_ahead_of_code_that_could_tell(gcc_project, kind, is_in_header):
    project, (above, held) = gcc_project, ORDERS[kind]
    project.header("core", heavy("core", f"inline int core() {{ return 1; }}\n{SHARED}"))
    share(project, DIALECT + held)
    project.compile("c")
    assert "Dialect" in project.base_of("c")
    project.write("include/Own.h", guarded("own", CORE + above))
    project.program("a", ('#include "Own.h"' if is_in_header else CORE + above) + '\n#include "Dialect.h"', "value()")
    assert (project.build_and_run("a"), project.base_of("a")) == ("1", {"core"})


def test_files_with_another_order_get_a_base_of_their_own(gcc_project):
    project = gcc_project
    project.write(
        "include/Caller.h", heavy("caller", f"{CORE}inline int f(long) {{ return 1; }}\nint g() {{ return f(0); }}")
    )
    project.write("include/Better.h", heavy("better", CORE + "inline int f(int) { return 2; }"))
    orders = {"1": ("Caller", "Better"), "2": ("Better", "Caller")}
    printed = dict(zip("abcdefghij", "1222222221", strict=True))
    for name, value in printed.items():
        project.program(name, "".join(f'#include "{header}.h"\n' for header in orders[value]), "g()")
    assert {name: project.build_and_run(name) for name in printed} == printed
    assert project.base_of("i") == project.base_of("j") == {"core", "Caller", "Better"}
    assert project.last_base("a").key == project.last_base("j").key != project.last_base("i").key


def test_a_header_goes_ahead_of_code_that_has_nothing_to_do_with_it(gcc_project):
    project = gcc_project
    share(project, DIALECT + "namespace toy { enum class Kind {}; int print(Kind); int operator~(Kind); }")
    project.compile("c")
    text = "namespace own { struct AddOp {}; enum class Mode {}; int print(Mode); int operator~(Mode); }"
    project.write("include/Own.h", guarded("own", text + "\nnamespace toy { class MulOp; int cost(MulOp *); }"))
    project.program("a", '#include "Own.h"\n#include "Dialect.h"')
    assert project.build_and_run("a") == "1"
    assert project.last_base("a").key == project.last_base("c").key


@pytest.mark.parametrize(
    ("own", "printed", "is_shared"),
    [
        ("namespace own { inline int value() { return TypeId<AddOp>::get(); } }", "1", True),
        (
            "namespace toy { class AddOp; }\nnamespace own { int value() { return TypeId<toy::AddOp *>::get(); } }",
            "-1",
            False,
        ),
        (
            "using own::AddOp;\nnamespace toy { int f() { return AddOp::value(); } }\nint value() { return toy::f(); }",
            "5",
            False,
        ),
    ],
    ids=["its own", "declared ahead", "hidden"],
)
def test_a_generated_header_goes_ahead_of_a_dialect_with_the_same_names(gcc_project, own, printed, is_shared):
    project = gcc_project
    share(project)
    project.compile("c")
    project.write("build/gen/Own/Ops.h.inc", ops_header({"AddOp": op(5)}, "own"))
    generated = '#include "Prelude.h"\n#define GET_OP_CLASSES\n#include "Own/Ops.h.inc"\n'
    project.write("include/Own.h", guarded("own", generated + own))
    project.program("a", '#include "Own.h"\n#include "Dialect.h"\nusing namespace own;', "value()")
    assert (project.build_and_run("a"), "Dialect" in project.base_of("a")) == (printed, is_shared)


def test_the_file_that_is_edited_gets_a_true_prefix_and_then_needs_no_preprocessor(project):
    project.write(
        "src/Own.h", heavy("own", "inline int pick(long) { return 1; }\ninline int early() { return pick(0); }")
    )
    project.header("extra", guarded("extra", "inline int pick(int) { return 2; }"))
    held = []
    project.write("src/Late.h", "#pragma once\n")
    for edit in range(4):
        project.program("a", f'#include "Own.h"\n{CORE}#include "extra.h"\n#include "Late.h"', f"early() * 10 + {edit}")
        assert project.build_and_run("a") == f"1{edit}"
        held.append(project.base_of("a"))
        base = project.last_base("a")
        # A skip between the first compile and the edits does not put the preamble off.
        project.write("src/Late.h", "#pragma once\nint unused(int);\n")
        runs = project.preprocessor_runs()
        assert project.launch("a").compiles == 0
    assert held == [{"core"}] * 2 + [{"Own", "core", "extra", "Late"}] * 2
    assert (base.ancestors, runs) == ([], 0)


def test_a_preamble_that_adds_little_is_a_layer_or_waits_until_it_pays(project):
    project.header("core", "".join(heavy(f"core{index}") for index in range(5)) + guarded("end", "int core();"))
    project.write("src/Own.h", heavy("own"))
    project.program("b", CORE, "0")
    held = []
    for edit in range(6):
        project.program("a", f'{CORE}#include "Own.h"', str(edit))
        assert project.build_and_run("a") == str(edit)
        held.append("Own" in project.base_of("a"))
    is_layered = "clang" in project.compiler
    assert (held.index(True), held[-1]) == (2 if is_layered else 4, True)
    assert len(project.last_base("a").ancestors) == is_layered


def test_a_preamble_outlasts_the_next_though_other_bases_have_more_users(gcc_project):
    project, most = gcc_project, MOST_BASES // 2
    for number in range(most - 1):
        project.write(f"include/Part{number}.h", heavy(f"part{number}"))
        for name in "xyz":
            project.write(f"part{number}/{name}.cpp", f'#include "Part{number}.h"\n')
        project.compile(*(f"../part{number}/{name}" for name in "xyz"))
    assert len(stored_bases()) == most - 1
    for name in "aba":
        project.write(f"src/{name}.h", heavy(name))
        for edit in range(2):
            project.program(name, f'#include "{name}.h"', str(base_counters()["base.used"] + edit))
            project.compile(name)
        assert project.base_of(name) == {name}
    assert (base_counters()["base.made"], len(stored_bases())) == (most + 1, most)


def test_a_file_that_cannot_share_a_base_still_gets_its_whole_preamble(gcc_project):
    project, (above, held) = gcc_project, ORDERS["an overload that it would miss"]
    share(project, DIALECT + held)
    project.compile("c")
    project.write("include/Own.h", guarded("own", above))
    for edit in range(4):
        project.program("a", '#include "Own.h"\n#include "Dialect.h"', f"value() * 10 + {edit}")
        assert project.build_and_run("a") == f"1{edit}"
    assert (project.base_of("a") >= {"Own", "Dialect"}, project.preprocessor_runs()) == (True, 0)


def test_a_macro_that_only_a_later_edit_reads_has_its_plain_value(project):
    project.header("core", heavy("core", "#define LEVEL 1\ninline int core() { return 1; }"))
    project.compile("a")
    for printed, value in (("0", "0"), ("LEVEL", "1")):
        project.program("b", f"#undef LEVEL\n{CORE}enum {{ dummy }};", printed)
        assert project.build_and_run("b") == value


MACRO_CHANGES = {
    "defined again": ("#undef LEVEL\n#define LEVEL 2", "2"),
    "beside one with an odd name": ("#define $odd 2\n#define \u00e9 2\n#undef LEVEL\n#define LEVEL 2", "2"),
    "removed": ("#undef LEVEL\nconst int LEVEL = 3;", "3"),
    "restored": ('#pragma push_macro("LEVEL")\n#undef LEVEL\n#define LEVEL 2\n#pragma pop_macro("LEVEL")', "1"),
    "restored by a macro": ('#pragma push_macro("LEVEL")\n#undef LEVEL\nRESTORE', "1"),
}


@pytest.mark.parametrize("kind", MACRO_CHANGES)
def test_a_base_may_change_the_macros_of_the_one_below_it(project, kind):
    change, printed = MACRO_CHANGES[kind]
    macros = '#define LEVEL 1\n#define RESTORE _Pragma("pop_macro(\\"LEVEL\\")")\n'
    project.header("core", heavy("core", f"#include <assert.h>\n{macros}inline int core() {{ return 1; }}"))
    share(project, f"{DIALECT}#include <assert.h>\n{change}")
    project.program("a", '#include "Dialect.h"', "LEVEL")
    assert project.build_and_run("a") == printed
    assert "Dialect" in project.base_of("a") or (kind == "restored by a macro" and "clang" not in project.compiler)


def test_a_layer_whose_parent_is_gone_is_made_again(compilers, tmp_path):
    project = LibraryUser(tmp_path, compilers["clang"]())
    share(project)
    project.compile("a")
    [outside] = [base for base in stored_bases() if not base.is_of_project]
    subprocess.run(["rm", outside.files[1]], check=True)
    assert project.build_and_run("c") == "1"
    assert base_counters() == {"base.made": 4, "base.used": 2, "base.damaged": 2}


@pytest.mark.parametrize("is_relative", [False, True])
def test_a_file_of_another_directory_adds_a_layer_to_a_base_of_headers_beside_the_sources(
    compilers, tmp_path, is_relative
):
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.include_flags.append("-I.." if is_relative else f"-I{project.root}")
    project.write("src/Dialect.h", guarded("whole", DIALECT))
    project.write("src/other/More.h", heavy("further", heavy("furthest")))
    (project.build / "other").mkdir()
    for name in NAMES:
        project.program(name, '#include "src/Dialect.h"')
        project.program(f"other/{name}", '#include "src/Dialect.h"\n#include "More.h"')
    project.compile("a", "other/a")
    assert project.last_base("other/a").ancestors[0] == project.last_base("a").key
