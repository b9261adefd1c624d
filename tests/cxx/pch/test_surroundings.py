"""A base's headers can mean something else in a file though their tokens are the same, or can say something else."""

import os

import pytest

from tests.cxx.headers import banner
from tests.cxx.pch.project import LibraryUser, guarded, heavy

CORE, INNER = '#include "core.h"\n', '#include "inner.h"\n'
PACKED = f"#pragma pack(push, 1)\n{INNER}#pragma pack(pop)"
QUIET = '#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "-W{}"\n{}\n#pragma GCC diagnostic pop\n'
STRICT = '#pragma GCC diagnostic error "-Wconversion"\n'
NARROWS = "inline int narrow(long n) { return n; }\n"
PAIR = "struct Pair { char a; int b; };"
OLD = "struct Old { [[deprecated]] int get() { return 1; } };"
LONG_PICK, INT_PICK = "inline int pick(long) { return 2; }\n", "inline int pick(int) { return 1; }\n"
HERE = "inline auto *at(const char *path = __builtin_FILE()) { return path; }\ninline auto *here() { return at(); }"
ASKS = """struct Item {};
template <class T> int weigh(T) { return 2; }
template <class T> int ask(T t) { return weigh(t); }"""

# For each: the library's core.h and inner.h, what the usual file starts with, what the odd one does, and its output.
ODD_FILES = {
    "packed only in the base": (PACKED, PAIR, CORE, INNER + CORE, "sizeof(Pair)"),
    "packed only in the file": (PACKED, PAIR, INNER + CORE, CORE, "sizeof(Pair)"),
    "unmangled only in the file": (f'extern "C" {{\n{INNER}}}', "int getpid();", INNER + CORE, CORE, "!getpid()"),
    "quiet only in the base": (
        QUIET.format("unused-variable", INNER),
        *("inline void f() { int idle; }", CORE, INNER + CORE, "1"),
    ),
    "a library's overload comes forward": (INT_PICK, "", CORE, f"{LONG_PICK}int n = pick(0);\n{CORE}", "n"),
    "an overload in math.h": (
        "#include <cstdlib>\ninline int size() { return sizeof(abs(1.5)); }",
        *("", CORE, f"#include <math.h>\n{CORE}", "size()"),
    ),
    "a function hides a class": ("#include <unistd.h>", "", CORE, f"struct link {{}};\nlink *all;\n{CORE}", "1"),
    "an overload comes late": (
        f"{ASKS}\ninline int asked() {{ return ask(Item()); }}",
        *("", CORE, CORE + "int weigh(Item) { return 1; }", "asked()"),
    ),
    "a header is strict with the code below": (STRICT, "", CORE, CORE + NARROWS, "1"),
    "and not with the code above": (STRICT, "", CORE, NARROWS + CORE, "1"),
    "the file is strict with a header": (NARROWS, "", CORE, STRICT + CORE, "1"),
    "a warning of the preprocessor": ("#ifdef OLD\n#warning gone\n#endif", "", CORE, f"#define OLD\n{CORE}", "1"),
    "a warning that is off elsewhere": (
        QUIET.format("deprecated-declarations", "") + "template <class T> int call(T t) { return t.get(); }",
        *("", CORE, CORE + OLD, "call(Old())"),
    ),
    "a macro that is defined where it is off": (
        QUIET.format("deprecated-declarations", "#define CALL(t) t.get()"),
        *("", CORE, CORE + OLD, "CALL(Old())"),
    ),
}
PUT = 'extern "C" int putchar(int);\n'
MINE = 'extern "C" int printf(const char *, ...);\nstatic int mine = printf("mine ");'
# For each: a header of LLVM's, what the odd file has above it, and its output.
ABOVE_LLVM = {
    "an operator for a type of the file": (
        "enum Flag : int;\ninline int operator~(Flag) { return 2; }",
        *("enum Flag : int;\nint early() { return ~Flag(); }", "early()"),
    ),
    "an overload in the namespace of an argument": (
        "namespace lib { enum Flag : int;\ninline int weigh(Flag) { return 2; } }",
        "namespace lib { enum Flag : int; }\n"
        "namespace toy { int weigh(long) { return 1; }\nint early() { return weigh(lib::Flag()); } }",
        "toy::early()",
    ),
    "an overload": (INT_PICK, f"{LONG_PICK}int n = pick(0);", "n"),
    "an overload with a qualifier": (
        f"namespace llvm {{ {INT_PICK} }}",
        *(f"namespace llvm {{ {LONG_PICK} }}\nint early() {{ return llvm::pick(0); }}", "early()"),
    ),
    "a name that hides another": (
        "namespace llvm { enum { limit = 1 }; }",
        *("enum { limit = 2 };\nnamespace llvm::toy { int early() { return limit; } }", "llvm::toy::early()"),
    ),
    "an overload that no argument leads to": (
        f"namespace llvm {{ {LONG_PICK}template <class T> int ask(T t) {{ return pick(t); }} }}",
        *(f"namespace llvm {{ {INT_PICK} }}", "llvm::ask(0)"),
    ),
    "an operator that no argument leads to": (
        "namespace llvm { enum Flag : unsigned {}; }\ntemplate <class T> int flip(T t) { return ~t; }",
        *("namespace llvm { enum Flag : unsigned; }\nint operator~(llvm::Flag) { return 1; }", "flip(llvm::Flag())"),
    ),
    "a static object": (f"{PUT}static int theirs = putchar('t');", MINE, "1"),
    "one with no arguments, as in <iostream>": (
        f"{PUT}struct Init {{ Init() {{ putchar('t'); }} }};\nstatic Init theirs;",
        *(MINE, "1"),
    ),
}
TEMPLATES = """namespace llvm {
struct Stream {};
inline int operator<<(Stream, int) { return 2; }
template <class T> int weigh(T) { return 2; }
template <class T> struct Info { enum { id = 2 }; };
template <class T> int ask(T t) { return 100 * (Stream() << t) + 10 * weigh(t) + Info<T *>::id; }
}"""
USES_TEMPLATES = f"""{CORE}namespace toy {{
enum Colour {{ red }};
int weigh(Colour &&);
template <class T> auto can_mix(T t, int) -> decltype(mix(t));
template <class T> char can_mix(T, long);
template <class T> int mixes(T t) {{ return sizeof(can_mix(t, 0)); }}
inline int asked() {{ return 1000 * mixes(red) + llvm::ask(red); }}
}}"""
# What a file has below those two headers, and whether their instances would find it.
BELOW_TEMPLATES = {
    "namespace toy { int operator<<(llvm::Stream, Colour) { return 1; } }": True,
    "namespace llvm { int operator<<(Stream, toy::Colour) { return 1; } }": True,
    "namespace toy { int weigh(Colour &&) { return 3; }\nint weigh(Colour &) { return 1; } }": True,
    "namespace toy { static int mix(Colour); }": True,
    "template <class T> struct llvm::Info<T *> { enum { id = 1 }; };": True,
    "namespace toy { int weigh(toy::Colour &&) { return 3; } }": False,
    "namespace toy { struct Own {};\nint operator<<(llvm::Stream, Own) { return 1; } }": False,
    "int weigh(toy::Colour) { return 1; }": False,
}


def assert_like_plain(project, name):
    done, plain = project.launch(name), project.plain(name)
    assert (done.returncode, done.stderr) == (plain.returncode, plain.stderr)
    assert plain.returncode or project.link_and_run(name).stdout == project.link_and_run("plain").stdout


def start_with(project, text):
    for name in "abc":
        project.program(name, text, "1")
    project.compile("a")


@pytest.mark.parametrize("kind", ODD_FILES)
def test_an_odd_file_does_what_it_does_plainly(project, kind):
    core, inner, usual, odd, prints = ODD_FILES[kind]
    project.flags = [
        "-Wunused-variable",
        *["-Wno-absolute-value", "-Wno-literal-conversion"] * ("clang" in project.compiler),
    ]
    project.header("core", heavy("core", core))
    project.header("inner", guarded("inner", inner))
    start_with(project, usual)
    assert ("core" in project.base_of("a")) == (core != STRICT)
    project.program("odd", odd, prints)
    assert_like_plain(project, "odd")


@pytest.mark.parametrize(("header", "above", "prints"), ABOVE_LLVM.values(), ids=ABOVE_LLVM)
def test_code_above_a_header_of_llvms_means_what_it_does_plainly(project, header, above, prints):
    project.take_library_for_llvm()
    project.header("core", heavy("core", header))
    start_with(project, f"inline int unrelated() {{ return 1; }}\n{CORE}")
    assert project.base_of("a") == {"core"}
    project.program("odd", f"{above}\n{CORE}", prints)
    assert_like_plain(project, "odd")


def test_an_instance_in_a_base_misses_nothing_that_comes_later(compilers, tmp_path):
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.take_library_for_llvm()
    project.header("core", heavy("core", TEMPLATES))
    project.write(tmp_path / "toy/toy.h", heavy("toy", USES_TEMPLATES))
    project.flags = [f"-I{tmp_path}/toy"]
    start_with(project, '#include "toy.h"')
    for number, (below, is_found) in enumerate(BELOW_TEMPLATES.items()):
        project.program(name := f"odd{number}", f'#include "toy.h"\n{below}', "toy::asked()")
        assert_like_plain(project, name)
        assert ("toy" in project.base_of(name)) != is_found, below


# Plain code that holds a template, and an expression that instantiates that.
HOLDERS = {
    "a constructor": ("struct Box { int n; template <class T> Box(T t) : n(draw(t, 1)) {} };", "Box(Pen()).n"),
    "an operator": ("struct Box { template <class T> int operator()(T t) { return draw(t, 1); } };", "Box()(Pen())"),
    "a nested class": (
        "struct Box { template <class T> struct In { int get() { return draw(T(), 1); } }; };",
        "Box::In<Pen>().get()",
    ),
    "a function": ("template <class T> int put(T t) { return draw(t, 1); }", "put(Pen())"),
}


@pytest.mark.parametrize("suffix", ["h", "h.inc"])
@pytest.mark.parametrize(("holder", "call"), HOLDERS.values(), ids=HOLDERS)
def test_an_instance_of_any_template_finds_a_later_overload(compilers, tmp_path, holder, call, suffix):
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.write(tmp_path / f"toy/box.{suffix}", f"{banner() * (suffix != 'h')}namespace toy {{\n{holder}\n}}\n")
    first = "namespace toy { struct Pen {}; inline int draw(Pen, long) { return 1; } }"
    asked = f"namespace toy {{ inline int asked() {{ return {call}; }} }}"
    project.write(tmp_path / "toy/toy.h", heavy("toy", f'{first}\n#include "box.{suffix}"\n{asked}'))
    project.flags = [f"-I{tmp_path}/toy"]
    start_with(project, '#include "toy.h"')
    assert "toy" in project.base_of("a")
    project.program("odd", '#include "toy.h"\nnamespace toy { int draw(Pen, int) { return 2; } }', "toy::asked()")
    assert project.build_and_run("odd") == "2"


LATE_OVERLOADS = {
    "by a using-declaration": (
        "namespace far { int draw(toy::Pen, int) { return 2; } }\nnamespace toy { using far::draw; }"
    ),
    "of two in a using-declaration": (
        "namespace far { int draw(toy::Pen, int) { return 2; } void idle(); }\n"
        "namespace toy { using far::idle, far::draw; }"
    ),
    "in an inline namespace": "namespace toy { inline namespace v1 { int draw(Pen, int) { return 2; } } }",
    "a template": "namespace toy { template <class T> auto draw(T, int) -> int { return 2; } }",
    "with its name in parentheses": "namespace toy { int (draw)(Pen, int) { return 2; } }",
    "with an attribute": "namespace toy { int draw [[maybe_unused]] (Pen, int) { return 2; } }",
    "after another": "namespace toy { int idle(), draw(Pen, int); }\nint toy::draw(Pen, int) { return 2; }",
    "by its type's alias": "namespace toy { using F = int(Pen, int); F draw; }\nint toy::draw(Pen, int) { return 2; }",
    "with the operands of a prototype": "namespace toy { int draw(Pen, int) { return 2; } }",
    "for an alias": "namespace toy { using Quill = Pen; int draw(Quill, int) { return 2; } }",
    "below text that is not understood": (
        "int (*odd())(int) { return 0; }\nnamespace toy { int draw(Pen, int) { return 2; } }"
    ),
    "with a late type's default": "namespace toy { struct Ink {}; int draw(Pen, int, Ink = {}) { return 2; } }",
    "for a late type that converts": (
        "namespace toy { struct Ink { Ink(int) {} }; int draw(Pen &, Ink, ...) { return 2; } }"
    ),
}


@pytest.mark.parametrize("is_in_header", [False, True])
def test_any_form_of_a_later_overload_is_found(compilers, tmp_path, is_in_header):
    project = LibraryUser(tmp_path, compilers["clang"]())
    text = "struct Pen {}; inline int draw(...) { return 1; } int draw(Pen, void *);\n"
    text += "template <class T> int put(T t) { return draw(t, 1); }\n"
    project.write(
        tmp_path / "toy/toy.h", heavy("toy", f"namespace toy {{\n{text}inline int asked() {{ return put(Pen()); }}\n}}")
    )
    project.flags = [f"-I{tmp_path}/toy"]
    start_with(project, '#include "toy.h"')
    printed = {}
    for number, (form, below) in enumerate(LATE_OVERLOADS.items()):
        project.write(f"include/Late{number}.h", below + "\n")
        below = f'#include "Late{number}.h"' if is_in_header else below
        project.program(name := f"odd{number}", f'#include "toy.h"\n{below}', "toy::asked()")
        printed[form] = project.build_and_run(name)
    assert ", ".join(form for form, value in printed.items() if value != "2") == ""


@pytest.mark.parametrize("suffix", ["h", "h.inc"])
def test_a_header_does_not_go_ahead_of_an_instance_that_would_find_it(compilers, tmp_path, suffix):
    project = LibraryUser(tmp_path, compilers["gcc"]())
    box = "struct Box { template <class T> constexpr Box(T t) : n(draw(t, 1)) {} int n; };"
    project.header(
        "first",
        guarded("first", f'struct Pen {{}};\nconstexpr int draw(Pen, long) {{ return 1; }}\n#include "box.{suffix}"'),
    )
    project.write(project.library / f"box.{suffix}", f"{banner() * (suffix != 'h')}{box}\n")
    project.header("core", heavy("core", '#include "first.h"\nconstexpr int draw(Pen, int) { return 2; }'))
    start_with(project, CORE)
    assert "core" in project.base_of("a")
    project.program("odd", f'#include "first.h"\nenum {{ early = Box(Pen()).n }};\n{CORE}', "early")
    assert_like_plain(project, "odd")


def test_a_file_that_a_header_asks_for_appears_and_goes(project):
    project.header("core", heavy("core", '#if __has_include("extra.h")\nint n = 1;\n#else\nint n = 2;\n#endif'))
    extra = project.header("extra", "")
    project.program("a", prints="n")
    assert (project.build_and_run("a"), project.base_of("a")) == ("1", {"core"})
    assert ("extra.h" in (project.build / "a.d").read_text()) == ("clang" in project.compiler)
    extra.unlink()
    assert project.build_and_run("a") == "2"


def test_an_edit_below_a_macro_that_is_restored(project):
    project.header("core", heavy("core", "#define LIMIT 9"))
    start_with(project, CORE)
    head = f'#pragma push_macro("LIMIT")\n{CORE}#pragma pop_macro("LIMIT")\n'
    for text in (head, head + "int LIMIT;"):
        project.program("odd", text, "1")
        assert project.build_and_run("odd") == "1"


def test_two_files_with_one_head_that_fails_with_the_base(gcc_project):
    project = gcc_project
    project.take_library_for_llvm()
    project.header("core", heavy("core", "struct Any { template <class T> Any(T); };\nint operator-(Any);"))
    start_with(project, CORE)
    own = "struct Key {};\nstruct Unit { Unit(Key) {} };\nint operator-(Unit) { return 2; }"
    head = f"{own}\nint early = -Key();\n{CORE}"
    for name in "bc":
        project.program(name, f"{head}int {name};", "early")
        assert (project.build_and_run(name), project.base_of(name)) == ("2", "compile_failed")


def test_a_declaration_that_is_only_repeated_because_the_base_came_first(gcc_project):
    project = gcc_project
    project.flags = ["-Wredundant-decls", "-isystem", str(project.library)]
    project.header("core", heavy("core", "int helper(int);"))
    start_with(project, CORE)
    project.program("b", f"int helper(int);\n{CORE}", "1")
    assert (project.build_and_run("b"), project.base_of("b")) == ("1", "doubtful_warning")


def test_two_headers_that_are_read_once_and_have_the_same_bytes(gcc_project):
    project = gcc_project
    for age, folder in enumerate("xy"):
        os.utime(project.header(f"{folder}/all", '#pragma once\n#include "own.h"\n'), (age, age))
    project.header("x/own", heavy("x", LONG_PICK))
    project.header("y/own", guarded("y", INT_PICK))
    start_with(project, '#include "x/all.h"')
    assert project.base_of("a") == {"all", "own"}
    project.program("b", '#include "x/all.h"\n#include "y/all.h"', "pick(0)")
    assert project.build_and_run("b") == "1"


def test_an_option_that_picks_among_the_lines_of_a_system_header(project):
    either = "inline int chosen() {\n#ifdef FIRST\nreturn 1;\n#else\nreturn 2;\n#endif\n}"
    both = "inline int one() {\nreturn 1;\n}\ninline int two() {\nreturn 2;\n}\n"
    project.write(project.root.parent / "sysroot/usr/include/either.h", heavy("either", both + either))
    project.flags = [f"--sysroot={project.root.parent}/sysroot"]
    start_with(project, f"#include <either.h>\n{CORE}")
    project.flags.append("-DFIRST")
    project.program("b", f"#include <either.h>\n{CORE}", "chosen()")
    assert project.build_and_run("b") == "1"


def test_a_header_that_is_found_by_a_relative_path_knows_it(compilers, tmp_path):
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.include_flags[0] = "-I../include"
    project.write("include/Own.h", heavy("own", f"{HERE}\n" + heavy("more")))
    for name in "abcdefgh":
        project.program(name, '#include "Own.h"', "*here()")
    assert (project.build_and_run("a"), project.base_of("a")) == (str(ord(".")), {"Own"})
