"""The warnings that mlir-tblgen gives for uses of records marked `Deprecated`."""

from __future__ import annotations

from odsbuild.evaluator.definition import Database, Definition, printable
from odsbuild.evaluator.values import DagTerm, Def, List, String, Term

_REASON_FIELD = "odsDeprecated"


def deprecated_uses(database: Database) -> list[str]:
    """One for each field of a named record that leads to a deprecated one through anonymous records alone."""
    if not any(_reason(record) is not None for record in database.defs.values()):
        return []
    # What a record uses is complete before it is, so one pass in order is enough.
    reached: dict[Definition, list[Definition]] = {}
    warnings = []
    for record in database.defs.values():
        uses = [used for value in record.values.values() for used in _deprecated_in(value, reached)]
        own = [record] if _reason(record) is not None else []
        reached[record] = list(dict.fromkeys(own + uses)) if record.anonymous else own
        source, offset = record.places[0]
        for used in () if record.anonymous else uses:
            heading = f"{source.where(offset)}: warning: '{printable(record.name)}' uses the deprecated"
            warnings.append(f"{heading} '{printable(used.name)}': {_reason(used)}\n{source.excerpt(offset)}")
    return list(dict.fromkeys(warnings))


def _reason(record: Definition) -> str | None:
    reason = record.values.get(_REASON_FIELD)
    return printable(reason.text) if isinstance(reason, String) else None


def _deprecated_in(value: Term, reached: dict[Definition, list[Definition]]) -> list[Definition]:
    if isinstance(value, Def):
        return reached.get(value.definition, [])
    parts = value.items if isinstance(value, List) else value.arguments if isinstance(value, DagTerm) else ()
    return [used for part in parts for used in _deprecated_in(part, reached)]
