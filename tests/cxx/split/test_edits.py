"""Shards stay put: an edit compiles only the pieces that it reaches, and never leaves one stale."""

import os
import random
import shutil

from odsbuild.cxx.split.partitioner import shard_count
from odsbuild.cxx.split.shards import shard_number
from tests.cxx.split.dialect import PIECES, A, B, C, D


def test_an_edit_compiles_only_what_it_reaches(dialect):
    def compiled():
        dialect.generate()
        assert dialect.launch().stderr == ""
        return dialect.compiled()

    code = f"static int five() {{ return 5; }}\nint toy::{C}::verify() {{ return 1; }}"
    dialect.members[C], dialect.constraints = "int verify();", {"wide": "64"}
    dialect.define(code, "five()", "@wide")
    assert compiled() == PIECES
    assert compiled() == set()

    code = "// Every line moves.\n" + code.replace("return 1;", "\nreturn 2;")
    dialect.hand_write(code)
    assert compiled() == {"rest"}
    dialect.hand_write(code.replace("return 5", "return 6"))
    assert compiled() == {"rest", "shard1"}
    assert ("declaration_changed", "five") in dialect.reasons()

    # The tool renumbers the helper of the other shard.
    dialect.constraints, dialect.ops[B] = {"narrow": "8", "wide": "64"}, "@narrow"
    assert compiled() == {"shard1"}
    assert dialect.reasons()[1:] == [("piece_compiled", "shard1"), ("declaration_changed", f"toy::{B}")]
    dialect.members[A] = "int attribute;"
    assert compiled() == {"shard1"}
    dialect.members[C] += " int attribute;"
    assert compiled() == {"rest", "shard2"}
    dialect.ops["NewOp"] = "9"
    assert compiled() == {"rest", f"shard{shard_number('toy::NewOp', 2)}"}
    assert dialect.like_plain() == [6, 8, 64, 4, 9]
    assert {f"toy::{name}" for name in (A, B, C, D)} <= dialect.kept()
    assert dialect.report().declarations[f"{dialect.build}/gen/Toy/Ops.cpp.inc"] == ["GET_OP_CLASSES", "GET_OP_LIST"]


def test_a_hand_written_header_reaches_only_the_pieces_that_use_it(gcc_dialect):
    dialect = gcc_dialect
    header = (dialect.root / "include/Ops.h").read_text()
    dialect.define("", "five()")
    for used, unused, pieces in ((5, 1, PIECES), (5, 2, set()), (6, 2, {"shard1"})):
        functions = f"inline int five() {{ return {used}; }}\ninline int spare() {{ return {unused}; }}\n"
        dialect.write("include/Ops.h", header + functions)
        assert dialect.launch().stderr == ""
        assert dialect.compiled() == pieces
    assert dialect.like_plain()[0] == 6


def test_the_pieces_and_a_whole_file_share_the_check_of_a_header(dialect):
    header = (dialect.root / "include/Ops.h").read_text()
    dialect.write("src/other.cpp", '#include "Ops.h"\n')
    for value in range(3):
        dialect.write("include/Ops.h", f"{header}inline int spare() {{ return {value}; }}\n")
        launches = [dialect.launch(), dialect.launch("other")]
    assert [(done.compiles, done.checks) for done in launches] == [(0, 1), (0, 0)]


def test_the_number_of_shards_follows_the_number_of_ops():
    assert [shard_count(ops, 12) for ops in (0, 23, 24, 47, 48, 100, 191, 192, 5000)] == [1, 1, 2, 2, 4, 8, 8, 16, 16]
    assert [shard_count(ops, 0) for ops in (23, 24, 79, 80, 159, 160, 320)] == [1, 2, 2, 4, 4, 8, 16]


def test_the_depfile_is_the_plain_compilers(gcc_dialect):
    def listed(name):
        words = (gcc_dialect.build / name).read_text().replace("\\\n", " ").split()[1:]
        return {os.path.realpath(gcc_dialect.build / word) for word in words}

    gcc_dialect.launch()
    gcc_dialect.flags += ["-MD", "-MF", "plain.d"]
    gcc_dialect.plain()
    assert listed("main.d") == listed("plain.d")


def test_headers_that_change_or_appear(gcc_dialect):
    gcc_dialect.write("src/Near.h", "inline int near() { return 1; }\n")
    gcc_dialect.write("build/gen/Level.h", "#define LEVEL 1\n")
    gcc_dialect.define(
        '#include "Near.h"\n#include "Level.h"\nstatic int level() { return LEVEL; }', "near()", "level()"
    )
    gcc_dialect.launch()
    gcc_dialect.write("src/Near.h", "inline int near() { return 7; }\n")
    assert gcc_dialect.like_plain() == [7, 2, 1, 4]
    gcc_dialect.write("include/Level.h", "#define LEVEL 8\n")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([7, 2, 8, 4], None)


def test_an_edit_while_the_pieces_are_compiled(gcc_dialect):
    gcc_dialect.define("static int level() { return 1; }", "level()", "level()")
    source = gcc_dialect.root / "src/main.cpp"
    gcc_dialect.write_wrapper(after=f"case \"$*\" in *shard1.o) sed -i 's/return 1;/return 5;/' {source};; esac")
    assert gcc_dialect.like_plain() == [5, 2, 5, 4]


def test_its_files_can_be_damaged_or_deleted(gcc_dialect):
    gcc_dialect.launch()
    first = gcc_dialect.object()
    for path in gcc_dialect.build.glob(".odsbuild/split/*/*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:20])
    (gcc_dialect.build / "main.o").write_bytes(b"")
    assert (gcc_dialect.launch().compiles, gcc_dialect.object()) == (0, first)
    shutil.rmtree(gcc_dialect.build / ".odsbuild")
    assert (gcc_dialect.launch().compiles, gcc_dialect.object()) == (0, first)


FORMS = (
    "static int {name}() {{ return {value}; }}",
    "namespace {{ int {name}() {{ return {value}; }} }}",
    "int {name}() {{ static int calls; return ++calls + {value}; }}",
    "inline int {name}() {{ return {value}; }}",
    "template <int n = 1> static int {name}() {{ return n + {value}; }}",
    "#define {name}() ({value})",
    "static const int {name}_base = 3;\nstatic int {name}() {{ return {name}_base + {value}; }}",
    "static int {name}() {{ static int calls; return ++calls + {value}; }}",
)


def test_random_edits(dialect, exhaustive):
    chance = random.Random(f"{os.environ.get('ODSBUILD_TEST_SEED', '')} {os.path.basename(dialect.compiler)}")

    def helper(index):
        value = chance.choice([str(chance.randrange(99)), *(f"f{lower}()" for lower in range(index))])
        return chance.choices(FORMS, [4] * 7 + [1])[0].format(name=f"f{index}", value=value)

    helpers = [helper(index) for index in range(4)]
    for turn in range(150 if exhaustive else 6):
        index, op = chance.randrange(4), chance.choice([A, B, C, D, *(f"Extra{n}Op" for n in range(5))])
        helpers[index] = helper(index) if chance.random() < 0.6 else helpers[index]
        dialect.members[op] = chance.choice(["", f"int attribute{turn};"])
        dialect.ops[op] = f"f{chance.randrange(4)}() + int(sizeof({chance.choice([A, C, op])}))"
        if chance.random() < 0.2 and op.startswith("Extra"):
            del dialect.ops[op]
        dialect.generate()
        dialect.hand_write("\n" * chance.randrange(3) + "\n".join(helpers))
        dialect.like_plain()
        assert dialect.why_whole() is None or "would have a variable" in dialect.why_whole()
