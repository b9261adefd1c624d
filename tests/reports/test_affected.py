"""`affected` is held to what a build then really changes."""

import os

import pytest

from odsbuild.reports.model.line_history import LineHistory
from tests.helpers.projects import DIALECT, OPS, OUTPUTS, run, stamps

OP_OUTPUTS = ["Ops.cpp.inc", "Ops.h.inc"]
PATTERNS = """\
include "mlir/IR/PatternBase.td"
class Spacer;
def Again : Pat<(Demo_PushOp $x), (Demo_PushOp $x)>;
"""
LEAK = """\
def Demo_BowlType : TypeDef<Demo_Dialect, "Bowl"> {
  let mnemonic = "bowl";
  let summary = "is " # NativeOpTrait<"T">;
}
"""


def reached(report):
    return sorted(os.path.basename(output["output"]) for output in report["outputs"])


@pytest.fixture
def git(require):
    def git(root, *words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
        run([require("git"), *identity, *words], root)

    return git


@pytest.fixture
def commit(git):
    def commit(root):
        git(root, "init", "-q")
        git(root, "add", "--all", "--", ":!build")
        git(root, "commit", "-qm", "state")

    return commit


def test_a_record(built, ask, read):
    report = ask(built.root, "affected", "Demo_Op")
    assert reached(report) == OP_OUTPUTS
    assert report["outputs"][0]["chain"] == ["Demo_PushOp", "Demo_Op"]
    assert report["bystanders"] == ["gen/Types.h.inc"]
    assert reached(ask(built.root, "affected", "Demo_CupType")) == ["Types.h.inc"]
    assert reached(ask(built.root, "affected", "Demo_Dialect")) == sorted(OUTPUTS)
    assert "An edit to Demo_Op (include/Dialect.td:4) can reach 2 of 3 outputs" in read(
        built.root, "affected", "Demo_Op"
    )
    assert built.spy.take() == []


def test_files(empty_project, ask):
    project = empty_project.with_demo(include_dirs=("override", "include"))
    project.write("include/Alone.td", "class Alone;\n")
    project.append("odsbuild.toml", '[[target]]\ninput = "include/Dialect.td"\noutputs."D.inc" = "gen-dialect-decls"\n')
    for name, expected in {
        "include/Ops.td": OUTPUTS,
        "Dialect.td": [*OUTPUTS, "D.inc"],
        "mlir/IR/OpBase.td": [*OUTPUTS, "D.inc"],
        "override/Dialect.td": OUTPUTS,
        "odsbuild.toml": [*OUTPUTS, "D.inc"],
        project.spy.path: [*OUTPUTS, "D.inc"],
        "include/Alone.td": [],
    }.items():
        assert reached(ask(project.root, "affected", name)) == sorted(expected), name


@pytest.mark.parametrize("is_built", [True, False])
def test_outputs_that_any_record_can_change(empty_project, ask, is_built):
    """An unknown generator, a printed anonymous name and a printed line: the edit really changes each."""
    project = empty_project.with_demo(
        outputs={**OUTPUTS, "All.txt": ["print-records"], "Patterns.inc": ["gen-rewriters"]}
    )
    project.append("include/Ops.td", PATTERNS + LEAK)
    if is_built:
        project.build()
    predicted = reached(ask(project.root, "affected", "Spacer"))
    project.build()
    project.edit("include/Ops.td", "class Spacer;", 'class Spacer {\n  Trait t = NativeOpTrait<"S">;\n}')
    changed = sorted(map(os.path.basename, ask(project.root, "build")["changed"]))
    assert changed == predicted == ["All.txt", "Patterns.inc", "Types.h.inc"]


def test_a_name_that_only_evaluation_gives(empty_project, ask):
    project = empty_project.with_demo()
    project.append("include/Ops.td", 'foreach n = [1, 2] in\n  def Demo_Step#n#Op : Demo_Op<"step" # n>;\n')
    report = ask(project.root, "affected", "Demo_Step2Op")
    assert (report["definitions"][0]["kind"], report["definitions"][0]["line"]) == ("foreach", 7)
    assert set(OP_OUTPUTS) <= set(reached(report))


def test_through_a_generated_source(empty_project, ask):
    project = empty_project.with_demo()
    project.write("include/Seed.td", "class Seed;\n")
    project.write(
        "emit.py",
        'from odsbuild.api import emitter\n@emitter("gen-td", reads=["Seed"])\ndef td(_):\n    return "class Made;"\n',
    )
    project.declare(top='emitters = ["emit.py"]')
    project.append("odsbuild.toml", '[[target]]\ninput = "include/Seed.td"\noutputs."Made.td" = "gen-td"\n')
    project.append("include/Ops.td", 'include "Made.td"\n')
    project.build()
    assert reached(ask(project.root, "affected", "Seed")) == sorted([*OUTPUTS, "Made.td"])
    assert reached(ask(project.root, "affected", "emit.py")) == sorted([*OUTPUTS, "Made.td"])


def test_a_broken_input_is_within_reach(built, ask):
    built.write("include/Ops.td", f'include "Missing.td"\n{OPS}')
    report = ask(built.root, "affected", "include/Dialect.td")
    assert reached(report) == sorted(OUTPUTS)
    assert "Missing.td" in report["errors"][0]


def test_since_a_commit(built, ask, read, commit):
    built.append("include/Ops.td", "class Doomed;\n")
    commit(built.root)
    built.append("include/Dialect.td", "// remark\n")
    report = ask(built.root, "affected", "--since", "HEAD")
    assert (report["records"], report["outputs"]) == ([], [])

    built.write("include/Untracked.td", 'def Demo_PopOp : Demo_Op<"pop">;\n')
    built.write("include/Ops.td", OPS.replace("pushes", "shoves") + 'include "Untracked.td"\n')
    report = ask(built.root, "affected", "--since", "HEAD")
    expected = [("Demo_PushOp", "changed"), ("Doomed", "removed"), ("Demo_PopOp", "added")]
    assert [(record["name"], record["change"]) for record in report["records"]] == expected
    assert reached(report) == sorted(map(os.path.basename, ask(built.root, "build")["changed"])) == OP_OUTPUTS
    commit(built.root)
    assert "The edits reach 2 of 3 outputs" in read(built.root, "affected", "--since", "HEAD~")


def test_since_a_change_of_the_project_file(built, ask, commit):
    commit(built.root)
    built.append("odsbuild.toml", '[[target]]\ninput = "include/Dialect.td"\noutputs."D.inc" = "gen-dialect-decls"\n')
    assert reached(ask(built.root, "affected", "--since", "HEAD")) == ["D.inc"]


def test_since_through_links_and_submodules(empty_project, ask, git, commit, tmp_path, monkeypatch):
    project = empty_project.with_demo(include_dirs=("chosen", "include"))
    (project.root / "include/Dialect.td").unlink()
    project.write(tmp_path / "library/Dialect.td", DIALECT)
    commit(tmp_path / "library")
    git(project.root, "init", "-q")
    git(project.root, "submodule", "add", "-q", tmp_path / "library", "library")
    project.write("fork/Dialect.td", DIALECT.replace("::demo", "::fork"))
    (project.root / "chosen").symlink_to("library")
    commit(project.root)

    def changed():
        return [record["name"] for record in ask(project.root, "affected", "--since", "HEAD")["records"]]

    assert changed() == []
    project.append("library/Dialect.td", "class InTheSubmodule;\n")
    assert changed() == ["InTheSubmodule"]
    git(project.root, "config", "submodule.library.ignore", "dirty")
    assert changed() == ["InTheSubmodule"]
    # As git sets them for a hook.
    monkeypatch.setenv("GIT_DIR", str(project.root / ".git"))
    monkeypatch.setenv("GIT_INDEX_FILE", ".git/index")
    assert changed() == ["InTheSubmodule"]
    (project.root / "chosen").unlink()
    (project.root / "chosen").symlink_to("fork")
    assert changed() == ["Demo_Dialect"]


def test_the_reports_leave_the_index_of_git_alone(built, ask, commit):
    """To write it they would take its lock, and the user's own git would fail meanwhile."""
    built.write("tool", built.spy.path.read_text())
    (built.root / "tool").chmod(0o755)
    built.edit("odsbuild.toml", str(built.spy.path), "./tool")
    commit(built.root)
    for name in ("tool", "include/Ops.td"):
        os.utime(built.root / name, (1, 1))
    before = stamps(built.root / ".git")
    assert reached(ask(built.root, "affected", "--since", "HEAD")) == []
    LineHistory(str(built.root), [str(built.root / "include/Ops.td")], 5)
    assert stamps(built.root / ".git") == before


def test_wrong_usage(empty_project, commit):
    project = empty_project.with_demo()

    def refusal(*words):
        return project.odsbuild("affected", *words, status=2).text

    assert "did you mean 'Demo_PushOp'" in refusal("Demo_Push")
    assert "did you mean 'Dialect.td'" in refusal("Dialct.td")
    assert "give one of" in refusal()
    assert "not in a git repository" in refusal("--since", "HEAD")
    commit(project.root)
    assert "'--output=x' is not a commit" in refusal("--since=--output=x")
