// Traits for calc's types and attributes. Their C++ side is in Traits.h.

#ifndef CALC_TYPE_TRAITS_TD
#define CALC_TYPE_TRAITS_TD

include "mlir/IR/AttrTypeBase.td"

let cppNamespace = "::calc::trait" in {
  // Native, with injected code: a type that has a `width`.
  def Calc_Sized : NativeTypeTrait<"Sized",
    "unsigned getNumBytes() const;",
    "unsigned $cppClass::getNumBytes() const { return (getWidth() + 7) / 8; }">;

  // Parameterised: a type whose values are written in base `radix`.
  class Calc_Radix<int radix> : ParamNativeTypeTrait<"Radix", !cast<string>(radix)>;

  // Native, with injected code: an attribute that has a `low` and a `high`.
  def Calc_Interval : NativeAttrTrait<"Interval",
    "bool contains(int64_t value) const;",
    [{
      bool $cppClass::contains(int64_t value) const {
        return getLow() <= value && value <= getHigh();
      }
    }]>;
}

// Internal: arithmetic on the type loses no digits. mlir-tblgen 22 accepts an
// internal trait only if it has a cppNamespace, and then makes it a base class.
def Calc_Exact : GenInternalTypeTrait<"CalcExact"> {
  string cppNamespace = "";
}

// Predicate, in terms of the type's parameters. mlir-tblgen 22 accepts one only
// if it is a native trait too, and only the native backend checks it.
def Calc_WholeBytes
    : PredTypeTrait<"the width is a whole number of bytes", CPred<"$width % 8 == 0">>,
      NativeTypeTrait<"WholeBytes"> {
  let cppNamespace = "::calc::trait";
}

#endif // CALC_TYPE_TRAITS_TD
