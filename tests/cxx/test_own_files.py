"""What the times of files and a search of their text cannot tell."""

import subprocess
import time

import pytest

from odsbuild.cache.store import Cache
from odsbuild.cxx.compiler.command import CompileCommand
from odsbuild.cxx.compiler.toolchain import identify
from odsbuild.cxx.inputs.scans import ScanCache
from odsbuild.cxx.inputs.unrepeatable import unrepeatable_in
from odsbuild.support.disk import Disk

MACROS = "#include <cstdio>\n#define CAT(a, b) a##b\n#define TEXT(a) #a\n#define QUOTE(a) TEXT(a)\n"


def test_only_installed_headers_go_by_their_signatures(bench, mlir, monkeypatch):
    monkeypatch.setenv("CPATH", str(bench.root / "include"))
    own_directories = identify(CompileCommand([bench.compiler, *bench.arguments()]), Cache()).own_directories
    scans = ScanCache(Cache(), Disk(), time.time_ns() + 10**10, own_directories)
    assert scans.signature_of("/usr/include/stdio.h")
    assert any(scans.signature_of(f"{directory}/mlir/IR/Operation.h") for directory in mlir.include_dirs)
    assert not scans.signature_of(str(bench.root / "include/Ops.h"))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("auto a = CAT(__TI, ME__);", "time_macro"),
        ("auto a = QUOTE(CAT(__DA, TE__));", "time_macro"),
        ("auto a = CAT(__TIME, STAMP__);", "time_macro"),
        ('asm(".inc"' + "\n" * 20 + '"bin \\"data\\"");', "embedded_file"),
        ('void f() { __asm__ __volatile__(R"x(.INC)x" QUOTE(lude "data")); }', "embedded_file"),
        ('asm(".\\x69ncbin \\"data\\"");', "embedded_file"),
        ('#define UNUSED asm(".incbin")\nvoid f() { asm("nop\\n\\t" "nop"); puts("Ops.include"); }', ""),
    ],
)
def test_what_macros_put_together(bench, text, reason):
    bench.write("src/main.cpp", MACROS + text)
    assert unrepeatable_in(subprocess.check_output([bench.compiler, *bench.arguments(), "-E", "-dD"])) == reason


@pytest.mark.parametrize("flags", [[], ["-DNAME=<Extra.h>"]])
def test_a_pasted_has_include(bench, flags):
    bench.flags += flags
    test = "#define HAS CAT(__has_, include)(NAME)\n#if HAS\nint found;\n#endif\n"
    bench.write("src/main.cpp", MACROS + "#define NAME <Extra.h>\n" * (not flags) + test)
    assert [bench.compiles(), bench.compiles()] == [1, 0]
    bench.write("include/Extra.h", "")
    assert bench.compiles() == 1
