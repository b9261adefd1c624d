// The whole of the test dialect, in one translation unit.

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/ExtensibleDialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/DerivedAttributeOpInterface.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "odsbuild/OpAdaptorVerifier.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

#include "Enums.h.inc"
#include "FormatsDialect.h.inc"
#define GET_TYPEDEF_CLASSES
#include "FormatsTypes.h.inc"
#define GET_ATTRDEF_CLASSES
#include "Attrs.h.inc"
#define GET_OP_CLASSES
#include "Formats.h.inc"

using namespace mlir;
using namespace formats;

static ParseResult parseDoubled(AsmParser &parser, int &value) {
  if (parser.parseInteger(value))
    return failure();
  value /= 2;
  return success();
}
static void printDoubled(AsmPrinter &printer, int value) { printer << 2 * value; }

static ParseResult parseOffset(AsmParser &parser, int &value, int base, int scale) {
  int offset;
  if (parser.parseKeyword("by") || parser.parseInteger(offset))
    return failure();
  value = base * scale + offset;
  return success();
}
static void printOffset(AsmPrinter &printer, int value, int base, int scale) {
  printer << "by " << value - base * scale;
}

static OptionalParseResult parseTrial(AsmParser &parser, int &value) {
  return parser.parseOptionalInteger(value);
}
static void printTrial(AsmPrinter &printer, int value) { printer << value; }

static ParseResult parseCount(OpAsmParser &parser, IntegerAttr &count) {
  return parser.parseAttribute(count, parser.getBuilder().getI64Type());
}
static void printCount(OpAsmPrinter &printer, Operation *, IntegerAttr count) { printer << count.getInt(); }

static OptionalParseResult parseMaybeCount(OpAsmParser &parser, IntegerAttr &count) {
  return parser.parseOptionalAttribute(count, parser.getBuilder().getI64Type());
}
static constexpr auto printMaybeCount = printCount;

static ParseResult parseNumber(OpAsmParser &parser, int64_t &number) { return parser.parseInteger(number); }
static void printNumber(OpAsmPrinter &printer, Operation *, int64_t number) { printer << number; }

static ParseResult parseRest(OpAsmParser &parser, NamedAttrList &rest) { return parser.parseOptionalAttrDict(rest); }
static void printRest(OpAsmPrinter &printer, Operation *, DictionaryAttr rest) {
  printer.printOptionalAttrDict(rest.getValue(), {"count", "more"});
}

static ParseResult parseValue(OpAsmParser &parser, std::optional<OpAsmParser::UnresolvedOperand> &value, Type &type,
                              IntegerAttr count, int threshold) {
  if (count.getInt() < threshold)
    return success();
  return failure(parser.parseOperand(value.emplace()) || parser.parseColonType(type));
}
static void printValue(OpAsmPrinter &printer, Operation *, Value value, Type type, IntegerAttr, int) {
  if (value)
    printer << value << " : " << type;
}

#include "Enums.cpp.inc"
#include "FormatsDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "FormatsTypes.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "Attrs.cpp.inc"
#define GET_OP_CLASSES
#include "Formats.cpp.inc"

LogicalResult CheckedType::verify(function_ref<InFlightDiagnostic()> emitError, int even, FloatType) {
  return even % 2 ? emitError() << even << " is odd" : success();
}

LogicalResult MirrorOp::inferReturnTypes(MLIRContext *, std::optional<Location>, Adaptor adaptor,
                                         SmallVectorImpl<Type> &types) {
  llvm::append_range(types, llvm::reverse(adaptor.getInputs().getTypes()));
  return success();
}

LogicalResult OrderedOp::verify() { return getZ() == 13 ? emitOpError("is unlucky") : success(); }

void SDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "FormatsTypes.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "Attrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "Formats.cpp.inc"
      >();
  auto anything = [](function_ref<InFlightDiagnostic()>, ArrayRef<Attribute>) { return success(); };
  registerDynamicType(DynamicTypeDefinition::get("dynamic", this, anything));
  registerDynamicAttr(DynamicAttrDefinition::get("dynamic", this, anything));
}

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<SDialect>();
  return asMainReturnCode(MlirOptMain(argc, argv, "", registry));
}
