"""The lexer and the preprocessor, against the real front end."""

import random
import re
from itertools import pairwise

import pytest

from odsbuild.support.errors import OdsbuildError
from odsbuild.syntax.lexer import read_runs
from odsbuild.syntax.preprocessor import MAX_FILE_SIZE, MAX_INCLUDE_DEPTH
from odsbuild.syntax.source import LimitError
from odsbuild.syntax.splitting import split_statements, token_lines
from tests.helpers.projects import run

TEXTS = [
    b"  #define X\n#ifdef X\ndef A;\n#endif\n",
    b"/* a */ #define X\n#ifdef X\ndef A;\n#endif ",
    b"def B;\n/* a\n */ #define X\n#ifndef X\ndef A;\n#endif\n",
    b"#define X /* a\n b */\ndef A;",
    b"#define X /* a\n b */ def A;\n",
    b"#define /*c*/ X\n",
    b"#define 1X\n",
    b"#define X",
    b"#ifdef X\n#else/**/\ndef A;\n#endif//x",
    b"#ifdef X\n#else\n#else\n#endif\n",
    b"#ifdef X\n#ifdef\n#endif\n#endif\n",
    b"#ifdef X\n#define 1\n#endif\n",
    b"#ifdef X\n#ifdef Y junk\n#endif\n#endif\n",
    b"#ifdef X\n#ifdef Y\n#else\n#else\n#endif\n#endif\n",
    b"#ifdef X\nfoo /*\n#endif\ndef A;",
    b"#ifdef X\n/*\n#endif\n*/ #endif\ndef A;",
    b"#ifdef X\n[{\n#endif\ndef A;",
    b"#ifdef X\n\f#endif\n",
    b"#ifdef X\n#endif\xff\n#endif\n",
    b"#ifdef X\nfoo\n\r#endif\ndef A;",
    b"#ifndef X\ndef A;\n#endif",
    b"#endif\n",
    b"def A { code c = [{\n#endif\n}]; }",
    b"def A { code c = [{ }}] def B; }]; }",
    b"def A { code c = [{}}}]; } def B;",
    b"def A { code c = [{ }}]; }",
    b'def A { string s = "\\q"; }',
    b'def A { string s = "a\rb"; }',
    b"/* /* */ def A; */ def B;",
    b"/*/ def A; */ def B;",
    b"/* /* */",
    b"/* \x00 */",
    b"#ifdef X\n/* \x00 */\n#endif\n",
    b"#ifdef X\n\x00\n#endif\n",
    b"// a\rdef A;",
    b"// a\\\ndef A;",
    b"// caf\xe9 \x00\ndef A;\r\n",
    b"\xef\xbb\xbfdef A;",
    b"def\xc2\xa0A;",
    b"def\vA;",
    b"def \x00A;",
    b"def 1DTensor; def 0xg; def 0b2; def includes;",
    b'include /* /* */ */ // c\n "Other.td"',
    b'include "Other.td" include "Missing.td"',
    b'include "sub/Nested.td"',
    b'#ifndef X\ninclude "Close.td"\n',
    b'include "Folder.td"',
    b'#ifndef X\n#define X\ninclude "Main.td"\n#else\ndef A;\n#endif\n',
]
FRAGMENTS = [
    *(b"#ifdef X", b"#ifndef X", b"#else", b"#endif", b"#define X", b"/*", b"*/", b"//", b" ", b"\t", b"\r\n"),
    *[b"\n"] * 8,
    *(b"\n#ifdef X\n", b"\n#ifndef X\n", b"\n#endif\n", b"\n#endif\n", b"/**/", b"def @;", b"def @;", b"\xe9"),
]


@pytest.fixture
def folder(tmp_path):
    for name, text in {
        "first/Other.td": "def First;",
        "second/Other.td": "def Second;",
        "second/Folder.td": "def NotTheFolder;",
        "first/Folder.td/x": "",
        "first/Close.td": "#endif\n",
        "first/sub/Nested.td": 'include "Other.td"',
        "first/sub/Other.td": "def BesideTheIncluder;",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    return tmp_path


def runs_of(folder, text):
    (folder / "Main.td").write_bytes(text)
    return read_runs("Main.td", ["first", "second"], [], cwd=str(folder))


def tokens_of(folder, text):
    try:
        return [token for one in runs_of(folder, text) for token in one.tokens]
    except OdsbuildError:
        return None


def records_of(mlir, folder, name):
    done = run([mlir.tblgen, "-print-records", "-Ifirst", "-Isecond", name], folder, None)
    return None if done.returncode else re.findall(rb"^def (\w+)", done.stdout, re.MULTILINE)


@pytest.mark.parametrize("text", TEXTS)
@pytest.mark.portable
def test_accepts_and_sees_what_the_tool_does(mlir, folder, text):
    tokens = tokens_of(folder, text)
    ours = None if tokens is None else sorted(name.encode() for word, name in pairwise(tokens) if word == "def")
    theirs = records_of(mlir, folder, "Main.td")
    assert ours == (None if theirs is None else sorted(theirs))


@pytest.mark.portable
def test_random_directives_leave_the_tokens_that_the_tool_sees(mlir, folder, exhaustive):
    rng = random.Random(1)
    accepted = 0
    while accepted < (3000 if exhaustive else 60):
        pieces = rng.choices(FRAGMENTS, k=rng.randrange(3, 14))
        text = b"".join(piece.replace(b"@", b"R%d" % number) for number, piece in enumerate(pieces))
        tokens = tokens_of(folder, text)
        if tokens is not None and b"#" in text:
            accepted += 1
            (folder / "Tokens.td").write_bytes(" ".join(["", *tokens]).encode("latin-1"))
            assert records_of(mlir, folder, "Main.td") == records_of(mlir, folder, "Tokens.td"), text


@pytest.mark.portable
def test_mangled_sources_never_crash_the_scan(mlir, folder, exhaustive):
    rng = random.Random(2)
    with open(f"{mlir.include_dirs[0]}/mlir/IR/OpBase.td", "rb") as file:
        original = re.sub(rb"(?m)^(include|#).*|//.*", b"", file.read())
    noise = [*FRAGMENTS, *b'{ } < > ( ) [ ] [{ }] " ; : let in if then else def class !cast !subst defvar'.split()]
    starts = [match.start() for match in re.finditer(rb"(?m)^(class|def) ", original)]
    split = 0
    for _ in range(600_000 if exhaustive else 1500):
        first = rng.randrange(len(starts) - 4)
        text = bytearray(original[starts[first] : starts[first + rng.randrange(1, 4)]])
        for _ in range(rng.randrange(1, 4)):
            at = rng.randrange(len(text) + 1)
            text[at : at + rng.choice([0, 0, 1, 9])] = rng.choice([b" %s " % rng.choice(noise), rng.randbytes(1), b""])
        try:
            runs = runs_of(folder, bytes(text))
        except OdsbuildError as error:
            assert re.match(r".*Main\.td:\d+:\d+: error: ", str(error))
            continue
        for one in runs:
            found = split_statements(one.tokens, token_lines(one)) or []
            split += len(found)
            assert all(one.tokens[start:end] for _, start, end in found)
    assert split


def test_deep_nesting_is_left_unsplit(folder):
    for text in (b"let a = 1 in " * 5000 + b"def A;", b"let a = 1 in {" * 5000 + b"}" * 5000):
        (one,) = runs_of(folder, text)
        assert split_statements(one.tokens, token_lines(one)) is None


def test_limits(folder):
    for depth in range(MAX_INCLUDE_DEPTH + 2):
        (folder / f"{depth}.td").write_text(f'include "{depth + 1}.td"')
    with pytest.raises(LimitError, match="nest deeper"):
        runs_of(folder, b'include "0.td"')
    with open(folder / "Huge.td", "wb") as file:
        file.truncate(MAX_FILE_SIZE + 1)
    with pytest.raises(LimitError, match="over the limit"):
        runs_of(folder, b'include "Huge.td"')
    for depth in range(40):
        (folder / f"{depth}.td").write_text(f'include "{depth + 1}.td"\n' * 2)
    (folder / "40.td").write_text("")
    with pytest.raises(LimitError, match="more includes"):
        runs_of(folder, b'include "0.td"')
