"""Records in llvm-tblgen's two formats: its text, which `!repr` gives, and the JSON of `--dump-json`."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

from odsbuild.evaluator.definition import Database, Definition, printable
from odsbuild.evaluator.values import UNSET, BitOf, Bits, DagTerm, Def, Int, List, String, Term, Variable, joined

JSON_VERSION = 1


def field_text(record: Definition, name: str) -> str:
    field, value = record.fields[name], record.values[name]
    spelled = "code" if isinstance(value, String) and value.is_code else field.type
    return f"{'field ' * field.may_stay_open}{spelled} {name} = {value.show()};"


def record_text(record: Definition) -> str:
    bases = "".join(f" {cls.name}" for cls in record.lineage())
    names = sorted(record.fields, key=lambda name: not record.fields[name].may_stay_open)
    fields = joined([f"  {field_text(record, name)}\n" for name in names], "")
    comment = f"\t//{bases}" if bases else ""
    return f"{record.name} {{{comment}\n{fields}}}\n"


def json_document(database: Database, records: Iterable[Definition]) -> dict[str, Any]:
    instances: dict[str, list[str]] = {name: [] for name in sorted(database.classes)}
    document: dict[str, Any] = {"!instanceof": instances, "!tablegen_json_version": JSON_VERSION}
    known: dict[Term, Any] = {}
    for record in sorted(records, key=lambda record: record.name):
        name = _text(record.name)
        bases = [cls.name for cls in record.lineage()]
        for base in bases:
            instances[base].append(name)
        document[name] = {
            "!anonymous": record.anonymous,
            "!fields": [field_name for field_name, field in record.fields.items() if field.may_stay_open],
            "!locs": [f"{os.path.basename(source.path)}:{source.line(offset)}" for source, offset in record.places],
            "!name": name,
            "!superclasses": bases,
            **{field_name: _json_value(value, known) for field_name, value in sorted(record.values.items())},
        }
    return document


def _text(text: str) -> str:
    return text if text.isascii() else printable(text)


def _json_value(value: Term, known: dict[Term, Any]) -> Any:
    if isinstance(value, String):
        return _text(value.text)
    if isinstance(value, Int):
        return value.number
    if value is UNSET:
        return None
    if value not in known:
        if isinstance(value, (List, Bits)):
            known[value] = [_json_value(item, known) for item in value.items]
        else:
            known[value] = {**_json_parts(value, known), "printable": _text(value.show())}
    return known[value]


def _json_parts(value: Term, known: dict[Term, Any]) -> dict[str, Any]:
    if isinstance(value, Def):
        return {"def": _text(value.definition.name), "kind": "def"}
    if type(value) is Variable:
        return {"kind": "var", "var": value.name}
    if isinstance(value, BitOf) and isinstance(value.whole, Variable):
        return {"index": value.index, "kind": "varbit", "var": value.whole.name}
    if not isinstance(value, DagTerm):
        return {"kind": "complex"}
    arguments = [
        [_json_value(argument, known), name and _text(name)]
        for argument, name in zip(value.arguments, value.names, strict=True)
    ]
    named = {} if value.name is None else {"name": _text(value.name)}
    return {"args": arguments, "kind": "dag", **named, "operator": _json_value(value.operator, known)}
