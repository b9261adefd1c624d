#ifndef CALC_INTERFACES_TD
#define CALC_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Calc_CostOpInterface : OpInterface<"CostOpInterface"> {
  let cppNamespace = "::calc";
  let description = "An op that takes time to run.";
  let methods = [
    InterfaceMethod<"The op's cost in cycles.", "unsigned", "getCost">
  ];
}

#endif // CALC_INTERFACES_TD
