"""A file that a base would change gets a smaller one or none, and means what it means plainly."""

import os
import random

from tests.cxx.headers import op
from tests.cxx.pch.project import base_counters, guarded, heavy, outside_bases

TOOL = """\
#ifndef WIDTH
#define WIDTH 1
#endif
#define TOOL_VERSION 3
#undef SCRATCH
struct Tool { char flag; int value; };
inline int width() { return WIDTH; }
#define ITEM(name) int name();
#include "items.h"
#undef ITEM
"""
BOTH = '#include "core.h"\n#include "tool.h"\n'
CORE = '#include "core.h"\n'

# For each: the text of a file that cannot have tool.h in its base, an expression, and what that is plainly.
MISFITS = {
    "lacks a header": (CORE + "struct Tool { char only; };", "sizeof(Tool)", "1"),
    "configures a header": ("#define WIDTH 8\n" + BOTH, "width()", "8"),
    "renames what a header declares": ("#define width depth\n" + BOTH, "depth()", "1"),
    "tests a macro before its header": (
        "#ifdef TOOL_VERSION\nint early = 1;\n#else\nint early = 2;\n#endif\n" + BOTH,
        "early",
        "2",
    ),
    "uses a macro's name before its header": ("enum { TOOL_VERSION = 9, Next };\n" + BOTH, "Next", "10"),
    "relies on a header's #undef": (
        "#define SCRATCH\n" + BOTH + "#ifdef SCRATCH\nint late = 1;\n#else\nint late = 2;\n#endif",
        "late",
        "2",
    ),
    "undefines a macro before its header": (
        "#undef TOOL_VERSION\n" + BOTH + "#ifndef TOOL_VERSION\n#define TOOL_VERSION 0\n#endif",
        "TOOL_VERSION",
        "3",
    ),
    "defines a header's macro for a while": (
        "#define TOOL_VERSION 4\n#undef TOOL_VERSION\n" + BOTH,
        "TOOL_VERSION",
        "3",
    ),
    "packs a header": (CORE + '#pragma pack(push, 1)\n#include "tool.h"\n#pragma pack(pop)', "sizeof(Tool)", "5"),
    "puts a header in a namespace": (
        CORE + 'namespace inner { const char *brace = "}";\n#include "tool.h"\n}\nint width() { return 6; }',
        "width() + inner::width()",
        "7",
    ),
    "tests a macro under another name": (
        '#line 1 "<stdin>"\n#ifdef TOOL_VERSION\nint early = 1;\n#else\nint early = 2;\n#endif\n' + BOTH,
        "early",
        "2",
    ),
    "switches a header off": ("#define TOOL_H\n" + BOTH + "int width() { return 4; }", "width()", "4"),
}

# These look as if they might matter, and do not.
FITS = {
    "another order": ('#include "tool.h"\n#include "core.h"', "width()", "1"),
    "a macro of its own": ('#define DEBUG_TYPE "mine"\n// TOOL_VERSION\n' + BOTH, "TOOL_VERSION", "3"),
    "a list read again": (BOTH + 'enum {\n#define ITEM(name) name##Id,\n#include "items.h"\n};', "secondId", "1"),
    "braces in literals": ('char open = \'{\'; const char *text = R"x({\n")x";\n' + BOTH, "open", "123"),
    "a pragma that has ended": (
        "#pragma pack(push, 1)\nstruct Own { char a; int b; };\n#pragma pack(pop)\n" + BOTH,
        "sizeof(Own) + sizeof(Tool)",
        "13",
    ),
}


def use_tool(project, once=False):
    text = heavy("tool", TOOL)
    project.header("tool", "#pragma once\n" + text.partition("TOOL_H\n#define TOOL_H\n")[2][:-7] if once else text)
    project.header("items", "ITEM(first)\nITEM(second)\n")
    for name in "abc":
        project.program(name, BOTH)
    project.compile("a")
    assert project.base_of("a") == {"core", "tool", "items"}


def test_a_file_that_the_base_would_change_does_not_get_it(project):
    use_tool(project)
    for name, (text, expression, value) in MISFITS.items():
        project.program("odd", text, expression)
        assert project.build_and_run("odd") == value, name
        assert "tool" not in project.base_of("odd"), name
    # None got as far as the compiler with it, and the smaller base was made for them.
    assert not {"no_base.compile_failed", "no_base.doubtful_warning"} & base_counters().keys()
    assert project.base_of("odd") == {"core"}


def test_a_file_that_the_base_would_not_change_gets_it(project):
    use_tool(project)
    for name, (text, expression, value) in FITS.items():
        project.program("even", text, expression)
        assert project.build_and_run("even") == value, name
        assert project.base_of("even") == {"core", "tool", "items"}, name


def test_a_header_with_pragma_once(project):
    use_tool(project, once=True)
    assert project.build_and_run("b") == "1"
    assert "tool" in project.base_of("b")
    text, expression, value = MISFITS["undefines a macro before its header"]
    project.program("odd", text, expression)
    assert project.build_and_run("odd") == value


def test_a_macro_on_the_command_line_that_a_header_undefines(project):
    use_tool(project)
    project.flags = ["-DSCRATCH"]
    project.program("odd", BOTH + "#ifdef SCRATCH\n#error kept\n#endif")
    assert project.build_and_run("odd") == "1"
    assert "no_base.compile_failed" not in base_counters()


def test_strings_that_differ_only_in_blanks(project):
    project.header("first", guarded("first", '#define GAP ""'))
    project.header("core", heavy("core", '#include "first.h"\ninline int core() { return sizeof(GAP); }'))
    project.compile("a")
    project.program("odd", '#include "first.h"\n#undef GAP\n#define GAP " "\n' + CORE)
    assert project.build_and_run("odd") == "2"


def test_the_first_file_is_held_to_the_same_test(project):
    project.header("tool", heavy("tool", TOOL))
    project.header("items", "")
    for name in "abc":
        project.program(name, "#define WIDTH 8\n" + BOTH, "width()")
    assert [project.build_and_run(name) for name in "abc"] == ["8"] * 3
    assert project.base_of("c") == {"core"}
    assert base_counters() == {"base.made": 1, "base.used": 3}


def test_an_outside_header_that_includes_one_of_the_project_stays_out_of_an_outside_base(project):
    project.write("include/Settings.h", "const int setting = 5;\n")
    project.header("tool", heavy("tool", '#include "Settings.h"'))
    for name in "abc":
        project.program(name, BOTH, "setting")
    assert project.build_and_run("a") == "5"
    assert outside_bases() == [{"core"}]


def test_a_header_that_leaves_a_pragma_in_force_stays_out(project):
    project.header("tool", heavy("tool", "#pragma pack(1)"))
    for name in "abc":
        project.program(name, CORE + 'struct Own { char a; int b; };\n#include "tool.h"', "sizeof(Own)")
    assert project.build_and_run("a") == "8"
    assert project.base_of("a") == {"core"}


def test_a_forced_include_follows_the_base(project):
    project.flags = ["-include", str(project.write("include/Forced.h", "#pragma once\nconst int forced = 4;\n"))]
    project.program("a", prints="forced + core()")
    assert project.build_and_run("a") == "5"
    assert outside_bases() == [{"core"}]


def test_standard_headers_in_any_order(project):
    shared = "#include <cassert>\n#include <cstdlib>\n#include <ctime>\n#include <sys/types.h>\n"
    project.header("core", heavy("core", shared + "inline int core() { assert(false); return 1; }"))
    project.compile("a")
    project.program(
        "b", "#include <csignal>\n#include <unistd.h>\n#include <cassert>\n" + CORE, "(assert(EXIT_FAILURE), 2)"
    )
    assert project.build_and_run("b") == "2"
    assert project.base_of("b") == {"core"}
    project.program("c", "#define NDEBUG\n" + CORE)
    assert project.build_and_run("c") == "1"
    assert project.base_of("c") == "header_differs"


def test_a_system_header_whose_lines_a_macro_only_reorders(project):
    fields = "#ifdef SWAPPED\nint b;\nint a;\n#else\nint a;\nint b;\n#endif"
    project.write(project.root.parent / "sysroot/usr/include/pair.h", guarded("pair", f"struct Pair {{\n{fields}\n}};"))
    project.flags = [f"--sysroot={project.root.parent}/sysroot"]
    for name in "abc":
        project.program(name, "#include <pair.h>\n" + CORE)
    project.compile("a")
    assert project.base_of("a") == {"core", "pair"}
    project.program("b", "#define SWAPPED\n#include <pair.h>\n" + CORE, "__builtin_offsetof(Pair, a)")
    assert project.build_and_run("b") == "4"


def test_the_projects_headers_stay_its_own_when_a_variable_finds_them(gcc_project, monkeypatch):
    project = gcc_project
    project.write("more/Own.h", heavy("own", CORE))
    monkeypatch.setenv("CPATH", str(project.root / "more"))
    for name in "abc":
        project.program(name, '#include "Own.h"')
    project.compile("a")
    assert outside_bases() == [{"core"}]


def test_random_uses_of_macros_print_what_they_print_plainly(project, exhaustive):
    chooser = random.Random(int(os.environ.get("ODSBUILD_TEST_SEED", "1")))

    def directive():
        macro = f"M{chooser.randrange(4)}"
        return chooser.choice([f"#undef {macro}", f"#undef {macro}\n#define {macro} {chooser.randrange(9)}"])

    def reading(name):
        macro = f"M{chooser.randrange(4)}"
        return f"#ifdef {macro}\nconst int {name} = {macro};\n#else\nconst int {name} = 9;\n#endif"

    for index in range(3):
        project.header(f"h{index}", heavy(f"h{index}", f"{reading(f'v{index}')}\n{directive()}"))
    includes = [f'#include "h{index}.h"' for index in range(3)]
    for name in "abc":
        project.program(name, "\n".join(includes), "0")
    project.compile("a")
    for _ in range(150 if exhaustive else 6):
        lines = chooser.sample(includes, 3) if chooser.random() < 0.3 else list(includes)
        for line in (reading("own"), *(directive() for _ in range(chooser.randrange(2)))):
            lines.insert(chooser.randrange(len(lines) + 1), line)
        project.program("b", "\n".join(lines), "v0 * 1000 + v1 * 100 + v2 * 10 + own")
        printed = project.build_and_run("b")
        assert printed == project.link_and_run("plain").stdout, lines
    assert base_counters()["base.used"] > 1


def test_two_options_that_clash_leave_a_file_its_base_and_its_warning(project):
    project.header("core", heavy("core", "inline int core() { return LEVEL; }"))
    project.flags = ["-DLEVEL=1", "-DLEVEL=2", "-Wall"]
    project.program("b", CORE + "static void idle() {}")
    for name in "ab":
        assert "redefined" in project.plain(name).stderr
        assert (project.build_and_run(name), project.base_of(name)) == ("2", {"core"})
    project.program("a", CORE + '#include "Ops.h"')
    project.compile("a")
    project.ops["MulOp"] = op(9)
    project.generate()
    done = project.launch("a")
    assert (done.compiles, done.stderr) == (0, project.plain("a").stderr)
