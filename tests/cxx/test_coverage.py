"""What `compile_coverage` says of a tree."""

from odsbuild.reports.model.compiles import compile_coverage
from tests.cxx.bench import RELEASE, in_both_modes
from tests.cxx.headers import banner


@in_both_modes
def test_each_object_is_listed_once_with_its_reason(gcc_bench, is_sliced):
    bench = gcc_bench
    assert not any(compile_coverage(str(bench.build)).values())
    bench.write("build/gen/Odd.h.inc", banner() + "int (*odd())(int) { return nullptr; }\n")
    sources = {
        "generated": ('#include "Ops.h"\ntoy::AddOp add;', RELEASE),
        "written": ('#include "Prelude.h"', RELEASE),
        "bare": ("#include <stddef.h>\nint bare;", RELEASE),
        "relative": ('#include "../build/gen/Toy/Ops.h.inc"', RELEASE),
        "odd": ('#include "Odd.h.inc"', RELEASE),
        "dated": ("const char *built = __DATE__;", RELEASE),
        "covered": ("int covered;", ["--coverage"]),
    }
    for name, (text, _) in sources.items():
        bench.write(f"src/{name}.cpp", text)
    # A header that no slice can stand in for is still tracked.
    tracked, whole = ([], ["relative.o"]) if is_sliced else (["relative.o"], [])
    for _ in ("compiled", "skipped"):
        for name, (_, flags) in sources.items():
            bench.flags = flags
            assert bench.launch(name).returncode == 0
        coverage = compile_coverage(str(bench.build))
        assert coverage["sliced"] == ["generated.o", *tracked, "written.o"]
        assert coverage["nothing_to_slice"] == ["bare.o"]
        assert {group["reason"]: group["objects"] for group in coverage["whole"]} == {
            "whole_header": ["odd.o", *whole],
            "time_macro": ["dated.o"],
        }
        (passed,) = coverage["passed_through"]
        assert (passed["reason"], passed["objects"]) == ("other_files", ["covered.o"])
        assert "coverage" in passed["sentence"]
        assert "Leave the option out" in passed["remedy"]
