"""Trait lists, which ops, types and attributes read in the same way."""

from __future__ import annotations

from collections.abc import Iterable

from odsbuild.evaluator.records import Record


def flatten_traits(traits: Iterable[Record]) -> list[Record]:
    """Each trait once, with lists opened and an interface's bases ahead of it."""
    seen: set[Record] = set()
    flat: list[Record] = []

    def visit(trait: Record) -> None:
        if trait in seen:
            return
        seen.add(trait)
        is_list = trait.is_a("TraitList")
        for inner in trait.records("traits") if is_list else trait.optional_records("baseInterfaces") or ():
            visit(inner)
        if not is_list:
            flat.append(trait)

    for trait in traits:
        visit(trait)
    return flat


def in_cpp_namespace(record: Record, name: str) -> str:
    """`name`, qualified with the record's cppNamespace if it has one."""
    namespace = record.optional_string("cppNamespace")
    return f"{namespace}::{name}" if namespace else name
