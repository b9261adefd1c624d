#include "Calc/CalcDialect.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace calc;
using namespace mlir;

#include "Calc/CalcEnums.cpp.inc"
#include "Calc/CalcOpsDialect.cpp.inc"

#define GET_TYPEDEF_CLASSES
#include "Calc/CalcOpsTypes.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "Calc/CalcAttrs.cpp.inc"

void CalcDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "Calc/CalcOpsTypes.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "Calc/CalcAttrs.cpp.inc"
      >();
  registerOps();
}

using EmitError = function_ref<InFlightDiagnostic()>;

LogicalResult IntType::verify(EmitError emitError, unsigned width) {
  if (width < 1 || width > 64)
    return emitError() << "the width must be 1 to 64, not " << width;
  return success();
}

LogicalResult FixedType::verify(EmitError emitError, unsigned width,
                                unsigned scale) {
  if (scale > width / 4)
    return emitError() << scale << " decimals do not fit in " << width << " bits";
  return IntType::verify(emitError, width);
}

LogicalResult RangeAttr::verify(EmitError emitError, int64_t low, int64_t high) {
  if (low > high)
    return emitError() << "the range is empty";
  return success();
}

OpFoldResult trait::foldOperator(ArrayRef<Attribute> operands,
                                 Computation compute) {
  auto lhs = dyn_cast_if_present<ValueAttr>(operands[0]);
  auto rhs = dyn_cast_if_present<ValueAttr>(operands[1]);
  if (!lhs || !rhs || !lhs.getType().hasTrait<TypeTrait::CalcExact>())
    return {};
  APInt result = compute(APInt(64, lhs.getValue()), APInt(64, rhs.getValue()));
  auto type = cast<IntType>(lhs.getType());
  return ValueAttr::get(type, result.trunc(type.getWidth()).getSExtValue());
}
