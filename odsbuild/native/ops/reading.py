"""The reader of op records: it builds an op's model, and refuses entries of the wrong kind."""

from __future__ import annotations

from typing import Literal

from odsbuild.emitters.context import EmitterError
from odsbuild.evaluator.records import Record
from odsbuild.native.cpp import Parameter
from odsbuild.native.ops.model import (
    Arity,
    Attribute,
    Constraint,
    DerivedType,
    Effect,
    EnumCase,
    EnumInfo,
    Hooks,
    InvalidOpError,
    Op,
    OpArgument,
    OpBuilder,
    Property,
    Region,
    SameTypes,
    Successor,
    Trait,
    ValueGroup,
)
from odsbuild.native.predicates import condition
from odsbuild.native.signatures import builder_parameters, interface_methods
from odsbuild.native.traits import flatten_traits, in_cpp_namespace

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


def qualified_class_name(record: Record) -> str:
    return "::".join(filter(None, (record.string("cppNamespace"), class_name(record))))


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
    return _dag(record, f"{kind}s", kind, f"Any{kind.title()}")


def _dag(record: Record, field: str, operator: str | None, example: str) -> list[tuple[str, Record]]:
    """The names and the records in the dag `field`. `example` is a constraint that it could hold, for hints."""
    dag = record.dag(field)
    if operator and not (isinstance(dag.operator, Record) and dag.operator.name == operator):
        message = f"the dag of {field} does not open with '{operator}'"
        raise InvalidOpError(message, f"write let {field} = ({operator} {example}:$name, ...)")
    entries = []
    for index, (value, name) in enumerate(dag.arguments):
        if not isinstance(value, Record):
            message = f"{_entry(field, index, name)} is not given a constraint"
            raise InvalidOpError(message, f"write one before the name, as in {example}:${name or 'name'}")
        entries.append((name or "", value))
    return entries


def _entry(field: str, index: int, name: str | None) -> str:
    """What a message calls an entry of the dag `field`."""
    return f"${name}" if name else f"the entry at index {index} of {field}"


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


def _arguments(record: Record) -> tuple[OpArgument, ...]:
    arguments: list[OpArgument] = []
    operand_count = 0
    for index, (name, entry) in enumerate(_dag(record, "arguments", None, "AnyType")):
        subject = _entry("arguments", index, name)
        kind, effects = _undecorated(entry)
        if kind.is_a("TypeConstraint"):
            arguments.append(_value(name, kind, "operand", operand_count, effects))
            operand_count += 1
        elif kind.is_a("Attr"):
            if not name:
                raise InvalidOpError(f"{subject} is an attribute with no name to be stored under", "add :$name to it")
            if kind.is_a("DerivedAttr"):
                message = f"{subject} is a DerivedAttr, which the op computes and nobody passes to it"
                raise InvalidOpError(message, f"make it a field of the op: DerivedAttr {name} = ...;")
            arguments.append(_attribute(name, kind, effects))
        elif kind.is_a("Property"):
            if not name:
                raise InvalidOpError(f"{subject} is a property with no name to be stored under", "add :$name to it")
            arguments.append(_property(name, kind))
        else:
            message = f"{subject} is constrained by {kind.name}, so it is no operand, attribute or property"
            raise InvalidOpError(message, "use a type (I32), an attribute (I32Attr) or a property (I32Prop)")
    return tuple(arguments)


def _results(record: Record) -> tuple[ValueGroup, ...]:
    results = []
    for index, (name, entry) in enumerate(_dag(record, "results", "outs", "AnyType")):
        subject = _entry("results", index, name)
        kind, effects = _undecorated(entry)
        if not kind.is_a("TypeConstraint"):
            message = f"{subject} is a result, but {kind.name} does not describe a type"
            raise InvalidOpError(message, "use a type constraint, such as I32 or AnyType")
        if kind.is_a("VariadicOfVariadic"):
            message = f"{subject} is a result, and only operands can be lists of lists"
            raise InvalidOpError(message, "replace VariadicOfVariadic with Variadic")
        results.append(_value(name, kind, "result", index, effects))
    return tuple(results)


def _value(
    name: str, record: Record, kind: Literal["operand", "result"], index: int, effects: tuple[Effect, ...]
) -> ValueGroup:
    arities = {"VariadicOfVariadic": Arity.NESTED, "Variadic": Arity.VARIADIC, "Optional": Arity.OPTIONAL}
    arity = next((arity for cls, arity in arities.items() if record.is_a(cls)), Arity.ONE)
    element = record if arity is Arity.ONE else record.record("baseType")
    return ValueGroup(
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
    """The fields of the op that hold a DerivedAttr. They are not among its arguments."""
    derived = []
    for field in record.fields:
        value = record[field]
        if isinstance(value, Record) and value.is_a("Attr"):
            if not value.is_a("DerivedAttr"):
                message = f"the field '{field}' holds a stored attribute, which has no effect outside the arguments"
                raise InvalidOpError(message, f"move it into `arguments` as ${field}, or make it a DerivedAttr")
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
                dependent, first = _trait_name(trait), _trait_name(needed)
                message = f"the trait {dependent} builds on {first}, which is not listed ahead of it"
                raise InvalidOpError(message, f"put {first} before {dependent}")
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


def _builder(builder: Record, op: Record) -> OpBuilder:
    parameters = tuple(
        Parameter(parameter.type, parameter.name or f"odsArg{index}", parameter.default)
        for index, parameter in enumerate(builder_parameters(builder, op))
    )
    return OpBuilder(parameters, builder.optional_string("body") or None, builder.optional_string("odsCppDeprecated"))
