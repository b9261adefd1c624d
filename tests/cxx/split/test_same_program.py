"""A split file means what the whole one means. If that is in doubt, it is compiled whole, and the line is named."""

import re
import subprocess

import pytest

from tests.cxx.split.dialect import DEFINITIONS, INCLUDE, PIECES, REGISTRATION, A, C, SmallDialect

HELPERS = """\
#define TWICE(x) (2 * (x))
int shared(int step = 1) { static int calls; return calls += step; }
static int later(int);
static constexpr int width = 8;
static const char *const word = "a}b";
namespace {
enum Mode { Slow = 5, Fast };
struct Pair { int first, second; int sum() const; };
int Pair::sum() const { return first + second; }
int hidden(int x) { return Pair{x, Fast}.sum(); }
}
template <typename T> static int size(T) { return sizeof(T); }
template <> int size(char) { return 100; }
namespace toy {
static int pick(long) { return 1; }
static int pick(int) { return 2; }
static int operator+(Value a, Value b) { return a.number * b.number; }
}
namespace other { inline int far() { return 30; } }
using other::far;
using Count = int;
int state = 40;
static int onlyHere() { static int calls; return ++calls + state; }
int viaTheRest() { return onlyHere(); }"""
USES = (
    "later(width) + hidden(word[1] == '}') + size('c') + pick(1) * pick(1L)"
    " + (Value{2} + Value{3}) + TWICE(Count(far()))"
)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_every_kind_of_helper(dialect, level):
    dialect.flags += [level, "-Werror"]
    uses = f"{USES} + 1000 * shared() + viaTheRest()"
    dialect.define(HELPERS, uses, uses, after="static int later(int x) { return x + 1; }")
    assert dialect.like_plain() == [1225, 2, 2226, 4]
    # Only an optimised shard is compiled twice, and the rest only if a shard has something private.
    again = {"shard1.O0", "shard2.O0"} if level == "-O2" else set()
    assert (dialect.why_whole(), dialect.compiled()) == (None, PIECES | again)


TRICKS = r"""
#define SAVE _Pragma("push_macro(\"N\")")
#define RESTORE _Pragma("pop_macro(\"N\")")
constexpr int counted = __COUNTER__;
#ifdef NAMED
constexpr char named[] = __BASE_FILE__;
#endif
template <class T> int ask(T value) { return weigh(value); }
struct Table { static int rows[]; static const int width; };
template <class T, int N> int bound(T (&)[N], int) { return N; }
template <class T> int bound(T *, ...) { return 0; }
template <class T> int valued(char (*)[T::width]) { return 1; }
template <class T> int valued(...) { return 0; }
struct Shape { enum Kind { flat = 1 }; static const Kind width; static int rows[][2]; int operator()(int); };
template <class T> auto called(int) -> decltype(T()()) { return 1; }
template <class T> int called(...) { return 0; }
int same(const void *);
extern int spans[];
extern "C" int lengths[];
template <class T> int measured(T) { return bound(lengths, T()); }
inline int doubled(int spare) { return spare + spare; }
template <class T> int spanned(T) { return bound(spans, T()); }
"""
FILES = {
    "Tricks.h": TRICKS,
    "Level.inc": '#include "Level.h"\n',
    "Level.h": "const int level = __INCLUDE_LEVEL__;\n",
    "Once.inc": "#pragma once\n#ifdef AGAIN\nconst int once = 2;\n#else\nconst int once = 1;\n#endif\n",
    "Again.h": '#define AGAIN\nnamespace toy {\n#include "Once.inc"\ninline int again() { return once; }\n}\n',
    "Zero.h": 'static const char *key() { return "a" "\\x00" "b"; }\n',
}
SAME = "int same(const void *p) { static const void *first = p; return p == first; }\n"
ADDS = "main.cpp:3: the definition of '%s' may add to its declaration"
# For each: hand-written code that starts on line 2, what both shards evaluate, and the start of the reason.
NOT_COPIED = {
    "an external variable": ("int calls;", "++calls", "main.cpp:2: 'calls' is one variable for the whole program"),
    "a bound that only a header tries": (
        *('#include "Tricks.h"\nint spans[3];', "spanned(0)", "main.cpp:3: 'spans' is one variable"),
    ),
    "a bound with C's linkage": (
        *('#include "Tricks.h"\nint lengths[3];', "measured(0)", "main.cpp:3: 'lengths' is one variable"),
    ),
    "a bound": ('#include "Tricks.h"\nint Table::rows[3];', "bound(Table::rows, 0)", ADDS % "rows"),
    "a value": ('#include "Tricks.h"\nconst int Table::width = 3;', "valued<Table>(0)", ADDS % "width"),
    "an enum's value": (
        *('#include "Tricks.h"\nconst Shape::Kind Shape::width = flat;', "valued<Shape>(0)", ADDS % "width"),
    ),
    "the first of two bounds": ('#include "Tricks.h"\nint Shape::rows[3][2];', "bound(Shape::rows, 0)", ADDS % "rows"),
    "a default that only a header tries": (
        *('#include "Tricks.h"\nint Shape::operator()(int = 1) { return 1; }', "called<Shape>(0)", ADDS % "operator"),
    ),
    "a name for the linker": (
        '#include "Tricks.h"\nint same(const void *) asm("puts");',
        *('same("")', "main.cpp:3: 'same' holds assembly"),
    ),
    "a header under a file of text": ('#include "Level.inc"', "level", "Level.h: __INCLUDE_LEVEL__ is not followed"),
    "a file of text that a header cannot enter again": (
        '#include "Once.inc"\n#include "Again.h"',
        *("again()", "Once.inc: #pragma once is not followed"),
    ),
    "a returned string with a zero": (
        f'{SAME}static const char *key() {{ return "a\\0b"; }}',
        *("same(key())", "main.cpp:3: 'key' would point to another string"),
    ),
    "a header's string with a zero": (
        f'{SAME}#include "Zero.h"',
        *("same(key())", "Zero.h: code here would point to another string"),
    ),
    "assembly": ('static int one() { asm(""); return 1; }', "one()", "main.cpp:2: 'one' holds assembly"),
    "a deduced result": ("auto five() { return 5; }", "five()", "main.cpp:2: 'five' has no prototype"),
    "an added attribute": (
        "namespace toy { int one(); }\n[[nodiscard]] int toy::one() { return 1; }",
        *("one()", ADDS % "one"),
    ),
    "an unusual name": ("static int five$() { return 5; }", "five$()", "main.cpp:2: a name with such letters"),
    "a pragma": ("#pragma pack(1)\nstruct Tight { char c; int i; };", "sizeof(Tight)", "main.cpp:2: `#pragma pack"),
    "an op's pragma": ('#define PACK _Pragma("pack(1)")', "[] { PACK return 1; }()", "Ops.cpp.inc:23: `#pragma pack"),
    "an op's own line": ("#define HERE __LINE__", "HERE", "Ops.cpp.inc: an op uses __LINE__"),
    "a macro that ends within a helper": (
        "const int N = 1;\n#define N 5\nstatic int one() {\n#undef N\nreturn N; }",
        *("one()", "main.cpp:4: a copy might expand the macro N again"),
    ),
    "a macro that a header's macro restores": (
        '#include "Tricks.h"\n#define N 1\nSAVE\n#undef N\nRESTORE',
        *("1", "main.cpp: pop_macro is not followed"),
    ),
    "a count that a header goes on with": (
        'enum { zero = __COUNTER__ };\n#include "Tricks.h"',
        *("counted", "main.cpp: __COUNTER__ is not followed"),
    ),
    "the file's name in a header": (
        '#define NAMED\n#include "Tricks.h"',
        *("sizeof named", "main.cpp: a header names this file"),
    ),
    "a string with a zero": (
        'const char *const key = "a\\0b";',
        *("*key", "main.cpp:2: 'key' would point to another string"),
    ),
    "an overload that looks like a variable": (
        '#include "Tricks.h"\nnamespace toy { int weigh(Value); }',
        *("1", "main.cpp:3: 'weigh' is one variable"),
    ),
    "the date": ("static int day() { return sizeof(__DATE__); }", "day()", "main.cpp: its pieces could not be used"),
}


@pytest.mark.parametrize(("code", "expression", "reason"), NOT_COPIED.values(), ids=NOT_COPIED)
def test_what_cannot_be_copied_is_named(gcc_dialect, code, expression, reason):
    for name, text in FILES.items():
        gcc_dialect.write(f"include/{name}", text)
    gcc_dialect.define(code, expression, expression)
    gcc_dialect.like_plain()
    assert gcc_dialect.why_whole().startswith(reason)
    assert gcc_dialect.compiled() == {"whole"}


@pytest.mark.parametrize("variable", ["int spare;", "int (*volatile spare)(int) = doubled;", "int spare[3];"])
def test_a_variable_that_only_shares_a_name_with_a_headers_stays_in_the_rest(dialect, variable):
    dialect.write("include/Tricks.h", TRICKS)
    dialect.define(f'#include "Tricks.h"\n{variable}', "doubled(3)", "doubled(4)")
    assert (dialect.like_plain(), dialect.why_whole()) == ([6, 2, 8, 4], None)


def test_explain_names_the_line_and_the_file_is_split_once_it_is_mended(gcc_dialect, ask):
    gcc_dialect.define("static int next() { static int n; return ++n; }", "next()", "next()")
    gcc_dialect.launch()
    said = str(gcc_dialect.report().reasons[0])
    assert "main.cpp:2: 'next' would have a variable in each piece" in said
    gcc_dialect.hand_write("int next() { static int n; return ++n; }")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([1, 2, 2, 4], None)
    counted = ask(gcc_dialect.root, "cache", "stats")["cxx"]
    assert (counted["not_split"], counted["split"]) == ({"state": 1}, 1)


def test_a_header_that_includes_the_definitions_is_named_and_a_forced_one_is_no_part_of_the_file(dialect):
    dialect.flags += ["-include", str(dialect.write("include/Forced.inc", "inline int forced() { return 7; }\n"))]
    dialect.define(a="forced()")
    assert (dialect.like_plain(), dialect.why_whole()) == ([7, 2, 3, 4], None)
    dialect.write("include/All.h", f"\n\n{DEFINITIONS}")
    dialect.write("src/main.cpp", f'{INCLUDE}#include "All.h"\n{REGISTRATION}')
    assert (dialect.like_plain(), dialect.why_whole()) == (
        [7, 2, 3, 4],
        "All.h:4: a header includes the op definitions",
    )


def test_a_private_type_that_is_thrown_is_found_in_the_objects_and_remembered(dialect):
    code = (
        "namespace { struct Stop {}; }\nint caught(void (*f)()) { try { f(); } catch (Stop) { return 9; } return 0; }"
    )
    dialect.define(code, "caught([] { throw Stop(); })")
    assert dialect.like_plain() == [9, 2, 3, 4]
    assert dialect.why_whole().startswith("main.cpp:2: 'Stop' would have another identity")
    dialect.hand_write(code, "int more() { return 1; }")
    dialect.launch()
    assert dialect.compiled() == {"whole"}


@pytest.mark.parametrize("failing", [(), ("ld.lld",), ("ld.lld", "ld.gold")], ids=["first", "gold", "ld"])
def test_an_exception_crosses_the_pieces_whichever_linker_joins_them(dialect, failing):
    for name in failing:
        dialect.write(f"bin/{name}", "#!/bin/sh\nexit 1\n").chmod(0o755)
    code = (
        'struct Guard { ~Guard() { printf("unwound "); } };\n'
        "inline int fail(int code) { Guard guard; throw code; }\n"
        "int caught(int (*f)()) { try { return f() + fail(0); } catch (int code) { return code; } }"
    )
    dialect.define(code, "caught([] { return fail(8); })", "caught([] { Guard guard; return fail(9); })")
    assert (dialect.like_plain(), dialect.why_whole()) == ([8, 2, 9, 4], None)


def test_without_a_linker_that_works_the_file_is_compiled_whole(gcc_dialect):
    for name in ("ld.lld", "ld.gold", "ld"):
        gcc_dialect.write(f"bin/{name}", "#!/bin/sh\necho broken >&2\nexit 1\n").chmod(0o755)
    gcc_dialect.like_plain()
    assert gcc_dialect.why_whole() == "main.cpp: the pieces could not be joined: broken"


def test_what_only_a_template_of_a_header_finds(dialect):
    header = (
        "template <typename T> struct Traits { static int get() { return 1; } };\n"
        "template <typename T> int weigh(T) { return 1; }\n"
        "template <typename T> int ask(T value) { return 10 * Traits<T>::get() + weigh(value); }\n"
    )
    dialect.write("include/Ask.h", header)
    code = (
        '#include "Ask.h"\ntemplate <> struct Traits<toy::Value> { static int get() { return 5; } };\n'
        "namespace toy { int weigh(Value) { return 6; } }"
    )
    dialect.define(code, "ask(Value{})")
    assert (dialect.like_plain(), dialect.why_whole()) == ([56, 2, 3, 4], None)
    dialect.hand_write(code.replace("int weigh", "static int weigh"))
    assert dialect.like_plain() == [56, 2, 3, 4]
    assert dialect.why_whole().startswith("main.cpp:4: a header's code uses 'weigh'")


# For each: a header's text, hand-written code, and an expression that is 1 unless the shard has that code.
# They share one file, and `@` keeps their names apart.
TRAITS = "template <class T, class = void> struct Traits@ { static const int n = 1; };"
TWO = "template <> struct Traits@<%s> { static const int n = 2; };"
ASK = "template <class T> int pick@(T, ...) { return 1; }\ntemplate <class T> int ask@(T v) { return %s; }"
DETECT = "template <class T> int ask@(T, ...) { return 1; }\ntemplate <class T, %s> int ask@(T, int) { return 2; }"
UNNAMED = {
    "a specialisation with a local base": (
        *(TRAITS, "struct Two@ { static const int n = 2; };\ntemplate <> struct Traits@<Value> : Two@ {};"),
        "Traits@<Value>::n",
    ),
    "a specialisation with a local condition": (
        TRAITS,
        "struct Own@;\ntemplate <class T> struct Traits@<T, std::void_t<Own@>> { static const int n = 2; };",
        "Traits@<Value>::n",
    ),
    "a specialisation with a local initialiser": (
        "template <class T> constexpr int size@ = 1;",
        *("struct Two@ { char c[2]; };\ntemplate <> inline constexpr int size@<Value> = sizeof(Two@);", "size@<Value>"),
    ),
    "a defaulted parameter": (
        *(ASK % "pick@(v)", "struct Own@ {};\nint pick@(Value, Own@ = {}) { return 2; }", "ask@(Value{})"),
    ),
    "a converted argument": (
        *(ASK % "pick@(v, 0)", "struct Own@ { Own@(int) {} };\nint pick@(Value, Own@) { return 2; }", "ask@(Value{})"),
    ),
    "an argument that is only braces": (
        "template <class T> int pick@(T, Value) { return 1; }\n" + ASK % "pick@(v, {})",
        *("struct Own@ {};\nint pick@(Value, Own@) { return 2; }", "ask@(Value{})"),
    ),
    "a null pointer": (
        ASK % "pick@(v, nullptr)",
        "struct Own@;\nint pick@(Value, Own@ *) { return 2; }",
        "ask@(Value{})",
    ),
    "an operand that converts to any type": (
        "struct Any@ { template <class T> operator T() { return {}; } };\n"
        "template <class T = void> int operator%(Any@, Value) { return 1; }",
        *("struct Own@ {};\nint operator%(Any@, Own@) { return 2; }", "Any@{} % Any@{}"),
    ),
    "a header's type with a local one's name": (
        f"{TRAITS}\nnamespace far {{ struct Key@; }}\nusing Far@ = far::Key@;",
        "namespace { struct Key@; }\ntemplate <> struct Traits@<far::Key@> { static const int n = 2; };",
        "Traits@<Far@>::n",
    ),
    "a parameter with a local type's name": (
        *(TRAITS, "struct Own@;\ntemplate <class Own@> struct Traits@<Own@ *> { static const int n = 2; };"),
        "Traits@<int *>::n",
    ),
    "a namespace that is named like an op": (
        "namespace CustomOp { inline int pick@(long) { return 1; } }",
        *("namespace CustomOp { static int pick@(int) { return 2; } }", "CustomOp::pick@(0)"),
    ),
    "another shard's op in a condition": (
        *(ASK % "pick@(v, nullptr)", f"int pick@(Value, std::void_t<{C}> *) {{ return 2; }}", "ask@(Value{})"),
    ),
    "a call after a word": (ASK % "-1 - compl pick@(v)", "int pick@(Value) { return 2; }", "ask@(Value{})"),
    "a deduced result": (
        *(DETECT % "class = decltype(pick@(T{}))", "inline auto pick@(Value) { return 0; }", "ask@(Value{}, 0)"),
    ),
    "a constant function": (
        *(DETECT % "int = pick@(T{})", "constexpr int pick@(Value) { return 0; }", "ask@(Value{}, 0)"),
    ),
    "a constant member": (
        "struct Own@ { static constexpr int get@(); };\n" + DETECT % "int = T::get@()",
        *("constexpr int Own@::get@() { return 0; }", "ask@(Own@{}, 0)"),
    ),
    "a class that a header declares": (
        "inline struct Own@ *own@;\ninline int pick@(void *) { return 1; }\ninline int pick@(Value *) { return 2; }",
        *("struct Own@ : Value {};", "pick@(own@)"),
    ),
    "a specialisation through a local alias": (
        *(TRAITS, "template <class> using Int@ = int;\n" + TWO % "Int@<char>", "Traits@<int>::n"),
    ),
    "an alias with a local type's name": (
        *(TRAITS, "struct Key@;\nstruct Own@ { typedef int Key@; };\n" + TWO % "Own@::Key@", "Traits@<int>::n"),
    ),
    "a namespace that an earlier block made inline": (
        "inline int pick@(long) { return 1; }",
        *("namespace own@::inline v1 {}\nnamespace own@::v1 { const int two = 2; }", "own@::two"),
    ),
    "a template that only a header calls": (
        'struct [[gnu::abi_tag("v2")]] Box@ { template <class T> static int get@(T); };\n' + ASK % "Box@::get@(v)",
        *("template <class T> int Box@::get@(T) { return 2; }", "ask@(0)"),
    ),
    "a friend that an instantiation defines": (
        "template <class T, int n> struct Give@ { friend int get@(T) { return n; } };",
        *("struct Own@ { friend int get@(Own@); };\ntemplate struct Give@<Own@, 2>;", "get@(Own@{})"),
    ),
    "a result type right after its arrow": (*("", "using Wide@ = short;", "int(sizeof([]()->Wide@ { return 0; }()))"),),
    "a pasted name": (
        "inline int pick@Mine(...) { return 1; }\n#define PICK@(whose) pick@##whose(0)",
        *("static int pick@Mine(int) { return 2; }", "PICK@(Mine)"),
    ),
    "a pasted macro": (
        "inline int pick@Mine() { return 1; }\n#define PICK@(whose) pick@##whose()",
        *("#define pick@Mine() 2", "PICK@(Mine)"),
    ),
}


def test_what_an_op_needs_and_does_not_name(dialect):
    rows = ([text.replace("@", str(number)) for text in row] for number, row in enumerate(UNNAMED.values()))
    headers, codes, expressions = zip(*rows, strict=True)
    dialect.flags.append("-std=c++20")
    dialect.write("include/Ask.h", "\n".join(["#include <type_traits>", "namespace toy {", *headers, "}"]))
    shown = "".join(f'printf("=%d ", {expression}), ' for expression in expressions)
    dialect.define("\n".join(['#include "Ask.h"', "namespace toy {", *codes, "}"]), f"({shown}1)")
    assert dict(zip(UNNAMED, dialect.like_plain(), strict=False)) == dict.fromkeys(UNNAMED, 2)
    assert dialect.why_whole() is None


def test_all_code_keeps_its_place_if_any_may_ask_for_it(dialect):
    code = (
        "constexpr int here(int line = __builtin_LINE()) { return line; }\n\nusing Own = char[__builtin_LINE()];\n\n"
        "using Asked = char[here()];\nint pick(\nchar (*)[here()]) { return 1; }\nint pick(...) { return 0; }\n"
        "const char *const word = \"a\\\\0\" + '\\0';"
    )
    dialect.define(code, "100 * sizeof(Own) + 10 * sizeof(Asked) + pick((char (*)[8])0)", "here() * !!word")
    assert (dialect.like_plain(), dialect.why_whole()) == ([461, 2, 37, 4], None)


def test_a_copy_has_other_columns(compilers, tmp_path):
    dialect = SmallDialect(tmp_path, compilers["clang"]())
    dialect.define("#define NOTHING\nstatic int column() { return NOTHING __builtin_COLUMN(); }", "column()")
    assert dialect.like_plain() == [38, 2, 3, 4]
    assert "may ask for its column" in dialect.why_whole()


@pytest.mark.parametrize(("code", "is_split"), [("return sizeof __FILE__;", False), ("assert(n); return n;", True)])
def test_a_header_beside_a_relative_source_keeps_its_path(gcc_dialect, code, is_split):
    dialect, absolute = gcc_dialect, gcc_dialect.arguments
    dialect.arguments = lambda name: [*absolute(name)[:-1], f"../src/{name}.cpp"]
    dialect.write("src/Near.h", f"static int near([[maybe_unused]] int n) {{ {code} }}\n")
    dialect.define('#include "Near.h"', "near(1)", "near(1)")
    dialect.like_plain()
    assert (dialect.why_whole() is None) == is_split


def test_a_redeclaration_that_only_a_header_uses(gcc_dialect):
    header = "int hook();\nextern int level;\ntemplate <class T> T ask() { return hook || &level ? 0 : 7; }\n"
    gcc_dialect.flags.append("-w")
    gcc_dialect.write("include/Hook.h", header)
    gcc_dialect.define('#include "Hook.h"\n[[gnu::weak]] int hook();\n[[gnu::weak]] extern int level;', "ask<int>()")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([7, 2, 3, 4], None)


def test_a_later_header_sees_each_change_to_a_macro(gcc_dialect):
    gcc_dialect.flags.append("-DFAST")
    gcc_dialect.write("include/Late.h", "#ifdef FAST\nconst int mode = 1;\n#else\nconst int mode = 2;\n#endif\n")
    gcc_dialect.define('#define FAST 1\n#undef FAST\n#include "Late.h"', "mode")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([2, 2, 3, 4], None)


def test_an_instance_that_is_defined_elsewhere_is_not_made_again(gcc_dialect):
    """With hidden visibility, that would be a second one beside a shared library's."""
    template = "template <class T> struct Count { static int n; };\ntemplate <class T> int Count<T>::n;\n"
    gcc_dialect.define(f"{template}extern template struct Count<int>;", "++Count<int>::n")
    assert (gcc_dialect.launch().stderr, gcc_dialect.why_whole()) == ("", None)
    assert "U Count<int>::n" in subprocess.check_output(["nm", "-C", gcc_dialect.build / "main.o"], text=True)


@pytest.mark.parametrize("place", ["source", "header"])
def test_a_private_class_whose_objects_another_piece_makes(gcc_dialect, place):
    classes = (
        "namespace {\nstruct Base { virtual int get() { return 1; } };\n"
        "struct Derived : Base { int get() override { return 2; } };\n}\n"
    )
    gcc_dialect.flags += ["-O2", "-w"]
    gcc_dialect.write("include/Classes.h", classes)
    code = classes if place == "source" else '#include "Classes.h"\n'
    gcc_dialect.define(code + "void *make() { return new Derived; }", "static_cast<Base *>(make())->get()")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([2, 2, 3, 4], None)


# For each: more of an op's class, more of its definitions, hand-written code, its expression, and part of the reason.
ONLY_FOR_ITS_PIECE = "is defined only for the piece that holds it"
NOT_SHARED = {
    "a template without the word": ("", "", "int same(auto n) { return n; }", "same(1)", ONLY_FOR_ITS_PIECE),
    "inline in the class": (
        *("static inline int one();", f"int {A}::one() {{ return 1; }}"),
        *(f"int use() {{ return toy::{A}::one(); }}", "1", ONLY_FOR_ITS_PIECE),
    ),
    "a friend in a class that no op names": (
        *("", "", "int one();\nstruct Own { friend int one() { return 1; } };", "one()", ONLY_FOR_ITS_PIECE),
    ),
    "a generated default": (
        *("static int same(int);", f"int {A}::same(int n = 1) {{ return n; }}", "", "1", "only code in the same piece"),
    ),
    "a generated result type": (
        *("static decltype(auto) one();", f"decltype(auto) {A}::one() {{ return 1; }}"),
        *("", "1", "only code in the same piece"),
    ),
    "an exported instance": (
        "",
        "",
        'template <class T> T same(T n) { return n; }\ntemplate __attribute__((visibility("default"))) int same(int);',
        *("same(1)", "the pieces differ on the visibility of _Z4same"),
    ),
}


@pytest.mark.parametrize(("member", "extra", "code", "expression", "reason"), NOT_SHARED.values(), ids=NOT_SHARED)
def test_what_one_piece_cannot_give_another(gcc_dialect, member, extra, code, expression, reason):
    gcc_dialect.flags += ["-std=c++20", "-w", "-fvisibility=hidden"]
    gcc_dialect.members[A], gcc_dialect.extras[A] = member, extra
    gcc_dialect.define(code, expression)
    gcc_dialect.like_plain()
    assert reason in gcc_dialect.why_whole()


def test_an_overload_may_be_defined_in_another_file(gcc_dialect):
    gcc_dialect.members[A] = f"{A}(int); {A}(long); static int get(int); static int get(long);"
    gcc_dialect.extras[A] = f"{A}::{A}(int) {{}}\nint {A}::get(int) {{ return 1; }}"
    gcc_dialect.define(a=f"{A}(1L).get(1L)")
    assert (gcc_dialect.launch().stderr, gcc_dialect.why_whole()) == ("", None)


def test_two_files_of_ops_that_define_one_helper(gcc_dialect):
    gcc_dialect.constraints = {"first": "1"}
    gcc_dialect.define(a="@first")
    generated = gcc_dialect.build / "gen/Toy"
    for suffix in ("h", "cpp"):
        text = (generated / f"Ops.{suffix}.inc").read_text().replace(A, "MoreOp").replace("return 1;", "return 2;")
        (generated / f"More.{suffix}.inc").write_text(re.sub(r"N(\d+)Op", r"M\1Op", text))
    more = "".join(DEFINITIONS.replace("Ops.cpp", name) for name in ("More.h", "More.cpp"))
    gcc_dialect.hand_write(after=more)
    gcc_dialect.fails_like_plain()


def test_small_files_and_link_time_optimisation_are_left_whole(gcc_dialect):
    gcc_dialect.flags.append("-flto")
    gcc_dialect.launch()
    assert "with -flto" in gcc_dialect.why_whole()
    gcc_dialect.flags.pop()
    gcc_dialect.launcher[-1] = "--split"
    gcc_dialect.launch()
    assert (gcc_dialect.why_whole(), gcc_dialect.compiled()) == ("main.cpp: it has only 4 ops", {"whole"})
    assert sum("-dD" in run and any(word.endswith("/main.cpp") for word in run) for run in gcc_dialect.runs()) == 1


def test_link_time_optimisation_that_a_wrapper_asks_for(gcc_dialect):
    gcc_dialect.write(gcc_dialect.wrapper, f'#!/bin/sh\nexec {gcc_dialect.compiler} -flto "$@"\n')
    gcc_dialect.launch()
    assert "with -flto" in gcc_dialect.why_whole()
