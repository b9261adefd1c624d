"""A round of work holds the record graph of one input at a time, however many inputs it has."""

import gc
import weakref

import pytest

from odsbuild.backends.interface import Job
from odsbuild.cache.store import Cache
from odsbuild.engine.journal import RAN, SPARED, Journal
from odsbuild.engine.update import update
from odsbuild.engine.view import View
from odsbuild.keys.closure import RecordGraph
from odsbuild.keys.unit import Unit
from tests.helpers.projects import write

INPUTS = 5
SHARED = 'include "mlir/Pass/PassBase.td"\n'


@pytest.fixture
def build(mlir, tmp_path):
    """Gives the shared file some more text, and returns the set of outcomes."""
    jobs, journal = [], Journal()
    for number in range(INPUTS):
        write(tmp_path / f"P{number}.td", f'include "Shared.td"\ndef P{number} : Pass<"p{number}">;\n')
        paths = {"cwd": str(tmp_path), "input": f"P{number}.td", "output": str(tmp_path / f"P{number}.inc")}
        flags = {"include_dirs": list(mlir.include_dirs), "defines": [], "options": []}
        jobs.append(Job(tool=mlir.tblgen, generator="gen-pass-decls", **paths, **flags))

    def build(text):
        write(tmp_path / "Shared.td", SHARED + text)
        return {task.outcome for task in update(jobs, journal, Cache(), View(Cache()))}

    assert build("") == {RAN}
    # The steps all but turn the collector off, so nothing may wait for it.
    gc.disable()
    yield build
    gc.enable()


def alive_at_each_birth(monkeypatch, kind):
    alive, counts, initialise = weakref.WeakSet(), [], kind.__init__

    def counted(self, *arguments):
        alive.add(self)
        counts.append(len(alive))
        initialise(self, *arguments)

    monkeypatch.setattr(kind, "__init__", counted)
    return counts


def test_each_graph_is_made_once_and_freed_before_the_next(build, monkeypatch):
    counts = alive_at_each_birth(monkeypatch, RecordGraph)
    assert build("class Unused;\n") == {SPARED}
    assert build('def Common : Pass<"common">;\n') == {RAN}
    assert counts == [1] * 2 * INPUTS


def test_an_input_that_a_comment_leaves_alone_is_freed_whole(build, monkeypatch):
    counts = alive_at_each_birth(monkeypatch, Unit)
    assert build("// remark\n") == {SPARED}
    assert counts == [1] * INPUTS
