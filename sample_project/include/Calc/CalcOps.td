// The ops of the calc dialect.

#ifndef CALC_OPS_TD
#define CALC_OPS_TD

include "Calc/CalcAttrs.td"
include "Calc/CalcTypes.td"
include "Calc/Traits.td"
include "odsbuild/OpAdaptorVerifier.td"

class Calc_Op<string mnemonic, list<Trait> traits = []>
    : Op<Calc_Dialect, mnemonic, traits>;

def Calc_InputOp : Calc_Op<"input", [OpAdaptorVerifier, HasParent<"::mlir::ModuleOp">]> {
  let summary = "Reads a named number";
  let arguments = (ins StrAttr:$name);
  let results = (outs Calc_Number:$result);
  let assemblyFormat = "$name attr-dict `:` qualified(type($result))";
}

def Calc_PrintOp : Calc_Op<"print"> {
  let summary = "Writes numbers";
  let arguments = (ins OptionalAttr<StrAttr>:$label, Variadic<Calc_Number>:$values);
  let assemblyFormat = "($label^ `=`)? $values attr-dict `:` type($values)";
}

def Calc_ConstantOp : Calc_Op<"constant", [ConstantLike, Pure, FirstAttrDerivedResultType]> {
  let summary = "A number known at compile time";
  let arguments = (ins Calc_ValueAttr:$value);
  let results = (outs Calc_Number:$result);
  let builders = [
    // The trait adds the builder called here, which takes the type from the value.
    OpBuilder<(ins "::calc::ValueAttr":$value), [{
      build($_builder, $_state, ::mlir::ValueRange(),
            ::mlir::NamedAttribute(getValueAttrName($_state.name), value));
    }]>
  ];
  let hasCustomAssemblyFormat = 1;
  let hasFolder = 1;
  let hasVerifier = 1;
}

class Calc_BinaryOp<string mnemonic, list<Trait> traits> : Calc_Op<mnemonic, traits> {
  let arguments = (ins Calc_Number:$lhs, Calc_Number:$rhs);
  let results = (outs Calc_Number:$result);
  let assemblyFormat = "$lhs `,` $rhs attr-dict `:` qualified(type($result))";
}

def Calc_AddOp : Calc_BinaryOp<"add", [Commutative, Calc_Operator<"lhs + rhs", 1>]> {
  let summary = "Adds two numbers";
}

def Calc_SubOp : Calc_BinaryOp<"sub", [Calc_Operator<"lhs - rhs", 1>]> {
  let summary = "Subtracts one number from another";
}

def Calc_MulOp : Calc_BinaryOp<"mul", [Commutative, Calc_Operator<"lhs * rhs", 3>]> {
  let summary = "Multiplies two numbers";
}

def Calc_DivOp : Calc_BinaryOp<"div", [
  Pure, SameOperandsAndResultType, DeclareOpInterfaceMethods<Calc_CostOpInterface>
]> {
  let summary = "Divides one number by another";
  let arguments = (ins Calc_Number:$lhs, Calc_Number:$rhs,
                       DefaultValuedAttr<Calc_RoundingAttr, "Rounding::Zero">:$rounding);
  let assemblyFormat = [{
    $lhs `,` $rhs (`round` `` $rounding^)? attr-dict `:` qualified(type($result))
  }];
}

def Calc_ShiftOp : Calc_Op<"shift", [Pure, SameOperandsAndResultType, Calc_Costs<1>]> {
  let summary = "Shifts the bits of a binary number to the left";
  let arguments = (ins Calc_Number:$input, ConfinedAttr<I32Attr, [IntPositive]>:$bits);
  let results = (outs Calc_Number:$result);
  let assemblyFormat = "$input `by` $bits attr-dict `:` qualified(type($result))";
  let hasVerifier = 1;
}

def Calc_ClampOp : Calc_Op<"clamp", [
  OpAdaptorVerifier, Pure, SameOperandsAndResultType, Calc_Costs<2>
]> {
  let summary = "Brings a number into an interval";
  let arguments = (ins Calc_Number:$input, AnyAttr:$bounds);
  let results = (outs Calc_Number:$result);
  let assemblyFormat = "$input `into` $bounds attr-dict `of` qualified(type($result))";
  let hasFolder = 1;
  let hasVerifier = 1;
}

def Calc_WidenOp : Calc_Op<"widen", [Pure, InferTypeOpAdaptor]> {
  let summary = "Doubles the width of an integer";
  let arguments = (ins Calc_IntType:$input);
  let results = (outs Calc_IntType:$result);
  let assemblyFormat = "$input attr-dict `:` qualified(type($input))";
}

def Calc_RepeatOp : Calc_Op<"repeat", [
  InferTypeOpAdaptor, RecursiveMemoryEffects, SingleBlockImplicitTerminator<"YieldOp">
]> {
  let summary = "Applies its body to some numbers, again and again";
  let arguments = (ins I64Attr:$count, Variadic<Calc_Number>:$inits);
  let results = (outs Variadic<Calc_Number>:$results);
  let regions = (region SizedRegion<1>:$body);
  let assemblyFormat = "$count `times` (` ` `(` $inits^ `:` type($inits) `)`)? $body attr-dict";
  let hasRegionVerifier = 1;
}

def Calc_YieldOp : Calc_Op<"yield", [Pure, Terminator, HasParent<"RepeatOp">]> {
  let summary = "Passes numbers to the next round of a calc.repeat";
  let arguments = (ins Variadic<Calc_Number>:$values);
  let builders = [OpBuilder<(ins), [{ build($_builder, $_state, ::mlir::ValueRange()); }]>];
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}

#endif // CALC_OPS_TD
