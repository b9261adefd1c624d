"""What each bang operator computes. The types of the operands were checked when it was parsed."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable

from odsbuild.tablegen.definition import brief
from odsbuild.tablegen.expressions import (
    Binder,
    Conditional,
    Fold,
    NameLookup,
    Operation,
    Operator,
    ShortCircuit,
    Ternary,
    cast,
    find_record,
)
from odsbuild.tablegen.limits import CHARACTERS_PER_STEP, EvaluationError, check_elements, check_length
from odsbuild.tablegen.posix_regex import Regex
from odsbuild.tablegen.printing import record_text
from odsbuild.tablegen.resolvers import Bindings, Resolver
from odsbuild.tablegen.types import INT, STRING, ListType, RecordType, Type
from odsbuild.tablegen.values import (
    BITS,
    INT_BITS,
    UNSET,
    Dag,
    Def,
    Int,
    List,
    String,
    Value,
    Variable,
    joined,
    wrap,
)

_DIGIT_RUN = re.compile(r"([0-9]+)")


def _operator(spelling: str, node: type[Operation] = Operation) -> Callable[[Fold], Operator]:
    return lambda fold: Operator(spelling, fold, node)


def _string(text: str, resolver: Resolver, is_code: bool = False) -> String:
    check_length(len(text))
    resolver.database.spend(len(text) // CHARACTERS_PER_STEP)
    return String(text, is_code)


def _list(items: list[Value], element: Type, resolver: Resolver) -> List:
    resolver.database.spend(len(items))
    return List(items, element)


def _number(value: Value) -> int | None:
    """Of an int proper: positions and counts do not convert from bits."""
    return value.number if isinstance(value, Int) and value.type is INT else None


# Integers


def _arithmetic(name: str, compute: Callable[[int, int], int], node: type[Operation] = Operation) -> Operator:
    def fold(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
        left, right = operands[0].as_int(), operands[1].as_int()
        return None if left is None or right is None else Int(wrap(compute(left, right)))

    return Operator(name, fold, node)


def _divide(left: int, right: int) -> int:
    if right == 0:
        raise EvaluationError("division by zero")
    quotient = abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)
    if quotient != wrap(quotient):
        raise EvaluationError(f"{left} / {right} does not fit in {INT_BITS} bits")
    return quotient


def _distance(count: int) -> int:
    if not 0 <= count < INT_BITS:
        raise EvaluationError(f"a shift by {count} is outside 0...{INT_BITS - 1}")
    return count


class _Or(ShortCircuit):
    __slots__ = ()
    decisive = -1


ADD = _arithmetic("add", operator.add)
SUB = _arithmetic("sub", operator.sub)
MUL = _arithmetic("mul", operator.mul)
DIV = _arithmetic("div", _divide)
AND = _arithmetic("and", operator.and_, ShortCircuit)
OR = _arithmetic("or", operator.or_, _Or)
XOR = _arithmetic("xor", operator.xor)
SHL = _arithmetic("shl", lambda left, right: left << _distance(right))
SRA = _arithmetic("sra", lambda left, right: left >> _distance(right))
SRL = _arithmetic("srl", lambda left, right: left % (1 << INT_BITS) >> _distance(right))


@_operator("not")
def NOT(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    number = operands[0].as_int()
    return None if number is None else Int(int(not number))


@_operator("logtwo")
def LOGTWO(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    number = operands[0].as_int()
    if number is not None and number <= 0:
        raise EvaluationError(f"!logtwo needs a positive number, not {number}")
    return None if number is None else Int(number.bit_length() - 1)


# Comparisons and choices


def _order(left: Value, right: Value) -> int | None:
    """Negative, zero or positive; None if they cannot be compared yet."""
    if isinstance(left, String) and isinstance(right, String):
        return (left.text > right.text) - (left.text < right.text)
    if isinstance(left, Def) and isinstance(right, Def):
        return int(left.definition is not right.definition)
    first, second = left.as_int(), right.as_int()
    return None if first is None or second is None else first - second


def _comparison(name: str, holds: Callable[[int, int], bool]) -> Operator:
    def fold(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
        order = _order(operands[0], operands[1])
        return None if order is None else BITS[holds(order, 0)]

    return Operator(name, fold)


EQ = _comparison("eq", operator.eq)
NE = _comparison("ne", operator.ne)
LT = _comparison("lt", operator.lt)
LE = _comparison("le", operator.le)
GT = _comparison("gt", operator.gt)
GE = _comparison("ge", operator.ge)


@_operator("if", Conditional)
def IF(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    truth = operands[0].as_int()
    return None if truth is None else operands[1 if truth else 2]


class _Cases(Ternary):
    """The operands are the conditions, then as many values."""

    __slots__ = ()

    def show(self) -> str:
        half = len(self.operands) // 2
        cases = [f"{self.operands[case].show()}: {self.operands[half + case].show()}" for case in range(half)]
        return f"!cond({joined(cases)})"


@_operator("cond", _Cases)
def COND(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    half = len(operands) // 2
    for case in range(half):
        truth = operands[case].as_int()
        if truth is None:
            return None
        if truth:
            return operands[half + case].convert(result) or cast(operands[half + case], result)
    raise EvaluationError("no condition of this !cond is true", "end it with a case `true: ...`")


@_operator("initialized")
def INITIALIZED(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    return Int(int(operands[0] is not UNSET)) if operands[0].concrete else None


# Records


class _Question(NameLookup):
    """Its subject is a type that it asks about, and not its own."""

    __slots__ = ()

    def __init__(self, operator: Operator, operands: list[Value], subject: Type) -> None:
        super().__init__(operator, operands, subject)
        self.type = subject.list if operator is INSTANCES else INT

    def is_complete(self) -> bool:
        return False


@_operator("!isa<{type}>({operands})", _Question)
def ISA(operands: list[Value], asked: Type, resolver: Resolver) -> Value | None:
    value = operands[0]
    if value is UNSET:
        return None
    if value.type.converts_to(asked):
        return Int(1)
    return Int(0) if value.concrete or not isinstance(asked, RecordType) else None


@_operator("!exists<{type}>({operands})", _Question)
def EXISTS(operands: list[Value], asked: Type, resolver: Resolver) -> Value | None:
    if not isinstance(operands[0], String):
        return None
    found = find_record(operands[0].text, resolver)
    if found is None:
        return Int(0) if resolver.final else None
    return Int(int(found.type.is_a(asked)))


@_operator("!instances<{type}>({operands})", _Question)
def INSTANCES(operands: list[Value], asked: Type, resolver: Resolver) -> Value | None:
    if not isinstance(operands[0], String) or (resolver.record is not None and not resolver.final):
        return None
    database = resolver.database
    database.spend(len(database.defs))
    regex = Regex(operands[0].text, database.spend)
    names = [name for name, each in database.defs.items() if each.type.is_a(asked) and regex.search(name)]
    return List([database.defs[name].reference for name in sorted(names, key=natural_order)], asked)


def natural_order(name: str) -> list[tuple[str, int, str]]:
    """The key by which tblgen sorts records: `N9` comes before `N10`."""
    order: list[tuple[str, int, str]] = []
    for index, part in enumerate(_DIGIT_RUN.split(name)):
        order += [("0", len(part), part)] if index % 2 else [(character, 0, "") for character in part]
    return order


# Strings


@_operator("strconcat")
def STRCONCAT(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    left, right = operands
    if isinstance(left, String) and isinstance(right, String):
        return _string(left.text + right.text, resolver, left.is_code or right.is_code)
    return None


@_operator("interleave")
def INTERLEAVE(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    items, separator = operands
    if not isinstance(items, List) or not isinstance(separator, String):
        return None
    texts = []
    is_code = False
    for item in items.items:
        if items.element is not STRING and item.as_int() is not None:
            texts.append(str(item.as_int()))
        elif items.element is STRING and isinstance(item, String):
            is_code |= item.is_code and bool(texts)
            texts.append(item.text)
        else:
            return None
    resolver.database.spend(len(texts))
    return _string(joined(texts, separator.text), resolver, is_code)


def _recased(name: str, change: Callable[[bytes], bytes]) -> Operator:
    def fold(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
        if not isinstance(operands[0], String):
            return None
        return _string(change(operands[0].text.encode("latin-1")).decode("latin-1"), resolver)

    return Operator(name, fold)


TOLOWER = _recased("tolower", bytes.lower)
TOUPPER = _recased("toupper", bytes.upper)


def _check_start(name: str, start: int, text: str) -> None:
    if not 0 <= start <= len(text):
        raise EvaluationError(f"!{name} starts at {start}, which is outside 0...{len(text)}")


@_operator("substr", Ternary)
def SUBSTR(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    whole, start, length = operands[0], _number(operands[1]), _number(operands[2])
    if not isinstance(whole, String) or start is None or length is None:
        return None
    _check_start("substr", start, whole.text)
    if length < 0:
        raise EvaluationError(f"!substr has the negative length {length}")
    return _string(whole.text[start : start + length], resolver, whole.is_code)


@_operator("find", Ternary)
def FIND(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    whole, part, start = operands[0], operands[1], _number(operands[2])
    if not isinstance(whole, String) or not isinstance(part, String) or start is None:
        return None
    _check_start("find", start, whole.text)
    resolver.database.spend(len(whole.text) // CHARACTERS_PER_STEP)
    return Int(whole.text.find(part.text, start))


@_operator("subst", Ternary)
def SUBST(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    old, new, whole = operands
    if isinstance(old, String) and isinstance(new, String) and isinstance(whole, String):
        if not old.text:
            raise EvaluationError("!subst of the empty string would never end")
        check_length(len(whole.text) + whole.text.count(old.text) * (len(new.text) - len(old.text)))
        return _string(whole.text.replace(old.text, new.text), resolver)
    if isinstance(old, Def) and isinstance(new, Def) and isinstance(whole, Def):
        return new if old.definition is whole.definition else whole
    if type(old) is Variable and type(new) is Variable and type(whole) is Variable:
        return Variable(new.name if old.name == whole.name else whole.name, result)
    return None


@_operator("match")
def MATCH(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    text, pattern = operands
    if not isinstance(text, String) or not isinstance(pattern, String):
        return None
    return BITS[Regex(pattern.text, resolver.database.spend).search(text.text)]


@_operator("repr")
def REPR(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    value = operands[0]
    if not value.concrete:
        return None
    text = record_text(value.definition) if isinstance(value, Def) else value.show()
    resolver.database.spend(value.size)
    return _string(text, resolver)


# Lists


def _length(value: Value) -> int | None:
    if isinstance(value, List):
        return len(value.items)
    if isinstance(value, Dag):
        return len(value.arguments)
    return len(value.text) if isinstance(value, String) else None


@_operator("size")
def SIZE(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    length = _length(operands[0])
    return None if length is None else Int(length)


@_operator("empty")
def EMPTY(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    length = _length(operands[0])
    return None if length is None else Int(int(not length))


def _filled(name: str, items: List) -> list[Value]:
    if not items.items:
        raise EvaluationError(f"!{name} of an empty list", "guard it with !if(!empty(...), ...)")
    return items.items


@_operator("head")
def HEAD(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    return _filled("head", operands[0])[0] if isinstance(operands[0], List) else None


@_operator("tail")
def TAIL(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    items = operands[0]
    return _list(_filled("tail", items)[1:], items.element, resolver) if isinstance(items, List) else None


@_operator("listconcat")
def LISTCONCAT(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    left, right = operands
    if isinstance(left, List) and isinstance(right, List):
        return _list(left.items + right.items, left.element, resolver)
    return None


@_operator("listsplat")
def LISTSPLAT(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    item, count = operands[0], _number(operands[1])
    if item is UNSET or count is None:
        return None
    if count < 0:
        raise EvaluationError(f"!listsplat has the negative count {count}")
    check_elements(count)
    return _list([item] * count, item.type, resolver)


@_operator("listremove")
def LISTREMOVE(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    items, unwanted = operands
    if not isinstance(items, List) or not isinstance(unwanted, List):
        return None
    resolver.database.spend(len(items.items) * (len(unwanted.items) + 1))
    return List(
        [item for item in items.items if all(_order(item, each) != 0 for each in unwanted.items)], items.element
    )


@_operator("listflatten")
def LISTFLATTEN(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    outer = operands[0]
    if not isinstance(outer, List):
        return None
    if not isinstance(outer.element, ListType):
        return outer
    items = []
    for inner in outer.items:
        if not isinstance(inner, List):
            return None
        items += inner.items
    return _list(items, outer.element.element, resolver)


@_operator("{0}[{1}]")
def ELEMENT(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    items, index = operands[0], _number(operands[1])
    if isinstance(items, List) and index is not None and 0 <= index < len(items.items):
        return items.items[index]
    return None


@_operator("{0}[{1}]")
def SLICE(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    items, indices = operands
    if not isinstance(items, List) or not isinstance(indices, List):
        return None
    picked = []
    for index in indices.items:
        item = ELEMENT.fold([items, index], items.element, resolver)
        if item is None:
            return None
        picked.append(item)
    return _list(picked, items.element, resolver)


def closed_range(first: int, last: int) -> range:
    check_elements(abs(last - first) + 1)
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)


@_operator("{0}...{1}")
def SPAN(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    first, last = _number(operands[0]), _number(operands[1])
    if first is None or last is None:
        return None
    return _list([Int(number) for number in closed_range(first, last)], INT, resolver)


@_operator("range", Ternary)
def RANGE(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    start, stop, step = map(_number, operands)
    if start is None or stop is None or step is None:
        return None
    if step == 0:
        raise EvaluationError("the step of !range is 0")
    check_elements(-((start - stop) // step))
    return _list([Int(number) for number in range(start, stop, step)], INT, resolver)


# Loops


def _substitute(body: Value, variable: Value, item: Value, resolver: Resolver) -> Value:
    assert isinstance(variable, Variable)
    resolver.database.spend(body.size)
    return body.resolve(Bindings(resolver.database, resolver.record, {variable.name: item}))


def _map_dag(dag: Dag, variable: Value, body: Value, resolver: Resolver) -> Dag:
    head = _substitute(body, variable, dag.operator, resolver)
    arguments = [
        _map_dag(each, variable, body, resolver)
        if isinstance(each, Dag)
        else _substitute(body, variable, each, resolver)
        for each in dag.arguments
    ]
    return Dag(head, dag.name, arguments, dag.names)


@_operator("!foreach({1}, {0}, {2})", Binder)
def FOREACH(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    items, variable, body = operands
    if isinstance(items, Dag):
        return _map_dag(items, variable, body, resolver)
    if isinstance(items, List) and isinstance(result, ListType):
        return List([_substitute(body, variable, item, resolver) for item in items.items], result.element)
    return None


@_operator("!filter({1}, {0}, {2})", Binder)
def FILTER(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    items, variable, body = operands
    if not isinstance(items, List) or not isinstance(result, ListType):
        return None
    kept = []
    for item in items.items:
        truth = _substitute(body, variable, item, resolver).as_int()
        if truth is None:
            return None
        if truth:
            kept.append(item)
    return List(kept, result.element)


class _Reduction(Binder):
    __slots__ = ()
    inputs = 2

    def is_complete(self) -> bool:
        return False


@_operator("foldl", _Reduction)
def FOLDL(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    total, items, total_variable, item_variable, body = operands
    if not isinstance(items, List):
        return None
    assert isinstance(total_variable, Variable) and isinstance(item_variable, Variable)
    for item in items.items:
        resolver.database.spend(body.size)
        bound = {total_variable.name: total, item_variable.name: item}
        total = body.resolve(Bindings(resolver.database, resolver.record, bound))
    return total


# Dags


def _dag(head: Value, name: str | None, arguments: list[Value], names: list[str | None], resolver: Resolver) -> Dag:
    resolver.database.spend(len(arguments))
    return Dag(head, name, arguments, names)


def _position(dag: Dag, key: Value) -> int | None:
    if isinstance(key, String):
        if key.text not in dag.names:
            raise EvaluationError(f"{brief(dag)} has no argument named '{key.text}'")
        return dag.names.index(key.text)
    index = _number(key)
    if index is not None and not 0 <= index < len(dag.arguments):
        raise EvaluationError(f"{brief(dag)} has no argument {index}")
    return index


@_operator("con")
def CON(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    left, right = operands
    if not isinstance(left, Dag) or not isinstance(right, Dag):
        return None
    heads = [head for head in (left.operator, right.operator) if head is not UNSET]
    if not all(isinstance(head, Def) for head in heads):
        return None
    if heads and _order(heads[0], heads[-1]):
        raise EvaluationError(f"!con needs equal operators, but has {brief(left)} and {brief(right)}")
    name = right.name if left.name is None else left.name
    return _dag(
        heads[0] if heads else UNSET, name, left.arguments + right.arguments, left.names + right.names, resolver
    )


@_operator("dag", Ternary)
def MAKE_DAG(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    head, arguments, names = operands
    lengths = {len(each.items) if isinstance(each, List) else -1 for each in (arguments, names) if each is not UNSET}
    if len(lengths) != 1 or -1 in lengths:
        return None
    unset: list[Value] = [UNSET] * lengths.pop()
    labels = names.items if isinstance(names, List) else unset
    if not all(label is UNSET or isinstance(label, String) for label in labels):
        return None
    items = arguments.items if isinstance(arguments, List) else unset
    return _dag(head, None, items, [label.text if isinstance(label, String) else None for label in labels], resolver)


@_operator("getdagop")
def GETDAGOP(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    dag = operands[0]
    if not isinstance(dag, Dag):
        return None
    if not dag.operator.type.is_a(result):
        raise EvaluationError(f"the operator of {brief(dag)} is not of type {result}")
    return dag.operator


@_operator("setdagop")
def SETDAGOP(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    dag, head = operands
    if isinstance(dag, Dag) and isinstance(head, Def):
        return _dag(head, None, dag.arguments, dag.names, resolver)
    return None


def _name_value(name: str | None) -> Value:
    return UNSET if name is None else String(name)


@_operator("getdagopname")
def GETDAGOPNAME(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    return _name_value(operands[0].name) if isinstance(operands[0], Dag) else None


@_operator("setdagopname")
def SETDAGOPNAME(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    dag, name = operands
    if isinstance(dag, Dag) and isinstance(name, String):
        return _dag(dag.operator, name.text, dag.arguments, dag.names, resolver)
    return None


@_operator("!getdagarg<{type}>({operands})")
def GETDAGARG(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    dag, key = operands
    if not isinstance(dag, Dag) or (index := _position(dag, key)) is None:
        return None
    return dag.arguments[index] if dag.arguments[index].type.converts_to(result) else UNSET


@_operator("getdagname")
def GETDAGNAME(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    dag, key = operands
    if not isinstance(dag, Dag) or (index := _position(dag, key)) is None:
        return None
    return _name_value(dag.names[index])


@_operator("setdagarg", Ternary)
def SETDAGARG(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    dag, key, argument = operands
    if not isinstance(dag, Dag) or (index := _position(dag, key)) is None:
        return None
    arguments = dag.arguments.copy()
    arguments[index] = argument
    return _dag(dag.operator, dag.name, arguments, dag.names, resolver)


@_operator("setdagname", Ternary)
def SETDAGNAME(operands: list[Value], result: Type, resolver: Resolver) -> Value | None:
    dag, key, name = operands
    if not isinstance(dag, Dag) or (index := _position(dag, key)) is None:
        return None
    names = dag.names.copy()
    names[index] = name.text if isinstance(name, String) else None
    return _dag(dag.operator, dag.name, dag.arguments, names, resolver)
