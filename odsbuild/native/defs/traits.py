"""What the traits of a type or an attribute add to its class."""

from collections.abc import Sequence

from odsbuild.emitters.context import EmitterError
from odsbuild.evaluator.records import Record
from odsbuild.native.defs.model import Traits
from odsbuild.native.defs.parameters import Param, ParamCheck
from odsbuild.native.predicates import condition
from odsbuild.native.signatures import interface_methods
from odsbuild.native.templates import placeholders, substitute
from odsbuild.native.traits import flatten_traits, in_cpp_namespace


def read_traits(owner: Record, params: Sequence[Param]) -> Traits:
    traits = Traits()
    for trait in flatten_traits(owner.records("traits")):
        base = _base_class(trait)
        if base and base not in traits.bases:
            traits.bases.append(base)
        if trait.is_a("PredTrait"):
            traits.checks.append(_check(trait, owner, params))
        elif trait.is_a("InterfaceTrait"):
            declared, inherited = interface_methods(trait, const=True)
            traits.methods += declared
            traits.inherited += [(base, name) for name in inherited if (base, name) not in traits.inherited]
        elif trait.is_a("NativeTrait") and not trait.is_a("GenInternalTrait"):
            traits.declarations.append(trait.string("extraConcreteClassDeclaration"))
            traits.definitions.append(trait.string("extraConcreteClassDefinition"))
    return traits


def _base_class(trait: Record) -> str:
    """The C++ base class that a trait adds. It is empty for a plain internal or predicate trait."""
    return in_cpp_namespace(trait, trait.string("trait")) if "trait" in trait and "cppNamespace" in trait else ""


def _check(trait: Record, owner: Record, params: Sequence[Param]) -> ParamCheck:
    """The verifier's check for a predicate trait.

    The verifier runs before the value exists, so a predicate sees the parameters and no `$_self`.
    """
    names = {param.name: param.name for param in params}
    test, summary = condition(trait.record("predicate")), trait.string("summary")
    if unknown := sorted(placeholders(test) - set(names)):
        known = ", ".join(f"${name}" for name in names) or "it has none"
        message = f"the predicate trait '{summary}' uses ${unknown[0]}, which is no parameter of {owner.name}"
        raise EmitterError(message, owner, hint=f"write the predicate in terms of the parameters ({known})")
    return ParamCheck(substitute(test, names), f"failed to verify that {summary}")
