"""Classes and records as the evaluator holds them."""

from __future__ import annotations

from collections.abc import Hashable
from functools import cached_property
from typing import NamedTuple

from odsbuild.evaluator import limits
from odsbuild.evaluator.expressions import fit
from odsbuild.evaluator.limits import EvaluationError, OverLimitError
from odsbuild.evaluator.resolvers import Bindings, OwnFields, Resolver
from odsbuild.evaluator.types import STRING, BitsType, RecordType, Type, bits_type, record_type
from odsbuild.evaluator.values import UNSET, AnonymousName, Bits, Def, String, Term, Variable
from odsbuild.syntax.source import LimitError, Source, TableGenError, readable

Place = tuple[Source, int]

_BRIEF_LENGTH = 200
# Weights that keep steps in line with time and memory.
_STEPS_PER_RECORD = 50
_STEPS_PER_NAME_PART = 4
_STEPS_PER_MESSAGE = 200
_DEFINITIONS_SCANNED_PER_STEP = 8


def printable(text: str) -> str:
    """Text that is held one character per byte, decoded for a message."""
    return readable(text.encode("latin-1"))


def brief(value: Term) -> str:
    """A value as a message shows it, cut short if it is long."""
    text = value.show()
    return text if len(text) <= _BRIEF_LENGTH else text[:_BRIEF_LENGTH] + "..."


def described(value: Term) -> str:
    """A value and its type, as a message shows them."""
    return "?" if value is UNSET else f"{brief(value)} ({value.type})"


def _misfit(field: str, declared: Type, value: Term) -> str:
    return f"{declared} field '{field}' cannot hold {described(value)}"


def located(error: EvaluationError, *places: Place) -> TableGenError:
    """The error for the user: at the first place, with a note for each of the others."""
    kind = LimitError if isinstance(error, OverLimitError) else TableGenError
    result = kind(printable(error.message), *places[0], hint=printable(error.hint))
    for source, offset in places[1:]:
        result.details += f"\n{source.where(offset)}: note: instantiated from here"
    return result


class Field(NamedTuple):
    """The declaration of a field: all but its value."""

    type: Type
    place: Place  # where it was last set
    may_stay_open: bool = False  # declared with `field`


class TemplateParameter(NamedTuple):
    """A template argument of a class or a multiclass, as it is declared."""

    variable: Variable
    default: Term
    place: Place


class Check(NamedTuple):
    """An `assert`, or with no condition a `dump`."""

    place: Place
    condition: Term | None
    message: Term

    def resolve(self, resolver: Resolver) -> Check:
        return Check(self.place, self.condition and self.condition.resolve(resolver), self.message.resolve(resolver))


class Template:
    """What a class and a multiclass share: a name and template arguments."""

    def __init__(self, name: str, separator: str) -> None:
        self.name = name
        self.prefix = name + separator
        self.parameters: dict[str, TemplateParameter] = {}  # by unqualified name
        self.own_name = Variable(self.prefix + "NAME", STRING)
        self.ordered: list[TemplateParameter] = []

    def bind(self, labels: tuple[int | str, ...], arguments: list[Term]) -> dict[str, Term]:
        values = {parameter.variable.name: parameter.default for parameter in self.ordered}
        for label, argument in zip(labels, arguments, strict=True):
            values[self.ordered[label].variable.name if isinstance(label, int) else label] = argument
        return values


class Definition:
    """A record, or a class. `values` and `fields` have the same keys, and share their entries with the bases."""

    def __init__(self, name: Term, places: tuple[Place, ...], number: int, anonymous: bool = False) -> None:
        self.name_value = name
        self.places = places  # its own, then each defm that it came through
        self.number = number
        self.anonymous = anonymous
        self.parents: list[Class] = []
        self.ancestors: dict[Definition, None] = {}
        self.values: dict[str, Term] = {}
        self.fields: dict[str, Field] = {}
        self.checks: list[Check] = []
        self.arguments: dict[int | str, Term] = {}  # of `Class<arguments>`

    @property
    def name(self) -> str:
        name = self.name_value
        return name.text if isinstance(name, String) else name.show()

    @property
    def type(self) -> RecordType:
        return self.parents[0].instance_type if len(self.parents) == 1 else record_type(self.parents)

    @cached_property
    def reference(self) -> Def:
        return Def(self)

    def lineage(self) -> list[Class]:
        """All the superclasses: each after its own bases, as often as it is inherited."""
        return [cls for parent in self.parents for cls in (*parent.lineage(), parent)]

    def copy(self, number: int) -> Definition:
        twin = Definition(self.name_value, self.places, number, self.anonymous)
        twin.parents = self.parents.copy()
        twin.ancestors = self.ancestors
        twin.values = self.values.copy()
        twin.fields = self.fields.copy()
        twin.checks = self.checks.copy()
        return twin

    def declare(self, name: str, field: Field, value: Term) -> None:
        """Add a field. One that is declared again keeps its first type."""
        first = self.fields.get(name, field)
        fitted = fit(value, first.type)
        if fitted is None:
            raise EvaluationError(f"field '{name}' is declared as {field.type}, but it is already a {first.type}")
        self.values[name] = fitted
        self.fields[name] = first if first is field else Field(first.type, field.place, first.may_stay_open)

    def assign(self, name: str, bits: list[int], value: Term, place: Place) -> None:
        field = self.fields[name]
        if bits:
            value = self._with_bits(name, bits, value)
        elif isinstance(value, Variable) and value.name == name:
            raise EvaluationError(f"field '{name}' is set to itself")
        fitted = fit(value, field.type)
        if fitted is None:
            raise EvaluationError(_misfit(name, field.type, value))
        self.values[name] = fitted
        self.fields[name] = Field(field.type, place, field.may_stay_open)

    def _with_bits(self, name: str, bits: list[int], value: Term) -> Term:
        current = self.values[name]
        if not isinstance(current, Bits):
            raise EvaluationError(f"field '{name}' is a {self.fields[name].type}, so it has no bits to set")
        given = fit(value, bits_type(len(bits)))
        if given is None:
            raise EvaluationError(f"{len(bits)} bits of '{name}' cannot hold {described(value)}")
        if len(set(bits)) < len(bits):
            raise EvaluationError(f"a bit of '{name}' is set twice")
        if max(bits) >= len(current.items):
            raise EvaluationError(f"field '{name}' is a {current.type}, so it has no bit {max(bits)}")
        items = current.items.copy()
        for index, target in enumerate(bits):
            items[target] = given.bit(index)
        return Bits(items)

    def take_fields(self, cls: Class) -> None:
        if self.values.keys().isdisjoint(cls.values):
            self.values.update(cls.values)
            self.fields.update(cls.fields)
        else:
            for name, value in cls.values.items():
                self.declare(name, cls.fields[name], value)
        if cls.checks:
            self.checks = self.checks + cls.checks

    def add_parent(self, cls: Class) -> None:
        self.ancestors = {**self.ancestors, **cls.with_ancestors} if self.parents else cls.with_ancestors
        self.parents.append(cls)
        cls.is_inherited = True

    def resolve(self, resolver: Bindings | OwnFields) -> None:
        values = self.values
        if isinstance(resolver, Bindings):
            unaffected = resolver.values.keys().isdisjoint
            names = [name for name, value in values.items() if value.free and not unaffected(value.free)]
        else:
            names = [name for name, value in values.items() if not value.concrete]
        steps = len(values) + _STEPS_PER_NAME_PART * self.name_value.size
        try:
            self.name_value = self.name_value.resolve(resolver)
            for name in names:
                value = values[name]
                steps += value.size
                value = value.resolve(resolver)
                declared = self.fields[name].type
                if value.type is not declared or isinstance(declared, BitsType):
                    fitted = fit(value, declared)
                    if fitted is None:
                        raise EvaluationError(_misfit(name, declared, value))
                    steps += fitted.size
                    value = fitted
                values[name] = value
            if self.checks:
                steps += len(self.checks)
                self.checks = [check.resolve(resolver) for check in self.checks]
            resolver.database.spend(steps)
        except EvaluationError as error:
            raise located(error, *self.places) from None


class Class(Definition):
    """A `class`: a definition with template arguments, from which records and other classes derive."""

    def __init__(self, name: str, place: Place) -> None:
        super().__init__(String(name), (place,), 0)
        self.template = Template(name, ":")
        self.record_types: dict[tuple[Class, ...], RecordType] = {}
        self.instance_type = record_type([self])
        self.with_ancestors: dict[Definition, None] = {self: None}
        self.lineage_length = 0
        self.is_inherited = False

    def add_parent(self, cls: Class) -> None:
        super().add_parent(cls)
        self.with_ancestors = {**self.ancestors, self: None}
        self.lineage_length += cls.lineage_length + 1
        if self.lineage_length > limits.MAX_SUPERCLASSES:
            raise OverLimitError("the number of superclasses", limits.MAX_SUPERCLASSES)


class Database:
    """The classes and records that one input defines, and the messages that evaluating it gave."""

    def __init__(self, token_count: int) -> None:
        self.classes: dict[str, Class] = {}
        self.defs: dict[str, Definition] = {}
        self.messages: list[str] = []  # warnings, and what `dump` printed
        self.unused_arguments: set[str] = set()  # the messages that a flag turns off
        self._instances: dict[Hashable, Def] = {}
        self._records_made = 0
        self._anonymous_names = 0
        self._depth = 0
        self._allowance = self._steps_left = limits.BASE_STEPS + limits.STEPS_PER_TOKEN * token_count

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OverLimitError("the number of evaluation steps", self._allowance, "look for a runaway loop")

    def next_number(self) -> int:
        self.spend(_STEPS_PER_RECORD)
        self._records_made += 1
        if self._records_made > limits.MAX_RECORDS:
            raise OverLimitError("the number of records", limits.MAX_RECORDS, "look for a runaway loop")
        return self._records_made

    def anonymous_name(self) -> AnonymousName:
        self._anonymous_names += 1
        return AnonymousName(self._anonymous_names - 1)

    def instantiate(
        self, key: Hashable, cls: Class, labels: tuple[int | str, ...], arguments: list[Term], place: Place
    ) -> Def:
        """The anonymous record for `Class<arguments>`. Equal instantiations share one record."""
        known = self._instances.get(key)
        if known is not None:
            return known
        if self._depth >= limits.MAX_INSTANTIATION_DEPTH:
            hint = f"give the recursion of '{cls.name}' an end, with !if"
            raise OverLimitError("the depth of class instantiation", limits.MAX_INSTANTIATION_DEPTH, hint)
        self._depth += 1
        record = Definition(String(self.anonymous_name().text), (place,), self.next_number(), anonymous=True)
        record.arguments = dict(zip(labels, arguments, strict=True))
        record.take_fields(cls)
        record.resolve(Bindings(self, record, cls.template.bind(labels, arguments)))
        record.add_parent(cls)
        record.resolve(OwnFields(self, record, {}))
        self._depth -= 1
        self.add(record)
        self.run_checks(record.checks, record)
        reference = self._instances[key] = record.reference
        return reference

    def add(self, record: Definition) -> None:
        first = self.defs.setdefault(record.name, record)
        if first is not record:
            source, offset = first.places[-1]
            error = located(
                EvaluationError(f"a second record called '{record.name}'", "rename one of them"), *record.places
            )
            error.details += f"\n{source.where(offset)}: note: the first definition"
            raise error

    def run_checks(self, checks: list[Check], record: Definition | None = None) -> None:
        for place, condition, message in sorted(checks, key=lambda check: check.condition is None):
            places = (place, *(record.places if record else ()))
            if condition is None:
                if not isinstance(message, String):
                    problem = f"dump needs a string, not {described(message)}"
                    raise located(EvaluationError(problem, "wrap it in !repr"), *places)
                self.report("note", message.text, place)
            elif condition.as_int() is None:
                raise located(EvaluationError(f"assert needs an integer or bit, not {described(condition)}"), *places)
            elif not condition.as_int():
                text = message.text if isinstance(message, String) else brief(message)
                raise located(EvaluationError(f"this assert does not hold: {text}"), *places)

    def report(self, severity: str, text: str, place: Place) -> None:
        source, offset = place
        self.spend(_STEPS_PER_MESSAGE + len(text))
        self.messages.append(f"{source.where(offset)}: {severity}: {printable(text)}\n{source.excerpt(offset)}")

    def refresh_ancestors(self, cls: Class) -> None:
        """Work out the superclasses of all that derives from `cls` again, now that it has got bases of its own."""
        self.spend((len(self.classes) + len(self.defs)) // _DEFINITIONS_SCANNED_PER_STEP)
        for each in [each for each in (*self.classes.values(), *self.defs.values()) if cls in each.ancestors]:
            each.ancestors = dict.fromkeys(each.lineage())
            self.spend(len(each.ancestors))
            if isinstance(each, Class):
                each.with_ancestors = {**each.ancestors, each: None}
