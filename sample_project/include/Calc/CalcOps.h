// The ops of the calc dialect.

#ifndef CALC_OPS_H
#define CALC_OPS_H

#include "Calc/CalcDialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"
#include "odsbuild/OpAdaptorVerifier.h"

#include "Calc/CalcInterfaces.h.inc"

#define GET_OP_CLASSES
#include "Calc/CalcOps.h.inc"

#endif // CALC_OPS_H
