"""Verify mode holds a split file against the whole one."""

import re

import pytest

from tests.cxx.bench import counters
from tests.cxx.split.dialect import A


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_verify_mode_compares_with_the_plain_object(dialect, level):
    dialect.flags += [level, "-DNDEBUG"]
    dialect.launcher.append("--odsbuild-verify")
    dialect.define("static int five() { return [] { return 5; }(); }", "five()", "five()")
    done = dialect.launch()
    assert (done.returncode, done.stderr, counters()["cxx.verified_split"]) == (0, "", 1)


def test_verify_mode_finds_another_constant_and_allows_another_line(gcc_dialect):
    gcc_dialect.launcher.append("--odsbuild-verify")
    gcc_dialect.write("include/Size.h", "template <class T> inline constexpr int size = 1;\n")
    code = '#include "Size.h"\ntemplate <> inline constexpr int size<int> = 2;'
    gcc_dialect.define(code, "size<int>", "(assert(name()), 3)")
    gcc_dialect.turn_off("split.selection", "ShardSelection._take")
    done = gcc_dialect.launch()
    assert re.findall(r"only when .*", done.stderr) == [
        f"only when split: _ZN3toy4{A}3runEv (with other code or constants)"
    ]


def test_verify_mode_fails_if_a_definition_is_lost(gcc_dialect):
    gcc_dialect.launcher.append("--odsbuild-verify")
    # A compiler that defines one more function when it sees the whole file.
    extra = gcc_dialect.write("extra.h", "int extra() { return 1; }\n")
    gcc_dialect.write_wrapper(before=f'case "$*" in *" main.o") set -- -include {extra} "$@";; esac')
    done = gcc_dialect.launch()
    assert done.returncode != 0
    assert "only when whole: _Z5extrav" in done.stderr
    assert not (gcc_dialect.build / "main.o").exists()


def test_verify_mode_allows_the_aliases_that_gcc_makes(gcc_dialect):
    gcc_dialect.flags += ["-fPIC", "-fno-semantic-interposition", "-DNDEBUG"]
    gcc_dialect.launcher.append("--odsbuild-verify")
    code = (
        "struct Text { template <int n> constexpr Text(const char (&)[n]) : size(n) {} int size; };\n"
        'static char word[] = "ab";\nconstexpr Text early = "ab";\nint other() { return early.size; }'
    )
    gcc_dialect.define(code, "other() + [](Text text) { return text.size; }(Text(word))")
    assert (gcc_dialect.launch().stderr, counters()["cxx.verified_split"]) == ("", 1)
