// The calc dialect, with its types and attributes.

#ifndef CALC_DIALECT_H
#define CALC_DIALECT_H

#include "Calc/Traits.h"
#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/Dialect.h"

#include "Calc/CalcEnums.h.inc"
#include "Calc/CalcOpsDialect.h.inc"

#define GET_TYPEDEF_CLASSES
#include "Calc/CalcOpsTypes.h.inc"

#define GET_ATTRDEF_CLASSES
#include "Calc/CalcAttrs.h.inc"

#endif // CALC_DIALECT_H
