"""Arithmetic, comparisons and choices."""

from __future__ import annotations

import operator
from collections.abc import Callable

from odsbuild.evaluator.definition import described
from odsbuild.evaluator.expressions import (
    Conditional,
    Operation,
    Operator,
    ShortCircuit,
    Ternary,
)
from odsbuild.evaluator.limits import EvaluationError
from odsbuild.evaluator.operators.common import bang, compare
from odsbuild.evaluator.resolvers import Resolver
from odsbuild.evaluator.types import Type
from odsbuild.evaluator.values import (
    BITS,
    INT_BITS,
    UNSET,
    Int,
    Term,
    joined,
    wrap,
)


def _arithmetic(name: str, compute: Callable[[int, int], int], node: type[Operation] = Operation) -> Operator:
    def fold(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
        left, right = operands[0].as_int(), operands[1].as_int()
        return None if left is None or right is None else Int(wrap(compute(left, right)))

    return Operator(name, fold, node)


def _divide(left: int, right: int) -> int:
    if right == 0:
        raise EvaluationError(f"!div cannot divide {left} by 0")
    quotient = abs(left) // abs(right) * (-1 if (left < 0) != (right < 0) else 1)
    if quotient != wrap(quotient):
        raise EvaluationError(f"{left} / {right} does not fit in {INT_BITS} bits")
    return quotient


def _distance(count: int) -> int:
    if not 0 <= count < INT_BITS:
        raise EvaluationError(f"a shift by {count} is outside 0...{INT_BITS - 1}")
    return count


class _Or(ShortCircuit):
    """A call of `!or`, which a first operand of -1 decides."""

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


@bang("not")
def NOT(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    number = operands[0].as_int()
    return None if number is None else Int(int(not number))


@bang("logtwo")
def LOGTWO(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    number = operands[0].as_int()
    if number is not None and number <= 0:
        raise EvaluationError(f"!logtwo needs a positive number, not {number}")
    return None if number is None else Int(number.bit_length() - 1)


def _comparison(name: str, holds: Callable[[int, int], bool]) -> Operator:
    def fold(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
        order = compare(operands[0], operands[1])
        return None if order is None else BITS[holds(order, 0)]

    return Operator(name, fold)


EQ = _comparison("eq", operator.eq)
NE = _comparison("ne", operator.ne)
LT = _comparison("lt", operator.lt)
LE = _comparison("le", operator.le)
GT = _comparison("gt", operator.gt)
GE = _comparison("ge", operator.ge)


@bang("if", Conditional)
def IF(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    truth = operands[0].as_int()
    return None if truth is None else operands[1 if truth else 2]


class _Cases(Ternary):
    """A call of `!cond`. The operands are the conditions, then as many values."""

    __slots__ = ()

    def show(self) -> str:
        half = len(self.operands) // 2
        cases = [f"{self.operands[case].show()}: {self.operands[half + case].show()}" for case in range(half)]
        return f"!cond({joined(cases)})"


@bang("cond", _Cases)
def COND(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    half = len(operands) // 2
    for case in range(half):
        truth = operands[case].as_int()
        if truth is None:
            return None
        if truth:
            value = operands[half + case].convert(result)
            if value is None:
                message = f"this !cond gives {result}, but its true case is {described(operands[half + case])}"
                raise EvaluationError(message, "give all its cases one type, with !cast")
            return value
    raise EvaluationError("no condition of this !cond is true", "end it with a case `true: ...`")


@bang("initialized")
def INITIALIZED(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    return Int(int(operands[0] is not UNSET)) if operands[0].concrete else None
