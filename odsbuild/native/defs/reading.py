"""The reader of TypeDef and AttrDef records: it builds their model, and refuses what mlir-tblgen refuses."""

from odsbuild.emitters.context import EmitterError
from odsbuild.evaluator.records import Argument, Record
from odsbuild.native.defs.format import ParamElement, parse_format
from odsbuild.native.defs.model import AttrOrTypeBuilder, AttrOrTypeDef, Flavor, Storage
from odsbuild.native.defs.parameters import Param, ParamCheck
from odsbuild.native.defs.traits import read_traits
from odsbuild.native.dialect import qualified_class_name
from odsbuild.native.format_lexer import FormatError
from odsbuild.native.predicates import condition
from odsbuild.native.signatures import builder_parameters
from odsbuild.native.templates import substitute


def read_definition(flavor: Flavor, record: Record) -> AttrOrTypeDef:
    dialect = record.record("dialect")
    params = tuple(_param(argument, record) for argument in record.dag("parameters").arguments)
    mnemonic = record.optional_string("mnemonic")
    _check_syntax_switches(record, params)

    traits = read_traits(record, params)
    has_alias = record.bit("genMnemonicAlias") and mnemonic is not None
    alias_interface = f"::mlir::OpAsm{flavor.short}Interface::Trait"
    if record.bit("genMnemonicAlias") and alias_interface not in traits.bases:
        traits.bases.append(alias_interface)

    return AttrOrTypeDef(
        flavor=flavor,
        record_name=record.name,
        class_name=record.string("cppClassName"),
        namespace=dialect.string("cppNamespace"),
        base_class=record.string("cppBaseClassName"),
        unique_name=record.string(f"{flavor.short.lower()}Name"),
        dialect_name=dialect.string("name"),
        mnemonic=mnemonic,
        params=params,
        storage=Storage(
            name=record.string("storageClass"),
            namespace=record.string("storageNamespace"),
            is_generated=record.bit("genStorageClass"),
            has_custom_constructor=record.bit("hasStorageCustomConstructor"),
        ),
        traits=traits,
        builders=tuple(_builder(builder, record) for builder in record.optional_records("builders") or ()),
        format=_format(record, params),
        has_custom_format=record.bit("hasCustomAssemblyFormat"),
        has_default_builders=not record.bit("skipDefaultBuilders"),
        has_accessors=record.bit("genAccessors"),
        has_own_verifier=record.bit("genVerifyDecl"),
        has_alias=has_alias,
        extra_declarations=record.optional_string("extraClassDeclaration") or "",
        extra_definitions=record.optional_string("extraClassDefinition") or "",
    )


def _param(argument: Argument, owner: Record) -> Param:
    value, name = argument
    if not name:
        raise EmitterError("an entry of `parameters` has no name for its accessor", owner, hint='write "CppType":$name')
    if isinstance(value, str):
        return Param(name, value, value, value)
    if not isinstance(value, Record):
        hint = f'write "CppType":${name}, or use a TypeParameter or an AttrParameter'
        raise EmitterError(f"the parameter ${name} is not given a C++ type", owner, hint=hint)
    cpp_type = value.optional_string("cppType")
    if cpp_type is None:
        message = f"the parameter ${name} is declared with {value.name}, which does not say what C++ type to store"
        raise EmitterError(message, owner, hint=f'write "CppType":${name}, or use a record that sets cppType')
    dialect = value.get("dialect")
    return Param(
        name=name,
        cpp_type=cpp_type,
        accessor_type=value.optional_string("cppAccessorType") or cpp_type,
        storage_type=value.optional_string("cppStorageType") or cpp_type,
        from_storage=value.optional_string("convertFromStorage") or "$_self",
        comparator=value.optional_string("comparator") or "$_lhs == $_rhs",
        allocator=value.optional_string("allocator") or "",
        parser=value.optional_string("parser") or "",
        printer=value.optional_string("printer") or "",
        default=value.optional_string("defaultValue") or "",
        is_self_type=value.is_a("AttributeSelfTypeParameter"),
        dialect_class=qualified_class_name(dialect) if isinstance(dialect, Record) else "",
        check=_constraint_check(value, name) if value.is_a("Constraint") else None,
    )


def _constraint_check(constraint: Record, name: str) -> ParamCheck:
    predicate, summary = constraint.optional_record("predicate"), constraint.optional_string("summary")
    test = substitute(condition(predicate), {"_self": name}) if predicate else "true"
    return ParamCheck(test, f"failed to verify '{name}': {constraint.name if summary is None else summary}")


def _builder(builder: Record, owner: Record) -> AttrOrTypeBuilder:
    parameters = builder_parameters(builder, owner)
    if not all(parameter.name for parameter in parameters):
        raise EmitterError("a builder has a parameter with no name", owner, hint='write "CppType":$name')
    body, returns = builder.optional_string("body") or "", builder.optional_string("returnType") or ""
    return AttrOrTypeBuilder(parameters, body, returns, builder.bit("hasInferredContextParam"))


def _check_syntax_switches(record: Record, params: tuple[Param, ...]) -> None:
    is_declarative = record.optional_string("assemblyFormat") is not None
    is_custom = record.bit("hasCustomAssemblyFormat")
    if record.optional_string("mnemonic") is None:
        if is_declarative or is_custom:
            message = f"{record.name} has a syntax, but no mnemonic by which a parser could choose it"
            raise EmitterError(message, record, hint='add let mnemonic = "..."')
    elif is_declarative and is_custom:
        message = f"{record.name} asks for a generated parser and for a hand-written one"
        raise EmitterError(message, record, hint="remove assemblyFormat, or else hasCustomAssemblyFormat")
    elif params and not is_declarative and not is_custom:
        message = f"{record.name} has a mnemonic, but nothing says how its parameters are written after it"
        hint = "add an assemblyFormat, or set hasCustomAssemblyFormat and define parse and print"
        raise EmitterError(message, record, hint=hint)
    if is_declarative and not record.bit("genAccessors"):
        message = "the generated printer calls the parameters' accessors, and genAccessors turns them off"
        raise EmitterError(message, record, hint="remove `let genAccessors = 0`, or write the printer by hand")


def _format(record: Record, params: tuple[Param, ...]) -> tuple[ParamElement, ...] | None:
    text = record.optional_string("assemblyFormat")
    if text is None:
        return None
    try:
        return parse_format(text, record.name, params)
    except FormatError as fault:
        raise fault.located(record) from None
