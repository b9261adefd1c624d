"""The checks of an op's definition that apply whatever is generated from it."""

from __future__ import annotations

from odsbuild.native.ops.model import OP_TRAIT, InvalidOpError, Named, Op

# Accessors that every op has, by the name of the entry that would hide them.
_RESERVED = ("getAttributeNames", "getAttributes", "getOperation", "getOperands", "getRegions", "getType")


def validate(op: Op) -> None:
    _check_names(op)
    for kind in ("operand", "result"):
        _check_sizes(op, kind)
    for kind, entries in (("region", op.regions), ("successor", op.successors)):
        if early := next((entry for entry in entries[:-1] if entry.variadic), None):
            message = (
                f"another {kind} follows the variadic one at index {early.index}, so nothing tells where that ends"
            )
            raise InvalidOpError(message, f"keep a single variadic {kind}, at the end of the list")
    if op.regions and op.regions[-1].variadic and not op.regions[-1].name:
        raise InvalidOpError("the variadic region has no name for its accessor", "write VariadicRegion<...>:$name")
    if op.hooks.skip_default_builders and not op.builders:
        message = "nothing could create this op: it sets skipDefaultBuilders, and its list of builders is empty"
        raise InvalidOpError(message, "add an OpBuilder to `builders`, or remove skipDefaultBuilders")


def _check_names(op: Op) -> None:
    groups = {"operands": op.operands, "results": op.results, "regions": op.regions, "successors": op.successors}
    owners: dict[str, str] = {}
    for kind, entries in groups.items():
        for entry in entries:
            if not entry.name:
                continue
            if owner := owners.get(entry.name):
                among = f"two {kind}" if owner == kind else f"one of the {owner} and one of the {kind}"
                raise InvalidOpError(f"${entry.name} names {among}", "rename one of them")
            owners[entry.name] = kind
            if _hides_default_accessor(op, entry):
                message = f"${entry.name} would get the accessor {entry.getter}(), which every op has already"
                raise InvalidOpError(message, "choose another name")


def _hides_default_accessor(op: Op, entry: Named) -> bool:
    """Whether the entry's getter has the name of one that every op has, and could mean something else."""
    if entry.getter == "getOperands":
        return not (len(op.operands) == 1 and op.operands[0].variable_length)
    if entry.getter == "getRegions":
        return not (len(op.regions) == 1 and op.regions[0].variadic)
    if entry.getter == "getType":
        return len(op.results) != 1
    return entry.getter in _RESERVED


def _check_sizes(op: Op, kind: str) -> None:
    flexible = sum(value.variable_length for value in op.values(kind))
    stored, equal = f"AttrSized{kind.title()}Segments", f"SameVariadic{kind.title()}Size"
    is_stored, is_equal = op.has(OP_TRAIT + stored), op.has(OP_TRAIT + equal)
    if flexible > 1 and not (is_stored or is_equal):
        message = f"{flexible} {kind}s are optional or variadic, and nothing tells how many values each one has"
        raise InvalidOpError(message, f"add the trait {stored}, or {equal} if they always have equally many")
    if flexible < 2 and is_stored:
        message = f"{stored} has nothing to record: with {flexible} optional or variadic, the {kind} count tells all"
        raise InvalidOpError(message, "remove the trait")
    if is_stored and is_equal:
        message = f"{stored} stores each {kind}'s size, while {equal} says that they are all equal"
        raise InvalidOpError(message, "remove one of the two traits")
