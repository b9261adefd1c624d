#ifndef CALC_ATTRS_TD
#define CALC_ATTRS_TD

include "Calc/CalcDialect.td"
include "Calc/TypeTraits.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/EnumAttr.td"

def Calc_Rounding : I32EnumAttr<"Rounding", "rounding direction", [
  I32EnumAttrCase<"Zero", 0, "zero">,
  I32EnumAttrCase<"Down", 1, "down">,
  I32EnumAttrCase<"Up", 2, "up">
]> {
  let cppNamespace = "::calc";
  let genSpecializedAttr = 0;
}

def Calc_RoundingAttr : EnumAttr<Calc_Dialect, Calc_Rounding, "rounding">;

def Calc_ValueAttr : AttrDef<Calc_Dialect, "Value", [TypedAttrInterface]> {
  let summary = "number with its type";
  let mnemonic = "value";
  let parameters = (ins AttributeSelfTypeParameter<"">:$type, "int64_t":$value);
  let builders = [
    AttrBuilderWithInferredContext<(ins "::mlir::Type":$type, "int64_t":$value), [{
      return $_get(type.getContext(), type, value);
    }]>
  ];
  let assemblyFormat = "`<` $value `>`";
}

def Calc_RangeAttr : AttrDef<Calc_Dialect, "Range", [Calc_Interval]> {
  let summary = "closed interval";
  let mnemonic = "range";
  let parameters = (ins "int64_t":$low, "int64_t":$high);
  let assemblyFormat = "`<` $low `to` $high `>`";
  let genVerifyDecl = 1;
}

#endif // CALC_ATTRS_TD
