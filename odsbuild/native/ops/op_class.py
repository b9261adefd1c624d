"""The C++ of one op: its class and its adaptors, declared and defined."""

from __future__ import annotations

from dataclasses import replace

from odsbuild.native.cpp import CppClass, Method, doc_comment, lines, namespace, quote, verbatim
from odsbuild.native.ops import adaptors, attributes, hooks, values
from odsbuild.native.ops.builders import add_builders
from odsbuild.native.ops.bytecode import add_bytecode_hooks
from odsbuild.native.ops.format.methods import add_assembly_methods
from odsbuild.native.ops.helpers import Helpers
from odsbuild.native.ops.inference import infer_result_types, infer_return_types_method
from odsbuild.native.ops.members import add_unique
from odsbuild.native.ops.model import INFER_TYPE_INTERFACE, OP_TRAIT, Op, Trait
from odsbuild.native.ops.properties import add_property_hooks
from odsbuild.native.ops.validation import validate
from odsbuild.native.ops.verifier import ADAPTOR_VERIFIER, add_verifiers
from odsbuild.native.templates import substitute

_ASM_INTERFACE = "::mlir::OpAsmOpInterface::Trait"

_ALIASES = """\
using Op::Op;
using Op::print;
using Adaptor = {0}Adaptor;
template <typename RangeT>
using GenericAdaptor = {0}GenericAdaptor<RangeT>;
using FoldAdaptor = GenericAdaptor<::llvm::ArrayRef<::mlir::Attribute>>;
using Properties = FoldAdaptor::Properties;"""


class OpCode:
    """The C++ declarations and definitions of one op.

    Both are always built, so an invalid op fails either generator.
    """

    def __init__(self, op: Op) -> None:
        validate(op)
        self._op = op
        self.helpers = Helpers()
        self._class = _op_class(op, self.helpers)
        self._adaptor_base = adaptors.adaptor_base(op)
        self._generic_adaptor = adaptors.generic_adaptor(op)
        self._adaptor = adaptors.value_adaptor(op, self.helpers)

    def forward_declaration(self) -> str:
        op = self._op
        return namespace(op.namespace, doc_comment(op.summary, op.description), f"class {op.class_name};")

    def declarations(self) -> str:
        return self._section(
            "declarations",
            "MLIR_DECLARE_EXPLICIT_TYPE_ID",
            namespace("detail", self._adaptor_base.declaration()),
            self._generic_adaptor.declaration(),
            self._adaptor.declaration(),
            self._class.declaration(),
        )

    def definitions(self) -> str:
        op = self._op
        extras = [*(trait.extra_definitions for trait in op.traits), op.extra_definitions]
        return self._section(
            "definitions",
            "MLIR_DEFINE_EXPLICIT_TYPE_ID",
            namespace("detail", self._adaptor_base.definitions()),
            self._adaptor.definitions(),
            self._class.definitions(),
            *(verbatim(substitute(extra, {"cppClass": op.class_name})) for extra in extras),
        )

    def _section(self, title: str, type_id_macro: str, *body: str) -> str:
        op = self._op
        type_id = f"{type_id_macro}({op.qualified_name})" if op.namespace else None
        return lines(namespace(op.namespace, f"// {op.qualified_name} {title}", body), type_id) + "\n"


def _op_class(op: Op, helpers: Helpers) -> CppClass:
    inferred = infer_result_types(op)
    if inferred:
        op = replace(op, traits=(*op.traits, Trait("", INFER_TYPE_INTERFACE, is_base_class=True)))
    names_results = len(op.results) > 1 and any(result.name for result in op.results) and not op.has(_ASM_INTERFACE)
    traits = ", ".join(_base_traits(op, names_results=names_results))
    cls = CppClass(op.class_name, [f"::mlir::Op<{op.class_name}, {traits}>"])
    cls.declare(lines(_ALIASES.format(op.class_name), values.operand_indices(op)))
    name = f"return ::llvm::StringLiteral({quote(op.name)});"
    add_unique(cls, Method("::llvm::StringLiteral", "getOperationName", body=name, static=True, constexpr=True))
    attributes.add_attribute_names(op, cls)
    if names_results:
        add_unique(cls, values.result_names_method(op))
    values.add_value_accessors(op, cls)
    values.add_region_and_successor_accessors(op, cls)
    attributes.add_attribute_accessors(op, cls)
    attributes.add_derived_attributes(op, cls)
    attributes.add_default_population(op, cls)
    add_property_hooks(op, cls, helpers)
    add_bytecode_hooks(op, cls)
    add_builders(op, cls)
    add_verifiers(op, cls, helpers)
    hooks.add_rewrite_hooks(op, cls)
    if inferred:
        add_unique(cls, infer_return_types_method(op, inferred))
    hooks.add_interface_methods(op, cls)
    add_assembly_methods(op, cls, helpers, types_are_known=bool(inferred))
    hooks.add_side_effects(op, cls)
    cls.declare(lines((verbatim(trait.extra_declarations) for trait in op.traits), verbatim(op.extra_declarations)))
    return cls


def _base_traits(op: Op, *, names_results: bool) -> list[str]:
    """The traits in the op's list of base classes.

    They are in the order of verification: the adaptor, the counts, the structure, the op's own invariants, the rest.
    """
    counts = [
        _count_trait("Region", [region.variadic for region in op.regions]),
        _count_trait("Result", [result.variable_length for result in op.results]),
        _count_trait("Successor", [successor.variadic for successor in op.successors]),
        _count_trait("Operand", [operand.variable_length for operand in op.operands]),
    ]
    if counts[1] == "OneResult":
        counts.insert(2, f"OneTypedResult<{op.results[0].cpp_type}>::Impl")
    traits = [
        *[ADAPTOR_VERIFIER] * op.has(ADAPTOR_VERIFIER),
        *(OP_TRAIT + count for count in counts),
        *(trait.cpp_name for trait in op.traits if trait.structural),
        OP_TRAIT + "OpInvariants",
        *["::mlir::BytecodeOpInterface::Trait"] * op.has_storage,
        *(trait.cpp_name for trait in op.traits if trait.is_base_class),
        *[_ASM_INTERFACE] * names_results,
        *["::mlir::DerivedAttributeOpInterface::Trait"] * bool(op.derived_attributes),
        *(effect.interface for effect, _ in hooks.variable_effects(op)),
    ]
    return list(dict.fromkeys(traits))


def _count_trait(noun: str, flexible: list[bool]) -> str:
    fixed = flexible.count(False)
    if any(flexible):
        return f"AtLeastN{noun}s<{fixed}>::Impl" if fixed else f"Variadic{noun}s"
    return {0: f"Zero{noun}s", 1: f"One{noun}"}.get(fixed, f"N{noun}s<{fixed}>::Impl")
