import shutil

import pytest

from tests.helpers.projects import DIALECT, OPS, OUTPUTS

TRAITS = 'include "Dialect.td"\n\ndef Foldable : NativeOpTrait<"Foldable">;\ndef Spare : NativeOpTrait<"Spare">;\n'


@pytest.fixture
def explain(ask):
    def explain(project, name):
        (output,) = ask(project.root, "explain", name)["outputs"]
        return output

    return explain


@pytest.fixture
def with_trait(empty_project):
    project = empty_project.with_demo()
    project.write("include/Traits.td", TRAITS)
    project.write("include/Ops.td", OPS.replace("Dialect.td", "Traits.td").replace('"push"', '"push", [Foldable]'))
    project.build()
    return project


def changes(records):
    return [(*record["via"], record["name"], record["change"]) for record in records]


def test_the_chain_to_the_edited_record(with_trait, explain, read):
    assert explain(with_trait, "Ops.h.inc")["cause"] == "new"
    with_trait.edit("include/Traits.td", '<"Foldable">', '<"Folds">')
    with_trait.edit("include/Traits.td", '<"Spare">', '<"Extra">')
    assert "edited since, and not built yet: include/Traits.td" in read(with_trait.root, "explain", "Ops.h.inc")
    with_trait.build()
    found = explain(with_trait, "Ops.h.inc")
    assert (found["outcome"], found["cause"], found["changed"]) == ("ran", "records", True)
    assert changes(found["records"]) == [("Demo_PushOp", "Foldable", "changed")]
    assert changes(found["unrelated"]) == [("Spare", "changed")]
    chain = "Ops.h.inc <- Demo_PushOp <- Foldable (Traits.td:3, changed)"
    assert chain in read(with_trait.root, "explain", "build/gen/Ops.h.inc")
    overview = read(with_trait.root, "explain")
    assert overview.startswith("2 outputs ran")
    assert "gen/Types.h.inc was spared" in overview
    assert "it does not use Foldable (Traits.td:3, changed), Spare" in overview

    with_trait.write("include/Traits.td", TRAITS)
    with_trait.build()
    found = explain(with_trait, "Ops.h.inc")
    assert (found["outcome"], changes(found["records"])) == ("restored", [("Demo_PushOp", "Foldable", "changed")])


def test_a_record_that_only_came_into_use_is_not_blamed(with_trait, explain):
    with_trait.edit("include/Ops.td", "[Foldable]", "[Spare]")
    with_trait.build()
    assert changes(explain(with_trait, "Ops.h.inc")["records"]) == [("Demo_PushOp", "changed")]


def test_added_removed_and_moved_records(built, explain):
    mug = 'def Demo_MugType : TypeDef<Demo_Dialect, "Mug"> { let mnemonic = "mug"; }\n'
    for text, change in (
        (OPS + mug, "added"),
        (OPS.replace("def Demo_Cup", f"{mug}def Demo_Cup"), "moved"),
        (OPS, "removed"),
    ):
        built.write("include/Ops.td", text)
        built.build()
        assert changes(explain(built, "Types.h.inc")["records"]) == [("Demo_MugType", change)]


def test_a_comment_a_flag_a_tool_and_a_lost_output(built, explain, read):
    built.append("include/Ops.td", "// remark\n")
    built.build()
    found = explain(built, "Ops.h.inc")
    assert (found["outcome"], found["cause"], found["records"]) == ("spared", "layout", [])
    assert found["files"] == [{"file": str(built.root / "include/Ops.td"), "change": "changed"}]

    built.output("Types.h.inc").unlink()
    built.declare({**OUTPUTS, "Ops.h.inc": ["gen-op-decls", "-DWIDE"]}).build()
    assert "flags: (none) -> -DWIDE" in read(built.root, "explain", "Ops.h.inc")
    assert explain(built, "Types.h.inc")["cause"] == "output"

    built.write(built.spy.path, built.spy.path.read_text() + "# another build of the tool\n")
    built.build()
    found = explain(built, "Types.h.inc")
    assert (found["cause"], [setting["name"] for setting in found["settings"]]) == ("tool", ["tool"])


def test_an_include_that_leads_elsewhere(empty_project, read):
    project = empty_project.with_demo(include_dirs=("override", "include"))
    project.build()
    project.write("override/Dialect.td", DIALECT.replace("::demo", "::other"))
    project.build()
    text = read(project.root, "explain", "Ops.h.inc")
    assert 'include "Dialect.td" now finds override/Dialect.td, not include/Dialect.td' in text
    assert "Ops.h.inc <- Demo_PushOp <- Demo_Op <- Demo_Dialect (Dialect.td:3, changed)" in text


def test_files_are_named_when_the_old_text_is_gone(built, explain, cache_dir):
    shutil.rmtree(cache_dir)
    built.edit("include/Ops.td", "pushes", "shoves")
    built.build()
    found = explain(built, "Ops.h.inc")
    assert found["records"] == []
    assert [change["file"] for change in found["files"]] == [str(built.root / "include/Ops.td")]
    assert "earlier text" in found["notes"][0]


def test_an_output_that_is_not_keyed_on_records(empty_project, explain):
    project = empty_project.with_demo(outputs={"All.txt": ["print-records"]})
    project.build()
    project.append("include/Ops.td", "class Unused;\n")
    project.build()
    found = explain(project, "All.txt")
    assert (found["cause"], changes(found["records"])) == ("text", [("Unused", "added")])
    assert "does not know what print-records" in found["notes"][0]


def test_failures_and_outputs_that_were_never_built(built, explain):
    built.append("include/Ops.td", "def Broken : Nothing;\n")
    built.declare({**OUTPUTS, "New.inc": ["gen-dialect-decls"]}).build(status=1)
    found = explain(built, "Ops.h.inc")
    assert found["outcome"] == "failed"
    assert "Couldn't find class 'Nothing'" in found["failure"]
    assert explain(built, "New.inc")["outcome"] == "not built"


def test_unknown_names_and_trees(built):
    assert "did you mean 'Types.h.inc'" in built.odsbuild("explain", "Typs.h.inc", status=2).text
    assert "is not a build tree" in built.odsbuild("explain", "-B", "include", status=2).text
