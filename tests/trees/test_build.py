"""What `odsbuild build` and plain Ninja do after each kind of change."""

import json
import os
import shutil

import pytest

from tests.helpers.projects import CHECK, DIALECT, OPS, OUTPUTS, Project, run, write

ALL = ["gen-op-decls", "gen-op-defs", "gen-typedef-decls"]
COPY_RULE = "rule copy\n  command = cp $in $out\n"
DEPRECATED = (
    'def Old : TypeAlias<I32>, Deprecated<"gone">;\ndef Demo_PopOp : Demo_Op<"pop"> { let results = (outs Old); }\n'
)


def test_a_first_build_equals_the_tool_and_is_then_idle(empty_project):
    report = json.loads(empty_project.with_demo().build("--json").stdout)
    assert sorted(report["outcomes"]["ran"]) == sorted(f"gen/{name}" for name in OUTPUTS)
    assert empty_project.spy.take() == ALL
    empty_project.assert_equals_clean()
    empty_project.assert_idle()
    assert "no work to do" in empty_project.build().text


@pytest.mark.parametrize(
    ("old", "new", "runs", "changed"),
    [
        ("def Demo_PushOp", "// note\ndef  Demo_PushOp", [], []),
        ("def Demo_PushOp", "class Unused;\ndef Demo_PushOp", [CHECK], []),
        ('"pushes"', '"shoves"', ALL[:2], ["Ops.h.inc"]),
        ('"cup"', '"mug"', ALL[2:], ["Types.h.inc"]),
    ],
)
def test_only_what_an_edit_reaches_runs(built, old, new, runs, changed):
    before = built.mtimes()
    built.edit("include/Ops.td", old, new)
    built.ninja()
    assert built.spy.take() == runs
    assert [name for name, mtime in built.mtimes().items() if mtime != before[name]] == changed
    built.assert_equals_clean()
    built.assert_idle()


def test_going_back_and_a_second_checkout_run_nothing(built, tmp_path):
    built.edit("include/Ops.td", "I32", "I64")
    built.ninja()
    built.spy.take()
    before = built.mtimes()
    built.edit("include/Ops.td", "I64", "I32")
    built.ninja()
    assert built.mtimes()["Ops.cpp.inc"] > before["Ops.cpp.inc"]
    second = Project(tmp_path / "elsewhere", built.mlir, built.spy).with_demo()
    second.build()
    assert built.spy.take() == []
    built.assert_equals_clean()
    second.assert_equals_clean()


def test_a_second_checkout_runs_nothing_for_outputs_that_the_first_was_spared(built, tmp_path):
    second = Project(tmp_path / "elsewhere", built.mlir, built.spy).with_demo()
    for project in (built, second):
        project.append("include/Ops.td", "class Unused;\n")
        built.spy.take()
        project.build()
    assert built.spy.take() == []
    second.assert_equals_clean()


def test_ninja_builds_one_output_despite_another_broken_target(empty_project):
    project = empty_project.with_demo()
    project.write("Broken.td", "def")
    project.append("odsbuild.toml", '[[target]]\ninput = "Broken.td"\noutputs = { "B.inc" = "gen-op-decls" }\n')
    project.odsbuild("configure")
    project.ninja("gen/Ops.h.inc")
    project.build("Types.h.inc")
    project.assert_equals_clean()
    project.ninja(status=1)


def test_an_output_goes_by_the_end_of_its_path(empty_project):
    project = empty_project.with_demo(outputs={"deep/er/Ops.h.inc": ["gen-op-decls"]})
    assert "did you mean 'Ops.h.inc'" in project.build("Op.h.inc", status=2).text
    project.build("er/Ops.h.inc")
    project.assert_equals_clean()


def test_a_build_brings_back_lost_trigger_files(built):
    shutil.rmtree(built.tree / ".odsbuild/keys")
    built.build()
    built.assert_idle()


def test_the_manifest_follows_the_project_file(built):
    built.declare({"Ops.h.inc": ["gen-op-decls"], "deep/Dialect.h.inc": ["gen-dialect-decls"]})
    built.ninja()
    assert built.spy.take() == ["gen-dialect-decls"]
    assert sorted(os.listdir(built.tree / "gen")) == ["Ops.h.inc", "deep"]
    built.assert_equals_clean()
    built.assert_idle()
    built.declare({"Ops.h.inc": ["gen-op-decls", "-op-exclude-regex", "push"]})
    built.ninja()
    assert os.listdir(built.tree / "gen") == ["Ops.h.inc"]
    built.assert_equals_clean()


def test_the_dialect_shorthand(empty_project):
    empty_project.write("include/Demo/Ops.td", DIALECT + OPS.partition("\n")[2])
    empty_project.write(
        "odsbuild.toml", 'include_dirs = ["include"]\n[[target]]\ndialect = "demo"\ninput = "include/Demo/Ops.td"\n'
    )
    empty_project.build()
    empty_project.source, empty_project.include_dirs = "include/Demo/Ops.td", ["include"]
    empty_project.outputs = {
        f"Demo/Ops{suffix}.{extension}.inc": [f"gen-{family}-{part}"]
        for suffix, family in (("", "op"), ("Types", "typedef"), ("Dialect", "dialect"))
        for extension, part in (("h", "decls"), ("cpp", "defs"))
    }
    empty_project.assert_equals_clean()


def test_a_fragment_regenerates_and_waits_for_a_generated_include(empty_project):
    project = empty_project.with_demo(target='depends = ["Made.td"]')
    project.append("include/Ops.td", 'include "Made.td"\n')
    project.write("Made.in", 'def Demo_MadeOp : Demo_Op<"made">;')
    project.write(
        "build/build.ninja", "include ods.ninja\nrule copy\n  command = cp $in $out\nbuild Made.td: copy ../Made.in\n"
    )
    project.odsbuild("configure", "--fragment", "build/ods.ninja")
    project.ninja()
    project.assert_equals_clean()
    project.assert_idle()
    project.edit("Made.in", '"made"', '"remade"')
    project.declare({**OUTPUTS, "More.inc": ["gen-op-doc"]}, target='depends = ["Made.td"]')
    project.ninja()
    assert "remade" in project.output("More.inc").read_text()
    project.assert_equals_clean()
    project.assert_idle()
    assert "no work to do" in project.build().text


def test_targets_that_generate_includes_change_places(empty_project):
    project = empty_project

    def declare(*makers):
        made = "".join(f'[[target]]\ninput = "{name}.in"\noutputs."{name}.td" = "gen-def"\n' for name in makers)
        user = '[[target]]\ninput = "User.td"\noutputs.out = "gen-def"\n'
        project.write("odsbuild.toml", f'emitters = ["def.py"]\n{made}{user}')

    project.write("def.py", "from odsbuild.api import emitter\nmake = emitter('gen-def', reads=[])(lambda _: 'def;')")
    project.write("A.in", "")
    project.write("B.in", "")
    project.write("User.td", 'include "A.td"\n')
    declare("A")
    project.build()
    declare("B", "A")
    project.ninja()
    project.write("B.in", 'include "A.td"\n')
    assert "A.td: error: this file is included before it is generated" in project.ninja(status=1).text
    project.write("B.in", "")
    project.ninja()
    project.assert_idle()


def test_an_include_that_another_target_generates(empty_project):
    project = empty_project
    project.write("Source.td", "class K { int n = 1; }\n")
    project.write("User.td", 'include "Printed.td"\ndef D : K;\n')
    maker = project.root / "maker"
    write(
        maker,
        f'#!/bin/sh\n# odsbuild-reads: {project.mlir.tblgen}\n{project.mlir.tblgen} "$@" || exit\n'
        'for last; do :; done\n[ ! -f "$last" ] || sed -i /^--/d "$last"\n',
    )
    maker.chmod(0o755)
    project.declare({"User.txt": ["print-records"]}, "User.td", [])
    project.append(
        "odsbuild.toml",
        '[[target]]\ninput = "Source.td"\ntblgen = "./maker"\noutputs = { "Printed.td" = "print-records" }\n',
    )
    project.build()
    project.edit("Source.td", "1", "7")
    project.ninja()
    assert project.output("User.txt").read_text().count("int n = 7") == 2
    project.assert_idle()


def test_shadowing_includes_come_and_go(empty_project):
    project = empty_project.with_demo(include_dirs=["not/yet", "include"])
    project.build()
    for number, shadow in enumerate(("not/yet/Dialect.td", "build/Dialect.td")):
        project.write(shadow, DIALECT.replace("::demo", f"::shadow{number}"))
        project.ninja()
        assert f"shadow{number}" in project.output("Ops.h.inc").read_text()
    (project.tree / "Dialect.td").unlink()
    shutil.rmtree(project.root / "not")
    project.ninja()
    project.assert_equals_clean()
    project.assert_idle()


def test_warnings_are_those_of_a_clean_run(built, tmp_path):
    def assert_warns(project):
        printed = project.build().text
        assert "gone" in printed
        assert project.clean_run("Ops.h.inc").stderr.decode() in printed

    built.append("include/Ops.td", DEPRECATED)
    assert_warns(built)
    built.spy.take()
    built.edit("include/Ops.td", "def Old", "// moves the warning down\ndef Old")
    assert_warns(built)
    assert built.spy.take() == [CHECK]
    shutil.rmtree(built.tree)
    assert_warns(built)
    assert built.spy.take() == []
    second = Project(tmp_path / "elsewhere", built.mlir, built.spy).with_demo()
    second.write("include/Ops.td", (built.root / "include/Ops.td").read_text())
    assert_warns(second)


def test_a_build_that_warned_leaves_nothing_to_do(empty_project):
    project = empty_project.with_demo(outputs={"Ops.h.inc": ["gen-op-decls"]})
    project.append("include/Ops.td", DEPRECATED)
    project.odsbuild("configure")
    assert "gone" in project.ninja().text
    project.assert_idle()


def test_a_lost_output_returns_after_its_target_has_moved(empty_project):
    project = empty_project
    project.write("P.td", 'include "mlir/Pass/PassBase.td"\n')
    targets = [f'[[target]]\ninput = "P.td"\noutputs = {{ "{name}.md" = "gen-pass-doc" }}\n' for name in "AB"]
    for order in (targets, targets[::-1]):
        project.write("odsbuild.toml", "".join(order))
        project.build()
    (project.tree / "gen/A.md").unlink()
    project.ninja()
    assert (project.tree / "gen/A.md").exists()


def test_a_repeated_define_warns_though_no_token_changed(built):
    built.append("include/Ops.td", "#define TWICE\n#define TWICE\n")
    assert "Ops.td:8:9: warning" in built.ninja().text


def test_fatal_deprecation_in_an_unused_def_fails(empty_project):
    project = empty_project.with_demo(target='flags = ["-on-deprecated=error"]')
    project.build()
    project.append("include/Ops.td", 'def Old : Deprecated<"gone">;\ndef User { Deprecated used = Old; }\n')
    assert "gone" in project.ninja(status=1).text


def test_an_unknown_generator_is_keyed_on_whole_files(empty_project):
    project = empty_project.with_demo(outputs={"All.txt": ["print-records"]})
    project.build()
    project.spy.take()
    project.append("include/Dialect.td", "// note\n")
    project.ninja()
    assert project.spy.take() == ["print-records"]
    shutil.rmtree(project.tree)
    project.build()
    assert project.spy.take() == []
    project.assert_equals_clean()


def test_an_output_with_a_path_is_not_served_to_another_checkout(empty_project, tmp_path):
    empty_project.spy.hook('for last; do :; done; echo "// from $last"')
    empty_project.with_demo().build()
    second = Project(tmp_path / "elsewhere", empty_project.mlir, empty_project.spy).with_demo()
    second.build()
    assert second.output("Ops.h.inc").read_text().startswith(f"// from {second.root}")


@pytest.mark.parametrize("switch", ["--no-cache", "--read-only-cache"])
def test_cache_switches_write_nothing_and_still_spare(empty_project, cache_dir, switch):
    project = empty_project.with_demo()
    project.odsbuild(switch, "build")
    project.spy.take()
    project.edit("include/Ops.td", '"cup"', '"mug"')
    project.odsbuild(switch, "build")
    assert project.spy.take() == ["gen-typedef-decls"]
    assert os.listdir(cache_dir) == []
    project.assert_equals_clean()


@pytest.mark.parametrize("name", ["a b", "a$b $ c", "a#b", "it's", 'a"b', "a&b;c", "café", "a:b", "a(b)*", "a\\b"])
def test_awkward_paths_build_and_stay_idle(tmp_path, mlir, require, name):
    require("ninja")
    project = Project(tmp_path / name, mlir)
    project.write(f"{name}/Dialect.td", DIALECT)
    project.write(f"{name}/{name}.td", OPS)
    project.declare(
        {f"{name}/{name}.inc": ["gen-op-decls", f"-op-exclude-regex=x{name[:3]}x".replace("(", "")]},
        f"{name}/{name}.td",
        [name],
    )
    project.build()
    project.assert_idle()
    project.edit(f"{name}/Dialect.td", "::demo", "::other")
    project.ninja()
    project.assert_equals_clean()
    project.assert_idle()


def test_symlinked_sources_and_trees(empty_project, tmp_path):
    project = empty_project.with_demo()
    (project.root / "include").rename(tmp_path / "real")
    (project.root / "include").symlink_to(tmp_path / "real")
    (tmp_path / "far/tree").mkdir(parents=True)
    project.tree.symlink_to(tmp_path / "far/tree")
    project.build()
    project.assert_idle()
    project.edit("include/Dialect.td", "::demo", "::other")
    project.ninja()
    project.assert_equals_clean()
    project.assert_idle()


def test_flags_never_become_shell_syntax(built):
    built.declare({"Ops.h.inc": ["gen-op-decls", "-op-exclude-regex=$(touch owned)`touch owned`; touch owned"]})
    built.ninja()
    built.assert_equals_clean()
    assert not list(built.root.rglob("owned"))


@pytest.mark.parametrize("start", [".", "build"])
def test_a_copied_checkout_builds_its_own_sources(built, tmp_path, start):
    copy = Project(tmp_path / "copy", built.mlir, built.spy)
    shutil.copytree(built.root, copy.root, dirs_exist_ok=True)
    copy.declare()
    copy.edit("include/Ops.td", "I32", "I64")
    assert f"copied from {built.tree}" in copy.odsbuild("-C", start, "doctor").text
    copy.odsbuild("-C", start, "build")
    copy.assert_equals_clean()
    built.assert_equals_clean()


@pytest.mark.parametrize(
    ("name", "how", "edited"),
    [
        ("first", "cp -a", "include/Dialect.td"),
        ("first", "cp -a", "../common/Shared.td"),
        ("first", "cp -a", "odsbuild.toml"),
        ("first", "mv", None),
        ("Bob's $1", "cp -a", "include/Dialect.td"),
    ],
)
def test_ninja_stops_in_a_copy_until_it_is_configured(tmp_path, mlir, name, how, edited):
    include_dirs = ("include", "../common")
    project = Project(tmp_path / name / "project", mlir).with_demo(include_dirs=include_dirs)
    project.write("../common/Shared.td", "")
    project.append("include/Ops.td", 'include "Shared.td"\n')
    project.build()
    run([*how.split(), tmp_path / name, tmp_path / "second"])
    copy = Project(tmp_path / "second/project", mlir)
    copy.outputs, copy.source, copy.include_dirs = project.outputs, project.source, include_dirs
    if edited:
        copy.append(edited, "\n" if edited.endswith(".toml") else 'def Demo_NewOp : Demo_Op<"new">;\n')
    for _ in range(2):
        refusal = copy.ninja(status=1).text
        assert f"was moved or copied from {project.tree}" in refusal
    run(["sh", "-c", refusal.split("`")[-2]], tmp_path)
    copy.edit("include/Ops.td", "I32", "I64")
    copy.ninja()
    copy.assert_equals_clean()
    copy.assert_idle()


@pytest.mark.portable
def test_ninja_sees_a_new_file_at_the_top_of_a_copy(empty_project):
    project = empty_project.with_demo(include_dirs=(".", "include"))
    project.build()
    project.ninja()
    project.assert_idle()
    run(["cp", "-a", project.root, copy := project.root.with_name("copy")])
    write(copy / "Dialect.td", DIALECT)
    assert "was moved or copied" in run(["ninja"], copy / "build", status=1).text


def test_a_folder_of_sources_is_not_taken_for_a_target_of_its_name(empty_project):
    project = empty_project.with_demo()
    project.write("build.ninja", "include ods.ninja\nbuild include: phony odsbuild\n")
    project.odsbuild("configure", "--fragment", "ods.ninja")
    run(["ninja"], project.root)
    assert "no work to do" in run(["ninja"], project.root).text


def test_a_project_file_that_the_users_rule_makes(empty_project):
    project = empty_project.with_demo()
    project.write("project.in", (project.root / "odsbuild.toml").read_text() + '"More.inc" = "gen-op-doc"\n')
    rule = "build $odsbuild_source_dir/odsbuild.toml: copy ../project.in\n"
    project.write("build/build.ninja", f"include ods.ninja\n{COPY_RULE}{rule}")
    project.odsbuild("configure", "--fragment", "build/ods.ninja")
    project.ninja()
    assert "demo.push" in project.output("More.inc").read_text()


def test_a_project_file_with_a_bom_and_crlf(built):
    built.write("odsbuild.toml", b"\xef\xbb\xbf" + (built.root / "odsbuild.toml").read_bytes().replace(b"\n", b"\r\n"))
    run(["odsbuild", "-C", built.root, "build", "-B", "other"])
    assert (built.root / "other/gen/Ops.h.inc").read_bytes() == built.output("Ops.h.inc").read_bytes()


@pytest.mark.parametrize("fragment", ["ods.ninja", "build/ods.ninja"])
def test_a_fragment_for_ninja_run_at_the_projects_root(empty_project, fragment):
    project = empty_project.with_demo(target='depends = ["include/Made.td"]')
    project.append("include/Ops.td", 'include "Made.td"\n')
    project.write("Made.in", "")
    project.write("build.ninja", f"include {fragment}\n{COPY_RULE}build include/Made.td: copy Made.in\n")
    assert "run Ninja in ./" in project.odsbuild("configure", "--fragment", fragment).text
    run(["ninja", "build/gen/Ops.h.inc"], project.root)
    project.declare({**OUTPUTS, "More.inc": ["gen-op-doc"]}, target='depends = ["include/Made.td"]')
    run(["ninja"], project.root)
    project.assert_equals_clean()
    assert "no work to do" in run(["ninja"], project.root).text
    project.write("Made.in", 'def Demo_MadeOp : Demo_Op<"made">;')
    project.build("build/gen/More.inc")
    assert "demo.made" in project.output("More.inc").read_text()


def test_a_tool_and_a_ninja_file_that_the_users_rules_make(empty_project):
    project, spy = empty_project, empty_project.spy
    project.spy = None
    project.with_demo(top='tblgen = "build/own-tblgen"\ndepends = ["own-tblgen"]')
    own = "rule touch\n  command = touch $out\n  generator = 1\nbuild $\n  build.ninja: touch ods.ninja\n"
    project.write("build/build.ninja", f"include ods.ninja\n{own}{COPY_RULE}build own-tblgen: copy {spy.path}\n")
    project.odsbuild("configure", "--fragment", "build/ods.ninja")
    project.odsbuild("doctor")
    project.build()
    assert spy.take() == ALL
    project.assert_equals_clean()


def test_turning_to_a_fragment_and_losing_the_plan(built):
    built.odsbuild("configure", "--fragment", "build/ods.ninja")
    assert not (built.tree / "build.ninja").exists()
    built.write("build/build.ninja", "include ods.ninja\n")
    built.write("build/.odsbuild/plan", "")
    built.edit("include/Ops.td", "I32", "I64")
    built.build()
    built.assert_equals_clean()


def test_a_tool_from_the_environment_is_remembered(empty_project):
    project, spy = empty_project, empty_project.spy
    project.spy = None
    environment = {**os.environ, "ODSBUILD_TBLGEN": os.path.relpath(spy.path, project.root)}
    project.with_demo().odsbuild("configure", env=environment)
    project.append("odsbuild.toml", "# note\n")
    run(["ninja"], project.tree, env=environment)
    project.edit("include/Ops.td", '"cup"', '"mug"')
    project.build()
    assert spy.take() == [*ALL, "gen-typedef-decls"]


def test_a_wrapper_is_keyed_on_the_tool_beside_it(built):
    real = built.spy.path.with_name("real-tblgen")
    write(built.spy.path, '#!/bin/sh\nexec "$(dirname "$0")/real-tblgen" "$@"\n')
    for mark in ("one", "two"):
        replacement = real.with_name("next")
        start = f"#!/bin/sh\n# odsbuild-reads: {built.mlir.tblgen}\n"
        write(replacement, f'{start}case $1 in -gen*) echo // {mark};; esac\nexec {built.mlir.tblgen} "$@"\n')
        replacement.chmod(0o755)
        os.utime(replacement, (1, 1))
        replacement.replace(real)
        built.ninja()
        assert built.output("Ops.h.inc").read_text().startswith(f"// {mark}")


def test_a_link_pointed_at_older_sources(empty_project):
    project = empty_project.with_demo()
    shutil.copytree(project.root / "include", project.root / "versions/old")
    project.edit("versions/old/Ops.td", "I32", "I64")
    (project.root / "include").rename(project.root / "versions/new")
    (project.root / "include").symlink_to("versions/new")
    project.build()
    (project.root / "include").unlink()
    (project.root / "include").symlink_to("versions/old")
    project.ninja()
    project.assert_equals_clean()


def test_what_the_scan_updates_reaches_later_rules_and_a_lost_output_returns(empty_project):
    project = empty_project.with_demo()
    project.write("build/build.ninja", f"include ods.ninja\n{COPY_RULE}build copy.inc: copy gen/Ops.cpp.inc\n")
    project.odsbuild("configure", "--fragment", "build/ods.ninja")
    project.ninja()
    for old, new, first in (("I32", "I64", "copy.inc"), ("I64", "I16", ".odsbuild/scans/0")):
        project.edit("include/Ops.td", old, new)
        project.ninja(first)
        project.output("Types.h.inc").unlink()
        project.ninja()
        project.assert_equals_clean()
        assert (project.tree / "copy.inc").read_bytes() == project.output("Ops.cpp.inc").read_bytes()
        project.assert_idle()
