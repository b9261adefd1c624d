// Traits for calc's ops. Their C++ side is in Traits.h.

#ifndef CALC_TRAITS_TD
#define CALC_TRAITS_TD

include "Calc/CalcInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

// A trait that injects code into each op that lists it. In the definition,
// $cppClass stands for that op's class.
class Calc_OpTrait<string name, code declaration, code definition>
    : NativeOpTrait<name, [], declaration, definition> {
  let cppNamespace = "::calc::trait";
}

// The op folds to `expression`, in terms of `lhs` and `rhs`.
class Calc_Computes<string expression> : Calc_OpTrait<"Computes",
  "static ::llvm::APInt compute(const ::llvm::APInt &lhs, const ::llvm::APInt &rhs);",
  [{
    ::llvm::APInt $cppClass::compute(const ::llvm::APInt &lhs,
                                     const ::llvm::APInt &rhs) {
      return }] # expression # [{;
    }
  }]>;

// The op implements CostOpInterface with a constant.
class Calc_Costs<int cycles> : TraitList<[
  Calc_CostOpInterface,
  Calc_OpTrait<"FixedCost", "unsigned getCost();",
               "unsigned $cppClass::getCost() { return " # cycles # "; }">
]>;

// Everything that a binary operator needs. Trait lists nest.
class Calc_Operator<string expression, int cycles> : TraitList<[
  Pure, SameOperandsAndResultType, Calc_Computes<expression>, Calc_Costs<cycles>
]>;

#endif // CALC_TRAITS_TD
