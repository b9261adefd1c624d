"""Members that MLIR calls on an op: folding, canonicalisation, interface methods and side effects."""

from __future__ import annotations

from odsbuild.native.cpp import CppClass, Method, Parameter, block, lines
from odsbuild.native.ops.helpers import LOGICAL_RESULT
from odsbuild.native.ops.members import add_unique
from odsbuild.native.ops.model import Attribute, Effect, Op, ValueGroup


def add_rewrite_hooks(op: Op, cls: CppClass) -> None:
    hooks = op.hooks
    if hooks.canonicalize_method:
        parameters = [Parameter(op.class_name, "op"), Parameter("::mlir::PatternRewriter &", "rewriter")]
        add_unique(cls, Method(LOGICAL_RESULT, "canonicalize", parameters, static=True))
    if hooks.canonicalize_method or hooks.canonicalizer:
        parameters = [
            Parameter("::mlir::RewritePatternSet &", "results"),
            Parameter("::mlir::MLIRContext *", "context"),
        ]
        body = None if hooks.canonicalizer else "results.add(canonicalize);"
        add_unique(cls, Method("void", "getCanonicalizationPatterns", parameters, body, static=True))
    if not hooks.folder:
        return
    adaptor = Parameter("FoldAdaptor", "adaptor")
    if len(op.results) == 1 and not op.results[0].variable_length:
        add_unique(cls, Method("::mlir::OpFoldResult", "fold", [adaptor]))
    else:
        results = Parameter("::llvm::SmallVectorImpl<::mlir::OpFoldResult> &", "results")
        add_unique(cls, Method(LOGICAL_RESULT, "fold", [adaptor, results]))


def add_interface_methods(op: Op, cls: CppClass) -> None:
    """Declare what the op must define. The defaults that it keeps are named, so that no overload hides them."""
    inherited = []
    for trait in op.traits:
        for method in trait.declared_methods:
            cls.add(method)
        inherited += [f"using {trait.cpp_name}<{op.class_name}>::{name};" for name in trait.inherited_methods]
    cls.declare(lines(dict.fromkeys(inherited)))


def variable_effects(op: Op) -> list[tuple[Effect, ValueGroup | Attribute]]:
    """The side effects on operands, symbols and results, each with what it affects."""
    affected = [
        argument
        for argument in op.arguments
        if isinstance(argument, ValueGroup) or (isinstance(argument, Attribute) and argument.base.is_symbol_reference)
    ]
    return [(effect, target) for target in (*affected, *op.results) for effect in target.effects]


def add_side_effects(op: Op, cls: CppClass) -> None:
    """Add one `getEffects` for each kind of effect."""
    statements: dict[str, list[str]] = {}
    for trait in op.traits:
        if trait.effect_base:
            statements.setdefault(trait.effect_base, []).extend(_record(effect, "") for effect in trait.effects)
    for effect, target in variable_effects(op):
        statements.setdefault(effect.base, []).append(_record_on(effect, target))
    for base, body in statements.items():
        effects = Parameter(f"::llvm::SmallVectorImpl<::mlir::SideEffects::EffectInstance<{base}>> &", "effects")
        add_unique(cls, Method("void", "getEffects", [effects], lines(body)))


def _record(effect: Effect, target: str) -> str:
    scope = "true" if effect.on_full_region else "false"
    arguments = [f"{effect.name}::get()", target, str(effect.stage), scope, f"{effect.resource}::get()"]
    return f"effects.emplace_back({', '.join(filter(None, arguments))});"


def _record_on(effect: Effect, target: ValueGroup | Attribute) -> str:
    if isinstance(target, Attribute):
        if target.optional:
            return block(f"if (auto symbol = {target.getter}Attr())", _record(effect, "symbol"))
        return _record(effect, f"{target.getter}Attr()")
    value = "&getOperation()->getOpOperand" if target.kind == "operand" else "getOperation()->getOpResult"
    group = f"getODS{target.kind.title()}IndexAndLength({target.index})"
    return block(f"for (auto [at, left] = {group}; left; ++at, --left)", _record(effect, f"{value}(at)"))
