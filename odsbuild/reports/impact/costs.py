"""What an edit to each of a project's own records costs: the outputs that run again, and the compiles."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cache

from odsbuild.reports.model.compile_index import chosen
from odsbuild.reports.model.lookup import Place, place_of
from odsbuild.reports.model.reach import MadeRecord, TreeReach, UnitReach
from odsbuild.reports.model.survey import TreeSurvey
from odsbuild.support.files import is_within
from odsbuild.support.resources import rules_path


@dataclass
class RecordCost:
    """One statement. `outputs` is a set of the survey's outputs, as bits, and `compiles` one of its index's."""

    place: Place
    outputs: int = 0
    compiles: int = 0
    made: list[MadeRecord] = field(default_factory=list)
    positions: list[tuple[UnitReach, int]] = field(default_factory=list)  # wherever it reaches a compile

    def declarations(self) -> list[str]:
        """Those that an edit to it changes."""
        return list(dict.fromkeys(name for unit, position in self.positions for name in unit.declarations([position])))


def record_costs(survey: TreeSurvey) -> list[RecordCost]:
    """In the order of their files and lines."""
    sources = survey.sources
    if sources is None:
        return []
    reach = TreeReach(sources, survey.index)
    bits = {output.job.output: 1 << number for number, output in enumerate(survey.outputs)}
    project = sources.real(survey.tree.source_directory())
    inputs = {sources.real(keys.unit.sources[0].path) for keys in sources.units() if keys.unit.sources}

    @cache
    def is_own(path: str, name: str) -> bool:
        is_library = name.startswith(("mlir/", "llvm/")) or is_within(sources.real(path), rules_path())
        return sources.real(path) in inputs or is_within(sources.real(path), project) or not is_library

    costs: dict[tuple[str, int, str], RecordCost] = {}
    # The largest units first, as evaluating one spares those that it includes.
    for keys in sorted(sources.units(), key=lambda keys: -len(keys.graph.statements)):
        unit, graph = reach.unit(keys), keys.graph
        outputs = [0] * len(graph.statements)
        for output, closure in zip(unit.outputs, unit.closures, strict=True):
            is_on_files = output.state is not None and output.state["record_key"] is None
            for position in range(len(outputs)) if closure is None or is_on_files else closure.members:
                outputs[position] |= bits[output.job.output]
        for position, source in enumerate(graph.sources):
            if is_own(source.path, source.name) and graph.statements[position].kind != "let":
                place = place_of(graph, position)
                cost = costs.setdefault((sources.real(place.file), place.line, place.name), RecordCost(place))
                cost.outputs |= outputs[position]
                cost.compiles |= unit.compiles[position]
                cost.made = cost.made or unit.made(position)
                if unit.compiles[position]:
                    cost.positions.append((unit, position))
    return [cost for _, cost in sorted(costs.items())]


def generator_seconds(survey: TreeSurvey, outputs: int) -> float:
    return round(sum(output.state["seconds"] for output in chosen(survey.outputs, outputs) if output.state), 3)
