"""Which bases are made, who shares them, and when they are renewed."""

import os

import pytest

from odsbuild.cxx.pch import choosing
from tests.cxx.headers import op, ops_header
from tests.cxx.pch.project import base_counters, guarded, heavy, stored_bases

MOST_BASES = choosing.MOST_BASES // 2  # with GCC


@pytest.mark.portable
def test_the_first_compile_precompiles_what_its_neighbours_share(project):
    project.header("extra", heavy("extra"))
    project.write("include/Own.h", guarded("own", '#include "core.h"'))
    project.program("a", '#include "Own.h"\n#include "extra.h"')
    project.program("b", '#include "Own.h"')
    assert [project.build_and_run(name) for name in "abc"] == ["1"] * 3
    assert [project.base_of(name) for name in "abc"] == [{"core"}] * 3
    assert base_counters() == {"base.made": 1, "base.used": 3}
    assert "precompiled base" in str(project.report("a").reasons[-1])


def test_the_compiler_does_not_parse_the_headers_of_the_base(project):
    project.header("inner", "")
    project.header("extra", "")
    project.header("core", heavy("core", '#include "inner.h"'))
    project.program("a", prints="0")
    project.program("b", '#include "core.h"\n#include "extra.h"', "0")
    project.write_wrapper(before=f'case "$*" in *b.cpp*) {project.compiler} "$@" -H 2> entered;; esac')
    project.compile("a", "b")
    entered = (project.build / "entered").read_text()
    assert ("inner.h" in entered, "extra.h" in entered) == (False, True)


def test_compiles_that_start_together_make_one_base(project):
    names = "abcdef"
    for name in names:
        project.program(name)
    assert [process.wait() for process in [project.start(name) for name in names]] == [0] * 6
    assert base_counters() == {"base.made": 1, "base.used": 6}


def test_a_lone_file_gets_a_base_once_it_is_compiled_again(gcc_project):
    project = gcc_project
    for name in "bc":
        project.program(name, "", "0")
    project.compile("a", "b")
    assert (project.base_of("a"), project.base_of("b")) == ("not_worth_it", "not_worth_it")
    project.program("a", prints="core() + 1")
    assert project.build_and_run("a") == "2"
    assert project.base_of("a") == {"core"}


def test_files_that_share_more_get_a_larger_base(gcc_project):
    project = gcc_project
    project.header("extra", heavy("extra") + heavy("more"))
    project.compile("a")
    for name in "defghi":
        project.program(name, '#include "core.h"\n#include "extra.h"')
    project.compile(*"defghib")
    assert [project.base_of(name) for name in "dib"] == [{"core"}, {"core", "extra"}, {"core"}]


def test_the_first_file_of_a_directory_gets_the_larger_base_that_the_others_will_want(gcc_project):
    project = gcc_project
    project.header("extra", heavy("extra") + heavy("more"))
    project.compile("a")
    for name in "defg":
        project.program(f"other/{name}", '#include "core.h"\n#include "extra.h"')
    (project.build / "other").mkdir()
    project.compile("other/d")
    assert project.base_of("other/d") == {"core", "extra"}


def test_the_libraries_of_a_project_share_a_base(project):
    for name in "abc":
        (project.root / name).mkdir()
        project.program(name, prints=f"core() + {name}_EXPORTS")
        project.flags = [f"-D{name}_EXPORTS=2", f"-I{project.root / name}", f"-frandom-seed={name}"]
        assert project.build_and_run(name) == "3"
    assert base_counters() == {"base.made": 1, "base.used": 3}


def test_a_macro_that_a_header_reads_gets_a_base_for_each_value(project):
    project.header("core", heavy("core", "#ifndef LEVEL\n#define LEVEL 1\n#endif\ninline int core() { return LEVEL; }"))
    for flags, printed in (([], "1"), (["-DLEVEL=2"], "2"), (["-D", "LEVEL=3"], "3")):
        project.flags = flags
        assert project.build_and_run("a") == printed
    project.flags = ["-DLEVEL=2"]
    assert project.build_and_run("b") == "2"
    assert base_counters() == {"base.made": 3, "base.used": 4}


def test_a_macro_that_all_files_have_does_not_split_them(gcc_project):
    project = gcc_project
    project.flags = ["-DLEVEL=2"]
    project.header("extra", "const int level = LEVEL;")
    project.program("b", '#define core other\n#include "core.h"\n#include "extra.h"', "level")
    project.compile(*"abc")
    assert base_counters() == {"base.made": 1, "base.used": 2, "no_base.header_differs": 1}


def test_a_base_is_renewed_when_a_header_a_flag_or_the_compiler_changes(project):
    project.compile("a")
    os.utime(project.library / "core.h", (1, 1))
    project.compile("b")
    assert base_counters() == {"base.made": 1, "base.used": 2}
    project.header("core", heavy("core", "inline int core() { return 2; }"))
    assert project.build_and_run("a") == "2"
    assert base_counters() == {"base.made": 2, "base.used": 3, "base.outdated": 1}
    assert len(stored_bases()) == 1
    project.flags = ["-fno-exceptions"]
    project.compile("a")
    project.write_wrapper(before=": another compiler")
    project.compile("a")
    assert base_counters() == {"base.made": 4, "base.used": 5, "base.outdated": 1}


def test_a_header_that_now_hides_one_in_the_base_is_read(project):
    project.compile("a")
    project.write("include/core.h", "inline int core() { return 7; }\n")
    assert project.build_and_run("a") == "7"


def test_a_group_keeps_a_bounded_number_of_bases(gcc_project):
    project = gcc_project
    for number in range(MOST_BASES + 1):
        project.header(f"part{number}", heavy(f"part{number}"))
        # The last needs enough compiles to outweigh one of the others, and to earn another attempt.
        for edit in range(2 if number < MOST_BASES else 5):
            project.program("a", f'#include "part{number}.h"', str(edit))
            project.compile("a")
    assert project.base_of("a") == {f"part{MOST_BASES}"}
    assert (base_counters()["base.made"], len(stored_bases())) == (MOST_BASES + 1, MOST_BASES)


def test_a_header_that_keeps_changing_is_not_precompiled_each_time(gcc_project):
    project = gcc_project
    for value in range(MOST_BASES + 2):
        project.header("core", heavy("core", f"inline int core() {{ return {value}; }}"))
        project.compile("a")
    assert project.link_and_run("a").stdout == str(MOST_BASES + 1)
    assert (base_counters()["base.made"], project.base_of("a")) == (MOST_BASES, "too_many_made")


def test_a_skip_does_not_depend_on_the_base(project):
    project.write(project.library / "Lib/Ops.h.inc", ops_header({"LibOp": op(5)}))
    project.header("core", heavy("core", '#include "prelude.h"\n#define GET_OP_CLASSES\n#include <Lib/Ops.h.inc>'))
    project.header("prelude", guarded("prelude", (project.root / "include/Prelude.h").read_text()))
    project.write("include/Prelude.h", '#include "core.h"\n')
    for name in "abc":
        project.program(name, '#include "Ops.h"', "sizeof(toy::AddOp)")
    project.compile("a")
    assert project.base_of("a") == {"core", "prelude", "Ops.h.inc"}
    with_base = set((project.build / "a.d").read_text().split())

    for base in stored_bases():
        os.unlink(base.stem)
    project.ops["MulOp"] = op(3)
    project.generate()
    project.write(project.library / "Lib/Ops.h.inc", ops_header({"LibOp": op(6)}))
    assert project.launch("a").compiles == 0

    project.launcher = project.plain_launcher
    assert project.launch("a").compiles == 1
    assert set((project.build / "a.d").read_text().split()) == with_base


def test_an_object_made_without_a_base_is_still_used(gcc_project):
    project = gcc_project
    project.launch("a", [word for word in project.command("a") if word != "--precompile"])
    assert project.launch("a").compiles == 0


def test_debug_information_names_the_directory_of_each_compile(project):
    project.flags = ["-g", "-gsplit-dwarf"]
    project.compile("a")
    first, project.build = project.build, project.root / "second"
    project.build.mkdir()
    project.include_flags = [f"-I{project.library}"]
    assert project.build_and_run("b") == "1"
    assert base_counters() == {"base.made": 1, "base.used": 2}
    assert os.fsencode(project.build) in project.object("b")
    assert os.fsencode(first) not in project.object("b")
    assert (project.build / "b.dwo").exists()
