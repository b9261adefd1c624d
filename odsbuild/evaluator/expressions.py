"""Expressions that wait for a variable, and conversion between types."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING

from odsbuild.evaluator.limits import EvaluationError
from odsbuild.evaluator.resolvers import Resolver, Shadowed
from odsbuild.evaluator.types import STRING, BitsType, RecordType, Type
from odsbuild.evaluator.values import (
    Bits,
    Compound,
    Def,
    Int,
    String,
    Term,
    are_complete,
    resolve_all,
    show_all,
)

if TYPE_CHECKING:
    from odsbuild.evaluator.definition import Class, Definition, Place

# From the operands and the operator's type, the result; None while it cannot be computed.
Fold = Callable[[list[Term], Type, Resolver], Term | None]


class Operator:
    """A bang operator, such as `!add`. `spelling` is a format of {operands}, {type}, and each operand by number."""

    __slots__ = ("fold", "node", "spelling")

    def __init__(self, spelling: str, fold: Fold, node: type[Operation] | None = None) -> None:
        self.spelling = spelling if "{" in spelling else f"!{spelling}({{operands}})"
        self.fold = fold
        self.node = node or Operation

    def apply(self, operands: list[Term], subject: Type, resolver: Resolver) -> Term:
        return self.fold(operands, subject, resolver) or self.node(self, operands, subject)


class Operation(Compound):
    """A call of an operator that could not be folded yet.

    `subject` is its type, or else the type that it asks about.
    """

    __slots__ = ("operands", "operator", "subject")

    def __init__(self, operator: Operator, operands: list[Term], subject: Type) -> None:
        self.operator = operator
        self.operands = operands
        self.subject = self.type = subject
        self._measure(operands)
        self.concrete = False

    def show(self) -> str:
        spelling = self.operator.spelling
        if "{operands}" in spelling:
            return spelling.format(operands=show_all(self.operands), type=self.subject)
        return spelling.format(*[operand.show() for operand in self.operands])

    def resolve(self, resolver: Resolver) -> Term:
        operands = [operand if operand.concrete else operand.resolve(resolver) for operand in self.operands]
        return self if operands == self.operands else self.operator.apply(operands, self.subject, resolver)

    def _with(self, operands: list[Term], resolver: Resolver) -> Term:
        return self if operands == self.operands else self.operator.apply(operands, self.subject, resolver)


class Ternary(Operation):
    """A call of an operator with three operands or more. It is complete only if they all are."""

    __slots__ = ()

    def is_complete(self) -> bool:
        return are_complete(self.operands)


class NameLookup(Operation):
    """A call that looks records up by name. The final pass gives it another try."""

    __slots__ = ()

    def resolve(self, resolver: Resolver) -> Term:
        operands = resolve_all(self.operands, resolver)
        if operands is not self.operands:
            return self.operator.apply(operands, self.subject, resolver)
        return (resolver.final and self.operator.fold(operands, self.subject, resolver)) or self


class Conditional(Ternary):
    """A call of `!if`. It resolves only the branch that it takes, which is what ends a recursion."""

    __slots__ = ()

    def resolve(self, resolver: Resolver) -> Term:
        condition, then, otherwise = self.operands
        condition = condition.resolve(resolver)
        truth = condition.as_int()
        if truth is None:
            return self._with([condition, then.resolve(resolver), otherwise.resolve(resolver)], resolver)
        taken = then if truth else otherwise
        return taken if taken.concrete else taken.resolve(resolver)


class ShortCircuit(Operation):
    """A call of `!and` or `!or`. A first operand of 0, or for `!or` of -1, leaves the second unevaluated."""

    __slots__ = ()
    decisive = 0

    def resolve(self, resolver: Resolver) -> Term:
        first = self.operands[0].resolve(resolver)
        if first.as_int() == self.decisive:
            return Int(self.decisive)
        return self._with([first, self.operands[1].resolve(resolver)], resolver)


class Binder(Ternary):
    """A call that binds variables, such as `!foreach`. The operands are the inputs, those variables, and the body."""

    __slots__ = ("_bound",)
    inputs = 1

    def __init__(self, operator: Operator, operands: list[Term], subject: Type) -> None:
        super().__init__(operator, operands, subject)
        self._bound = tuple([name for variable in operands[self.inputs : -1] for name in variable.free])
        self.free = operands[-1].free.difference(self._bound).union(*[each.free for each in operands[: self.inputs]])

    def resolve(self, resolver: Resolver) -> Term:
        operands = self.operands
        inputs = resolve_all(operands[: self.inputs], resolver)
        body = operands[-1].resolve(Shadowed(resolver, self._bound, resolver.final))
        return self._with([*inputs, *operands[self.inputs : -1], body], resolver)


class FieldOf(Compound):
    """`record.field`, while the record or the field's value is not known yet."""

    __slots__ = ("field", "record")

    def __init__(self, record: Term, field: str, declared: Type) -> None:
        self.record = record
        self.field = field
        self.type = declared
        self._measure((record,))
        self.concrete = False

    def show(self) -> str:
        return f"{self.record.show()}.{self.field}"

    def resolve(self, resolver: Resolver) -> Term:
        record = self.record.resolve(resolver)
        return self if record is self.record else field_of(record, self.field, self.type, resolver)


def field_of(record: Term, field: str, declared: Type, resolver: Resolver) -> Term:
    if isinstance(record, Def):
        if record.definition is resolver.record:
            raise EvaluationError(f"'{record.show()}' reads its own field '{field}' by name", f"write just {field}")
        value = record.definition.values.get(field)
        if value is None:
            raise EvaluationError(f"'{record.show()}' has no field '{field}'")
        if value.concrete:
            return value
    return FieldOf(record, field, field_type(record, field) or declared)


def field_type(record: Term, field: str) -> Type | None:
    if isinstance(record, Def):
        owners: tuple[Definition, ...] = (record.definition,)
    else:
        owners = record.type.classes if isinstance(record.type, RecordType) else ()
    for owner in owners:
        if field in owner.fields:
            return owner.fields[field].type
    return None


class Instance(Compound):
    """`Class<arguments>`, which becomes an anonymous record once no argument waits for a variable."""

    __slots__ = ("arguments", "cls", "labels", "place")

    def __init__(self, cls: Class, labels: tuple[int | str, ...], arguments: list[Term], place: Place) -> None:
        self.cls = cls
        self.labels = labels  # each argument's position, or its name
        self.arguments = arguments
        self.place = place
        self.type = cls.instance_type
        self._measure(arguments)
        self.concrete = False

    def show(self) -> str:
        labels = [label if isinstance(label, int) else f'"{label}"' for label in self.labels]
        arguments = [f"{label}: {argument.show()}" for label, argument in zip(labels, self.arguments, strict=True)]
        return f"{self.cls.name}<{', '.join(arguments)}>"

    def resolve(self, resolver: Resolver) -> Term:
        arguments = resolve_all(self.arguments, Shadowed(resolver, (), False) if resolver.final else resolver)
        return self if arguments is self.arguments else instance(self.cls, self.labels, arguments, self.place, resolver)


def instance(
    cls: Class, labels: tuple[int | str, ...], arguments: list[Term], place: Place, resolver: Resolver
) -> Term:
    key: list[Hashable] = [cls, labels]
    for argument in arguments:
        if argument.free:
            return Instance(cls, labels, arguments, place)
    size = 0
    for argument in arguments:
        key.append(argument.key())
        size += argument.size
    resolver.database.spend(size)
    return resolver.database.instantiate(tuple(key), cls, labels, arguments, place)


def _cast(operands: list[Term], target: Type, resolver: Resolver) -> Term | None:
    value = operands[0]
    if target is STRING:
        if isinstance(value, Def):
            return String(value.definition.name)
        number = value.as_int()
        if number is not None:
            return String(str(number))
    elif isinstance(target, RecordType) and isinstance(value, String):
        found = find_record(value.text, resolver)
        if found is None:
            if resolver.final:
                raise EvaluationError(f"there is no record named '{value.text}'", "define it before it is used")
            return None
        if not found.type.is_a(target):
            raise EvaluationError(f"cannot cast '{value.text}' to {target}: its type is {found.type}")
        return found.reference
    converted = value.convert(target)
    resolver.database.spend((converted or value).size)
    return converted


def find_record(name: str, resolver: Resolver) -> Definition | None:
    """The record of this name, if there is one.

    A record finds itself only in the final pass, when its type is known.
    """
    found = resolver.database.defs.get(name)
    if found is None and resolver.final and resolver.record is not None and resolver.record.name == name:
        return resolver.record
    return found


CAST = Operator("!cast<{type}>({operands})", _cast, NameLookup)


def cast(value: Term, target: Type) -> Term | None:
    """The implicit conversion of an initialiser or argument. What cannot be checked yet is checked when it resolves."""
    if value.type is target or value.type.is_a(target):
        return value
    converted = value.convert(target)
    if converted is None and value.type.converts_to(target):
        return NameLookup(CAST, [value], target)
    return converted


def fit(value: Term, declared: Type) -> Term | None:
    """The value as a field of this type holds it, or None if it cannot. A field of bits holds its bits one by one."""
    fitted = cast(value, declared)
    if fitted is not None and isinstance(declared, BitsType) and not isinstance(fitted, Bits):
        return Bits([fitted.bit(index) for index in range(declared.width)])
    return fitted
