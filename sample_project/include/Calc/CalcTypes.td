#ifndef CALC_TYPES_TD
#define CALC_TYPES_TD

include "Calc/CalcDialect.td"
include "Calc/TypeTraits.td"

class Calc_Type<string name, string keyword, list<Trait> traits>
    : TypeDef<Calc_Dialect, name, traits> {
  let mnemonic = keyword;
  let genVerifyDecl = 1;
}

def Calc_IntType : Calc_Type<"Int", "int", [Calc_Sized, Calc_Radix<2>, Calc_Exact]> {
  let summary = "signed integer";
  let parameters = (ins "unsigned":$width);
  let assemblyFormat = "`<` $width `>`";
}

def Calc_FixedType
    : Calc_Type<"Fixed", "fixed", [Calc_Sized, Calc_Radix<10>, Calc_WholeBytes]> {
  let summary = "decimal fixed-point number";
  let description = "An integer of `width` bits that counts units of 10^-`scale`.";
  let parameters = (ins "unsigned":$width,
                        DefaultValuedParameter<"unsigned", "2">:$scale);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Calc_Number : AnyTypeOf<[Calc_IntType, Calc_FixedType]>;

#endif // CALC_TYPES_TD
