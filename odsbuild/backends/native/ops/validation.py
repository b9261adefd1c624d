"""What makes the definition of an op invalid, whatever is generated from it."""

from __future__ import annotations

from odsbuild.backends.native.ops.model import OP_TRAIT, InvalidOpError, Named, Op

# Accessors that every op has, by the name of the entry that would hide them.
_RESERVED = ("getAttributeNames", "getAttributes", "getOperation", "getOperands", "getRegions", "getType")


def validate(op: Op) -> None:
    _check_names(op)
    for kind in ("operand", "result"):
        _check_sizes(op, kind)
    for kind, entries in (("region", op.regions), ("successor", op.successors)):
        if any(entry.variadic for entry in entries[:-1]):
            raise InvalidOpError(f"only the last {kind} can be variadic")
    if op.regions and op.regions[-1].variadic and not op.regions[-1].name:
        raise InvalidOpError("variadic regions must be named")
    if op.hooks.skip_default_builders and not op.builders:
        raise InvalidOpError("default builders are skipped and no custom builders provided")


def _check_names(op: Op) -> None:
    groups = {"operands": op.operands, "results": op.results, "regions": op.regions, "successors": op.successors}
    owners: dict[str, str] = {}
    for kind, entries in groups.items():
        for entry in entries:
            if not entry.name:
                continue
            if owners.get(entry.name) == kind:
                raise InvalidOpError(f"op has a conflict with two {kind} having the same name '{entry.name}'")
            if entry.name in owners:
                both = f"{owners[entry.name]} and {kind}"
                raise InvalidOpError(f"op has a conflict with {both} both having an entry with the name '{entry.name}'")
            owners[entry.name] = kind
            if _hides_default_accessor(op, entry):
                message = f"generated accessor for `{entry.name}` overlaps with a default one"
                raise InvalidOpError(f"{message}; please rename to avoid overlap")


def _hides_default_accessor(op: Op, entry: Named) -> bool:
    """A name is allowed where its accessor could only mean what the default one does."""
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
        raise InvalidOpError(f"op has multiple variadic {kind}s but no specification over their sizes")
    if flexible < 2 and is_stored:
        raise InvalidOpError(f"op must have at least two variadic {kind}s to use '{stored}' trait")
    if is_stored and is_equal:
        raise InvalidOpError(f"op cannot have both '{stored}' and '{equal}' traits")
