"""Pred records as C++ conditions."""

from __future__ import annotations

from odsbuild.emitters.context import EmitterError
from odsbuild.evaluator.records import Record

MAX_DEPTH = 200


def condition(predicate: Record, depth: int = 0) -> str:
    """The C++ expression of a predicate, with its placeholders (`$_self`) still in it."""
    if predicate.is_a("CPred"):
        return predicate.string("predExpr")
    if not predicate.is_a("CombinedPred"):
        hint = 'derive it from CPred<"...">, or combine others with And, Or, Neg, Concat or SubstLeaves'
        raise EmitterError("this predicate holds no C++ condition", predicate, hint=hint)
    if depth > MAX_DEPTH:
        message = f"the native backend takes predicates nested up to {MAX_DEPTH} deep"
        raise EmitterError(message, predicate, hint='flatten it, or set backend = "tblgen" for this target')
    kind = predicate.record("kind").name.removeprefix("PredCombiner")
    children = [condition(child, depth + 1) for child in predicate.records("children")]
    match kind, children:
        case "And" | "Or", []:
            return "true" if kind == "And" else "false"
        case "And" | "Or", [only]:
            return only
        case "And" | "Or", _:
            return (" && " if kind == "And" else " || ").join(f"({child})" for child in children)
        case "Not", [child]:
            return f"!({child})"
        case "Concat", [child]:
            return predicate.string("prefix") + child + predicate.string("suffix")
        case "SubstLeaves", [child]:
            return child.replace(predicate.string("pattern"), predicate.string("replacement"))
    hint = "And and Or take any number of predicates; Neg, Concat and SubstLeaves take one"
    raise EmitterError(f"PredCombiner{kind} cannot combine {len(children)} predicates", predicate, hint=hint)
