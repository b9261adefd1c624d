"""The flags, launchers and paths that projects really have."""

import subprocess

import pytest

from tests.cxx.split.dialect import PIECES, SmallDialect

SHARED = """\
inline int both(int x) { static const char word[] = "abc"; return word[x]; }
static int first() { return both(0); }"""
FLAGS = {
    "split debug information": ["-g", "-gsplit-dwarf"],
    "older debug information": ["-gdwarf-4"],
    "a library's flags": [
        "-std=c++20",
        "-O1",
        "-fPIC",
        "-fvisibility=hidden",
        "-ffunction-sections",
        "-fdata-sections",
    ],
}


@pytest.mark.parametrize("flags", FLAGS.values(), ids=FLAGS)
def test_flags(dialect, flags, require):
    dialect.flags += flags
    dialect.define(SHARED, "first()", "first() + both(1)")
    assert (dialect.launch().stderr, dialect.why_whole()) == ("", None)
    assert "=195 " in dialect.output_of("main.o")
    if flags[0].startswith("-g"):
        command = [require("gdb"), "-nx", "-batch", "-ex", "info line first", "tool"]
        said = subprocess.run(command, cwd=dialect.build, capture_output=True, text=True)
        assert said.stdout.startswith("Line 3 of"), said.stdout + said.stderr


def test_a_sanitizer(dialect):
    dialect.flags.append("-fsanitize=address,undefined")
    dialect.define("static const int two[] = {1, 2};\nint at(const int *p) { return *p; }", "at(two + 2)")
    assert (dialect.launch().stderr, dialect.why_whole()) == ("", None)
    # Clang's libraries for this are a package of their own.
    if "clang" not in dialect.compiler:
        assert "global-buffer-overflow" in dialect.output_of("main.o", dialect.flags[-1])
    dialect.define('static const char *const key = "k";\nint is(const char *p) { return p == key; }', "is(key)")
    dialect.launch()
    assert dialect.why_whole() == "main.cpp:2: 'key' would point to another string in each piece"


def test_a_sanitizers_list_that_names_files(compilers, tmp_path):
    dialect = SmallDialect(tmp_path, compilers["clang"]())
    listed = dialect.write("ignored.txt", "fun:other\n")
    dialect.flags += ["-fsanitize=signed-integer-overflow", "-fsanitize-trap=all", f"-fsanitize-ignorelist={listed}"]
    dialect.define(a="[](int n) { return n + n; }(1 << 30)")
    assert (dialect.launch().stderr, dialect.why_whole()) == ("", None)
    listed.write_text("src:*.inc\n")
    assert dialect.like_plain()[1:] == [2, 3, 4]
    assert dialect.why_whole() == "ignored.txt: this list chooses code by the name of its file"


def test_ccache_serves_the_pieces(gcc_dialect, require, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    gcc_dialect.chain = [require("ccache")]
    gcc_dialect.launch()
    assert gcc_dialect.compiled() == PIECES
    monkeypatch.setenv("ODSBUILD_CACHE_DIR", str(tmp_path / "another"))
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole(), gcc_dialect.compiled()) == ([1, 2, 3, 4], None, set())


def test_odd_paths_and_a_file_from_another_editor(compilers, tmp_path):
    dialect = SmallDialect(tmp_path / "a b$é#(1)", compilers["clang"]())
    dialect.flags.append("-g")
    dialect.write("src/Near.h", "inline int near(int unused) { return 5; }\n")
    dialect.define('#include "Near.h"\nstatic int five() { return near(0) + sizeof("é") - 3; }', "five()", "five()")
    source = dialect.root / "src/main.cpp"
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    assert (dialect.like_plain(), dialect.why_whole()) == ([5, 2, 5, 4], None)
