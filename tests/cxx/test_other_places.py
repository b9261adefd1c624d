"""Another checkout, build tree or sandbox reuses an object if the plain compiler would make the same one there."""

import shutil

import pytest

from tests.cxx.bench import OPS_H, RELEASE, Bench, counters, in_both_modes

USE = "int main() { return toy::AddOp::value(); }"


def checkout(first, root):
    """It has the first one's compiler script, as checkouts on one machine have one compiler."""
    other = Bench(root, first.compiler)
    other.wrapper, other.log, other.chain, other.launcher = first.wrapper, first.log, first.chain, first.launcher
    other.flags = [flag.replace(str(first.root), str(root)) for flag in first.flags]
    for directory in ("src", "include"):
        shutil.copytree(first.root / directory, root / directory, dirs_exist_ok=True)
    (root / ".git").touch()
    return other


@pytest.fixture
def one(bench, tmp_path):
    bench.source(USE)
    return checkout(bench, tmp_path / "one")


@pytest.mark.portable
@in_both_modes
def test_a_second_checkout_compiles_nothing_and_then_follows_its_own_edits(one, tmp_path):
    one.flags = [*RELEASE, "-Wall", f'-DUNUSED_HOME="{one.root}"']
    one.source(f"{USE}\nstatic void idle() {{}}")
    assert one.compiles() == 1
    two = checkout(one, tmp_path / "deeper" / "twö")
    done = two.launch()
    assert (done.compiles, done.stderr, two.runs(), two.kept()) == (0, two.plain().stderr, [], {"toy::AddOp"})
    assert str(two.root) in done.stderr
    assert two.object() == two.plain().object
    listed = (two.build / "main.d").read_text().replace("\\\n", "").split()[1:]
    assert all(path.startswith(("/usr/", str(two.root))) for path in listed)
    for name, compiles in (("MulOp", 0), ("AddOp", 1)):
        two.ops[name]["value"] = 3
        two.generate()
        assert two.compiles() == compiles
    assert one.compiles() == 0


def test_a_checkout_at_another_commit_skips_by_declaration_and_shows_its_own_mistakes(one, tmp_path):
    one.compiles()
    two, three = checkout(one, tmp_path / "two"), checkout(one, tmp_path / "three")
    two.ops["MulOp"]["value"], three.ops["MulOp"]["value"] = 5, "undeclared"
    two.generate()
    three.generate()
    assert two.compiles() == 0
    three.fails_like_plain()


@pytest.mark.parametrize("name", ["include/Ops.h", "src/Ops.h", "include/Flag.h"], ids=["header", "shadow", "tested"])
def test_a_second_checkout_that_differs(one, tmp_path, name):
    one.write(
        "include/Ops.h", OPS_H + '#if __has_include("Flag.h")\n#define USED MulOp\n#else\n#define USED AddOp\n#endif'
    )
    one.source("int main() { return toy::USED::value(); }")
    one.compiles()
    two = checkout(one, tmp_path / "two")
    two.write(name, OPS_H + "#define USED MulOp\n")
    assert (two.compiles(), two.kept()) == (1, {"toy::MulOp"})


CHECKS = (
    "inline int half(int n) { assert(n % 2 == 0); return n / 2; }\ninline int length() { return sizeof(__FILE__); }"
)
# For each: the flags, the source file's text, and whether the object depends on where it is made.
PATHS = {
    "unused locations": (["-O1"], "int use;", False),
    "an assertion": (["-O1"], "int use(int n) { return half(n); }", True),
    "the length of a header's name": (RELEASE, "int use() { return length(); }", True),
    "a letter of its own name": (RELEASE, "char use() { return __FILE__[sizeof(__FILE__) - 15]; }", True),
    "a built-in": (RELEASE, "constexpr int use = __builtin_strlen(__builtin_FILE());\nint more = use;", True),
    "a macro": ([*RELEASE, '-DHOME="ROOT/data"'], "int use = sizeof(HOME);", True),
    "the name of a lambda's type": (
        RELEASE,
        "template <class T> constexpr int size(T) { return sizeof(__PRETTY_FUNCTION__); }\nint use = size([] {});",
        True,
    ),
    "debug information": (["-g"], "int use;", True),
    "compressed debug information": (["-g", "-gz"], "int use;", True),
    "a prefix map": (["-g", "-ffile-prefix-map=ROOT=."], "int use(int n) { return half(n) + length(); }", False),
    "a map of less": (["-g", "-ffile-prefix-map=ABOVE=/x"], "int use(int n) { return half(n); }", True),
}


@pytest.mark.parametrize("kind", PATHS)
def test_an_object_that_depends_on_its_place_is_reused_only_there(one, tmp_path, kind):
    flags, text, is_bound = PATHS[kind]
    one.flags = [flag.replace("ROOT", str(one.root)).replace("ABOVE", str(tmp_path)) for flag in flags]
    one.write("include/Ops.h", OPS_H + CHECKS)
    # The second text is stored without reading the headers again.
    for source in ("", text):
        one.source(source)
        one.compiles()
    assert checkout(one, tmp_path / "second").compiles() == is_bound
    assert one.compiles() == 0


def test_an_object_with_only_a_hash_of_its_path(compilers, tmp_path):
    bench = Bench(tmp_path / "bench", compilers["clang"]())
    bench.flags = [*RELEASE, "-O1", "-fpseudo-probe-for-profiling"]
    bench.source("static int same(int n) { return n; }\nint use() { return same(1); }")
    one, two = checkout(bench, tmp_path / "one"), checkout(bench, tmp_path / "two")
    assert (one.compiles(), two.compiles()) == (1, 1)
    assert one.object() != two.object()


@pytest.mark.parametrize("line", ['#include "{}"', '#define CHOICE "{}"\n#include CHOICE'])
def test_a_path_that_does_not_move_with_the_checkout(one, tmp_path, line):
    """Both checkouts read the first one's header, though the second has a copy of what that was."""
    path = one.write("include/Choice.txt", "#define USED AddOp\n")
    one.source(line.format(path) + "\nint x = toy::USED::value();")
    one.compiles()
    two = checkout(one, tmp_path / "two")
    one.write(path, "#define USED MulOp\n")
    assert (two.compiles(), two.kept()) == (1, {"toy::MulOp"})


def test_a_second_build_tree_shares_an_object_that_holds_only_the_path_of_the_sources(one):
    one.flags = ["-O1"]
    one.source("int use(int n) { assert(n); return toy::AddOp::value(); }")
    one.compiles()
    shutil.copytree(one.build / "gen", one.root / "other" / "gen")
    one.build = one.root / "other"
    one.include_flags[-1] = f"-I{one.build}/gen"
    assert (one.compiles(), one.kept()) == (0, {"toy::AddOp"})


def test_behind_ccache_the_paths_of_another_checkout_are_not_taken_for_ours(one, require, tmp_path, monkeypatch):
    monkeypatch.setenv("CCACHE_DIR", str(tmp_path / "ccache"))
    monkeypatch.setenv("CCACHE_BASEDIR", str(tmp_path))
    one.chain = [require("ccache")]
    one.launch()
    two, three = checkout(one, tmp_path / "two"), checkout(one, tmp_path / "three")
    assert (two.launch().returncode, two.runs(), counters()["cxx.skipped"]) == (0, [], 1)
    # From this tree, ccache's relative paths for the first checkout lead to that one.
    three.write("include/Ops.h", OPS_H + "int more = 4;\n")
    shutil.copytree(one.build / "gen", one.root / "other" / "gen")
    three.build, three.include_flags[-1] = one.root / "other", f"-I{one.root}/other/gen"
    assert three.compiles() == 1


def test_a_prefix_map_that_takes_in_a_directory_beside_the_checkout(gcc_bench, tmp_path):
    gcc_bench.write("one-deps/Dep.h", "struct Dep {};\n")
    gcc_bench.source("#include <Dep.h>\nDep dep;")
    for name in ("one", "two"):
        bench = checkout(gcc_bench, tmp_path / name)
        bench.flags = ["-g", f"-ffile-prefix-map={bench.root}=.", f"-I{tmp_path}/one-deps"]
        assert bench.compiles() == 1


@pytest.mark.parametrize(("comment", "flags"), [("see ROOT/notes", []), ("", ["-fmessage-length=200"])])
def test_messages_that_do_not_move_with_the_checkout(gcc_bench, tmp_path, comment, flags):
    gcc_bench.flags = ["-Wall", *flags]
    gcc_bench.source(f"static void idle() {{}} // {comment.replace('ROOT', str(tmp_path / 'one'))}")
    for name in ("one", "long" * 50):
        assert checkout(gcc_bench, tmp_path / name).compiles() == 1


def test_a_source_edit_that_calls_the_free_function_of_a_members_name(gcc_bench, tmp_path):
    gcc_bench.write("include/Ops.h", f"{OPS_H}{CHECKS}\nstruct Box {{ int length(); }};")
    gcc_bench.source("")
    one = checkout(gcc_bench, tmp_path / "one")
    for call in ("box.length()", "length()"):
        one.source(f"int use(Box box) {{ return {call}; }}")
        one.compiles()
    assert checkout(one, tmp_path / "second").compiles() == 1
