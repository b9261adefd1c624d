"""The public API: load records, and write emitters. docs/emitters.md is its manual. All other modules are internal."""

from odsbuild.emitters.context import Context, Emitter, EmitterError, emitter
from odsbuild.evaluator.evaluate import load_records
from odsbuild.evaluator.records import Argument, Dag, Location, Record, RecordError, Records, Unresolved, Value
from odsbuild.support.errors import OdsbuildError
from odsbuild.syntax.source import TableGenError

__all__ = [
    "Argument",
    "Context",
    "Dag",
    "Emitter",
    "EmitterError",
    "Location",
    "OdsbuildError",
    "Record",
    "RecordError",
    "Records",
    "TableGenError",
    "Unresolved",
    "Value",
    "emitter",
    "load_records",
]
