"""A joined object is as good as a whole one for the linker and the debugger, or the file is compiled whole."""

import subprocess

import pytest

from tests.cxx.split.dialect import A, C, SmallDialect

each_linker = pytest.mark.parametrize("failing", [(), ("ld.lld",), ("ld.lld", "ld.gold")], ids=["first", "gold", "ld"])


def without(dialect, linkers):
    for name in linkers:
        dialect.write(f"bin/{name}", "#!/bin/sh\nexit 1\n").chmod(0o755)


def debugger(dialect, require, *commands):
    arguments = [word for command in commands for word in ("-ex", command)]
    return subprocess.check_output([require("gdb"), "-nx", "-batch", *arguments, "tool"], cwd=dialect.build, text=True)


def test_functions_whose_addresses_are_taken_are_not_folded(compilers, tmp_path, require):
    dialect = SmallDialect(tmp_path, compilers["clang"]())
    dialect.flags += ["-ffunction-sections", "-faddrsig"]
    code = "int one() { return 7; }\nint two() { return 7; }\nint same(int (*f)(), int (*g)()) { return f == g; }"
    dialect.define(code, c="same(one, two)")
    assert (dialect.like_plain(), dialect.why_whole()) == ([1, 2, 0, 4], None)
    assert b".llvm_addrsig" not in dialect.object()
    assert f"{C}=0" in dialect.output_of("main.o", f"--ld-path={require('ld.lld')}", "-Wl,--icf=safe,--fatal-warnings")


def test_a_section_that_follows_another(dialect):
    dialect.flags.append("-fpatchable-function-entry=2")
    dialect.like_plain()
    assert dialect.why_whole().endswith("not known to keep the section __patchable_function_entries right")
    assert dialect.output_of("main.o", "-Wl,--gc-sections") == dialect.output_of("plain.o")


def test_a_section_that_a_program_can_walk_may_be_in_the_rest_alone(gcc_dialect):
    walk = 'extern int __start_set[];\n[[gnu::section("set"), gnu::used]] static int late = 9;\n'
    gcc_dialect.define("int head();", "head()", after=walk + "int head() { return *__start_set; }")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([9, 2, 3, 4], None)
    gcc_dialect.ops[C] = '[] { [[gnu::section("set"), gnu::used]] static int early = 8; return 3; }()'
    gcc_dialect.generate()
    gcc_dialect.like_plain()
    assert gcc_dialect.why_whole().endswith("the section set right")


@each_linker
def test_start_up_keeps_its_order(dialect, failing):
    without(dialect, failing)
    code = 'inline int one = printf("one ");\nstatic int two = printf("two ");\ninline int three = printf("three ");'
    dialect.flags.append("-Wno-unused")
    dialect.define(code, "one", "three")
    dialect.like_plain()
    assert dialect.why_whole() is None or (failing and ".init_array" in dialect.why_whole())


def test_the_debugger_sees_the_files_own_macros(gcc_dialect, require):
    gcc_dialect.flags.append("-g3")
    gcc_dialect.write("include/Limit.h", "#define LIMIT 42\n#define STEP 2\n")
    gcc_dialect.define('#include "Limit.h"\n#define OWN 5')
    other = gcc_dialect.write("other.cpp", "#define LIMIT 7\nint other() { return LIMIT; }\n")
    assert (gcc_dialect.launch().stderr, gcc_dialect.why_whole()) == ("", None)
    gcc_dialect.output_of("-g3", other, "main.o")
    for op in (A, C):
        assert "expands to: 42 + 5" in debugger(
            gcc_dialect, require, f"list toy::{op}::run", "macro expand LIMIT + OWN"
        )


@each_linker
def test_no_list_of_addresses_ends_early(dialect, failing, require):
    without(dialect, failing)
    dialect.flags.append("-gdwarf-4")
    dialect.define("inline int both() { return 1; }\nint rest() { return both(); }", "both()", "both()")
    assert (dialect.like_plain(), dialect.why_whole()) == ([1, 2, 1, 4], None)
    dialect.output_of("main.o")
    done = subprocess.run(
        [require("readelf"), "--debug-dump=Ranges", "tool"], cwd=dialect.build, capture_output=True, text=True
    )
    assert (done.stdout.count("<End of list>"), done.stderr) == (3, "")
