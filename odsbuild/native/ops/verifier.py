"""The checks that follow from an op's definition, in the order in which MLIR reports them."""

from __future__ import annotations

from odsbuild.native.cpp import CppClass, Method, Parameter, block, declarator, lines, quote
from odsbuild.native.ops.helpers import EMIT_ERROR_TYPE, LOGICAL_RESULT, SUCCESS, Helpers, check
from odsbuild.native.ops.members import add_unique
from odsbuild.native.ops.model import Arity, Attribute, Constraint, Op, Property, Region, Successor, ValueGroup
from odsbuild.native.templates import placeholders, streamed_message, substitute

ADAPTOR_VERIFIER = "::odsbuild::OpAdaptorVerifier"
_OPERATION = "::mlir::Operation *op"


def add_verifiers(op: Op, cls: CppClass, helpers: Helpers) -> None:
    inherent = [
        Parameter("::mlir::OperationName", "opName"),
        Parameter("::mlir::NamedAttrList &", "attrs"),
        Parameter(EMIT_ERROR_TYPE, "emitError"),
    ]
    invariants = "return verifyInvariantsImpl();"
    if op.hooks.verifier:
        invariants = lines(check("verifyInvariantsImpl()"), "return verify();")
    add_unique(
        cls,
        Method(LOGICAL_RESULT, "verifyInherentAttrs", inherent, _inherent_checks(op, helpers), static=True),
        Method(LOGICAL_RESULT, "verifyInvariantsImpl", body=_op_checks(op, helpers)),
        Method(LOGICAL_RESULT, "verifyInvariants", body=invariants),
    )
    if op.hooks.verifier:
        add_unique(cls, Method(LOGICAL_RESULT, "verify"))
    if op.hooks.region_verifier:
        add_unique(cls, Method(LOGICAL_RESULT, "verifyRegions"))


def adaptor_checks(op: Op, helpers: Helpers) -> str:
    """The body of the adaptor's verifier: whatever can be checked without the operation."""
    names = {**_names_in_predicates(op), "_ctxt": "loc.getContext()"}
    members = [member for member in op.stored if _adaptor_can_check(op, member.constraint)]
    error = f"::mlir::emitError(loc, {quote(f'{op.name!r} op ')})"
    return lines(_storage_checks(op, members, names, error, helpers, presence=True), SUCCESS)


def _adaptor_can_check(op: Op, constraint: Constraint) -> bool:
    used = placeholders(constraint.condition or "")
    return "_op" not in used and not any(result.name in used for result in op.results)


def _names_in_predicates(op: Op) -> dict[str, str]:
    names = {attribute.name: f"{attribute.getter}()" for attribute in (*op.attributes, *op.derived_attributes)}
    for value in (*op.operands, *op.results):
        names[value.name] = f"this->{value.group}" if value.variadic else f"(*this->{value.group}.begin())"
    return names


def _op_checks(op: Op, helpers: Helpers) -> str:
    names = {
        **_names_in_predicates(op),
        "_op": "(*this->getOperation())",
        "_ctxt": "this->getOperation()->getContext()",
    }
    adaptor_ran = op.has(ADAPTOR_VERIFIER)
    members = [member for member in op.stored if not (adaptor_ran and _adaptor_can_check(op, member.constraint))]
    return lines(
        _storage_checks(op, members, names, "emitOpError()", helpers, presence=not adaptor_ran),
        _counted([_value_checks(operand, helpers) for operand in op.operands]),
        _counted([_value_checks(result, helpers) for result in op.results]),
        [_trait_check(trait.check, names) for trait in op.traits if trait.check],
        _counted([_region_check(region, helpers) for region in op.regions]),
        _counted([_successor_check(successor, helpers) for successor in op.successors]),
        SUCCESS,
    )


def _trait_check(constraint: Constraint, names: dict[str, str]) -> str:
    """A trait's summary is plain text: unlike a constraint's, it has no expressions in `{{ }}`."""
    if constraint.condition is None:
        return ""
    message = quote(f"failed to verify that {constraint.summary}")
    return f"if (!({substitute(constraint.condition, names)}))\n  return emitOpError({message});"


def _unless(constraint: Constraint, names: dict[str, str], error: str, prefix: str, *, guard: str = "") -> str:
    """C++ that returns the diagnostic `error`, continued with `prefix` and the summary, unless the constraint holds."""
    if constraint.condition is None:
        return ""
    message = streamed_message(prefix + constraint.summary, names)
    return f"if ({guard}!({substitute(constraint.condition, names)}))\n  return {error} << {message};"


def _storage_checks(
    op: Op, members: list[Property | Attribute], names: dict[str, str], error: str, helpers: Helpers, *, presence: bool
) -> str:
    """The checks of properties, then of the presence of required attributes, then of attributes' constraints."""
    code = [_property_check(member, names, error) for member in members if isinstance(member, Property)]
    for attribute in op.sorted_attributes:
        if presence and attribute.required:
            message = quote(f"requires attribute '{attribute.name}'")
            code.append(f"if (!getProperties().{attribute.name})\n  return {error} << {message};")
    attributes = [member for member in members if isinstance(member, Attribute) and member.constraint.condition]
    if any(map(_stands_alone, attributes)):
        code.append(f"auto odsError = [&] {{ return {error}; }};")
    for attribute in attributes:
        stored = f"getProperties().{attribute.name}"
        if _stands_alone(attribute):
            code.append(_attribute_check(attribute, stored, "odsError", helpers))
        else:
            prefix = f"attribute '{attribute.name}' failed to satisfy constraint: "
            test = _unless(attribute.constraint, {**names, "_self": "odsAttr"}, error, prefix, guard="odsAttr && ")
            code.append(block("", f"auto odsAttr = {stored};", test))
    return lines(code)


def _property_check(prop: Property, names: dict[str, str], error: str) -> str:
    if prop.constraint.condition in (None, "true"):
        return ""
    prefix = f"property '{prop.name}' failed to satisfy constraint: "
    return block(
        "",
        f"[[maybe_unused]] {declarator(prop.interface_type, 'odsProp')} = this->{prop.getter}();",
        _unless(prop.constraint, {**names, "_self": "odsProp"}, error, prefix),
    )


def _stands_alone(attribute: Attribute) -> bool:
    """Whether the attribute's predicate looks at nothing but the attribute."""
    condition = attribute.constraint.condition
    return condition is not None and placeholders(condition) <= {"_self"}


def _attribute_check(attribute: Attribute, value: str, emit_error: str, helpers: Helpers) -> str:
    error = """emitError() << "attribute '" << attrName"""
    helper = helpers.define(
        "VerifyAttr",
        f"::mlir::Attribute attr, ::llvm::StringRef attrName, {EMIT_ERROR_TYPE} emitError",
        _unless(attribute.constraint, {"_self": "attr"}, error, "' failed to satisfy constraint: ", guard="attr && "),
        SUCCESS,
    )
    return check(f"{helper}({value}, {quote(attribute.name)}, {emit_error})")


def _inherent_checks(op: Op, helpers: Helpers) -> str:
    checks = [
        _attribute_check(attribute, f"attrs.get({attribute.getter}AttrName(opName))", "emitError", helpers)
        for attribute in op.sorted_attributes
        if _stands_alone(attribute)
    ]
    return lines(checks, SUCCESS)


def _counted(checks: list[str]) -> str:
    """Checks that number what they look at, for their messages."""
    return block("", "[[maybe_unused]] unsigned index = 0;", checks) if any(checks) else ""


def _value_checks(value: ValueGroup, helpers: Helpers) -> str:
    code = []
    if value.arity is Arity.OPTIONAL:
        code += [
            f"if (size_t size = {value.group}.size(); size > 1)",
            f'  return emitOpError("{value.kind} group starting at #") << index',
            '      << " requires 0 or 1 element, but found " << size;',
        ]
    elif value.arity is Arity.NESTED:
        arguments = f"*this, {quote(value.segment_attribute)}, {quote(value.name)}, {value.group}.size()"
        code.append(check(f"::mlir::OpTrait::impl::verifyValueSizeAttr({arguments})"))
    if value.constraint.condition is not None:
        names = {"_self": "type", "_op": "(*op)"}
        message = streamed_message(f" must be {value.constraint.summary}, but got ", names)
        helper = helpers.define(
            "VerifyTypes",
            f"{_OPERATION}, ::mlir::ValueRange values, ::llvm::StringRef valueKind, unsigned &valueIndex",
            block(
                "for (::mlir::Value value : values)",
                "::mlir::Type type = value.getType();",
                f"if (!({substitute(value.constraint.condition, names)}))",
                f'  return op->emitOpError(valueKind) << " #" << valueIndex << {message} << type;',
                "++valueIndex;",
            ),
            SUCCESS,
        )
        code.append(check(f'{helper}(*this, {value.group}, "{value.kind}", index)'))
    return lines(code)


def _region_check(region: Region, helpers: Helpers) -> str:
    if region.constraint.condition is None:
        return ""
    error = 'op->emitOpError("region #") << regionIndex << label'
    helper = helpers.define(
        "VerifyRegion",
        f"{_OPERATION}, ::mlir::Region &region, const char *label, unsigned regionIndex",
        _unless(region.constraint, {"_self": "region", "_op": "(*op)"}, error, "failed to verify constraint: "),
        SUCCESS,
    )
    label = quote(f" ('{region.name}') " if region.name else " ")
    if region.variadic:
        return block(f"for (auto &region : {region.getter}())", check(f"{helper}(*this, region, {label}, index++)"))
    return check(f"{helper}(*this, (*this)->getRegion({region.index}), {label}, index++)")


def _successor_check(successor: Successor, helpers: Helpers) -> str:
    if successor.constraint.condition is None:
        return ""
    error = """op->emitOpError("successor #") << successorIndex << " ('" << successorName"""
    names = {"_self": "successor", "_op": "(*op)"}
    helper = helpers.define(
        "VerifySuccessor",
        f"{_OPERATION}, ::mlir::Block *successor, const char *successorName, unsigned successorIndex",
        _unless(successor.constraint, names, error, ")' failed to verify constraint: "),
        SUCCESS,
    )
    name = quote(successor.name)
    if successor.variadic:
        head = f"for (::mlir::Block *successor : (*this)->getSuccessors().drop_front({successor.index}))"
        return block(head, check(f"{helper}(*this, successor, {name}, index++)"))
    return check(f"{helper}(*this, (*this)->getSuccessor({successor.index}), {name}, index++)")
