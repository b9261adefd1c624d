"""Records as an emitter sees them: nothing shows that its key does not cover."""

from __future__ import annotations

from odsbuild.evaluator import values
from odsbuild.evaluator.definition import Database, Definition, Place
from odsbuild.evaluator.records import Location, Record, Records
from odsbuild.support.hashing import digest_fields

_NAME_DIGITS = 16


class UndeclaredReadError(BaseException):
    """An emitter read what it had not declared. Its own `except Exception` does not catch this."""

    def __init__(self, what: str, hint: str) -> None:
        super().__init__(f"{what}, which it does not declare")
        self.hint = hint


class VisibleRecords(Records):
    """The records of one input as an emitter sees them, and a digest of each."""

    def __init__(self, database: Database, *, locations: bool) -> None:
        super().__init__(database)
        self._locations = locations
        self._digests: dict[Definition, str] = {}
        self._texts: dict[values.Term, tuple[str, list[Definition]]] = {}

    def name_of(self, definition: Definition) -> str:
        """An anonymous record is named by its content: its number would change with unrelated edits."""
        if definition.anonymous:
            return f"anonymous_x{self.digest(definition)[:_NAME_DIGITS]}"
        return super().name_of(definition)

    def locate(self, place: Place) -> Location:
        if not self._locations:
            raise UndeclaredReadError("it reads a location", "give it `locations=True`")
        return super().locate(place)

    def digest_all(self, records: list[Record]) -> str:
        return digest_fields(*[self.digest(record.definition) for record in records])

    def digest(self, root: Definition) -> str:
        """A hash of the record and of all that it refers to."""
        if root not in self._digests:
            self._digest_reachable(root)
        return self._digests[root]

    def _digest_reachable(self, root: Definition) -> None:
        """Records may refer to each other in a ring, so this hashes by strongly connected component (Tarjan)."""
        done = self._digests
        content = {root: self._content(root)}
        order = {root: 0}
        lowest = {root: 0}
        unfinished = [root]
        path = [(root, iter(content[root][1]))]
        while path:
            record, references = path[-1]
            for target in references:
                if target in done:
                    continue
                if target in order:
                    lowest[record] = min(lowest[record], order[target])
                    continue
                content[target] = self._content(target)
                order[target] = lowest[target] = len(unfinished)
                unfinished.append(target)
                path.append((target, iter(content[target][1])))
                break
            else:
                path.pop()
                if lowest[record] == order[record]:
                    self._digest_component(unfinished[order[record] :], content)
                    del unfinished[order[record] :]
                else:
                    lowest[path[-1][0]] = min(lowest[path[-1][0]], lowest[record])

    def _digest_component(
        self, members: list[Definition], content: dict[Definition, tuple[str, list[Definition]]]
    ) -> None:
        done = self._digests
        if len(members) > 1:
            members.sort(key=lambda member: member.number)
        for index, member in enumerate(members):
            done[member] = str(index)
        whole = digest_fields(
            *[content[member][0] + ",".join([done[target] for target in content[member][1]]) for member in members]
        )
        for index, member in enumerate(members):
            done[member] = digest_fields(whole, str(index)) if index else whole

    def _content(self, record: Definition) -> tuple[str, list[Definition]]:
        """The record's own text, with a mark for each reference, and the records referred to."""
        parts = ["" if record.anonymous else repr(record.name), record.type.name]
        parts += [cls.name for cls in record.ancestors]
        references: list[Definition] = []
        fields, known = record.fields, self._texts
        for name, value in record.values.items():
            text, targets = known.get(value) or self._text(value)
            parts += (name, fields[name].type.name, text)
            references += targets
        # Instances with equal fields are still two records if their arguments were spelled differently.
        for label, value in record.arguments.items():
            text, targets = self._text(value)
            parts += (str(label), text)
            references += targets
        if self._locations:
            places = (record.places[0], *(field.place for field in fields.values()))
            parts += [source.where(offset) for source, offset in places]
        return digest_fields(" ".join(parts)), references

    def _text(self, value: values.Term) -> tuple[str, list[Definition]]:
        if value in self._texts:
            return self._texts[value]
        inner: list[values.Term] = []
        targets = []
        if isinstance(value, values.Def):
            text, targets = "@", [value.definition]
        elif isinstance(value, values.String):
            text = ("code " if value.is_code else "string ") + digest_fields(value.text)
        elif isinstance(value, (values.List, values.Bits)):
            text, inner = value.type.name, value.items
        elif isinstance(value, values.DagTerm):
            text, inner = repr((value.name, value.names)), [value.operator, *value.arguments]
        else:
            text = repr(value.show())
        if inner:
            items = [self._text(item) for item in inner]
            text = digest_fields(text, *[item[0] for item in items])
            targets = [target for item in items for target in item[1]]
        self._texts[value] = text, targets
        return text, targets
