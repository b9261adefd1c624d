#ifndef CALC_PASSES_TD
#define CALC_PASSES_TD

include "mlir/Pass/PassBase.td"

def EstimateCost : Pass<"calc-estimate-cost", "::mlir::ModuleOp"> {
  let summary = "Record the cycles that a module takes in its calc.cost attribute";
  let dependentDialects = ["::calc::CalcDialect"];
  let options = [
    Option<"budget", "budget", "uint64_t", "0", "Fail above this many cycles (0: never)">
  ];
}

#endif // CALC_PASSES_TD
