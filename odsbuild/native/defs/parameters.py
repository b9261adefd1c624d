"""The parameters of a type or an attribute."""

from collections.abc import Mapping
from dataclasses import dataclass

from odsbuild.native.cpp import camel_case
from odsbuild.native.templates import substitute


@dataclass(frozen=True, slots=True)
class ParamCheck:
    """A condition on the parameters, and what to report if it fails."""

    condition: str
    message: str


@dataclass(frozen=True, slots=True)
class Param:
    """One entry in the `parameters` of a type or an attribute, with the C++ snippets that handle it."""

    name: str
    cpp_type: str
    accessor_type: str
    storage_type: str  # what a parser produces: std::string for a StringRef
    from_storage: str = "$_self"
    comparator: str = "$_lhs == $_rhs"
    allocator: str = ""
    parser: str = ""
    printer: str = ""
    default: str = ""
    is_self_type: bool = False
    dialect_class: str = ""  # of a parameter that is itself a dialect's type or attribute
    check: ParamCheck | None = None

    @property
    def is_optional(self) -> bool:
        return bool(self.default)

    @property
    def getter(self) -> str:
        return f"get{camel_case(self.name)}"

    def equals(self, lhs: str, rhs: str, names: Mapping[str, str]) -> str:
        return substitute(self.comparator, {**names, "_lhs": lhs, "_rhs": rhs})

    def differs_from_default(self, value: str, names: Mapping[str, str]) -> str:
        return f"!({self.equals(value, substitute(self.default, names), names)})"
