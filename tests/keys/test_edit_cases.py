import shutil
import tomllib
from pathlib import Path

import pytest

from tests.helpers.projects import CHECK, DIALECT, write

CASES = sorted(path.parent for path in Path(__file__).with_name("edit-cases").glob("*/case.toml"))
# Their edits change no token that the generator can reach, so it must not run.
SPARED = {
    "comment-below-last-pattern",
    "comments-and-layout",
    "crlf-and-latin1-outside-tokens",
    "edit-in-skipped-branch",
    "new-file-beside-includer",
    "op-edit-leaves-types",
    "unused-plain-class",
}


def files_of(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def check_edit(project, apply_edit, expect):
    project.odsbuild("configure")
    project.ninja()
    project.assert_equals_clean()
    before, mtimes = project.output("out.inc").read_bytes(), project.mtimes()
    project.spy.take()
    apply_edit()
    project.ninja(status=1 if expect == "fails" else 0)
    if expect == "fails":
        assert project.clean_run("out.inc").returncode != 0
        project.ninja(status=1)
    else:
        project.assert_equals_clean()
        project.assert_idle()
    assert (project.output("out.inc").read_bytes() != before) == (expect == "changes")
    assert (project.mtimes() != mtimes) == (expect == "changes")


@pytest.mark.parametrize("folder", CASES, ids=lambda folder: folder.name)
@pytest.mark.portable
def test_edit_equals_a_clean_run(empty_project, folder):
    project, case = empty_project, tomllib.loads((folder / "case.toml").read_text())
    shutil.copytree(folder / "before", project.root / "src")
    include_dirs = [f"src/{directory}" for directory in case["include_dirs"]]
    project.declare({"out.inc": [case["generator"], *case["flags"]]}, f"src/{case['input']}", include_dirs)
    before, after = files_of(folder / "before"), files_of(folder / "after")

    def apply_edit():
        for name in before.keys() - after.keys():
            (project.root / "src" / name).unlink()
        for name, content in after.items() - before.items():
            write(project.root / "src" / name, content)

    check_edit(project, apply_edit, case["expect"])
    if folder.name in SPARED:
        assert set(project.spy.take()) <= {CHECK}


SHIFT = 'def Spare { Pred check = CPred<"spare()">; }\n'
NAMELESS = 'defvar nameless = CPred<"named()">;\n'
ENUMS = 'include "mlir/IR/EnumAttr.td"\n'
# name: (generator, text after the dialect with @ where the edit goes, what is there before, what is there after)
TRAPS = {
    "cut anonymous name": (
        "gen-op-decls",
        f'@{NAMELESS}def A : Demo_Op<"a" # !substr(!cast<string>(nameless), 10)>;',
        "",
        SHIFT,
    ),
    "anonymous name cut in a later statement": (
        "gen-op-decls",
        f'@{NAMELESS}defvar text = nameless # "";\ndefvar number = !subst("anonymous_", "n", text);\n'
        "def A : Demo_Op<number>;",
        "",
        SHIFT,
    ),
    "anonymous name measured in a later statement": (
        "gen-op-decls",
        f'@{NAMELESS}defvar text = nameless # "";\ndef A : Demo_Op<"a" # !size(text)>;',
        "",
        "class Spare<int n> { int k = n; }\n" + "".join(f"defvar s{n} = Spare<{n}>;\n" for n in range(1000)),
    ),
    "NAME of a nameless record": (
        "gen-typedef-decls",
        '@class Numbered : TypeDef<Demo_Dialect, "T" # !substr(NAME, 10)> { let mnemonic = "t"; }\ndef : Numbered;',
        "",
        SHIFT,
    ),
    "record cast to an alias of string": (
        "gen-op-decls",
        f"@{NAMELESS}deftype Text = string;\n"
        'def A : Demo_Op<!if(!lt(!cast<Text>(nameless), !cast<Text>(mark)), "a", "b")>;',
        'defvar mark = CPred<"mark()">;\n',
        'def Early { Pred check = CPred<"named()">; }\ndefvar mark = CPred<"mark()">;\n',
    ),
    "inline op in a pattern": (
        "gen-rewriters",
        'include "mlir/IR/PatternBase.td"\n'
        "class Copy<string m> : Demo_Op<m> { let arguments = (ins I32:$x); let results = (outs I32); }\n"
        '@def : Pat<(Copy<"a"> $x), (replaceWithValue $x)>;',
        "",
        SHIFT.strip(),
    ),
    "nameless op": ("gen-op-decls", '@def : Demo_Op<"a">;', "", SHIFT),
    "inline op": ("gen-op-defs", '@def Holder { Op held = Demo_Op<"a">; }', "", SHIFT),
    "op class inside a defset": (
        "gen-op-decls",
        'defset list<Op> All = { class Inner<string m> : Demo_Op<m>; }\ndef A : Inner<"@">;',
        "a",
        "b",
    ),
    "class filled in later": (
        "gen-op-decls",
        'class Late;\nclass Late : Demo_Op<"late">;\ndef A : Late { let summary = "@"; }',
        "one",
        "two",
    ),
    "def under a let": ("gen-op-decls", 'let hasVerifier = @ in def A : Demo_Op<"a">;', "0", "1"),
    "def moved out of a let": (
        "gen-op-decls",
        'let hasFolder = 1 in { def A : Demo_Op<"a">; @',
        'def B : Demo_Op<"b">; }',
        '} def B : Demo_Op<"b">;',
    ),
    "variable scoped by a let": (
        "gen-op-decls",
        'defvar m = "outer";\nlet hasFolder = 1 in { defvar m = "inner"; @ def A : Demo_Op<m>; }',
        "",
        "} let hasFolder = 1 in {",
    ),
    "variable that only an outer let scopes": (
        "gen-op-decls",
        'defvar m = "outer";\nlet hasFolder = 1 in { defset list<Op> all = { let summary = "" in defvar m = "inner"; }'
        "@ def A : Demo_Op<m>; }",
        "",
        "} let hasFolder = 1 in {",
    ),
    "inline record first made before what it asks for": (
        "gen-op-decls",
        'class Mark;\nclass Asks<int n> { int sum = !add(n, !exists<Mark>("M")); }\n'
        '@def M : Mark;\ndef A : Demo_Op<"a" # Asks<1>.sum>;',
        "",
        "def Early { Asks asks = Asks<1>; }\n",
    ),
    "enum made by an empty let": (
        "gen-enum-decls",
        f'{ENUMS}let unused = I32Enum<"@", "", [I32EnumCase<"a", 0>]> in {{}}',
        "One",
        "Two",
    ),
    "enum made by an unused multiclass": (
        "gen-enum-decls",
        f'{ENUMS}multiclass M {{ def x {{ EnumInfo e = I32Enum<"@", "", [I32EnumCase<"a", 0>]>; }} }}',
        "One",
        "Two",
    ),
    "instances": (
        "gen-op-decls",
        'class Mark;\n@def A : Demo_Op<"a" # !size(!instances<Mark>())>;',
        "",
        "def M : Mark;\n",
    ),
    "directive inside a def": (
        "gen-op-decls",
        '@def A : Demo_Op<"a"> {\n#ifdef FOLDS\nlet hasFolder = 1;\n#endif\n}',
        "",
        "#define FOLDS\n",
    ),
    "else after a directive": (
        "gen-op-decls",
        'defvar on = @;\nif on then def A : Demo_Op<"a">;\n#define BETWEEN\nelse def B : Demo_Op<"b">;',
        "0",
        "1",
    ),
    "line inside a multiclass": (
        "gen-rewriters",
        'include "mlir/IR/PatternBase.td"\n'
        'def A : Demo_Op<"a"> { let arguments = (ins I32:$x); let results = (outs I32); }\n'
        "multiclass M {@ def p : Pat<(A $x), (replaceWithValue $x)>; }\ndefm Some : M;",
        "",
        "\n",
    ),
}


@pytest.mark.parametrize("name", TRAPS)
def test_trap(empty_project, name):
    generator, text, before, after = TRAPS[name]
    empty_project.write("Ops.td", f"{DIALECT}{text.replace('@', before)}\n")
    empty_project.declare({"out.inc": [generator]}, "Ops.td", [])
    check_edit(
        empty_project, lambda: empty_project.write("Ops.td", f"{DIALECT}{text.replace('@', after)}\n"), "changes"
    )
