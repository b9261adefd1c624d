"""Verify mode passes what is right, and catches a wrong status, message or object that a test has brought about."""

import pytest

from odsbuild.cache.store import Cache
from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.cxx.store.history import CompileHistory, StoredCompile
from odsbuild.cxx.store.state import StateDirectory
from odsbuild.support.hashing import digest_file
from tests.cxx.bench import DEBUG, OPS_H, RELEASE, USES_ADD, counters, in_both_modes

with_slices = pytest.mark.parametrize("is_sliced", [True], ids=["sliced"])
each_flag_set = pytest.mark.parametrize("flags", [RELEASE, DEBUG], ids=["release", "debug"])


def overlook_the_edit(bench):
    """Forge the stored compile, so that it seems to be of today's headers and the next launch skips."""
    state = StateDirectory(str(bench.build)).read_state(str(bench.build / "main.o"))
    with Cache() as cache:
        stored = StoredCompile.load(cache, state["record"])
        stored.inputs = {path: digest_file(path) for path in stored.inputs}
        stored.save(cache)
        CompileHistory(cache, list(state["key"].values())).put_first(digest_file(state["source"]), stored.blob)


def complaint(bench):
    bench.chain = ["--odsbuild-verify"]
    done = bench.launch()
    assert (done.returncode, counters()["cxx.verify_failed"]) == (1, 1)
    assert not (bench.build / "main.o").exists()
    return done.stderr


@in_both_modes
@each_flag_set
def test_a_compile_and_a_skip_pass(bench, flags, monkeypatch):
    monkeypatch.setenv("ODSBUILD_CXX_VERIFY", "1")
    bench.flags = [*flags, "-Wall"]
    bench.ops["MulOp"]["extra"] = "static void check(int count) { assert(count); }"
    bench.source("void use(int count) { int idle; toy::MulOp::check(count); }")
    for description in ("", "more\nlines", "more\nlines"):
        bench.ops["AddOp"]["description"] = description
        bench.generate()
        bench.compiles()
    assert (counters()["cxx.verified"], bench.report().outcome) == (3, "skipped")


@pytest.mark.parametrize(
    ("is_sliced", "flags", "name", "value", "words"),
    [
        (False, RELEASE, "AddOp", 7, ["the object differs from the plain compiler's"]),
        (False, DEBUG, "AddOp", "\n1", ["the object differs from the plain compiler's"]),
        (False, RELEASE, "MulOp", "2; int idle", ["the messages differ", "unused variable"]),
        (False, RELEASE, "MulOp", "undeclared", ["but not plainly", "undeclared"]),
        (True, RELEASE, "AddOp", 7, ["the object differs from the plain compiler's"]),
        (True, RELEASE, "MulOp", "undeclared", ["but not plainly", "undeclared"]),
    ],
    ids=["bytes", "lines", "messages", "status", "sliced-bytes", "sliced-status"],
)
def test_a_wrong_skip_is_caught(gcc_bench, flags, name, value, words):
    bench = gcc_bench
    bench.flags = [*flags, "-Wall"]
    bench.source(USES_ADD)
    bench.compiles()
    bench.ops[name]["value"] = value
    bench.generate()
    overlook_the_edit(bench)
    printed = complaint(bench)
    assert [word for word in words if word not in printed] == []


@with_slices
@pytest.mark.parametrize(
    ("flags", "text", "words"),
    [
        (RELEASE, "int sliced;", "main.cpp: error: the object differs from the plain compiler's"),
        (DEBUG, "int sliced;", "main.cpp: error: the object differs from the plain compiler's"),
        (RELEASE, "#error sliced", "it fails here, and compiles plainly"),
    ],
    ids=["bytes", "debug-bytes", "status"],
)
def test_a_wrong_compile_with_slices_is_caught(gcc_bench, flags, text, words):
    gcc_bench.flags = flags
    gcc_bench.write_wrapper(before='case "$*" in *cxx/slices*) set -- "$@" -DSLICED;; esac')
    gcc_bench.source(f"#ifdef SLICED\n{text}\n#endif")
    assert words in complaint(gcc_bench)


@with_slices
def test_an_error_that_only_a_declaration_left_out_causes_is_caught(gcc_bench):
    gcc_bench.ops["MulOp"]["value"] = "TypeId<int>::get()"
    gcc_bench.generate()
    gcc_bench.source("template <> struct TypeId<int> {};")
    printed = complaint(gcc_bench)
    assert "but not plainly" in printed
    assert "after instantiation" in printed


TEMPLATES = """\
int call(const char *);
template <class T> [[gnu::noinline]] int left(T t) { return call("left") + t + LEFT; }
template <class T> [[gnu::noinline]] int right(T t) { return call(RIGHT) - t; }
template <class T> [[gnu::noinline]] int first(T t) { return left(t) + 1; }
template <class T> [[gnu::noinline]] int second(T t) { return right(t) + 2; }
"""


@with_slices
def test_templates_in_another_order_pass_and_nothing_more(bench):
    """The unused MulOp is the first to need `second`, which moves it up in the plain compiler's object."""
    bench.chain = ["--odsbuild-verify"]
    bench.write("include/Ops.h", TEMPLATES + OPS_H)
    bench.ops["MulOp"]["value"] = "second(1)"
    bench.generate()
    bench.source("int use(int a) { return first(a) + second(a); }")
    same = ["-DLEFT=5", '-DRIGHT="right"']
    bench.flags = [*RELEASE, *same]
    assert bench.launch().returncode == 0
    assert counters()["cxx.verified_reordered"] == 1
    for different in (["-DLEFT=6", same[1]], [same[0], '-DRIGHT="wrong"'], [*same, "-Dcall=other"]):
        bench.flags = [*RELEASE, *different]
        assert not differ_only_in_order(bench.object(), bench.plain().object)
    assert not differ_only_in_order(bench.object(), bench.object()[:200])
