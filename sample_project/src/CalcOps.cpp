#include "Calc/CalcOps.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

using namespace calc;
using namespace mlir;

#include "Calc/CalcInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "Calc/CalcOps.cpp.inc"

void CalcDialect::registerOps() {
  addOperations<
#define GET_OP_LIST
#include "Calc/CalcOps.cpp.inc"
      >();
}

Operation *CalcDialect::materializeConstant(OpBuilder &builder, Attribute value,
                                            Type, Location loc) {
  return ConstantOp::create(builder, loc, cast<ValueAttr>(value));
}

// calc.constant 42 : !calc.int<32>
ParseResult ConstantOp::parse(OpAsmParser &parser, OperationState &state) {
  int64_t value;
  Type type;
  if (parser.parseInteger(value) ||
      parser.parseOptionalAttrDict(state.attributes) || parser.parseColonType(type))
    return failure();
  OpBuilder builder(parser.getContext());
  build(builder, state, ValueAttr::get(type, value));
  return success();
}

void ConstantOp::print(OpAsmPrinter &printer) {
  printer << ' ' << getValue().getValue();
  printer.printOptionalAttrDict((*this)->getAttrs(), {getValueAttrName()});
  printer << " : " << getType();
}

LogicalResult ConstantOp::verify() {
  if (getValue().getType() != getType())
    return emitOpError("has a value of type ") << getValue().getType();
  return success();
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

unsigned DivOp::getCost() { return getRounding() == Rounding::Zero ? 20 : 22; }

LogicalResult ShiftOp::verify() {
  if (!getType().hasTrait<trait::Radix<2>::Impl>())
    return emitOpError("needs a binary type, not ") << getType();
  return success();
}

LogicalResult ClampOp::verify() {
  if (!getBounds().hasTrait<trait::Interval>())
    return emitOpError("needs an interval, not ") << getBounds();
  return success();
}

OpFoldResult ClampOp::fold(FoldAdaptor adaptor) {
  auto input = dyn_cast_if_present<ValueAttr>(adaptor.getInput());
  auto range = dyn_cast<RangeAttr>(getBounds());
  if (input && range && range.contains(input.getValue()))
    return input;
  return {};
}

LogicalResult WidenOp::inferReturnTypes(MLIRContext *context,
                                        std::optional<Location> loc,
                                        Adaptor adaptor,
                                        SmallVectorImpl<Type> &types) {
  auto input = dyn_cast<IntType>(adaptor.getInput().getType());
  if (!input || input.getNumBytes() > 4)
    return emitOptionalError(loc, "can only widen an integer of up to 4 bytes");
  types.push_back(IntType::get(context, 2 * input.getWidth()));
  return success();
}

LogicalResult RepeatOp::inferReturnTypes(MLIRContext *, std::optional<Location>,
                                         Adaptor adaptor,
                                         SmallVectorImpl<Type> &types) {
  llvm::append_range(types, adaptor.getInits().getTypes());
  return success();
}

LogicalResult RepeatOp::verifyRegions() {
  Block &body = getBody().front();
  if (!llvm::equal(body.getArgumentTypes(), getResultTypes()) ||
      !llvm::equal(body.getTerminator()->getOperandTypes(), getResultTypes()))
    return emitOpError("needs a body that takes and yields its result types");
  return success();
}
