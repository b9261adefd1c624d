"""What `compile_coverage` says of a tree."""

from odsbuild.reports.model.compiles import compile_coverage
from tests.cxx.bench import RELEASE


def test_each_object_is_listed_once_with_its_reason(gcc_bench):
    bench = gcc_bench
    assert not any(compile_coverage(str(bench.build)).values())
    sources = {
        "sliced": ('#include "Ops.h"\ntoy::AddOp add;', RELEASE),
        "bare": ("int bare;", RELEASE),
        "relative": ('#include "../build/gen/Toy/Ops.h.inc"', RELEASE),
        "unoptimised": ('#include "Ops.h"', ["-DNDEBUG"]),
        "dated": ("const char *built = __DATE__;", RELEASE),
        "covered": ("int covered;", ["--coverage"]),
    }
    for name, (text, _) in sources.items():
        bench.write(f"src/{name}.cpp", text)
    for _ in ("compiled", "skipped"):
        for name, (_, flags) in sources.items():
            bench.flags = flags
            assert bench.launch(name).returncode == 0
        coverage = compile_coverage(str(bench.build))
        assert (coverage["sliced"], coverage["nothing_to_slice"]) == (["sliced.o"], ["bare.o"])
        assert {group["reason"]: group["objects"] for group in coverage["whole"]} == {
            "whole_header": ["relative.o"],
            "unoptimised_gcc": ["unoptimised.o"],
            "time_macro": ["dated.o"],
        }
        (passed,) = coverage["passed_through"]
        assert (passed["reason"], passed["objects"]) == ("other_files", ["covered.o"])
        assert "coverage" in passed["sentence"]
        assert "Leave the option out" in passed["remedy"]
