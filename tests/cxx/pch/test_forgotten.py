"""What Clang would lose in a precompiled header, or between two layers of one."""

import pytest

from tests.cxx.pch.project import LibraryUser, guarded, heavy

REAL = 'extern "C" { inline int real() { return 3; } inline int (*pick())() { return real; } }\n'
ATTRIBUTES = {
    "an alias": REAL + 'int three() __attribute__((weak, __alias__("real")));',
    "a resolver": REAL + 'int three() __attribute__((ifunc("pick")));',
    "a section": 'inline int count [[gnu::section("counts")]] = 2;\ninline int three() { return ++count; }',
}
BOX = """\
template <class T> struct Box { static int get() { return 1; } template <class U> static int as() { return 1; } };
using IntBox = Box<int>;
static_assert(sizeof(IntBox));
template <class T> int same(T value) { return value; }
using Same = decltype(same(0));
int shared(long);
"""
# For each: the upper header, the text below it, and what gives 3.
AMENDMENTS = {
    "a member template": (
        "template <> template <class U> int Box<int>::as() { return 3; }",
        *("", "IntBox::as<char>()"),
    ),
    "through an alias": ("template <> template <class U> int IntBox::as() { return 3; }", "", "IntBox::as<char>()"),
    "an instantiation": ("template int same(int);", 'int linked(int) asm("_Z4sameIiEiT_");', "linked(3)"),
    "a friend": ("struct Host { friend int shared(long value) { return value; } };", "", "shared(3)"),
}
HARMLESS = """\
struct New {};
template <> inline int Box<New>::get() { return 3; }
template <> struct Box<char> { friend int shared(New) { return 1; } };
extern template struct Box<long>;
"""


@pytest.mark.parametrize("name", ATTRIBUTES)
def test_a_header_with_such_an_attribute_stays_out(compilers, tmp_path, name):
    project = LibraryUser(tmp_path, compilers["clang"]())
    project.header("marked", guarded("marked", ATTRIBUTES[name]))
    for source in "abc":
        project.program(source, '#include "core.h"\n#include "marked.h"', "three()")
    assert [project.build_and_run(source) for source in "ab"] == ["3", "3"]
    assert project.base_of("b") == {"core"}


def base_above_box(compiler, root, upper, below, call):
    """The base of two headers, made when there is one of the lower header."""
    project = LibraryUser(root, compiler)
    project.take_library_for_llvm()  # Another library's template would stay out, for the late specialisation.
    project.header("core", heavy("core", f"{BOX}inline int core() {{ return 1; }}"))
    project.header("upper", heavy("upper", f'#include "core.h"\n{upper}'))
    project.compile("a")
    for source in "bcdef":
        project.program(source, f'#include "upper.h"\n{below}', call)
        assert project.build_and_run(source) == "3"
        if "upper" in project.base_of(source):
            return project.last_base(source)
    pytest.fail(f"the base is {project.base_of(source)}")


@pytest.mark.parametrize("name", AMENDMENTS)
def test_a_header_that_amends_a_base_is_no_layer_on_it(compilers, tmp_path, name):
    assert not base_above_box(compilers["clang"](), tmp_path, *AMENDMENTS[name]).ancestors


def test_other_specialisations_and_friends_make_a_layer(compilers, tmp_path):
    assert base_above_box(compilers["clang"](), tmp_path, HARMLESS, "", "Box<New>::get()").ancestors
