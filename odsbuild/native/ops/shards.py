"""Shards: which one holds an op, and the hooks through which MLIR's `add_sharded_ops` registers each."""

from __future__ import annotations

from odsbuild.evaluator.records import Record
from odsbuild.native import dialect
from odsbuild.native.cpp import block, lines, namespace
from odsbuild.native.ops.reading import operation_name, qualified_class_name
from odsbuild.support.hashing import digest_fields


def shard_of(name: str, count: int) -> int:
    """The shard of the operation called `name`. It depends on no other op."""
    return int(digest_fields(name), 16) % count


def split_into_shards(records: list[Record], count: int) -> list[list[Record]]:
    shards: list[list[Record]] = [[] for _ in range(count)]
    for record in records:
        shards[shard_of(operation_name(record), count)].append(record)
    return shards


class RegistrationHooks:
    """`registerXOperations`, which a dialect's `initialize` calls, and the numbered function of each shard."""

    def __init__(self, records: list[Record], count: int) -> None:
        owner = records[0].record("opDialect")
        self._namespace = owner.string("cppNamespace")
        self._name = f"register{dialect.class_name(owner)}Operations"
        self._parameters = f"({dialect.qualified_class_name(owner)} *dialect)"
        self._count = count

    def declarations(self) -> str:
        return namespace(self._namespace, (f"{self._head(index)};" for index in (None, *range(self._count))))

    def definitions(self, index: int, records: list[Record]) -> str:
        """The function of one shard, which holds these ops. The first shard also has the one that calls them all."""
        calls = (f"{self._name}{each}(dialect);" for each in range(self._count))
        inserts = (f"::mlir::RegisteredOperationName::insert<{qualified_class_name(op)}>(*dialect);" for op in records)
        own = block(self._head(index), lines(inserts) or "(void)dialect;")
        return namespace(self._namespace, block(self._head(None), calls) if index == 0 else None, own)

    def _head(self, index: int | None) -> str:
        return f"void {self._name}{'' if index is None else index}{self._parameters}"
