"""Verify mode passes a sliced object that only the optimiser has made differ."""

from odsbuild.cxx.objects.comparison import differ_only_in_order, differ_only_in_unused_code
from odsbuild.cxx.store.state import StateDirectory
from tests.cxx.bench import OPS_H, RELEASE, counters

# Which of the two is inlined into the other depends on which the compiler meets first.
CYCLE = """\
int call(const char *, int);
template <class T> int pong(T);
template <class T> inline int ping(T n) { return n ? call("ping", pong(n - 1)) : 1; }
template <class T> inline int pong(T n) { return n ? call(PONG, ping(n - 2)) : STOP; }
template <class F> static int apply(F f) { return f(); }
"""


def test_unused_code_may_sway_the_optimiser(gcc_bench):
    bench = gcc_bench
    same = ["-DSTOP=2", '-DPONG="pong"']
    bench.chain, bench.flags = ["--odsbuild-verify"], [*RELEASE, "-O2", *same]
    bench.write("include/Ops.h", CYCLE + OPS_H)
    bench.ops["MulOp"]["value"] = "apply([] { return pong(1); })"
    bench.generate()
    bench.source("int use(int n) { return ping(n) + pong(n); }")
    assert [(bench.launch().stderr, bench.report().outcome) for _ in range(2)] == [("", "compiled"), ("", "skipped")]
    assert not differ_only_in_order(bench.object(), bench.plain().object)
    assert [state["object"] for state in StateDirectory(str(bench.build)).states()] == ["main.o"]

    def unoptimised(*flags):
        bench.flags = ["-ffunction-sections", "-fdata-sections", "-fmerge-constants", "-w", *same, *flags]
        return bench.plain().object

    whole = unoptimised()
    bench.ops["MulOp"]["value"] = 1
    bench.generate()
    assert differ_only_in_unused_code(whole, unoptimised())
    instance = bench.write("instance.h", "template <class T> int spare() { return 1; }\ntemplate int spare<int>();")
    for flag in ("-DSTOP=3", '-DPONG="ping"', "-Dcall=other", f"-include{instance}"):
        assert not differ_only_in_unused_code(whole, unoptimised(flag))


def test_an_object_from_before_verify_mode_was_on(gcc_bench):
    bench = gcc_bench
    bench.flags = [*RELEASE, "-O2", "-DSTOP=2", '-DPONG="pong"']
    bench.write("include/Ops.h", CYCLE + OPS_H)
    bench.ops["MulOp"]["value"] = "apply([] { return pong(1); })"
    bench.generate()
    bench.source("int use(int n) { return ping(n) + pong(n); }")
    assert bench.launch().returncode == 0
    assert not differ_only_in_order(bench.object(), bench.plain().object)
    bench.chain = ["--odsbuild-verify"]
    assert (bench.launch().stderr, bench.report().outcome, counters()["cxx.verified_reordered"]) == ("", "skipped", 1)
