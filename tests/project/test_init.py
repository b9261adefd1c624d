import shutil
import tomllib
from pathlib import Path

from odsbuild.project.file import load_project
from tests.helpers.projects import DIALECT, OPS, run

SAMPLE = Path(__file__).parents[2] / "sample_project"
ENUM = 'include "mlir/IR/EnumAttr.td"\ndef Side : I32EnumAttr<"Side", "side", [I32EnumAttrCase<"Left", 0>]>;\n'


def declared(root):
    """Output: its input's name, generator and flags."""
    return {
        output.name: (Path(target.input).name, output.generator, *output.flags)
        for target in load_project(str(root / "odsbuild.toml")).targets
        for output in target.outputs
    }


def test_the_sample_without_its_project_file(tmp_path, mlir, require):
    require("ninja")
    shutil.copytree(
        SAMPLE, root := tmp_path / "sample", ignore=shutil.ignore_patterns("bazel-*", "build", "odsbuild.toml")
    )
    run(["sh", "-c", "odsbuild init && odsbuild build && odsbuild verify"], root)
    # All but the output of its own emitter, which no scan could think of.
    known = run([mlir.tblgen, "--help"]).text
    assert declared(root) == {name: how for name, how in declared(SAMPLE).items() if f"--{how[1]} " in known}


def test_a_stray_copy_does_not_take_the_dialect(empty_project, ask):
    for name, text in (("Dialect.td", DIALECT), ("Ops.td", OPS), ("Ops copy.td", OPS)):
        empty_project.write(f"include/{name}", text)
    targets = ask(empty_project.root, "init")["targets"]
    assert [Path(target["input"]).name for target in targets if target["dialect"]] == ["Ops.td"]


def test_hidden_files_are_passed_over(empty_project, ask):
    for name, text in (("Dialect.td", DIALECT), ("Ops.td", OPS), (".Ops.td", OPS + ENUM), ("._Ops.td", "\0\5")):
        empty_project.write(f"include/{name}", text)
    found = ask(empty_project.root, "init")
    assert ([Path(target["input"]).name for target in found["targets"]], found["refusals"]) == (["Ops.td"], [])


def test_a_linked_project_file_stays_a_link(empty_project):
    project = empty_project.with_demo()
    link = project.root / "odsbuild.toml"
    link.symlink_to(link.rename(project.root / "shared.toml"))
    project.odsbuild("init", "--force")
    assert 'dialect = "demo"' in (project.root / "shared.toml").read_text()
    assert link.is_symlink()


def test_an_umbrella_file_and_its_parts(empty_project, ask):
    project = empty_project
    project.write("include/d/Dialect.td", DIALECT)
    project.write("include/d/Stack.td", OPS.replace('include "Dialect.td"\n', ""))
    project.write("include/d/Sides.td", f'{ENUM}def Demo_PopOp : Demo_Op<"pop">;\n')
    project.write("include/d/Demo.td", 'include "d/Dialect.td"\ninclude "d/Stack.td"\ninclude "d/Sides.td"\n')
    project.append("include/d/Sides.td", 'def Declared : DeclareOpInterfaceMethods<OpInterface<"Inline">>;\n')
    project.write("python/Wrapper.td", 'include "d/Demo.td"\n')
    project.write(
        "lib/Canon.td", 'include "d/Demo.td"\ninclude "Base.td"\ndef : Pat<(Demo_PushOp $x), (Demo_PushOp $x)>;\n'
    )
    project.write("lib/Base.td", 'include "mlir/IR/PatternBase.td"\n')
    project.write("test/lit.td", f"// RUN: mlir-tblgen %s\n{DIALECT}")
    project.write("out/CMakeCache.txt", "")
    project.write("out/Copy.td", DIALECT)
    assert ask(project.root, "init")["refusals"] == []
    outputs = declared(project.root)
    assert {name: source for name, (source, *_) in outputs.items() if not name.endswith(".cpp.inc")} == {
        f"d/Demo{role}.h.inc": "Demo.td" for role in ("", "Types", "Dialect", "Enums")
    }
    assert outputs["lib/Canon.cpp.inc"] == ("Canon.td", "gen-rewriters")
    project.build()
    assert "class PopOp" in project.output("d/Demo.h.inc").read_text()


def test_what_the_tool_refuses_is_left_out(empty_project):
    project = empty_project
    project.write("a b/Dialect.td", DIALECT)
    project.write("a b/é.td", OPS.replace("  let summary", '  let assemblyFormat = "$nothing";\n  let summary'))
    project.write("Lost.td", 'include "Nowhere.td"\n')
    project.write("a|b.td", DIALECT)
    text = project.odsbuild("init").text
    assert "left out a|b.td" in text
    assert "left out gen-op-decls for a b/é.td" in text
    assert "cannot find the included file 'Nowhere.td'" in text
    assert {generator for _, generator, *_ in declared(project.root).values()} == {
        f"gen-{family}-{half}" for family in ("typedef", "dialect") for half in ("decls", "defs")
    }
    project.build()


def test_mlirs_own_dialects(tmp_path, mlir, ask, require, exhaustive):
    require("ninja")
    installed = Path(mlir.include_dirs[0])
    for source in installed.glob("mlir/**/*.td" if exhaustive else "mlir/Dialect/Arith/**/*.td"):
        (copy := tmp_path / "include" / source.relative_to(installed)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, copy)
    ask(tmp_path, "init")
    ask(tmp_path, "build")
    for name in (
        "IR/ArithOps.h.inc",
        "IR/ArithOpsDialect.cpp.inc",
        "IR/ArithOpsInterfaces.h.inc",
        "Transforms/Passes.h.inc",
    ):
        path = f"mlir/Dialect/Arith/{name}"
        assert (tmp_path / "build/gen" / path).read_bytes() == (installed / path).read_bytes(), name


def test_an_existing_file_is_kept(empty_project, read, tmp_path):
    project = empty_project
    assert "there is no .td file" in project.odsbuild("init", status=2).text
    project.write(tmp_path / "elsewhere/Dialect.td", DIALECT)
    project.write("Ops.td", OPS)
    assert "anything to do" in project.odsbuild("init", status=1).text
    project.write("odsbuild.toml", "# mine\n")
    assert "already exists" in project.odsbuild("init", status=2).text
    printed = read(project.root, "init", "-I", "../elsewhere", "--dry-run")
    assert tomllib.loads(printed)["include_dirs"] == ["../elsewhere"]
    assert (project.root / "odsbuild.toml").read_text() == "# mine\n"
    read(project.root, "init", "-I", "../elsewhere", "--force")
    assert (project.root / "odsbuild.toml").read_text() == printed
    project.build()


PASSES = 'include "mlir/Pass/PassBase.td"\ndef {0} : Pass<"{0}">;\n'
PATTERN = 'include "mlir/IR/PatternBase.td"\ninclude "lib/d/Stack.td"\ndef : Pat<(Demo_PushOp $x), (Demo_PushOp $x)>;\n'
INCLUDES = """\
\ufeff#include "lib/d/DemoDialect.h.inc"
#define GET_ATTRDEF_CLASSES  // of no use to enums
#include "lib/d/AllEnums.h.inc"
#define GET_TYPEDEF_CLASSES
#  include <lib/d/Cups.h.inc>
#define GET_OP_CLASSES
#include "lib/d/Demo.h.inc"
// #include "lib/d/OldOps.h.inc"
/*
#include "lib/d/OlderOps.h.inc"
*/
#include "lib/{{ name }}/Ops.h.inc"
#include "mlir/IR/BuiltinOps.h.inc"
#include "Table.inc"
#include "lib/d/Builders.h.inc"
"""


def test_outputs_get_the_names_that_the_cxx_includes(empty_project, ask):
    project = empty_project
    project.write("lib/d/Dialect.td", DIALECT)
    project.write("lib/d/Stack.td", OPS.replace('"Dialect.td"', '"lib/d/Dialect.td"'))
    project.write("lib/d/Kinds.td", ENUM)
    project.write("lib/d/Demo.h", INCLUDES.replace("\n", "\r\n"))
    project.write("lib/d/Table.inc", "")
    project.write("lib/d/Demo.cpp", '#define GET_OP_LIST\n#include "lib/d/Demo.cpp.inc"\n')
    # Only the guards tell these two apart, and the names mislead.
    project.write("lib/t/A.td", PASSES.format("Fold"))
    project.write("lib/t/B.td", PASSES.format("Clean") + PATTERN)
    project.write("lib/t/a.cpp", '#define GEN_PASS_DEF_FOLD\n#include "lib/t/B.h.inc"\n')
    project.write("lib/t/b.cpp", '#define GEN_PASS_DEF_CLEAN\n#include "lib/t/A.h.inc"\n#include "Combine.inc"\n')
    found = ask(project.root, "init")
    assert found["not_generated"] == ["lib/d/Builders.h.inc"]
    outputs = {name: how[:2] for name, how in declared(project.root).items() if name in found["included"]}
    assert outputs == {
        "lib/d/DemoDialect.h.inc": ("Stack.td", "gen-dialect-decls"),
        "lib/d/AllEnums.h.inc": ("Kinds.td", "gen-enum-decls"),
        "lib/d/Cups.h.inc": ("Stack.td", "gen-typedef-decls"),
        "lib/d/Demo.h.inc": ("Stack.td", "gen-op-decls"),
        "lib/d/Demo.cpp.inc": ("Stack.td", "gen-op-defs"),
        "lib/t/B.h.inc": ("A.td", "gen-pass-decls"),
        "lib/t/A.h.inc": ("B.td", "gen-pass-decls"),
        "Combine.inc": ("B.td", "gen-rewriters"),
    }
    assert "8 of the 9 names that the C++ includes" in project.odsbuild("init", "--force").text


def test_one_bare_name_in_two_folders(empty_project, ask):
    for folder in ("One", "Two"):
        empty_project.write(f"{folder}/{folder}.td", PASSES.format(folder))
        empty_project.write(f"{folder}/pass.h", '#define GEN_PASS_DECL\n#include "Passes.h.inc"\n')
    ask(empty_project.root, "init")
    inputs = {name: how[0] for name, how in declared(empty_project.root).items()}
    assert inputs == {"Passes.h.inc": "One.td", "Two/Passes.h.inc": "Two.td"}


def test_one_header_for_the_enums_of_several_parts(empty_project, ask):
    project = empty_project
    project.write("d/Sides.td", ENUM)
    project.write("d/Modes.td", 'def Mode : I32EnumAttr<"Mode", "mode", [I32EnumAttrCase<"Fast", 0>]>;\n')
    project.write("d/Sizes.td", ENUM.replace("Side", "Size"))
    project.write("d/Some.td", 'include "d/Sides.td"\ninclude "d/Modes.td"\n')
    project.write("d/All.td", 'include "d/Some.td"\ninclude "d/Sizes.td"\n')
    project.write("d/All.h", '#include "d/SidesEnums.h.inc"\n')
    ask(project.root, "init")
    assert declared(project.root)["d/SidesEnums.h.inc"] == ("All.td", "gen-enum-decls")
    project.write("d/All.h", "")
    ask(project.root, "init", "--force")
    assert declared(project.root)["d/SomeEnums.h.inc"] == ("Some.td", "gen-enum-decls")


def test_a_name_that_tells_the_kind_of_interface_goes_first(empty_project, ask):
    interfaces = 'def Sized : AttrInterface<"Sized">;\ndef Timed : OpInterface<"Timed">;\n'
    empty_project.write("d/Interfaces.td", f'include "mlir/IR/OpBase.td"\n{interfaces}')
    empty_project.write("d/All.h", '#include "d/Interfaces.h.inc"\n#include "d/OpInterfaces.h.inc"\n')
    ask(empty_project.root, "init")
    outputs = declared(empty_project.root)
    assert outputs["d/Interfaces.h.inc"][1] == "gen-attr-interface-decls"
    assert outputs["d/OpInterfaces.h.inc"][1] == "gen-op-interface-decls"


def test_an_umbrella_file_that_the_cxx_has_no_use_for(empty_project, ask):
    project = empty_project
    project.write("d/Dialect.td", f"#ifndef DIALECT\n#define DIALECT\n{DIALECT}\n#endif\n")
    project.write("d/Stack.td", OPS.replace('"Dialect.td"', '"d/Dialect.td"'))
    project.write("d/Queue.td", 'include "d/Dialect.td"\ndef Demo_TakeOp : Demo_Op<"take">;\n')
    project.write("python/Bindings.td", 'include "d/Stack.td"\ninclude "d/Queue.td"\n')
    for stem in ("Stack", "Queue"):
        project.write(f"d/{stem}.h", f'#define GET_OP_CLASSES\n#include "d/{stem}.h.inc"\n')
    assert ask(project.root, "init")["not_generated"] == []
    assert {source for source, *_ in declared(project.root).values()} == {"Stack.td", "Queue.td"}


def test_a_pass_header_registers_under_the_name_that_the_cxx_calls(empty_project, ask):
    project = empty_project
    registering = {
        "wrapped": "void registerWrappedPasses() { registerPasses(); registerHelperPasses(); }",
        "same": "void registerPasses() { detail::registerPasses(); }",
        "odd": "void setUp() { registerOtherPasses(); }",
        "calc/lower": "",
    }
    for number, (folder, code) in enumerate(registering.items()):
        project.write(f"{folder}/passes.td", PASSES.format(f"Step{number}"))
        project.write(f"{folder}/passes.h", f'#define GEN_PASS_REGISTRATION\n#include "{folder}/passes.h.inc"\n{code}')
    project.write("main.cpp", "void registerHelperPasses() { registerCalcLowerPasses(); registerLinalgPasses(); }")
    ask(project.root, "init")
    assert {name.removesuffix("/passes.h.inc"): how[2:] for name, how in declared(project.root).items()} == {
        "wrapped": (),
        "same": (),
        "odd": ("-name=Other",),
        "calc/lower": ("-name=CalcLower",),
    }
