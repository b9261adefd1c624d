"""The operators on strings."""

from __future__ import annotations

from collections.abc import Callable

from odsbuild.evaluator.expressions import (
    Operator,
    Ternary,
)
from odsbuild.evaluator.limits import CHARACTERS_PER_STEP, EvaluationError, check_length
from odsbuild.evaluator.operators.common import bang, new_string, plain_int
from odsbuild.evaluator.posix_regex import Regex
from odsbuild.evaluator.printing import record_text
from odsbuild.evaluator.resolvers import Resolver
from odsbuild.evaluator.types import STRING, Type
from odsbuild.evaluator.values import (
    BITS,
    Def,
    Int,
    List,
    String,
    Term,
    Variable,
    joined,
)


@bang("strconcat")
def STRCONCAT(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    left, right = operands
    if isinstance(left, String) and isinstance(right, String):
        return new_string(left.text + right.text, resolver, left.is_code or right.is_code)
    return None


@bang("interleave")
def INTERLEAVE(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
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
    return new_string(joined(texts, separator.text), resolver, is_code)


def _recased(name: str, change: Callable[[bytes], bytes]) -> Operator:
    def fold(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
        if not isinstance(operands[0], String):
            return None
        return new_string(change(operands[0].text.encode("latin-1")).decode("latin-1"), resolver)

    return Operator(name, fold)


TOLOWER = _recased("tolower", bytes.lower)
TOUPPER = _recased("toupper", bytes.upper)


def _check_start(name: str, start: int, text: str) -> None:
    if not 0 <= start <= len(text):
        raise EvaluationError(f"!{name} starts at {start}, which is outside 0...{len(text)}")


@bang("substr", Ternary)
def SUBSTR(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    whole, start, length = operands[0], plain_int(operands[1]), plain_int(operands[2])
    if not isinstance(whole, String) or start is None or length is None:
        return None
    _check_start("substr", start, whole.text)
    if length < 0:
        raise EvaluationError(f"!substr has the negative length {length}")
    return new_string(whole.text[start : start + length], resolver, whole.is_code)


@bang("find", Ternary)
def FIND(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    whole, part, start = operands[0], operands[1], plain_int(operands[2])
    if not isinstance(whole, String) or not isinstance(part, String) or start is None:
        return None
    _check_start("find", start, whole.text)
    resolver.database.spend(len(whole.text) // CHARACTERS_PER_STEP)
    return Int(whole.text.find(part.text, start))


@bang("subst", Ternary)
def SUBST(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    old, new, whole = operands
    if isinstance(old, String) and isinstance(new, String) and isinstance(whole, String):
        if not old.text:
            raise EvaluationError("!subst of the empty string would never end")
        check_length(len(whole.text) + whole.text.count(old.text) * (len(new.text) - len(old.text)))
        return new_string(whole.text.replace(old.text, new.text), resolver)
    if isinstance(old, Def) and isinstance(new, Def) and isinstance(whole, Def):
        return new if old.definition is whole.definition else whole
    if type(old) is Variable and type(new) is Variable and type(whole) is Variable:
        return Variable(new.name if old.name == whole.name else whole.name, result)
    return None


@bang("match")
def MATCH(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    text, pattern = operands
    if not isinstance(text, String) or not isinstance(pattern, String):
        return None
    return BITS[Regex(pattern.text, resolver.database.spend).search(text.text)]


@bang("repr")
def REPR(operands: list[Term], result: Type, resolver: Resolver) -> Term | None:
    value = operands[0]
    if not value.concrete:
        return None
    text = record_text(value.definition) if isinstance(value, Def) else value.show()
    resolver.database.spend(value.size)
    return new_string(text, resolver)
