"""The model of a TypeDef or an AttrDef: all that the emitters need to know of it."""

from dataclasses import dataclass, field

from odsbuild.native.cpp import Method, Parameter
from odsbuild.native.defs.format import ParamElement
from odsbuild.native.defs.parameters import Param, ParamCheck


@dataclass(frozen=True, slots=True)
class Flavor:
    """Type or attribute: the names that differ between the C++ of the two."""

    short: str  # as in TypeDef and AttrDef
    long: str  # as in mlir::Type and mlir::Attribute

    @property
    def value_class(self) -> str:
        return f"::mlir::{self.long}"


TYPE = Flavor("Type", "Type")
ATTRIBUTE = Flavor("Attr", "Attribute")


@dataclass(frozen=True, slots=True)
class AttrOrTypeBuilder:
    """A `get` method that the record lists in `builders`."""

    parameters: tuple[Parameter, ...]
    body: str
    returns: str
    infers_context: bool


@dataclass(slots=True)
class Traits:
    """What a trait list adds to a class. Every list is in trait order."""

    bases: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    definitions: list[str] = field(default_factory=list)
    checks: list[ParamCheck] = field(default_factory=list)
    methods: list[Method] = field(default_factory=list)  # interface methods that the user defines
    inherited: list[tuple[str, str]] = field(default_factory=list)  # (trait, method) left to its default


@dataclass(frozen=True, slots=True)
class Storage:
    """The C++ class that holds the parameters, and how much of it is generated."""

    name: str
    namespace: str
    is_generated: bool
    has_custom_constructor: bool


@dataclass(frozen=True, slots=True)
class AttrOrTypeDef:
    """A TypeDef or an AttrDef, read from its record."""

    flavor: Flavor
    record_name: str
    class_name: str
    namespace: str
    base_class: str
    unique_name: str
    dialect_name: str
    mnemonic: str | None
    params: tuple[Param, ...]
    storage: Storage
    traits: Traits
    builders: tuple[AttrOrTypeBuilder, ...]
    format: tuple[ParamElement, ...] | None
    has_custom_format: bool
    has_default_builders: bool
    has_accessors: bool
    has_own_verifier: bool
    has_alias: bool
    extra_declarations: str
    extra_definitions: str

    @property
    def qualified_name(self) -> str:
        return f"{self.namespace}::{self.class_name}"

    @property
    def checks(self) -> list[ParamCheck]:
        return [param.check for param in self.params if param.check] + self.traits.checks

    @property
    def is_verified(self) -> bool:
        return self.has_own_verifier or bool(self.checks)

    @property
    def has_syntax(self) -> bool:
        """Whether anything follows the mnemonic."""
        return self.has_custom_format or self.format is not None
