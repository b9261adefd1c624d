"""Comparing and searching objects that real compilers made."""

import subprocess

import pytest

from odsbuild.cxx.objects.comparison import differ_only_in_order
from odsbuild.cxx.objects.contents import may_hold

TEMPLATES = """
struct Guard { ~Guard(); };
void take(double);
void show(const char *);
template <int N> __attribute__((noinline)) void work() { Guard guard; take(N); %s }
"""


@pytest.fixture(params=["gcc", "clang"])
def compiled(request, compilers, tmp_path):
    def compile_text(text, *flags):
        (tmp_path / "a.cpp").write_text(text)
        subprocess.run([compilers[request.param](), "-std=c++17", *flags, "-c", "a.cpp"], cwd=tmp_path, check=True)
        return (tmp_path / "a.o").read_bytes()

    return compile_text


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_templates_in_another_order(compiled, level):
    # Unoptimised, GCC keeps constants in one section that the linker cannot take apart.
    text = (
        TEMPLATES % 'show(N == 1 ? "one" : "another");' if level == "-O2" else TEMPLATES.replace("double", "int") % ""
    )
    first, second = (
        compiled(f"{text}template void work<{one}>();\ntemplate void work<{other}>();", level)
        for one, other in ((1, 2), (2, 1))
    )
    assert first != second
    assert differ_only_in_order(first, second)


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_library_templates_that_unused_code_brings_in_first(compiled, level):
    text = "#include <vector>\ntemplate <class T> void add(std::vector<T> *all) { all->push_back(1); }\n"
    text += "inline void idle() { add<%s>(0); }\nvoid f() { add<int>(0); add<long>(0); }"
    first, second = (compiled(text % name, level, "-fno-exceptions") for name in ("int", "long"))
    assert differ_only_in_order(first, second)


DIFFERENCES = {
    "string": ('void show(const char *, const char *); void f() { show("a", "b"); show(%s); }', '"a", "b"', '"b", "a"'),
    "constant": ("void g(double); void f() { g(1.5); g(2.5); g(%s); }", "1.5", "2.5"),
    "variable": ("static volatile int a, b; int f() { return a + b; } int g() { return %s; }", "a", "b"),
    "unwinding": ('void f() { asm(".cfi_undefined %s"); }', "3", "6"),
    "alignment": ("alignas(%s) char buffer[64];", "32", "64"),
    "priority": ("void g(); __attribute__((constructor(%s))) void f() { g(); }", "200", "300"),
    "initialisers": (
        "int next(); template <int> int id = next(); template int id<%s>; template int id<%s>;",
        *(("1", "2"), ("2", "1")),
    ),
}


@pytest.mark.parametrize(("text", "one", "other"), DIFFERENCES.values(), ids=DIFFERENCES)
@pytest.mark.parametrize("flags", [[], ["-fno-pic", "-fdata-sections"]], ids=["usual", "absolute"])
def test_another_program(compiled, text, one, other, flags):
    first, second = (compiled(text % part, "-O2", *flags) for part in (one, other))
    assert differ_only_in_order(first, first)
    assert not differ_only_in_order(first, second)


def test_other_debug_information(compiled):
    first, second = (compiled(f"{lines}int f() {{ return 1; }}", "-g") for lines in ("", "\n"))
    assert differ_only_in_order(first, first)
    assert not differ_only_in_order(first, second)


def test_an_object_that_is_cut_short(compiled):
    whole = compiled("int f() { return 1; }")
    assert not any(differ_only_in_order(whole, whole[:size]) for size in range(len(whole)))


@pytest.mark.parametrize(("flags", "hides"), [([], False), (["-g"], False), (["-flto"], True), (["-g", "-gz"], True)])
def test_a_text_that_an_object_may_hold(compiled, flags, hides, tmp_path):
    compiled('#include <vector>\nstd::vector<int> all;\nchar padding[3 << 20] = {1}, name[] = "Ops.h.inc";', *flags)
    assert may_hold(str(tmp_path / "a.o"), b"Ops.h.inc")
    assert may_hold(str(tmp_path / "a.o"), b"Types.h.inc") == hides
    assert may_hold(str(tmp_path / "a.cpp"), b"Types.h.inc")
