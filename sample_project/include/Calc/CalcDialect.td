#ifndef CALC_DIALECT_TD
#define CALC_DIALECT_TD

include "mlir/IR/DialectBase.td"

def Calc_Dialect : Dialect {
  let name = "calc";
  let cppNamespace = "::calc";
  let summary = "Arithmetic on integers and fixed-point numbers";

  // Where the pass calc-estimate-cost leaves its result.
  let discardableAttrs = (ins "::mlir::IntegerAttr":$cost);

  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
  let useDefaultTypePrinterParser = 1;

  // Defined beside the ops, so that editing an op recompiles no type.
  let extraClassDeclaration = "void registerOps();";
}

#endif // CALC_DIALECT_TD
