"""The parser of the bang operators, which also checks the types of their operands."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from odsbuild.evaluator.definition import described
from odsbuild.evaluator.expressions import CAST, Operator
from odsbuild.evaluator.operators import dags, lists, lookups, numbers, strings
from odsbuild.evaluator.scopes import Scope
from odsbuild.evaluator.types import ANY_RECORD, BIT, DAG, INT, STRING, ListType, RecordType, Type, common_type
from odsbuild.evaluator.values import INT_BITS, UNSET, Int, List, String, Term, Variable
from odsbuild.syntax.source import TableGenError

if TYPE_CHECKING:
    from odsbuild.evaluator.value_parser import ValueParser


class _Call:
    """One use of an operator, from its name to its closing parenthesis."""

    def __init__(self, parser: ValueParser, operator: Operator, expected: Type | None) -> None:
        self.parser = parser
        self.operator = operator
        self.expected = expected
        self.start = self.operand_start = parser.at
        self.name = parser.peek()
        self._separator = "("
        parser.at += 1

    def type_argument(self) -> Type:
        parser = self.parser
        if parser.tokens[parser.at : parser.at + 2] == ["<", "code"]:
            raise parser.error(f"{self.name} cannot take `code` as its type", parser.at + 1, "write `string`")
        return parser.type_argument()

    def separator(self) -> None:
        self.parser.expect(self._separator, f"in {self.name}")
        self._separator = ","
        self.operand_start = self.parser.at

    def has_more(self) -> bool:
        return self.parser.peek() == ","

    def operand(self, expected: Type | None = None) -> Term:
        self.separator()
        return self.parser.value(expected)

    def typed_operand(self, expected: Type | None = None) -> Term:
        value = self.operand(expected)
        if value is UNSET:
            raise self.parser.error(f"{self.name} cannot take ?", self.start)
        return value

    def operand_like(self, wanted: Type) -> tuple[Term, Type]:
        """An operand, and the type that it has in common with `wanted`."""
        value = self.typed_operand(wanted)
        shared = common_type(wanted, value.type)
        if shared is None:
            raise self.mismatch(str(wanted), value)
        return value, shared

    def operand_of(self, *allowed: Type, may_be_unset: bool = False) -> Term:
        value = self.operand()
        if value.type not in allowed and not (may_be_unset and value is UNSET):
            raise self.mismatch(" or ".join(map(str, allowed)), value)
        return value

    def list_operand(self) -> tuple[Term, Type]:
        """An operand, and the type of its elements."""
        value = self.operand()
        if not isinstance(value.type, ListType):
            raise self.mismatch("a list", value, self.parser.at)
        return value, value.type.element

    def variable(self, declared: Type | None = None) -> Variable:
        self.separator()
        parser = self.parser
        name = parser.name(f"the name of a variable in {self.name}")
        record = parser.resolver.record
        if name in parser.bound or (record is not None and name in record.fields):
            raise parser.error(f"'{name}' is already a field or a variable here", hint="choose another name")
        return Variable(name, declared or INT)

    def body(self, variables: list[Variable], expected: Type | None = None) -> Term:
        parser = self.parser
        parser.scope = Scope(parser.scope)
        parser.scope.variables = {variable.name: variable for variable in variables}
        parser.bound += [variable.name for variable in variables]
        value = self.operand(expected)
        del parser.bound[-len(variables) :]
        parser.scope = parser.scope.parent or parser.scope
        return value

    def mismatch(self, wanted: str, value: Term, at: int | None = None) -> TableGenError:
        return self.parser.error(f"{self.name} needs {wanted}, not {described(value)}", at or self.operand_start)

    def check_result(self, result: Type) -> None:
        if self.expected is not None and not result.converts_to(self.expected):
            raise self.parser.error(f"{self.name} gives {result} where {self.expected} is needed", self.start)

    def close(self) -> None:
        if self.has_more():
            raise self.parser.error(f"{self.name} has too many operands", self.start)
        self.parser.expect(")", f"to close {self.name}")

    def apply(self, operands: list[Term], result: Type) -> Term:
        return self.operator.apply(operands, result, self.parser.resolver)

    def finish(self, operands: list[Term], result: Type) -> Term:
        self.close()
        return self.apply(operands, result)

    def finish_chain(self, operands: list[Term], result: Type) -> Term:
        """Close a call that takes two operands, or more if the operator is associative. They nest to the right."""
        self.close()
        if len(operands) < 2 or (len(operands) > 2 and self.operator not in _ASSOCIATIVE):
            raise self.parser.error(f"{self.name} needs two operands, not {len(operands)}", self.start)
        value = operands[-1]
        for operand in operands[-2::-1]:
            value = self.apply([operand, value], result)
        return value


_Form = Callable[[_Call], Term]


def _unary(result: Type) -> _Form:
    return lambda call: call.finish([call.operand()], result)


def _about_type(call: _Call) -> Term:
    subject = call.type_argument()
    return call.finish([call.operand()], subject)


def _exists(call: _Call) -> Term:
    subject = call.type_argument()
    return call.finish([call.operand_of(STRING)], subject)


def _instances(call: _Call) -> Term:
    parser = call.parser
    subject = call.type_argument()
    if parser.tokens[parser.at + 1] == ")":
        call.separator()
        return call.finish([String(".*")], subject)
    return call.finish([call.operand_of(STRING)], subject)


def _measure(call: _Call) -> Term:
    value = call.operand()
    if value.type not in (STRING, DAG) and not isinstance(value.type, ListType):
        raise call.mismatch("something with a length: a list, a dag or a string", value, call.parser.at)
    return call.finish([value], INT)


def _list_part(call: _Call) -> Term:
    items, element = call.list_operand()
    if isinstance(items, List):
        if not items.items or items.items[0] is UNSET:
            raise call.mismatch("a list whose first element is set", items, call.parser.at)
        element = items.items[0].type
    if call.operator is lists.LISTFLATTEN and not isinstance(element, ListType):
        call.close()
        return items
    return call.finish([items], element.list if call.operator is lists.TAIL else element)


def _uniform(operand_type: Type, result: Type) -> _Form:
    def parse(call: _Call) -> Term:
        call.check_result(result)
        operands = [call.operand_like(operand_type)[0]]
        while call.has_more():
            operands.append(call.operand_like(operand_type)[0])
        return call.finish_chain(operands, result)

    return parse


def _alike(call: _Call, first: Term, shared: Type) -> tuple[list[Term], Type]:
    operands = [first]
    while call.has_more():
        operand, shared = call.operand_like(shared)
        operands.append(operand)
    return operands, shared


def _is_comparable(operand: Type, *, records: bool) -> bool:
    return operand is STRING or operand.converts_to(INT) or (records and operand.is_a(ANY_RECORD))


def _comparison(call: _Call) -> Term:
    call.check_result(BIT)
    first = call.typed_operand()
    takes_records = call.operator in (numbers.EQ, numbers.NE)
    if not _is_comparable(first.type, records=takes_records):
        raise call.mismatch("integers, strings or records" if takes_records else "integers or strings", first)
    return call.finish_chain(_alike(call, first, first.type)[0], BIT)


def _lists(call: _Call) -> Term:
    if call.expected is not None:
        first, shared = call.operand_like(call.expected)
    else:
        first = call.typed_operand()
        shared = first.type
        if not isinstance(shared, ListType):
            raise call.mismatch("a list", first)
    return call.finish_chain(*_alike(call, first, shared))


def _listsplat(call: _Call) -> Term:
    item = call.typed_operand()
    call.check_result(item.type.list)
    return call.finish([item, call.operand_of(INT)], item.type.list)


def _interleave(call: _Call) -> Term:
    call.check_result(STRING)
    items = call.typed_operand()
    if items.type is not STRING.list and not items.type.converts_to(INT.list):
        raise call.mismatch("a list of strings or integers", items)
    return call.finish([items, call.operand_of(STRING)], STRING)


def _range(call: _Call) -> Term:
    first = call.typed_operand()
    if isinstance(first.type, ListType):
        bounds = [lists.SIZE.apply([first], INT, call.parser.resolver)]
    elif first.type is INT:
        bounds = [first]
        while call.has_more() and len(bounds) < 3:
            bounds.append(call.operand_of(INT))
    else:
        raise call.mismatch("a list or an int", first)
    if len(bounds) == 1:
        bounds.insert(0, Int(0))
    return call.finish([*bounds, Int(1)][:3], INT.list)


def _substring(result: Type, second: Type, default: int) -> _Form:
    def parse(call: _Call) -> Term:
        call.check_result(result)
        operands = [call.operand_of(STRING, may_be_unset=True), call.operand_of(second, may_be_unset=True)]
        operands.append(call.operand_of(INT, may_be_unset=True) if call.has_more() else Int(default))
        return call.finish(operands, result)

    return parse


def _subst(call: _Call) -> Term:
    operands = [call.operand(), call.operand(call.expected), call.operand(call.expected)]
    if operands[2] is UNSET:
        raise call.mismatch("a value to change", UNSET)
    return call.finish(operands, operands[2].type)


def _choose(call: _Call, conditions: list[Term], values: list[Term]) -> Term:
    call.close()
    result = call.parser.common_type_of(values, f"the values of {call.name}")
    if result is None:
        raise call.parser.error(f"{call.name} needs a value that is not ?")
    return call.apply([*conditions, *values], result)


def _if(call: _Call) -> Term:
    return _choose(call, [call.operand()], [call.operand(call.expected), call.operand(call.expected)])


def _cond(call: _Call) -> Term:
    parser = call.parser
    conditions, values = [], []
    while True:
        conditions.append(call.operand())
        parser.expect(":", "after a condition of !cond")
        values.append(parser.value(call.expected))
        if call.has_more() and parser.tokens[parser.at + 1] == ")":
            parser.at += 1
        if not call.has_more():
            return _choose(call, conditions, values)


def _switch(call: _Call) -> Term:
    """`!switch(key, case: value, ..., default)`, which is a `!cond` that tests each case with `!eq`."""
    parser = call.parser
    key = call.typed_operand()
    if not _is_comparable(key.type, records=True):
        raise call.mismatch("an integer, a string or a record", key)
    conditions: list[Term] = []
    values = []
    while True:
        call.separator()
        if not parser.is_before_colon():
            break
        case = parser.value(key.type)
        if case is UNSET or common_type(key.type, case.type) is None:
            raise call.mismatch(f"a case that can be compared with its key, which is {key.type}", case)
        conditions.append(numbers.EQ.apply([key, case], BIT, parser.resolver))
        parser.expect(":", "after a case of !switch")
        values.append(parser.value(call.expected))
        if not call.has_more():
            raise parser.error("!switch has no default", hint="end it with a value that has no case before it")
    if not conditions:
        raise parser.error("!switch has no case", hint="write `case: value` before the default")
    return _choose(call, [*conditions, Int(1)], [*values, parser.value(call.expected)])


def _sort(call: _Call) -> Term:
    name = call.variable().name
    items, element = call.list_operand()
    call.check_result(items.type)
    variable = Variable(name, element)
    key = call.body([variable])
    if not _is_comparable(key.type, records=False):
        raise call.mismatch("a key that is an integer or a string", key)
    return call.finish([items, variable, key], items.type)


def _foreach(call: _Call) -> Term:
    name = call.variable().name
    items = call.operand()
    is_map = call.operator is lists.FOREACH
    if is_map and items.type is DAG:
        call.check_result(DAG)
        variable = Variable(name, DAG)
        return call.finish([items, variable, call.body([variable])], DAG)
    if not isinstance(items.type, ListType):
        raise call.mismatch("a list or dag" if is_map else "a list", items)
    wanted = None
    if isinstance(call.expected, ListType):
        wanted = call.expected.element if is_map else INT
    else:
        call.check_result(items.type)
    variable = Variable(name, items.type.element)
    body = call.body([variable], wanted)
    if is_map and body is UNSET:
        raise call.mismatch("an expression with a type", body)
    return call.finish([items, variable, body], body.type.list if is_map else items.type)


def _foldl(call: _Call) -> Term:
    start = call.typed_operand()
    items, element = call.list_operand()
    variables = [call.variable(start.type), call.variable(element)]
    body = call.body(variables)
    if body.type is not start.type:
        raise call.mismatch(f"an expression of its start value's type, {start.type}", body, call.parser.at)
    return call.finish([start, items, *variables, body], start.type)


def _dag(call: _Call) -> Term:
    head, arguments = call.operand(), call.operand()
    arguments_start = call.operand_start
    if arguments is not UNSET and not isinstance(arguments.type, ListType):
        raise call.mismatch("a list of arguments", arguments)
    names = call.operand_of(STRING.list, may_be_unset=True)
    if arguments is UNSET and names is UNSET:
        raise call.mismatch("arguments or names", UNSET, arguments_start)
    return call.finish([head, arguments, names], DAG)


def _getdagop(call: _Call) -> Term:
    result = call.type_argument() if call.parser.peek() == "<" else ANY_RECORD
    if not isinstance(result, RecordType):
        raise call.parser.error(f"the type of {call.name} must be a class, not {result}")
    return call.finish([call.operand()], result)


def _dag_and(second: Type, result: Type) -> _Form:
    def parse(call: _Call) -> Term:
        call.check_result(result)
        return call.finish([call.operand_like(DAG)[0], call.operand_like(second)[0]], result)

    return parse


def _getdagarg(call: _Call) -> Term:
    result = call.type_argument()
    call.check_result(result)
    dag, key = call.operand_like(DAG)[0], call.typed_operand()
    if key.type is not STRING and not key.type.converts_to(INT):
        raise call.mismatch("an index or a name", key)
    return call.finish([dag, key], result)


def _set_in_dag(call: _Call) -> Term:
    operands = [call.operand(), call.operand_of(INT, STRING)]
    operands.append(call.operand_of(STRING, may_be_unset=True) if call.operator is dags.SETDAGNAME else call.operand())
    return call.finish(operands, DAG)


_ASSOCIATIVE = frozenset(
    (numbers.ADD, numbers.MUL, numbers.AND, numbers.OR, numbers.XOR, strings.STRCONCAT, lists.LISTCONCAT, dags.CON)
)
_INTEGERS = _uniform(INT, INT)

OPERATORS: dict[str, tuple[Operator, _Form]] = {
    "!add": (numbers.ADD, _INTEGERS),
    "!and": (numbers.AND, _INTEGERS),
    "!cast": (CAST, _about_type),
    "!con": (dags.CON, _uniform(DAG, DAG)),
    "!cond": (numbers.COND, _cond),
    "!dag": (dags.MAKE_DAG, _dag),
    "!div": (numbers.DIV, _INTEGERS),
    "!empty": (lists.EMPTY, _measure),
    "!eq": (numbers.EQ, _comparison),
    "!exists": (lookups.EXISTS, _exists),
    "!filter": (lists.FILTER, _foreach),
    "!find": (strings.FIND, _substring(INT, STRING, 0)),
    "!foldl": (lists.FOLDL, _foldl),
    "!foreach": (lists.FOREACH, _foreach),
    "!ge": (numbers.GE, _comparison),
    "!getdagarg": (dags.GETDAGARG, _getdagarg),
    "!getdagname": (dags.GETDAGNAME, _dag_and(INT, STRING)),
    "!getdagop": (dags.GETDAGOP, _getdagop),
    "!getdagopname": (dags.GETDAGOPNAME, _unary(STRING)),
    "!gt": (numbers.GT, _comparison),
    "!head": (lists.HEAD, _list_part),
    "!if": (numbers.IF, _if),
    "!initialized": (numbers.INITIALIZED, _unary(INT)),
    "!instances": (lookups.INSTANCES, _instances),
    "!interleave": (strings.INTERLEAVE, _interleave),
    "!isa": (lookups.ISA, _about_type),
    "!le": (numbers.LE, _comparison),
    "!listconcat": (lists.LISTCONCAT, _lists),
    "!listflatten": (lists.LISTFLATTEN, _list_part),
    "!listremove": (lists.LISTREMOVE, _lists),
    "!listsplat": (lists.LISTSPLAT, _listsplat),
    "!logtwo": (numbers.LOGTWO, _unary(INT)),
    "!lt": (numbers.LT, _comparison),
    "!match": (strings.MATCH, _uniform(STRING, BIT)),
    "!mul": (numbers.MUL, _INTEGERS),
    "!ne": (numbers.NE, _comparison),
    "!not": (numbers.NOT, _unary(INT)),
    "!or": (numbers.OR, _INTEGERS),
    "!range": (lists.RANGE, _range),
    "!repr": (strings.REPR, _unary(STRING)),
    "!setdagarg": (dags.SETDAGARG, _set_in_dag),
    "!setdagname": (dags.SETDAGNAME, _set_in_dag),
    "!setdagop": (dags.SETDAGOP, _dag_and(ANY_RECORD, DAG)),
    "!setdagopname": (dags.SETDAGOPNAME, _dag_and(STRING, DAG)),
    "!shl": (numbers.SHL, _INTEGERS),
    "!size": (lists.SIZE, _measure),
    "!sort": (lists.SORT, _sort),
    "!sra": (numbers.SRA, _INTEGERS),
    "!srl": (numbers.SRL, _INTEGERS),
    "!strconcat": (strings.STRCONCAT, _uniform(STRING, STRING)),
    "!sub": (numbers.SUB, _INTEGERS),
    "!subst": (strings.SUBST, _subst),
    "!substr": (strings.SUBSTR, _substring(STRING, INT, (1 << INT_BITS - 1) - 1)),
    "!switch": (numbers.COND, _switch),
    "!tail": (lists.TAIL, _list_part),
    "!tolower": (strings.TOLOWER, _unary(STRING)),
    "!toupper": (strings.TOUPPER, _unary(STRING)),
    "!xor": (numbers.XOR, _INTEGERS),
}


def parse_operator(parser: ValueParser, expected: Type | None) -> Term:
    if parser.peek() not in OPERATORS:
        raise parser.unknown("operator", parser.at, list(OPERATORS))
    operator, form = OPERATORS[parser.peek()]
    return form(_Call(parser, operator, expected))
