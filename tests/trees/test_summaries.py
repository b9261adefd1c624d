"""Triage passes over a batch by its summary only while nothing that the batch depends on has changed."""

import mmap
import os

import pytest

from odsbuild.cache.store import Cache
from odsbuild.engine.view import View
from odsbuild.engine.watched import WatchedPaths
from odsbuild.trees.project.plan import load_plan
from odsbuild.trees.project.summary import batches_with_work
from tests.helpers.projects import DIALECT, wait_for, write


def with_work(project):
    view = View(Cache())
    return batches_with_work(load_plan(str(project.tree)), ["0", "1"], view, WatchedPaths(view))


def edit_other(project):
    """Have triage run, for the sake of the second batch."""
    project.append("Other.td", f"// {os.urandom(4).hex()}\n")
    return project.ninja()


@pytest.fixture
def summarised(empty_project):
    project = empty_project.with_demo()
    project.append("odsbuild.toml", '[[target]]\ninput = "Other.td"\noutputs."other.txt" = "gen-type-constraint-decls"')
    project.write("Other.td", 'include "mlir/IR/OpBase.td"\n')
    project.build()
    # An output that was only just written has no signature to go by.
    wait_for(lambda: edit_other(project) and not with_work(project))
    return project


def test_an_edit_leaves_the_other_batch_passed_over_and_in_the_depfile(summarised):
    summarised.append("Other.td", "def A;\n")
    assert with_work(summarised) == ["1"]
    summarised.ninja()
    summarised.assert_idle()
    summarised.edit("include/Dialect.td", "::demo", "::other")
    summarised.ninja()
    summarised.assert_equals_clean()


CHANGES = {
    "an include": lambda project: project.edit("include/Dialect.td", "::demo", "::other"),
    "a file that hides an include": lambda project: project.write("build/Dialect.td", DIALECT),
    "an output": lambda project: write(project.output("Ops.h.inc"), "edited"),
    "the journal": lambda project: (project.tree / ".odsbuild/journals/0").unlink(),
    "the trigger file": lambda project: (project.tree / ".odsbuild/keys/0").unlink(),
    "the summary": lambda project: project.write("build/.odsbuild/summaries/0", "damaged"),
    "the tool": lambda project: project.append(project.spy.path, "# rebuilt\n"),
    "the flags": lambda project: (
        project.edit("odsbuild.toml", '"gen-op-decls"', '"gen-op-decls", "-DA"'),
        project.odsbuild("configure"),
    ),
}


@pytest.mark.parametrize("name", CHANGES)
def test_a_change_ends_the_summary(summarised, name):
    CHANGES[name](summarised)
    assert "0" in with_work(summarised)
    edit_other(summarised)
    assert summarised.output("Ops.h.inc").read_bytes() == summarised.clean_run("Ops.h.inc").stdout


def test_sources_are_compared_by_content(summarised):
    # Only the first write through a memory map moves the file's time stamps.
    with open(summarised.root / "include/Ops.td", "r+b") as file, mmap.mmap(file.fileno(), 0) as content:
        at = content.find(b"pushes")
        for word in (b"shoves", b"throws"):
            content[at : at + len(word)] = word
            wait_for(lambda: edit_other(summarised) and not with_work(summarised))
            summarised.assert_equals_clean()


def test_a_failure_is_not_passed_over(summarised):
    summarised.append("include/Ops.td", "def Broken : Nothing;\n")
    for _ in range(2):
        summarised.append("Other.td", "// more\n")
        assert "Nothing" in summarised.ninja(status=1).text
