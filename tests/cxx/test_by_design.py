"""Each difference in docs/fast.md that can change the program does so here, and verify mode catches it."""

import pytest

from tests.cxx.bench import OPS_H
from tests.cxx.headers import enums_header
from tests.cxx.pch.project import MAIN, LibraryUser, heavy

# For each: a header of LLVM's for the base, the file's text, what it prints, and the compilers in which that changes.
IN_A_BASE = {
    "a template is instantiated early": (
        "struct Item {};\ntemplate <class T> int weigh(T) { return 1; }\n"
        "template <class T> int ask(T item) { return weigh(item); }\ninline int core() { return ask(Item()); }",
        '#include "core.h"\nint weigh(Item) { return 2; }',
        *("core()", "clang"),
    ),
}
REGISTRY = "inline int enrolled;\ntemplate <class T> struct Entry { static inline int id = ++enrolled; };\n"
DETECTION = """\
#include "Enums.h.inc"
namespace toy { struct Any { template <class T> operator T() const; }; }
template <class T> constexpr auto inverts(int) -> decltype(~T(), 1) { return 1; }
template <class T> constexpr int inverts(long) { return 0; }
"""
each_build = pytest.mark.parametrize("flags", [["-O1", "-DNDEBUG"], ["-g"]], ids=["release", "debug"])


def assert_differs_and_is_caught(bench, name):
    assert (bench.launch(name).returncode, bench.plain(name).returncode) == (0, 0)
    assert bench.link_and_run(name).stdout != bench.link_and_run("plain").stdout
    bench.chain = ["--odsbuild-verify"]
    done = bench.launch(name)
    assert (done.returncode, "the object differs from the plain compiler's" in done.stderr) == (1, True), done.stderr


@each_build
@pytest.mark.parametrize(
    ("compiler", "header", "text", "prints"),
    [
        pytest.param(compiler, *row, id=f"{compiler}-{name}")
        for name, (*row, changing) in IN_A_BASE.items()
        for compiler in changing.split()
    ],
)
def test_a_base(compilers, tmp_path, compiler, header, text, prints, flags):
    project = LibraryUser(tmp_path, compilers[compiler]())
    project.flags = flags
    project.take_library_for_llvm()
    project.header("core", heavy("core", header))
    project.program("a", text, prints)
    assert_differs_and_is_caught(project, "a")


@each_build
@pytest.mark.parametrize("is_sliced", [True], ids=["sliced"])
def test_a_template_that_only_a_declaration_left_out_instantiates(bench, flags):
    bench.flags = flags
    bench.write("include/Ops.h", REGISTRY + OPS_H)
    bench.ops["MulOp"]["value"] = "Entry<long>::id"
    bench.generate()
    bench.source(MAIN.format("enrolled"))
    assert_differs_and_is_caught(bench, "main")


@each_build
@pytest.mark.parametrize("is_sliced", [True], ids=["sliced"])
def test_a_detection_idiom_that_converts_to_any_enum(bench, flags):
    bench.flags = flags
    bench.write("build/gen/Enums.h.inc", enums_header({"Flags": "~"}))
    bench.source(DETECTION + MAIN.format("inverts<toy::Any>(0)"))
    assert_differs_and_is_caught(bench, "main")
