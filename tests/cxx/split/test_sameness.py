"""The rule about private entities: what it stops would be another program, and verify mode sees that without it."""

import os
import random

import pytest

from tests.cxx.bench import counters
from tests.cxx.split.dialect import A, B, C, D, SmallDialect
from tests.helpers.sweeps import in_turns

SAME = "int same(const void *p) { static const void *first = p; return p == first; }\n"
VARIABLE, IDENTITY = "would have a variable in each piece", "would have another identity in each piece"
START_UP = "would make a shard run code at start-up"


def case(code, expression, reason, outside="", after="", flags=()):
    """`code` starts on line 3, and both shards evaluate the `expression`. `outside` is the text of a system header."""
    return {
        "code": code,
        "expression": expression,
        "reason": reason,
        "outside": outside,
        "after": after,
        "flags": flags,
    }


DIFFERENT = {
    "a counter behind a macro and a call": case(
        "#define KEEP static\nnamespace { int inner() { KEEP int n; return ++n; } int next() { return inner(); } }",
        *("next()", f"main.cpp:4: 'inner' {VARIABLE}"),
    ),
    "a counter for each thread": case(
        "template <int> static int next() { thread_local int n; return ++n; }", "next<0>()", f"'next' {VARIABLE}"
    ),
    "an anonymous union": case("static union { int count; char byte; };", "++count", VARIABLE),
    "a constant's address behind a cast": case(
        f"static const char tag = 0;\n{SAME}", "same((const void *)&tag)", f"main.cpp:3: 'tag' {IDENTITY}"
    ),
    "a reference to a constant": case(
        f"constexpr int low = 1;\n{SAME}int by(const int &r) {{ return same(&r); }}", "by(low)", f"'low' {IDENTITY}"
    ),
    "a function as a key": case(f"static void key() {{}}\n{SAME}", "same((void *)key)", f"'key' {IDENTITY}"),
    "a function that names itself": case(
        f"static void *self() {{ return (void *)self; }}\n{SAME}", "same(self())", f"'self' {IDENTITY}"
    ),
    "a lambda as a key": case(
        f"static void *key() {{ return (void *)+[] {{}}; }}\n{SAME}", "same(key())", f"'key' {IDENTITY}"
    ),
    "a private type in a std::any": case(
        "std::any &slot() { static std::any value; return value; }\nnamespace { struct Note { int number; }; }",
        "std::any_cast<Note>(&slot()) ? 1 : (slot() = Note{7}, 0)",
        *(f"main.cpp:4: 'Note' {IDENTITY}", "#include <any>"),
        flags=["-fno-rtti"],
    ),
    "an outside template's state for a private type": case(
        *("namespace { struct Tag {}; }", "++slot<Tag>()", f"'Tag' {VARIABLE}"),
        "template <typename T> int &slot() { static int value; return value; }",
    ),
    "an outside header's flag": case(
        *("", "getLevel()", f"outside.h:1: 'level' {VARIABLE}"),
        "static int level;\nstatic inline void setLevel(int n) { level = n; }\n"
        "static inline int getLevel() { return level; }",
        after="static const bool isSet = (setLevel(3), true);",
    ),
    "an outside header's registrar": case(
        *("", "0", f"'plugin' {START_UP}"),
        '#include <iostream>\nstatic struct Plugin { Plugin() { printf("registered "); } } plugin;',
    ),
    "an empty object's initialiser": case(
        *("", "0", f"'done' {START_UP}"),
        'struct None {};\ninline None enrol() { printf("enrolled "); return {}; }\nstatic None done = enrol();',
        flags=["-fno-zero-initialized-in-bss"],
    ),
    "an inline constructor function": case(
        "", "(hello(), 0)", f"'hello' {START_UP}", '[[gnu::constructor]] inline void hello() { printf("hello "); }'
    ),
    "a template's member, initialised out of turn": case(
        *("", "Kind<long>::id", START_UP),
        "inline int kinds;\ntemplate <class T> struct Kind { static inline int id = ++kinds; };",
        after="int mine() { return Kind<char>::id; }",
    ),
}
SPLIT = {
    "constants that are only read": case(
        'static const int low = 1;\nconstexpr double half = 0.5;\nstatic const char *const word = "ab";\n' + SAME,
        *("low + int(half * 4) + word[1] + same(word)", None),
    ),
    "a small constant that is only passed": case(
        'constexpr std::string_view port = "go";\nint size(std::string_view text) { return text.size(); }',
        *("size(port)", None, "#include <string_view>"),
        flags=["-fPIC"],
    ),
    "LLVM's callbacks": case(
        "static int some() { return llvm::function_ref<int()>::of([] { return 2; }); }",
        *("some() + llvm::count<int>()", None),
        "namespace llvm {\ntemplate <class T> int count(bool (*test)(T) = [](T) { return true; }) { return test(0); }\n"
        "template <class> struct function_ref {\n  template <class F> static int callback_fn(F *f) { return (*f)(); }\n"
        "  template <class F> static int of(F f) { auto call = callback_fn<F>; return call(&f); }\n};\n}",
    ),
    "a switch in a copy": case(
        "static int pick(int n) { switch (n) { case 0: return 5; case 1: return 7; case 2: return 1;\n"
        "case 3: return 9; case 4: return n ? pick(1) : 0; } return __func__[0]; }",
        *("pick(4) + pick(8)", None),
    ),
    "state that is shared or unused": case(
        "inline int next() { static int n; return ++n; }",
        *("next()", None, "static int idle;\nstatic int wake() { return ++idle; }"),
        flags=["-Wno-unused"],
    ),
    "start-up code that runs once": case(
        'inline int first = printf("once ");', "first + std::cout.good()", None, "#include <iostream>"
    ),
}


BUILDS = ["gcc -O0", "clang -O2", "clang -O0", "gcc -O2"]


@pytest.fixture
def prepared(name, build, compilers, tmp_path):
    """The dialect of the case with that name."""
    (compiler, level), chosen = build.split(), (DIFFERENT | SPLIT)[name]
    dialect = SmallDialect(tmp_path, compilers[compiler]())
    system = dialect.write("system/outside.h", chosen["outside"] + "\n").parent
    dialect.flags += [level, *chosen["flags"], "-isystem", str(system)]
    dialect.define(f"#include <outside.h>\n{chosen['code']}", *[chosen["expression"]] * 2, chosen["after"])
    return dialect


@pytest.mark.parametrize(("name", "build"), in_turns(DIFFERENT, BUILDS))
def test_what_would_be_another_program(prepared, name):
    prepared.like_plain()
    assert DIFFERENT[name]["reason"] in prepared.why_whole()
    prepared.turn_off("split.sameness", "check_shard")
    assert (prepared.launch().returncode, prepared.why_whole()) == (0, None)
    assert prepared.output_of("main.o") != prepared.output_of("plain.o")
    prepared.launcher.append("--odsbuild-verify")
    done = prepared.launch()
    assert (done.returncode, "only when split" in done.stderr) == (1, True), done.stderr


@pytest.mark.parametrize(("name", "build"), in_turns(SPLIT, BUILDS))
def test_what_is_the_same_program(prepared, name):
    prepared.launcher.append("--odsbuild-verify")
    prepared.like_plain()
    assert (prepared.why_whole(), counters()["cxx.verified_split"]) == (None, 1)


def test_state_may_be_in_one_piece_until_another_uses_it(dialect):
    code = "static int calls;\nstatic int next() { return ++calls; }"
    dialect.define(code, "next() + next()")
    assert (dialect.like_plain(), dialect.why_whole()) == ([3, 2, 3, 4], None)
    dialect.hand_write(code, "int start() { return calls = 10; }\nint started = start();")
    assert dialect.like_plain() == [23, 2, 3, 4]
    assert dialect.why_whole().startswith(f"main.cpp:2: 'calls' {VARIABLE}")


def test_a_thread_initialises_all_its_variables_at_once(dialect):
    dialect.define(
        'thread_local int first = printf("first ");\nstatic thread_local int second = printf("x ");', "second"
    )
    dialect.like_plain()
    assert START_UP in dialect.why_whole()


def test_two_constraints_that_are_alike_keep_their_own_state(gcc_dialect):
    gcc_dialect.constraints = dict.fromkeys(("one", "two"), "[] { static int n; return ++n; }()")
    gcc_dialect.define(a="@one + @two")
    assert (gcc_dialect.like_plain(), gcc_dialect.why_whole()) == ([2, 2, 3, 4], None)


def test_one_dialect_under_two_namespaces(gcc_dialect):
    dialect = gcc_dialect

    def build_both():
        for version in (1, 2):
            dialect.flags = [f"-Dtoy=toy{version}", f"-Dmain=start{version}", f"-DVERSION={version}", "-w"]
            done = dialect.launch()
            if done.returncode == 0:
                assert dialect.why_whole() is None
                os.replace(dialect.build / "main.o", dialect.build / f"{version}.o")
        return done

    dialect.define(a="VERSION")
    source = dialect.root / "src/main.cpp"
    source.write_text(source.read_text().replace("int main()", "void main()"))
    both = dialect.write("both.cpp", "void start1(), start2();\nint main() { start1(); start2(); }")
    build_both()
    assert dialect.output_of(both, "1.o", "2.o") == "".join(f"{A}={n} {B}=2 {C}=3 {D}=4 " for n in (1, 2))
    dialect.turn_off("objects.linking", "_with_own_names", "lambda content: content")
    build_both()
    assert f"{A}=2" not in dialect.output_of(both, "1.o", "2.o")
    dialect.launcher.append("--odsbuild-verify")
    assert "not this object's own" in build_both().stderr


# Each defines the function `@`, around the expression `$`. Whether it is still the same when copied depends on its use.
FORMS = (
    "static int @() { return $; }",
    "namespace { struct @T { int n; int get() const { return n + 1; } }; int @() { return @T{$}.get(); } }",
    "int @() { static int calls; return ++calls + $; }",
    "inline int @() { static int calls; return ++calls + $; }",
    "template <int n = 1> static int @() { return n + $; }",
    "#define @() ($)",
    "static constexpr int @k = 3;\nstatic inline int @() { return @k + $; }",
    "namespace { enum @E { @e = 4 }; }\nstatic int @() { return [](@E e) { return e + $; }(@e); }",
    "static inline int @() { static int calls; return ++calls + $; }",
    "static int @v = 5;\nstatic inline int @() { return @v++ + $; }",
    "static const char @t = 0;\nstatic inline int @() { return seen(&@t) + $; }",
    "static const int @a[] = {1, 2};\nstatic inline int @() { return seen(@a + 1) + $; }",
    "static inline void @f() {}\nstatic inline int @() { return seen((void *)@f) + $; }",
    "namespace { struct @T {}; }\nstatic inline int @() { return ++slot<@T>() + $; }",
    "namespace { struct @T {}; }\nstatic inline int @() { return seen((void *)&slot<@T>) + $; }",
    "static const int @i = ++slot<int>();\nstatic inline int @() { return @i + $; }",
    "struct @T;\nstatic inline int @() { return Numbered<@T>::id + $; }",
    "inline int @i = ++slot<int>();\nstatic inline int @() { return @i + $; }",
)
SUPPORT = """\
template <class T> int &slot() { static int value; return value; }
template <class T> struct Numbered { static inline int id = ++slot<int>(); };
inline int seen(const void *p) {
  static const void *all[99];
  int n = 0;
  while (all[n] && all[n] != p) ++n;
  return all[n] = p, 100 * n;
}
"""


def test_random_definitions_files(dialect, exhaustive):
    chance = random.Random(f"{os.environ.get('ODSBUILD_TEST_SEED', '')} {os.path.basename(dialect.compiler)}")
    include_flags, outcomes = [*dialect.include_flags, "-isystem", f"{dialect.root}/system"], set()

    def call(count):
        return chance.choice([str(chance.randrange(9)), *(f"f{index}()" for index in range(count))])

    for _ in range(100 if exhaustive else 5):
        forms = chance.choices(FORMS, [2] * 8 + [1] * (len(FORMS) - 8), k=4)
        helpers = [form.replace("@", f"f{index}").replace("$", call(index)) for index, form in enumerate(forms)]
        outside, own = sorted(chance.choices(range(4), k=2))
        dialect.write("system/outside.h", "\n".join([SUPPORT, *helpers[:outside], ""]))
        dialect.write("include/Own.h", "\n".join(["#include <outside.h>", *helpers[outside:own], ""]))
        dialect.ops = {name: call(4) for name in (A, B, C, D)}
        dialect.generate()
        after = chance.choice(["", f'static const int early = printf("early=%d ", {call(4)});'])
        dialect.hand_write("\n".join(['#include "Own.h"', *helpers[own:]]), after)
        dialect.include_flags, dialect.flags = include_flags, [chance.choice(["-O0", "-O2"]), "-w"]
        dialect.like_plain()
        outcomes.add(dialect.why_whole() is None)
        assert "would" in (dialect.why_whole() or "would")
    assert outcomes == {True, False} or not exhaustive
