"""Reading what real compilers print."""

import subprocess

import pytest

from odsbuild.cxx.compiler.diagnostics import Messages, as_printed, plain, relocated, without_includes_from
from tests.cxx.pch.project import LibraryUser, heavy

HEADER = "template <class T> int f() {\n  T idle;\n  return 0;\n}\n[[deprecated]] void old();\n"
SOURCE = '#include "a.h"\nint g() { old(); return f<int>(); }\n'


@pytest.fixture(params=["gcc", "clang"])
def compiler(request, compilers):
    return compilers[request.param]()


@pytest.fixture(params=["never", "always"])
def printed(request, compiler, tmp_path):
    def compile_files(files, *flags):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(text)
        command = [compiler, "-Wall", f"-fdiagnostics-color={request.param}", *flags, "-fsyntax-only", "a.cpp"]
        return subprocess.run(command, cwd=tmp_path, capture_output=True).stderr

    return compile_files


@pytest.mark.parametrize("severity", ["warning", "error"])
def test_each_diagnostic_with_its_parts(printed, severity):
    text = printed({"a.h": HEADER, "a.cpp": SOURCE}, *["-Werror"] * (severity == "error"))
    messages = Messages(text)
    by_flag = {each.flag: each for each in messages.diagnostics}
    assert messages.is_understood
    assert by_flag.keys() == {"unused-variable", "deprecated-declarations"}
    idle = by_flag["unused-variable"]
    assert (idle.path.removeprefix("./"), idle.line, idle.column, idle.quoted) == ("a.h", 2, 5, ["idle"])
    assert (idle.severity, idle.is_promoted) == (severity, severity == "error")
    assert b"note: " in plain(b"".join(by_flag["deprecated-declarations"].lines))
    if severity == "warning":
        assert plain(as_printed(messages.diagnostics, messages.warning_count)) == plain(text)


def test_a_fatal_error(printed):
    messages = Messages(printed({"a.cpp": '#include "absent.h"\n'}))
    assert (messages.is_understood, [(each.path, each.line) for each in messages.errors]) == (True, [("a.cpp", 1)])


def test_text_that_is_not_understood(printed):
    text = printed({"a.h": HEADER, "a.cpp": SOURCE})
    assert Messages(b"").is_understood
    assert not Messages(text.replace(b"warning", b"Warnung")).is_understood
    assert not Messages(text + b"a wrapper speaks\n").is_understood


def test_locations_as_if_the_header_had_been_read_itself(printed, tmp_path):
    expected = printed({"real/a.h": "\n" * 20 + HEADER, "a.cpp": SOURCE}, "-Ireal")
    text = printed({"slices/a.h": "#include <part.h>\n", "parts/part.h": HEADER}, "-Islices", "-Iparts")
    text = relocated(without_includes_from(text, "slices"), "parts/", lambda _, line: ("real/a.h", line + 20))
    assert plain(text) == plain(expected)


@pytest.mark.parametrize("look", ["-fdiagnostics-color", "-fno-caret-diagnostics", "-fno-show-source-location"])
def test_a_base_hides_no_warning_however_it_looks(compilers, tmp_path, look):
    project = LibraryUser(tmp_path, compilers["clang"]())
    for flags, code in ((["-DLEVEL=1", "-DLEVEL=2"], "return 1;"), (["-Wall"], "int idle; return 1;")):
        project.flags = [look, *flags]
        project.header("core", heavy("core", f"inline int core() {{ {code} }}"))
        done = project.launch("a")
        assert (done.stderr, "warning" in done.stderr) == (project.plain("a").stderr, True)


def test_a_base_adds_no_warning_that_hides_its_option(compilers, tmp_path):
    project = LibraryUser(tmp_path, compilers["gcc"]())
    project.flags = ["-Wall", "-fno-diagnostics-show-option"]
    quiet = (
        '#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored "-Wsign-compare"\n%s\n#pragma GCC diagnostic pop'
    )
    project.header("core", heavy("core", quiet % "template <class T> bool below(T a, unsigned b) { return a < b; }"))
    project.program("a", prints="below(1, 2)")
    assert project.build_and_run("a") == "1"
