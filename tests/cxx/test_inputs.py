"""Everything other than generated declarations that an object depends on."""

import os
import shutil
import subprocess

import pytest

from tests.cxx.bench import OPS_H, USES_ADD, Bench, counters, in_both_modes
from tests.cxx.headers import op, ops_header

USES_SIZE = '#include "Size.h"\nint size() { return SIZE + toy::AddOp::value(); }'


@pytest.fixture
def sized(gcc_bench):
    gcc_bench.write("include/Size.h", "#define SIZE 1\n")
    gcc_bench.source(USES_SIZE)
    return gcc_bench


def test_an_edit_that_keeps_size_and_time(sized):
    sized.compiles()
    header = sized.root / "include/Size.h"
    before = header.stat()
    header.write_text("#define SIZE 2\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert sized.compiles() == 1
    assert sized.reasons() == [("file_changed", "Size.h")]


def test_a_touched_file_compiles_nothing(sized):
    sized.compiles()
    (sized.root / "include/Size.h").touch()
    assert sized.compiles() == 0


@pytest.mark.parametrize("include", ['"Size.h"', "NAME", '/* why */ \\\n "Size.h"'])
@pytest.mark.parametrize("place", ["src", "first/not/there/yet"])
def test_a_new_file_that_shadows_an_include(sized, place, include):
    sized.include_flags.insert(0, f"-I{sized.root}/first/not/there/yet")
    sized.source(f'#define NAME "Size.h"\n#include {include}\nint size() {{ return SIZE; }}')
    sized.compiles()
    shadow = sized.write(f"{place}/Size.h", "#define SIZE 2\n")
    assert sized.compiles() == 1
    assert sized.reasons() == [("file_appeared", "Size.h")]
    shadow.unlink()
    assert sized.compiles() == 0


def test_a_new_file_that_shadows_a_system_header(bench):
    bench.source("#ifdef MINE\nint mine;\n#endif")
    bench.compiles()
    bench.write("include/assert.h", "#define MINE\n#include_next <assert.h>\n")
    assert bench.compiles() == 1


@in_both_modes
def test_a_new_file_that_shadows_a_generated_header(bench, is_sliced):
    bench.source(USES_ADD)
    bench.compiles()
    bench.write("include/Toy/Ops.h.inc", ops_header({"AddOp": op(9)}))
    assert bench.compiles() == 1
    assert list(bench.report().whole_headers.values()) == ["it is found beside the file that includes it"] * is_sliced


@in_both_modes
def test_one_name_for_two_generated_headers(bench, is_sliced):
    bench.write("other/Toy/Ops.h.inc", ops_header({"AddOp": op(9)}, namespace="other"))
    bench.write("other/Other.h", OPS_H)
    bench.source('#include "../other/Other.h"\nint use() { return toy::AddOp::value() - other::AddOp::value(); }')
    (bench.root / "other/Other.h").write_text("// another\n" + OPS_H)
    assert bench.compiles() == 1
    assert len(bench.report().whole_headers) == 2 * is_sliced


@in_both_modes
@pytest.mark.parametrize("option", ["-iquote", "-idirafter"])
def test_other_kinds_of_include_directory(bench, option):
    bench.include_flags = ["-I", "../include", option, "gen"]
    bench.source("toy::AddOp add;")
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp"}


@in_both_modes
def test_a_header_named_without_a_directory(bench):
    bench.include_flags.append("-Igen/Toy")
    bench.write("include/Ops.h", OPS_H.replace("Toy/", ""))
    bench.source("toy::AddOp add;")
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp"}


@in_both_modes
def test_a_forced_include(bench):
    bench.flags += ["-include", "Ops.h"]
    bench.write("src/main.cpp", USES_ADD)
    assert bench.compiles() == 1
    assert bench.kept() == {"toy::AddOp"}
    bench.write("build/Ops.h", "namespace toy { struct AddOp { static int value() { return 8; } }; }")
    assert bench.compiles() == 1


def test_a_retargeted_link_to_a_system_directory(sized):
    """GCC lists such a header by its real path, where it still is."""
    for size in (1, 2):
        sized.write(f"v{size}/Wide.h", f"#define SIZE {size}\n")
    link = sized.root / "the-current-version"
    sized.include_flags += ["-isystem", str(link)]
    sized.source("#include <Wide.h>\nint size() { return SIZE; }")
    for size in (1, 2):
        link.unlink(missing_ok=True)
        link.symlink_to(f"v{size}")
        assert sized.compiles() == 1


@pytest.mark.parametrize(
    ("test", "place"), [("<Extra.h>", "include"), ('"Extra.h"', "src"), ("/* if any */ <Extra.h>", "include")]
)
def test_has_include(bench, test, place):
    bench.write("include/Test.h", f"#define HAS_EXTRA __has_include({test})\n")
    bench.source('#include "Test.h"\n#if HAS_EXTRA\nint extra;\n#endif')
    bench.compiles()
    extra = bench.write(f"{place}/Extra.h", "")
    assert bench.compiles() == 1
    extra.unlink()
    assert bench.compiles() == 0


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("const char *built = __DATE__;", "time_macro"),
        ("const char *built = __TI\\\nME__;", "time_macro"),
        ("const char *built = __TIMESTAMP__;", "time_macro"),
        ("#define NAME <Extra.h>\n#if __has_include(NAME)\n#endif", "computed_has_include"),
        ("#define HAS __has_include\n#define NAME <Extra.h>\n#if HAS(NAME)\n#endif", "computed_has_include"),
        ("#define HAS __has_include\n#define ASK HAS\n#if ASK(<Extra.h>)\n#endif", "computed_has_include"),
        ("#define HAS(name) __has_include(<name.h>)\n#if HAS(Extra)\n#endif", "computed_has_include"),
        ("#define STEM Extra\n#define HAS __has_include(<STEM.h>)\n#if HAS\n#endif", "computed_has_include"),
        ("#define STEM Extra\n#define SAME(x) x\n#if SAME(__has_include(<STEM.h>))\n#endif", "computed_has_include"),
        ("#define STEM Extra\n#define HAS(x) __has_include(x)\n#if HAS(<STEM.h>)\n#endif", "computed_has_include"),
        ("#define HAS(x) __has_include(x)\n#define ASK(y) HAS(<y.h>)\n#if ASK(Extra)\n#endif", "computed_has_include"),
        ('asm(".include \\"/dev/null\\"");', "embedded_file"),
        ('asm(R"(.INCLUDE "/dev/null")");', "embedded_file"),
        ('asm(".incbin \\"../include/Ops.h\\"");', "embedded_file"),
    ],
)
def test_what_cannot_be_watched_is_never_skipped(gcc_bench, code, reason):
    gcc_bench.source(code)
    assert [gcc_bench.launch().compiles for _ in range(2)] == [1, 1]
    assert counters()[f"cxx.not_stored.{reason}"] == 2


@pytest.mark.parametrize("alias", ["HAS __has_include", "HAS(name) __has_include(name)"])
def test_has_include_under_another_name(gcc_bench, alias):
    bench = gcc_bench
    bench.write("include/Port.h", f"#ifdef __has_include\n#define {alias}\n#endif\n")
    bench.write("include/Own.h", '#define ODD HAS("odd name")\n')
    bench.write("include/Later.h", "")
    bench.source('#include "Port.h"\n#include "Own.h"\n#include "Later.h"\n#if ODD\nint odd;\n#endif')
    assert [bench.compiles(), bench.compiles()] == [1, 0]
    bench.write("include/odd name", "")
    assert bench.compiles() == 1
    bench.write("include/Later.h", "#define TEXT(x) #x\n#if HAS(TEXT(extra))\nint extra;\n#endif\n")
    bench.compiles()
    bench.write("include/extra", "")
    assert bench.compiles() == 1


def test_a_word_in_a_name_that_is_read_as_one_token_may_be_a_macro(gcc_bench):
    gcc_bench.source("#define STEM Extra\n#if defined(STEM) && (__has_include(<STEM.h>))\nint extra;\n#endif")
    assert [gcc_bench.compiles(), gcc_bench.compiles()] == [1, 0]


def test_an_edit_that_makes_a_macro_of_a_word_in_such_a_name(gcc_bench):
    bench = gcc_bench
    bench.write("include/Own.h", "\n")
    bench.flags = ["-DHAS=__has_include(<STEM.h>)"]
    bench.source('#include "Own.h"\n#if HAS\nint extra;\n#endif')
    assert [bench.compiles(), bench.compiles()] == [1, 0]
    bench.write("include/Own.h", "#define STEM Extra\n")
    bench.launch()
    bench.write("include/Extra.h", "")
    assert bench.launch().compiles == 1


def test_has_include_under_a_pasted_name(gcc_bench):
    gcc_bench.source("#define JOIN(a, b) a##b\n#if JOIN(__h, as_include)(<Extra.h>)\nint extra;\n#endif")
    gcc_bench.compiles()
    gcc_bench.write("include/Extra.h", "")
    assert gcc_bench.compiles() == 1


@pytest.mark.parametrize("change", ["edit", "touch"])
def test_headers_that_pragma_once_takes_for_one_another(bench, change):
    first = bench.write("include/A/Once.h", "#pragma once\n#ifdef SEEN\nint twice;\n#endif\n#define SEEN\n")
    second = bench.write("include/B/Once.h", "")
    shutil.copy2(first, second)
    bench.source('#include "A/Once.h"\n#include "B/Once.h"')
    bench.compiles()
    second.write_text("int edited;") if change == "edit" else os.utime(second, (1, 1))
    assert bench.compiles() == 1
    shutil.copy2(first, second)
    bench.compiles()


@in_both_modes
@pytest.mark.parametrize("option", ["-fsanitize=address -fsanitize-ignorelist=", "-fbasic-block-sections=list="])
def test_a_list_that_an_option_names(clang_bench, option):
    bench = clang_bench
    texts = ("", "fun:*\n") if "sanitize" in option else ("v1\n", "v1\nf _Z3usePi\nc 0\n")
    bench.flags = f"{option}../list".split()
    bench.source("int use(int *p) { return *p ? toy::AddOp::value() : p[1]; }")
    objects = set()
    for text in texts:
        bench.write("list", text)
        assert [bench.compiles(), bench.compiles()] == [1, 0]
        objects.add(bench.object())
    assert (len(objects), bench.kept()) == (2, {"toy::AddOp"})


@pytest.mark.parametrize("way", ["variable", "computed variable", "compiles only", "file"])
def test_flags_that_a_wrapper_adds(bench, way, monkeypatch):
    added = {
        "variable": "$MORE_FLAGS",
        "computed variable": "$(env | sed -n 's/^MORE_.*S=//p')",
        "compiles only": '$(case "$*" in *" -E "*) ;; *) echo $MORE_FLAGS;; esac)',
        "file": "$(cat ../flags)",
    }
    bench.write(bench.wrapper, f'#!/bin/sh\nexec {bench.compiler} {added[way]} "$@"\n')
    bench.write("src/main.cpp", "int main() { return SIZE; }")
    for size in (1, 2, 1):
        bench.write("flags", f"-DSIZE={size}") if way == "file" else monkeypatch.setenv("MORE_FLAGS", f"-DSIZE={size}")
        assert bench.launch().returncode == 0
        assert bench.link_and_run().returncode == size
    assert counters()["cxx.skipped"] == 1


@pytest.mark.parametrize("is_behind_script", [False, True])
def test_a_compiler_whose_link_is_retargeted(gcc_bench, compilers, is_behind_script):
    bench = gcc_bench
    link = bench.root / "current"
    if is_behind_script:
        bench.write(bench.wrapper, f'#!/bin/sh\nexec {link} "$@"\n')
    else:
        bench.wrapper = link
    bench.source("toy::AddOp add;")
    for family in ("gcc", "clang"):
        bench.compiler = compilers[family]()
        link.unlink(missing_ok=True)
        link.symlink_to(bench.compiler)
        bench.compiles()
    assert ("compiler_changed", "") in bench.reasons()


def test_a_compiler_whose_shared_library_changes(gcc_bench):
    bench = gcc_bench

    def build(text, *words):
        subprocess.run([bench.compiler, "-xc++", "-", "-xnone", *words], input=text.encode(), check=True)

    library, bench.wrapper = bench.root / "libflags.so", bench.root / "driver"
    bench.write("src/main.cpp", "int main() { return SIZE; }")
    for size in (1, 2):
        build(f'const char *flag = "-DSIZE={size}";', "-shared", "-fPIC", "-o", library)
        if size == 1:
            start = f'all[0] = "{bench.compiler}"; all[n] = flag; execv(all[0], (char **)all);'
            body = f"const char *all[99] = {{}}; for (int i = 1; i < n; i++) all[i] = words[i]; {start}"
            text = f"#include <unistd.h>\nextern const char *flag;\nint main(int n, char **words) {{ {body} }}"
            build(text, library, "-o", bench.wrapper)
        assert bench.launch().returncode == 0
        assert bench.link_and_run().returncode == size


def test_the_command_line(sized):
    sized.compiles()
    sized.flags.append("-fPIC")
    assert sized.compiles() == 1
    assert sized.reasons() == [("command_changed", "")]


def test_the_environment(gcc_bench, monkeypatch):
    gcc_bench.source("#include <Size.h>\nint size() { return SIZE; }")
    for size in (1, 2):
        monkeypatch.setenv("CPATH", str(gcc_bench.write(f"v{size}/Size.h", f"#define SIZE {size}\n").parent))
        assert gcc_bench.compiles() == 1
    assert ("environment_changed", "") in gcc_bench.reasons()
    monkeypatch.setenv("UNRELATED", "1")
    assert gcc_bench.compiles() == 0


def test_the_compiler(sized):
    sized.compiles()
    sized.write_wrapper(before=": a new release")
    assert sized.compiles() == 1
    assert sized.reasons() == [("compiler_changed", "")]


def test_a_program_behind_the_compiler(sized, monkeypatch, require):
    script = f'#!/bin/sh\nexec {require("as")} "$@"\n'
    assembler = sized.write("tools/as", script)
    assembler.chmod(0o755)
    monkeypatch.setenv("COMPILER_PATH", str(assembler.parent))
    sized.compiles()
    assembler.write_text(script + "# a new release\n")
    assert sized.compiles() == 1


@in_both_modes
@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("edited", ["include/Size.h", "build/gen/Toy/Ops.h.inc"])
def test_an_edit_during_the_compile(sized, moment, edited):
    path = sized.root / edited
    original = path.read_text()
    later = sized.write("later", original.replace("SIZE 1", "SIZE 2").replace("return 1", "return 2"))
    sized.write_wrapper(**{moment: f"if [ -e {later} ]; then cat {later} > {path}; rm {later}; sleep 0.02; fi"})
    assert sized.compiles() == 2
    assert counters()["cxx.fallback.input_changed"] == 1
    path.write_text(original)
    assert sized.compiles() == 1


def test_an_input_that_never_settles_is_not_stored(sized):
    sized.write_wrapper(after=f"touch {sized.root}/include/Size.h")
    assert sized.compiles() == 2
    assert counters()["cxx.not_stored.input_changed"] == 1


@in_both_modes
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_awkward_paths(compilers, compiler, tmp_path, is_sliced):
    bench = Bench(tmp_path / "a b$c#d é&'e", compilers[compiler](), is_sliced)
    name = "odd $ #name"
    bench.source(USES_ADD, name)
    assert bench.compiles(name) == 1
    assert bench.kept(name) == {"toy::AddOp"}
    bench.ops["MulOp"]["value"] = 9
    bench.generate()
    assert bench.compiles(name) == 0
    depfile = (bench.build / f"{name}.d").read_text()
    assert depfile.startswith(r"odd\ $$\ \#name.o:")
    assert r"a\ b$$c\#d\ é&'e/build/gen/Toy/Ops.h.inc" in depfile


@in_both_modes
def test_a_command_run_below_the_tree(sized):
    """Make runs each command in the directory of its target."""
    tree = sized.build
    sized.chain = [f"--odsbuild-tree={tree}"]
    sized.build = tree / "lib" / "deep"
    sized.build.mkdir(parents=True)
    assert [sized.compiles(), sized.compiles()] == [1, 0]
    assert (tree / ".odsbuild/cxx/objects").is_dir()
    assert not (sized.build / ".odsbuild").exists()
