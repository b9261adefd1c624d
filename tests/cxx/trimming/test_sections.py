"""The parser of generated headers, on MLIR's installed headers, on single declarations, and on damaged text."""

import random
import re
import time
from pathlib import Path

import pytest

from odsbuild.cxx.slicing.header import ParsedHeader, UsedNames
from odsbuild.cxx.slicing.sections import parse
from odsbuild.cxx.text.lexer import MaskedText, NotUnderstoodError
from odsbuild.cxx.text.words import is_generated, words
from odsbuild.cxx.trimming.slices import make_slice
from odsbuild.support import quickjson
from tests.cxx.headers import banner, op, ops_header, passes_header

ALWAYS = []
TYPES = "enum class Kind : int { a }; class Box {};\n"


@pytest.mark.parametrize(
    ("declaration", "triggers"),
    [
        ("class Op;", ["Op"]),
        ('class [[deprecated("old")]] Op final : public Base<Op, (1 > 2)> { int f() { return 1; } };', ["Op"]),
        ("template <typename T, typename = Pair<T, T>> struct Trait {};", ["Trait"]),
        ("class Op { static inline Fn<int(int)> get(int); bool no_inline; };", ["Op"]),
        ("class Op { struct Hidden *pointer; friend class Other; friend int peer(); };", ["Op", "Hidden", "peer"]),
        ("enum Plain { first, second = first };", ["Plain", "first", "second"]),
        ("::std::optional<Kind> symbolizeKind(uint32_t);", ["symbolizeKind"]),
        ("inline ::llvm::StringRef stringifyEnum(Kind value) { return {}; }", ["stringifyEnum", "Kind"]),
        ("inline constexpr Kind operator|(Kind a, Kind b) { return a; }", ["Kind"]),
        ("inline Stream &operator<<(Stream &out, toy::Kind value) { return out; }", ["Kind"]),
        ("template <> struct Info<std::optional<toy::Kind>, int> {};", ["Kind"]),
        ("template <> inline Kind make<Kind>(int) { return {}; }", ["Kind"]),
        ("template <typename T> int Box::Model<T>::size() const { return 1; }", ["Box"]),
        ("MLIR_DECLARE_EXPLICIT_TYPE_ID(::toy::Box)", ["Box"]),
        ("MLIR_DECLARE_EXPLICIT_TYPE_ID(::elsewhere::Box)", ALWAYS),
        ("inline bool operator==(Box a, Box b) { return true; }", ALWAYS),
        ("inline Stream &operator<<(Stream &out, other::Kind value) { return out; }", ALWAYS),
        ("class Op { friend bool operator==(Box, Box); };", ALWAYS),
        ("template <> struct Info<int> {};", ALWAYS),
        ("template <> struct Info<std::underlying_type_t<Kind>> {};", ALWAYS),
        ("template <> Kind make<Kind>(int) { return {}; }", ALWAYS),
        ("int Box::size() { return 1; }", ALWAYS),
        ("int defined() { return 1; }", ALWAYS),
        ("static inline int local() { return 1; }", ALWAYS),
        ("inline Iterator begin(Range range) { return {}; }", ALWAYS),
        ("Registration entry(value);", ALWAYS),
        ('std::string entry("text");', ALWAYS),
        ("inline int variable = [] { return 1'000; }();", ALWAYS),
        ("struct Op {} instance;", ALWAYS),
        ("class Op { static inline Fn<int(int)> hook{make()}; };", ALWAYS),
        ("class Op { [[gnu::constructor]] static void run() {} };", ALWAYS),
        ("class EXPORT Op {};", ALWAYS),
        ("class Opé {};", ALWAYS),
        ("using namespace other;", ALWAYS),
        ("static_assert(sizeof(Box) == 1);", ALWAYS),
    ],
)
def test_what_keeps_a_declaration(declaration, triggers):
    header = parse(f"{banner('Enum Utility Declarations')}namespace toy {{\n{TYPES}{declaration}\n}}\n".encode())
    _, _, piece = header.sections[0].declarations
    assert piece.text.encode("latin-1").strip() == declaration.encode()
    assert piece.triggers == triggers


@pytest.mark.parametrize(
    ("text", "refusal"),
    [
        ("class A {", "line 7 has no clear end"),
        ("namespace a {", "no clear end"),
        ("}", "no clear end"),
        ("MYSTERY(A)", "no clear end"),
        ("/* open", "a comment is not closed"),
        ("/* *\\\n/ class A; /* */", "a backslash may close a comment"),
        ('R"x(', "a raw string is not closed"),
        ("cla\\\nss A;", "stray quote or backslash"),
        ("// what??/\nclass A;", "trigraph"),
        ("class A <% %>;", "digraph"),
        ("// one\rclass A;", "control character"),
        ("#include <vector>", "unexpected #include"),
        ("#pragma pack(1)", "unexpected #pragma"),
        ("#ifdef GET_A\n#else\n#endif", "unexpected #else"),
        ("#ifdef GET_A\n", "an #ifdef is not closed"),
        ("#ifdef GET_A\n#define GET_B\n#endif", "it leaves GET_B defined"),
        ("#ifdef GET_A\nint a = GET_A;\n#endif", "uses one of its guards"),
        ("namespace a {" * 100 + "}" * 100, "no clear end"),
    ],
)
def test_refusals(text, refusal):
    with pytest.raises(NotUnderstoodError, match=re.escape(refusal)):
        parse(f"{banner()}{text}\n".encode())


def test_other_generators_are_refused():
    with pytest.raises(NotUnderstoodError, match="'Rewriters'"):
        parse(banner("Rewriters").encode())


def test_the_guards_of_older_versions_are_understood():
    guard = "#if defined(GET_OP_CLASSES) || defined(GET_OP_FWD_DEFINES)\n#undef GET_OP_FWD_DEFINES\n"
    header = parse(f"{banner()}{guard}class A;\nclass B;\n#endif\n".encode())
    made = make_slice(header, "Ops.h.inc", UsedNames({"A"}, set(), set()), ["GET_OP_CLASSES"], False)
    assert guard in made.text.decode()
    assert [each.subject for run in made.kept.values() for each in run] == ["A"]


def headers_under(include_dirs, exhaustive):
    """The contents of MLIR's generated headers, by name."""
    paths = sorted(path for root in include_dirs for path in Path(root, "mlir").rglob("*.h.inc"))
    chosen = paths if exhaustive else [path for path in paths if path.stat().st_size < 100_000][::3]
    return {path.name: content for path in chosen if is_generated(content := path.read_bytes())}


@pytest.fixture(scope="module")
def installed(mlir, exhaustive):
    return headers_under(mlir.include_dirs, exhaustive)


def test_mlirs_headers_are_parsed_with_no_code_lost(any_mlir, exhaustive):
    installed = headers_under(any_mlir.include_dirs, exhaustive)
    understood = 0
    for name, content in installed.items():
        try:
            header = ParsedHeader.from_json(quickjson.loads(quickjson.dumps(parse(content).to_json())))
        except NotUnderstoodError as refusal:
            assert "its kind" in str(refusal) or name.endswith(".capi.h.inc"), name
            continue
        understood += 1
        code = re.sub(r"(?m)^#.*|^namespace\s+[\w:]+\s*\{|\}", "", MaskedText(content.decode("latin-1")).code)
        pieces = sorted({(p.first_line, p.text) for section in header.sections for p in section.declarations})
        kept = MaskedText("".join(f"{text}\n" for _, text in pieces)).code.replace("}", "")
        assert "".join(kept.split()) == "".join(code.split()), name
    assert understood > len(installed) * 0.8


FRAGMENTS = [
    *(bytes([byte]) for byte in b"{}()<>;:,#\\\"'/*=\n\r\0\xff"),
    *(b"//", b"/*", b"*/", b'R"(', b"::", b"template <", b"namespace a {", b"class ", b"enum ", b"friend ", b"inline "),
    *(b"operator", b"[[", b"\n#endif\n", b"\n#ifdef GET_A\n", b"\\\n", b" ", b"a", b"1'", b"a::", b"a<"),
]


def damage(content, rng):
    data = bytearray(content)
    for _ in range(rng.choice((1, 1, 2, 8))):
        start = rng.randrange(len(data) + 1)
        other = rng.randrange(len(data) + 1)
        data[start : start + rng.choice((0, 0, 1, 40))] = rng.choice(
            (b"", data[other : other + 80], rng.choice(FRAGMENTS), rng.choice(FRAGMENTS) * rng.choice((2, 50, 20_000)))
        )
    return bytes(data)


def test_damaged_headers_are_parsed_or_refused_without_delay(installed, exhaustive):
    rng = random.Random(1)
    seeds = [content for content in installed.values() if len(content) < 20_000]
    seeds += [ops_header({"AddOp": op(), "MulOp": op()}).encode(), passes_header(["Fold"]).encode()] * 10
    outcomes = set()
    for _ in range(200_000 if exhaustive else 600):
        content = damage(rng.choice(seeds), rng)
        began = time.process_time()
        try:
            make_slice(parse(content), "a.inc", UsedNames(words(content[::2]), set(), {"a"}), ["GET_OP_CLASSES"], False)
            outcomes.add("parsed")
        except NotUnderstoodError:
            outcomes.add("refused")
        assert time.process_time() - began < 10, content[:2000]
    assert outcomes == {"parsed", "refused"}
