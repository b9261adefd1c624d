"""From the record of an op to its model."""

from __future__ import annotations

from typing import Literal

from odsbuild.backends.native.cpp import Parameter
from odsbuild.backends.native.ops.model import (
    Argument,
    Arity,
    Attribute,
    Builder,
    Constraint,
    DerivedType,
    Effect,
    EnumCase,
    EnumInfo,
    Hooks,
    InvalidOpError,
    Op,
    Property,
    Region,
    SameTypes,
    Successor,
    Trait,
    Value,
)
from odsbuild.backends.native.predicates import condition
from odsbuild.backends.native.signatures import builder_parameters, interface_methods
from odsbuild.backends.native.traits import flatten_traits, in_cpp_namespace
from odsbuild.backends.python.context import EmitterError
from odsbuild.tablegen.records import Record

USE_TBLGEN = 'set backend = "tblgen" for this target'

_SPLAT_OF_ELEMENT_TYPE = (
    "::llvm::SmallVector<::mlir::Type>(::llvm::cast<::mlir::ShapedType>($_self).getNumElements(), "
    "::llvm::cast<::mlir::ShapedType>($_self).getElementType())"
)


def operation_name(record: Record) -> str:
    prefix, mnemonic = record.record("opDialect").string("name"), record.string("opName")
    return f"{prefix}.{mnemonic}" if prefix else mnemonic


def class_name(record: Record) -> str:
    """The record's name, less a dialect's prefix: `Calc_AddOp` is the class `AddOp`."""
    prefix, _, rest = record.name.partition("_")
    return (rest or prefix) if prefix else record.name


def read_op(record: Record, *, can_infer_types: bool) -> Op:
    if record.is_anonymous:
        raise EmitterError("the native backend lacks ops with no name", record, hint=f"name the def, or {USE_TBLGEN}")
    if not record.record("opDialect").bit("usePropertiesForAttributes"):
        message = "the native backend lacks dialects with usePropertiesForAttributes = 0"
        raise EmitterError(message, record, hint=USE_TBLGEN)
    return Op(
        name=operation_name(record),
        class_name=class_name(record),
        namespace=record.string("cppNamespace"),
        summary=_text(record, "summary"),
        description=_text(record, "description"),
        arguments=_arguments(record),
        derived_attributes=_derived_attributes(record),
        results=_results(record),
        regions=tuple(
            Region(name, _constraint(kind), index, kind.is_a("VariadicRegion"))
            for index, (name, kind) in enumerate(_entries(record, "region"))
        ),
        successors=tuple(
            Successor(name, _constraint(kind), index, kind.is_a("VariadicSuccessor"))
            for index, (name, kind) in enumerate(_entries(record, "successor"))
        ),
        traits=_traits(record),
        builders=tuple(_builder(builder, record) for builder in record.optional_records("builders") or ()),
        assembly_format=record.optional_string("assemblyFormat"),
        hooks=Hooks(
            custom_format=record.bit("hasCustomAssemblyFormat"),
            verifier=record.bit("hasVerifier"),
            region_verifier=record.bit("hasRegionVerifier"),
            canonicalizer=record.bit("hasCanonicalizer"),
            canonicalize_method=record.bit("hasCanonicalizeMethod"),
            folder=record.bit("hasFolder"),
            custom_properties_encoding=record.bit("useCustomPropertiesEncoding"),
            skip_default_builders=record.bit("skipDefaultBuilders"),
        ),
        extra_declarations=record.optional_string("extraClassDeclaration") or "",
        extra_definitions=record.optional_string("extraClassDefinition") or "",
        can_infer_types=can_infer_types,
    )


def _text(record: Record, field: str) -> str:
    return (record.optional_string(field) or "").strip()


def _constraint(record: Record) -> Constraint:
    predicate, summary = record.optional_record("predicate"), record.optional_string("summary")
    return Constraint(condition(predicate) if predicate else None, record.name if summary is None else summary)


def _entries(record: Record, kind: str) -> list[tuple[str, Record]]:
    """The names and the constraints in the dag of regions, or of successors."""
    return _dag(record, f"{kind}s", kind, f"undefined kind for {kind}")


def _dag(record: Record, field: str, operator: str | None, complaint: str) -> list[tuple[str, Record]]:
    dag = record.dag(field)
    if operator and not (isinstance(dag.operator, Record) and dag.operator.name == operator):
        raise InvalidOpError(f"'{field}' must have '{operator}' directive")
    entries = []
    for index, (value, name) in enumerate(dag.arguments):
        if not isinstance(value, Record):
            raise InvalidOpError(f"{complaint} #{index}")
        entries.append((name or "", value))
    return entries


def _undecorated(record: Record) -> tuple[Record, tuple[Effect, ...]]:
    """The constraint in an `Arg` or a `Res`, and the side effects that it lists."""
    if not record.is_a("OpVariable"):
        return record, ()
    effects = tuple(_effect(each) for each in record.records("decorators") if each.is_a("SideEffect"))
    return record.record("constraint"), effects


def _effect(record: Record) -> Effect:
    return Effect(
        interface=in_cpp_namespace(record, record.string("interfaceTrait")),
        base=record.string("baseEffectName"),
        name=record.string("effect"),
        resource=record.string("resource"),
        stage=record.integer("stage"),
        on_full_region=record.bit("effectOnFullRegion"),
    )


def _arguments(record: Record) -> tuple[Argument, ...]:
    arguments: list[Argument] = []
    operand_count = 0
    for name, entry in _dag(record, "arguments", None, "undefined type for argument"):
        kind, effects = _undecorated(entry)
        if kind.is_a("TypeConstraint"):
            arguments.append(_value(name, kind, "operand", operand_count, effects))
            operand_count += 1
        elif kind.is_a("Attr"):
            if not name:
                raise InvalidOpError("attributes must be named")
            if kind.is_a("DerivedAttr"):
                raise InvalidOpError("derived attributes not allowed in argument list")
            arguments.append(_attribute(name, kind, effects))
        elif kind.is_a("Property"):
            if not name:
                raise InvalidOpError("properties must be named")
            arguments.append(_property(name, kind))
        else:
            message = "unexpected def type; only defs deriving from TypeConstraint or Attr or Property are allowed"
            raise InvalidOpError(message)
    return tuple(arguments)


def _results(record: Record) -> tuple[Value, ...]:
    results = []
    for index, (name, entry) in enumerate(_dag(record, "results", "outs", "undefined type for result")):
        kind, effects = _undecorated(entry)
        if not kind.is_a("TypeConstraint"):
            raise InvalidOpError(f"undefined type for result #{index}: {kind.name} is not a type constraint")
        if kind.is_a("VariadicOfVariadic"):
            raise InvalidOpError("'VariadicOfVariadic' results are currently not supported")
        results.append(_value(name, kind, "result", index, effects))
    return tuple(results)


def _value(
    name: str, record: Record, kind: Literal["operand", "result"], index: int, effects: tuple[Effect, ...]
) -> Value:
    arities = {"VariadicOfVariadic": Arity.NESTED, "Variadic": Arity.VARIADIC, "Optional": Arity.OPTIONAL}
    arity = next((arity for cls, arity in arities.items() if record.is_a(cls)), Arity.ONE)
    element = record if arity is Arity.ONE else record.record("baseType")
    return Value(
        name,
        _constraint(record),
        kind=kind,
        index=index,
        arity=arity,
        cpp_type=record.string("cppType"),
        type_builder=_text(element, "builderCall"),
        segment_attribute=_text(record, "segmentAttrName"),
        effects=effects,
    )


def _innermost(record: Record, field: str) -> Record:
    while inner := record.optional_record(field):
        record = inner
    return record


def _attribute(name: str, record: Record, effects: tuple[Effect, ...] = ()) -> Attribute:
    base = _innermost(record, "baseAttr")
    value_type = record.optional_record("valueType")
    return Attribute(
        name,
        _constraint(record),
        definition=(base if record.is_anonymous else record).name,
        storage_type=_text(record, "storageType") or "::mlir::Attribute",
        return_type=_text(record, "returnType"),
        from_storage=_text(record, "convertFromStorage"),
        constant_builder=_text(record, "constBuilderCall"),
        default=_text(record, "defaultValue"),
        optional=record.bit("isOptional"),
        type_builder=_text(value_type, "builderCall") if value_type else "",
        wrapped=None if base is record else _attribute(name, base),
        enum=_enum(record) if record.is_a("EnumAttrInfo") else None,
        holds_type=record.is_a("TypeAttrBase"),
        is_symbol_reference=any(
            record.name == cls or record.is_a(cls) for cls in ("SymbolRefAttr", "FlatSymbolRefAttr")
        ),
        derived_body=record.string("body") if record.is_a("DerivedAttr") else None,
        effects=effects,
    )


def _enum(record: Record) -> EnumInfo:
    return EnumInfo(
        namespace=record.string("cppNamespace"),
        name=record.string("className"),
        from_string=record.string("stringToSymbolFnName"),
        to_string=record.string("symbolToStringFnName"),
        is_bit_enum=record.is_a("BitEnumBase"),
        cases=tuple(
            EnumCase(case.string("symbol"), case.string("str"), case.integer("value"))
            for case in record.records("enumerants")
        ),
    )


def _derived_attributes(record: Record) -> tuple[Attribute, ...]:
    """These are not arguments: they are the fields of the op that hold a DerivedAttr."""
    derived = []
    for field in record.fields:
        value = record[field]
        if isinstance(value, Record) and value.is_a("Attr"):
            if not value.is_a("DerivedAttr"):
                raise InvalidOpError("unexpected Attr where only DerivedAttr is allowed")
            derived.append(_attribute(field, value))
    return tuple(derived)


def _property(name: str, record: Record) -> Property:
    return Property(
        name,
        _constraint(record),
        storage_type=_text(record, "storageType"),
        interface_type=_text(record, "interfaceType"),
        from_storage=_text(record, "convertFromStorage"),
        assign=_text(record, "assignToStorage"),
        to_attribute=_text(record, "convertToAttribute"),
        from_attribute=_text(record, "convertFromAttribute"),
        hash=_text(record, "hashProperty"),
        read_bytecode=_text(record, "readFromMlirBytecode"),
        write_bytecode=_text(record, "writeToMlirBytecode"),
        parser=_text(record, "parser"),
        optional_parser=_text(record, "optionalParser"),
        printer=_text(record, "printer"),
        default=_text(record, "defaultValue"),
        storage_default=_text(record, "storageTypeValueOverride"),
        is_unit=_innermost(record, "baseProperty").name == "UnitProp",
    )


def _traits(record: Record) -> tuple[Trait, ...]:
    traits = flatten_traits(record.records("traits"))
    for position, trait in enumerate(traits):
        for needed in flatten_traits(trait.optional_records("dependentTraits") or ()):
            if needed not in traits[:position]:
                raise InvalidOpError(
                    f"{_trait_name(trait)} requires {_trait_name(needed)} to precede it in traits list"
                )
    return tuple(map(_trait, traits))


def _trait_name(record: Record) -> str:
    return record.optional_string("trait") or record.name


def _trait(record: Record) -> Trait:
    if record.is_a("PredTrait"):
        return Trait(record.name, check=_constraint(record), type_relation=_type_relation(record))
    if record.is_a("GenInternalTrait"):
        return Trait(record.name, record.string("trait"))
    declared, inherited = interface_methods(record, const=False)
    is_native = not record.is_a("InterfaceTrait")
    return Trait(
        record.name,
        in_cpp_namespace(record, record.string("trait")),
        is_base_class=True,
        structural=is_native and record.is_a("StructuralOpTrait"),
        implicit_terminator=record.is_a("SingleBlockImplicitTerminatorImpl"),
        extra_declarations=record.string("extraConcreteClassDeclaration") if is_native else "",
        extra_definitions=record.string("extraConcreteClassDefinition") if is_native else "",
        declared_methods=tuple(declared),
        inherited_methods=tuple(inherited),
        effects=tuple(map(_effect, record.records("effects"))) if record.is_a("SideEffectsTraitBase") else (),
        effect_base=record.string("baseEffectName") if record.is_a("SideEffectsTraitBase") else "",
    )


def _type_relation(record: Record) -> SameTypes | DerivedType | None:
    if record.is_a("AllTypesMatch"):
        return SameTypes(tuple(record.strings("values")))
    if record.is_a("TypesMatchWith"):
        return DerivedType(record.string("lhs"), record.string("rhs"), record.string("transformer"))
    if record.is_a("ShapedTypeMatchesElementCountAndTypes"):
        return DerivedType(record.string("shaped"), record.string("elements"), _SPLAT_OF_ELEMENT_TYPE, False)
    return None


def _builder(builder: Record, op: Record) -> Builder:
    parameters = tuple(
        Parameter(parameter.type, parameter.name or f"odsArg{index}", parameter.default)
        for index, parameter in enumerate(builder_parameters(builder, op))
    )
    return Builder(parameters, builder.optional_string("body") or None, builder.optional_string("odsCppDeprecated"))
