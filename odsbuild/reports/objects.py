"""The C++ objects that an edit to a record can recompile, in a tree that uses the compiler launcher."""

from __future__ import annotations

from odsbuild.backends.interface import Job
from odsbuild.keys.builder import UnitKeys
from odsbuild.keys.closure import RecordGraph
from odsbuild.reports.compiles import declaration_of, object_reports, objects_using
from odsbuild.reports.lookup import Sources, evaluate
from odsbuild.support.errors import OdsbuildError
from odsbuild.syntax.statement import PLAIN_KINDS


def objects_reached(sources: Sources, jobs: list[Job], edited: dict[UnitKeys, list[int]]) -> list[str]:
    """The objects that an edit reaches through the outputs of `jobs`. `edited` has its statements in each unit."""
    tree = sources.tree.path
    reports = object_reports(tree)
    objects: set[str] = set()
    users: dict[UnitKeys, set[str] | None] = {}
    for job in jobs:
        candidates = set()
        for report in reports:
            used = [names for header, names in report.declarations.items() if sources.real(header) == job.output]
            is_whole = job.output in map(sources.real, report.whole_headers)
            if is_whole or any(_is_a_section(name) for names in used for name in names):
                objects.add(report.object)
            elif used:
                candidates.add(report.object)
        if candidates:
            keys = sources.view.keys(job)
            if keys not in users:
                names = _declarations(job, keys.graph, edited[keys])
                users[keys] = None if names is None else {report.object for report in objects_using(tree, names)}
            using = users[keys]
            objects |= candidates if using is None else candidates & using
    return sorted(objects)


def _is_a_section(name: str) -> bool:
    """Whether it names a section of definitions. The launcher keeps or drops those whole, by their macro."""
    return name == "definitions" or name.startswith(("GET_", "GEN_"))


def _declarations(job: Job, graph: RecordGraph, edited: list[int]) -> list[str] | None:
    """What is generated for the records that depend on the edited ones. None if that cannot be told."""
    records = evaluate(job) if edited else None
    if records is None:
        return None
    dependents = [graph.statements[position] for position in _dependents(graph, edited)]
    names = {statement.name for statement in dependents}
    computes_names = any(statement.kind not in PLAIN_KINDS for statement in dependents)
    try:
        declared = [
            declaration_of(record)
            for record in records
            if record.name in names or (computes_names and record.name not in graph.definitions)
        ]
    except OdsbuildError:
        return None
    return list(filter(None, declared))


def _dependents(graph: RecordGraph, edited: list[int]) -> set[int]:
    users: dict[int, list[int]] = {}
    for position in range(len(graph.statements)):
        for used in graph.used_by(position):
            users.setdefault(used, []).append(position)
    found, pending = set(edited), list(edited)
    while pending:
        fresh = set(users.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found
