"""An edit to what a file does not use can still matter to that file. The default mode then gives the plain result."""

import subprocess
import sys

import pytest

from tests.cxx.bench import OPS_H, counters
from tests.cxx.headers import enums_header, op
from tests.cxx.hostile import LIBRARY, Referee

USE = "int use() { return toy::AddOp::value(); }"
# The unused op's value before and after, the text above and below the file's #include, and its flags.
CASES = {
    "typo": (1, "undeclared", "", "", []),
    "warning": (1, 2.5, "", "", ["-Wconversion"]),
    "warning-gone": (2.5, 1, "", "", ["-Wconversion"]),
    "pragma": (1, 2.5, '#pragma GCC diagnostic error "-Wconversion"', "", []),
    "macro": ("[] { int a = 1; return a; }()", "[] { int b = 1; return b; }()", "#define b 2", "", []),
    "define": (1, "sizeof(Device)", "", "", ["-DWITH_GPU=0"]),
    "ambiguous": (1, "sizeof(Value)", "namespace llvm { struct Value {}; }\nusing namespace llvm;", "", []),
    "hidden": (1, "sizeof(Load)", "namespace toy { struct Load; }", "", []),
    "overload": (1, "pick(1)", "int pick(int) = delete;", "", []),
    "late-specialisation": ("Info<int>().n", "Info<Key>().n", "", "template <> struct Info<Key> {};", []),
    "late-overload": (1, "weigh(Load())", "", "int cost(Load) = delete;", []),
    "late-definition": (1, "IsWhole<Key>::value", "", "struct Key {};\nint whole = IsWhole<Key>::value;", []),
    "late-template": (1, "later<int>()", "", "template <class T> int later() { return Id<T>::get(); }", []),
    "late-member": (1, "Late<int>::id", "", 'template <class T> int Late<T>::id = puts("");', []),
    "initialiser": (1, "Limit<1>::get()", "", "", []),
    "other-initialiser": ("Limit<1>::get()", "Limit<2>::get()", "", "", ["-O2"]),
    "initialiser-gone": ("Limit<1>::get()", 1, "", "", []),
    "order": (1, "Id<long>::get()", "", "int both = Id<char>::get() + 2 * Id<long>::get();", ["-O2"]),
    "code-generation": (1, "Legacy<int>::get()", "", "", []),
    "counter": (1, "__COUNTER__", "", "int next = __COUNTER__;", []),
    "helper-unused": ("helper()", 1, "static int helper() { return 3; }", "", ["-Wall"]),
    "helper-used": (1, "helper()", "static int helper() { return 3; }", "", ["-Wall"]),
    "macro-unused": ("MINE", 1, "#define MINE 1", "", ["-Wunused-macros"]),
    "lines": (1, "\n1", "", "int sure() { return toy::NegOp::value(); }", []),
    "debug": (1, "\n1", "", "int sure() { return toy::NegOp::value(); }", ["-g", "-DNDEBUG"]),
    "debug-types": (1, "sizeof(Info<Key>)", "", "Info<Key> *pointer;", ["-g"]),
}


@pytest.mark.parametrize("case", CASES)
def test_an_edit_that_only_this_file_minds(bench, case):
    before, after, above, below, flags = CASES[case]
    bench.write("include/Lib.h", LIBRARY)
    bench.write("include/Ops.h", f'#include "Lib.h"\n{OPS_H}')
    bench.write("src/main.cpp", f'{above}\n#include "Ops.h"\n{USE}\n{below}\n')
    bench.source(USE, "calm")
    referee, results = Referee(bench), []
    for value in (before, after):
        bench.ops |= {"MulOp": op(value), "NegOp": op("(assert(count), 1)")}
        bench.generate()
        # Whatever this one finds out about the edit must not speak for the other.
        referee.passes("calm", [flag.replace("=0", "=1") for flag in flags])
        results.append((referee.passes("main", flags), bench.report().outcome))
    assert results[0] == (True, "compiled")
    assert results[1][1] != "skipped"


def test_a_name_that_another_generated_header_takes(bench):
    for name in ("A", "B"):
        bench.write(f"include/{name}.h", f'#include "{name}.h.inc"\n')
        bench.write(f"build/gen/{name}.h.inc", enums_header({f"Of{name}": ""}))
    bench.write("src/main.cpp", '#include "A.h"\n#include "B.h"\n')
    bench.write("src/calm.cpp", '#include "B.h"\n')
    assert [bench.compiles("calm"), bench.compiles()] == [1, 1]
    bench.write("build/gen/B.h.inc", enums_header({"OfA": "", "OfB": ""}))
    assert bench.compiles("calm") == 0
    bench.fails_like_plain()


def test_a_library_header_that_only_this_file_has_takes_a_name(bench):
    bench.write("src/main.cpp", f'#include <unistd.h>\n#include "Ops.h"\n{USE}\n')
    bench.write("include/Ops.h", f"namespace lib {{ struct optind {{}}; }}\nusing namespace lib;\n{OPS_H}")
    bench.source(USE, "calm")
    assert [bench.compiles("calm"), bench.compiles()] == [1, 1]
    bench.ops["MulOp"] = op("sizeof(optind)")
    bench.generate()
    assert bench.compiles("calm") == 0
    bench.fails_like_plain()


DETECTION = """\
#include "Enums.h.inc"
struct Any { template <class T> operator T() const; };
namespace toy {
template <class T> auto test(int) -> decltype(operator~(T()), 1) { return 1; }
template <class T> int test(long) { return 2; }
int answer() { return test<Any>(0); }
}"""


def test_an_operator_that_a_conversion_reaches(bench):
    bench.source(DETECTION)
    objects = set()
    for enums in ({"Mode": "~"}, {"Mode": "~", "Kind": "~"}):
        bench.write("build/gen/Enums.h.inc", enums_header(enums))
        assert bench.compiles() == 1
        objects.add(bench.object())
    assert len(objects) == 2


def test_files_share_one_check_and_one_run_of_the_preprocessor(bench):
    names = {"one": "", "two": "#include <stddef.h>", "three": "struct Mine {};"}
    for name, first in names.items():
        bench.write(f"src/{name}.cpp", f'{first}\n#include "Ops.h"\n{USE}\n')
        assert bench.compiles(name) == 1
    for value, checks in ((7, 2), (8, 1)):
        bench.ops["MulOp"]["value"] = value
        bench.generate()
        first = bench.launch("one")
        assert (first.compiles, first.checks) == (0, checks)
        for name in ("two", "three"):
            assert (bench.compiles(name), bench.runs()) == (0, [])


def test_a_real_compile_is_the_users_command(bench):
    bench.source(USE)
    bench.compiles()
    (run,) = [run for run in bench.runs() if "-c" in run and "-E" not in run and "-###" not in run]
    given = [word for word in bench.arguments() if word != "-c"]
    assert run[: len(given)] == given
    assert set(run[len(given) :]) - {"-MD", "-MT", "object", "-MF", "-c", "-o", "main.o"} == {run[-4]}


def test_the_debugger_stops_at_a_line_of_the_generated_header(bench, require):
    bench.flags = ["-g"]
    bench.source("int main() { return toy::AddOp::value(); }")
    bench.compiles()
    bench.ops = {"AbsOp": op(), **bench.ops}
    bench.generate()
    assert bench.compiles() == 1
    bench.link_and_run()
    lines = (bench.build / "gen/Toy/Ops.h.inc").read_text().split("\n")
    line = lines.index("class AddOp {") + 4
    gdb = [require("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", f"info line Ops.h.inc:{line}"]
    assert "AddOp" in subprocess.check_output([*gdb, bench.build / "main"], text=True)


def test_a_launcher_that_runs_out_of_memory_runs_the_plain_command(gcc_bench):
    sabotage = "from odsbuild.cxx.slicing import unit; unit.read_unit = lambda *arguments: bytes(1 << 60)"
    gcc_bench.launcher = [sys.executable, "-c", f"{sabotage}; from odsbuild.cxx.launcher import main; exit(main())"]
    gcc_bench.source(USE)
    gcc_bench.compiles()
    assert counters()["cxx.passed.out_of_memory"] == 1
