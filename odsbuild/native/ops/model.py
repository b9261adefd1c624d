"""The model of an op: all that the emitters need to know of it. `reading.py` builds it from the op's record."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import Literal, TypeAlias

from odsbuild.native.cpp import Method, Parameter, camel_case
from odsbuild.native.templates import substitute

OP_TRAIT = "::mlir::OpTrait::"
INFER_TYPE_INTERFACE = "::mlir::InferTypeOpInterface::Trait"


class InvalidOpError(Exception):
    """A fault in an op's definition, and how to mend it. Whoever knows the record turns it into a located error."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__(message)
        self.message = message
        self.hint = hint


@dataclass(frozen=True)
class Constraint:
    """A condition on a type, attribute, property, region or successor, and its description for diagnostics."""

    condition: str | None  # C++ with its placeholders; None if there is no predicate
    summary: str


@dataclass(frozen=True)
class Effect:
    """A side effect that an op declares, such as a read of memory."""

    interface: str  # the C++ trait of the side-effect interface
    base: str  # the C++ class of all that interface's effects
    name: str
    resource: str
    stage: int
    on_full_region: bool


class Arity(Enum):
    """How many SSA values an operand or a result stands for."""

    ONE = "one"
    OPTIONAL = "optional"
    VARIADIC = "variadic"
    NESTED = "variadic of variadic"


@dataclass(frozen=True, eq=False)
class Named:
    """Anything that an op names in its arguments, results, regions or successors."""

    name: str  # may be empty, except for attributes and properties
    constraint: Constraint

    @cached_property
    def getter(self) -> str:
        return "get" + camel_case(self.name)

    @property
    def setter(self) -> str:
        return "set" + camel_case(self.name)


@dataclass(frozen=True, eq=False)
class ValueGroup(Named):
    """An operand or a result: a group of zero or more SSA values."""

    kind: Literal["operand", "result"]
    index: int
    arity: Arity
    cpp_type: str
    type_builder: str  # C++ that builds the only type allowed, if there is just one
    segment_attribute: str  # for Arity.NESTED, the attribute that holds the sizes of the inner groups
    effects: tuple[Effect, ...]

    @property
    def variable_length(self) -> bool:
        return self.arity is not Arity.ONE

    @property
    def variadic(self) -> bool:
        return self.arity in (Arity.VARIADIC, Arity.NESTED)

    @property
    def group(self) -> str:
        """The call that yields this group's values as a range."""
        return f"getODS{self.kind.title()}s({self.index})"


@dataclass(frozen=True)
class EnumCase:
    """One case of an enum: its C++ name, its spelling in the IR and its number."""

    symbol: str
    spelling: str
    value: int


@dataclass(frozen=True)
class EnumInfo:
    """The C++ enum behind an enum attribute, and the functions that convert it to and from text."""

    namespace: str
    name: str
    from_string: str
    to_string: str
    is_bit_enum: bool
    cases: tuple[EnumCase, ...]


@dataclass(frozen=True, eq=False)
class Attribute(Named):
    """An attribute of an op: one of its arguments, or a derived one that it computes."""

    definition: str  # the record's name or, if it has none, that of the attribute which it wraps
    storage_type: str
    return_type: str
    from_storage: str
    constant_builder: str
    default: str
    optional: bool
    type_builder: str  # C++ that builds the type of the attribute's value, if it is fixed
    wrapped: Attribute | None  # the innermost attribute under OptionalAttr, DefaultValuedAttr and the like
    enum: EnumInfo | None
    holds_type: bool
    is_symbol_reference: bool
    derived_body: str | None
    effects: tuple[Effect, ...]

    @property
    def base(self) -> Attribute:
        return self.wrapped or self

    @property
    def required(self) -> bool:
        return not (self.optional or self.default or self.derived_body is not None)

    @property
    def is_unit(self) -> bool:
        return self.base.definition == "UnitAttr"

    @property
    def has_raw_form(self) -> bool:
        """Whether it can be built from a plain C++ value, such as an integer."""
        return bool(self.constant_builder) and self.return_type != self.storage_type

    def build(self, builder: str, value: str) -> str:
        """C++ that makes the attribute from a plain value."""
        return substitute(self.constant_builder, {"_builder": builder}, [value])

    def build_default(self, builder: str) -> str:
        return self.build(builder, substitute(self.default, {"_builder": builder}))


@dataclass(frozen=True, eq=False)
class Property(Named):
    """A member of the op's Properties that is not an attribute. The snippets are those of Properties.td."""

    storage_type: str
    interface_type: str
    from_storage: str
    assign: str
    to_attribute: str
    from_attribute: str
    hash: str
    read_bytecode: str
    write_bytecode: str
    parser: str = ""
    optional_parser: str = ""
    printer: str = ""
    default: str = ""
    storage_default: str = ""
    is_unit: bool = False

    @property
    def initial_value(self) -> str:
        return self.storage_default or self.default


@dataclass(frozen=True, eq=False)
class Region(Named):
    """An entry in an op's `regions`."""

    index: int
    variadic: bool


@dataclass(frozen=True, eq=False)
class Successor(Named):
    """An entry in an op's `successors`: a block, or a list of blocks, that it may branch to."""

    index: int
    variadic: bool


OpArgument: TypeAlias = ValueGroup | Attribute | Property


@dataclass(frozen=True)
class SameTypes:
    """A trait's promise that the values and attributes of these names have one type."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class DerivedType:
    """A trait's promise that the type of `target` is `transform` applied to that of `source`, as `$_self`."""

    source: str
    target: str
    transform: str
    infers_results: bool = True


@dataclass(frozen=True)
class Trait:
    """One of an op's traits, and what it adds to the op's class and verifier."""

    definition: str
    cpp_name: str = ""  # empty for a predicate
    is_base_class: bool = False  # false for the traits that only steer code generation
    structural: bool = False
    implicit_terminator: bool = False
    check: Constraint | None = None
    type_relation: SameTypes | DerivedType | None = None
    extra_declarations: str = ""
    extra_definitions: str = ""
    declared_methods: tuple[Method, ...] = ()  # of an interface: the op defines these by hand
    inherited_methods: tuple[str, ...] = ()  # of the same interface: the op keeps their defaults
    effects: tuple[Effect, ...] = ()
    effect_base: str = ""  # set on a side-effect trait, even if it lists no effect


@dataclass(frozen=True)
class OpBuilder:
    """A `build` method that the op lists in `builders`. With no body, it is defined by hand."""

    parameters: tuple[Parameter, ...]
    body: str | None
    deprecated: str | None


@dataclass(frozen=True)
class Hooks:
    """The switches of `class Op` that ask for a declaration, or turn generated code off."""

    custom_format: bool
    verifier: bool
    region_verifier: bool
    canonicalizer: bool
    canonicalize_method: bool
    folder: bool
    custom_properties_encoding: bool
    skip_default_builders: bool


@dataclass(frozen=True)
class Op:
    """An operation's definition, read from its record."""

    name: str  # as in the IR: dialect.mnemonic
    class_name: str
    namespace: str
    summary: str
    description: str
    arguments: tuple[OpArgument, ...]
    derived_attributes: tuple[Attribute, ...]
    results: tuple[ValueGroup, ...]
    regions: tuple[Region, ...]
    successors: tuple[Successor, ...]
    traits: tuple[Trait, ...]
    builders: tuple[OpBuilder, ...]
    assembly_format: str | None
    hooks: Hooks
    extra_declarations: str
    extra_definitions: str
    can_infer_types: bool  # whether InferTypeOpInterface is defined at all

    @property
    def qualified_name(self) -> str:
        return f"{self.namespace}::{self.class_name}" if self.namespace else self.class_name

    @cached_property
    def operands(self) -> tuple[ValueGroup, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, ValueGroup))

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        """The stored attributes, in the order of declaration."""
        return tuple(argument for argument in self.arguments if isinstance(argument, Attribute))

    @cached_property
    def sorted_attributes(self) -> list[Attribute]:
        return sorted(self.attributes, key=lambda attribute: attribute.name)

    @cached_property
    def properties(self) -> tuple[Property, ...]:
        return tuple(argument for argument in self.arguments if isinstance(argument, Property))

    @property
    def stored(self) -> tuple[Property | Attribute, ...]:
        return (*self.properties, *self.attributes)

    @cached_property
    def segmented(self) -> tuple[str, ...]:
        """Which of "operand" and "result" have the sizes of their groups stored in the op."""
        return tuple(kind for kind in ("operand", "result") if self.has(f"{OP_TRAIT}AttrSized{kind.title()}Segments"))

    @property
    def has_storage(self) -> bool:
        return bool(self.stored or self.segmented)

    def values(self, kind: str) -> tuple[ValueGroup, ...]:
        return self.operands if kind == "operand" else self.results

    def has(self, cpp_name: str) -> bool:
        return any(trait.cpp_name == cpp_name for trait in self.traits)

    def find(self, name: str) -> Named | None:
        everything = (*self.arguments, *self.results, *self.regions, *self.successors)
        return next((named for named in everything if named.name == name), None)
