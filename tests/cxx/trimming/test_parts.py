"""The parts that a compile with slices reads, and the locations that name them."""

import re
import shutil
import subprocess

from tests.cxx.bench import DEBUG, USES_ADD
from tests.cxx.headers import op


def line_at(bench, location):
    path, line = location
    return (bench.build / path).read_text().splitlines()[int(line) - 1]


def test_warnings_come_again_and_lead_to_the_right_text(bench):
    bench.flags += ["-Wall"]
    bench.ops["AddOp"]["extra"] = "static void idle() { int forgotten; }"
    bench.generate()
    bench.source(USES_ADD + "\nvoid rest() { toy::AddOp::idle(); }")
    first = bench.launch()
    bench.ops = {"AbsOp": op(), **bench.ops}
    bench.generate()
    shutil.rmtree(bench.build / ".odsbuild")
    second = bench.launch()
    assert (first.compiles, second.compiles) == (1, 0)
    assert second.stderr == first.stderr
    assert "int forgotten;" in line_at(bench, re.search(r"^(\S+):(\d+):\d+: warning", second.stderr, re.M).groups())
    assert all((bench.build / path).is_file() for path in re.findall(r"from ([^:]+):", second.stderr))


def test_assertions_and_the_debugger_lead_to_the_right_text(bench, require):
    bench.flags = DEBUG
    bench.ops["MulOp"]["extra"] = "static void check(int count) {\n assert(count > 40);\n }"
    bench.generate()
    bench.source("int main() { toy::MulOp::check(1); }")
    assert bench.compiles() == 1
    bench.ops["AddOp"] = op(description="many\nmore\nlines", extra="\n\n\n")
    bench.generate()
    shutil.rmtree(bench.build / ".odsbuild")
    assert bench.compiles() == 0
    message = bench.link_and_run().stderr
    assert "assert(count > 40)" in line_at(bench, re.search(r": (\S+):(\d+): ", message).groups())
    gdb = [require("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off", "-ex", "list toy::MulOp::check"]
    assert "assert(count > 40)" in subprocess.check_output([*gdb, bench.build / "main"], cwd="/", text=True)


def test_a_location_does_not_depend_on_the_other_kept_declarations(gcc_bench):
    bench = gcc_bench
    bench.flags = DEBUG
    bench.ops["MulOp"]["extra"] = "static void check() { assert(false); }"
    bench.generate()
    messages = set()
    for other in ("", "toy::AddOp add;"):
        bench.source(other + "int main() { toy::MulOp::check(); }")
        bench.compiles()
        messages.add(bench.link_and_run().stderr)
    assert len(messages) == 1


def test_nothing_of_the_launchers_has_a_headers_name(gcc_bench):
    gcc_bench.flags = ["-Wall"]
    gcc_bench.ops["AddOp"]["extra"] = "static void idle() { int forgotten; }"
    gcc_bench.generate()
    gcc_bench.source(USES_ADD)
    assert "forgotten" in gcc_bench.launch().stderr
    assert {path.suffix for path in (gcc_bench.build / ".odsbuild").rglob("*") if path.is_file()} == {"", ".part"}


def test_parts_that_no_object_uses_are_swept(gcc_bench):
    bench = gcc_bench
    bench.flags = DEBUG
    bench.source("toy::MulOp mul;", "other")
    bench.compiles("other")
    parts = bench.build / ".odsbuild/cxx/parts"
    others = set(parts.rglob("*.part"))
    bench.source("toy::AddOp add; int all = " + " + ".join(f"toy::Step{number}::value()" for number in range(9)) + ";")
    for value in range(8):
        bench.ops.update({f"Step{number}": {**bench.ops["AddOp"], "value": value} for number in range(9)})
        bench.generate()
        bench.compiles()
    assert others <= set(parts.rglob("*.part"))
    assert len(list(parts.rglob("Step*.part"))) <= 9 * 4


def test_a_damaged_part_is_not_compiled(gcc_bench):
    gcc_bench.source(USES_ADD)
    gcc_bench.compiles()
    for part in (gcc_bench.build / ".odsbuild/cxx/parts").rglob("*.part"):
        part.write_text(part.read_text().replace("return 1", "return 6"))
    gcc_bench.source("int other() { return toy::AddOp::value(); }")
    assert gcc_bench.compiles() == 1
